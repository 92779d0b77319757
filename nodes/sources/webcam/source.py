"""The `webcam` source."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np

from gazewire.nodes.sources.calibration import Calibration
from gazewire.nodes.sources.webcam.smoothing import SMOOTHING_S
from gazewire.stream.calibration import Calibrator
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy, Item, Joined, Notice
from gazewire.stream.intake import PATIENCE_S, Intake
from gazewire.stream.rows import GAZE, Schema
from gazewire.stream.stage import Stage
from gazewire.stream.world import Context, Source

if TYPE_CHECKING:
    from gazewire.nodes.sources.webcam.calibrator import WebcamCalibrator
    from gazewire.nodes.sources.webcam.capture import Capture

GONE_AFTER_S = 1.5
LOST_NOTICE_S = 3.0
Side = Annotated[int, msgspec.Meta(ge=120, le=7680)]


class WebcamSource(Source):
    """Gaze from a camera, or from a video that stands in for one. No picture leaves it."""

    calibration: Calibration | None = None
    camera: (
        Annotated[int, msgspec.Meta(ge=0, le=99)] | Annotated[str, msgspec.Meta(pattern="^/dev/")]
    ) = 0
    video: Path | None = None
    resolution: tuple[Side, Side] = (1280, 720)
    delay_s: Annotated[float, msgspec.Meta(ge=0, le=0.5)] = 0.0  # from the light to a frame's stamp
    smoothing_s: Annotated[float, msgspec.Meta(ge=0, le=2)] = SMOOTHING_S
    patience_s: Annotated[float, msgspec.Meta(gt=0, le=60)] = PATIENCE_S

    @property
    def finite(self) -> bool:  # type: ignore[override]
        return self.video is not None

    def schema(self) -> Schema:
        return GAZE

    def check(self, stage: Stage) -> None:
        from gazewire.nodes.sources.webcam.tracker import stored_model

        if self.calibration is None:
            raise GazewireError(
                'a webcam gives no gaze until it is calibrated: set `calibration = "webcam.cal"`, '
                "and run `gazewire calibrate` on the session file"
            )
        stored_model(self.calibration, stage.screen)

    def probe(self) -> str:
        """Raise GazewireError, saying what to do, unless the networks load and a picture comes."""
        from gazewire.nodes.sources.webcam.networks import Networks

        Networks()
        capture = self._connect()
        capture.close()
        return f"{capture.device} gives a picture, and the face models load"

    def open(self, context: Context) -> None:
        import cv2

        from gazewire.nodes.sources.webcam.tracker import GazeTracker, stored_model

        cv2.setNumThreads(1)  # the pictures that we cut are too small to share out
        self._context = context
        model = stored_model(self.calibration, context.stage.screen) if self.calibration else None
        self._tracker = GazeTracker(model, self.smoothing_s)
        self._intake = Intake(context.name, patience_s=self.patience_s)
        self._calibrator: WebcamCalibrator | None = None
        self._frame_at: float | None = None
        self._gaze_at: float | None = None
        self._gone = self._told_lost = False
        self._capture = self._connect()

    def resume(self, recorded: Iterable[Item]) -> None:
        self._intake.resume(recorded)

    def read(self, timeout_s: float) -> list[Item] | None:
        now = self._context.clock.now
        if self._capture.ended:
            return None
        if (frame := self._capture.take(now, timeout_s)) is None:
            return self._without_frame(now())
        time, picture = frame[0] - self.delay_s, frame[1]
        gaze = self._tracker.gaze_px(picture, time)
        self._frame_at = now()
        items = self._intake.take(np.array([[gaze.real, gaze.imag, np.nan, 0, time]]), now())
        if self._gone:
            self._gone = False
            items += self._intake.gap("the camera was away until now")  # for a trial begun since
            items.append(self._notice(time, f"{self._capture.device} is back", "info"))
        if self._calibrator and not self._calibrator.closed:
            self._calibrator.watch(picture, time)
        else:
            items += self._explain_loss(time)
        return self._with_error(items)

    def close(self) -> list[Item]:
        self._capture.close()
        return self._intake.leave()

    def calibrator(self) -> Calibrator:
        from gazewire.nodes.sources.webcam.calibrator import WebcamCalibrator

        if (screen := self._context.stage.screen) is None:
            raise GazewireError("calibrating a webcam needs [screen], with `pixels` and `mm`")
        self._calibrator = WebcamCalibrator(self._tracker, screen, self._capture.device)
        return self._calibrator

    def _connect(self) -> "Capture":
        from gazewire.nodes.sources.webcam.capture import CameraCapture, VideoCapture

        if self.video:
            return VideoCapture(self.video)
        return CameraCapture(self.camera, self.resolution)

    def _with_error(self, items: list[Item]) -> list[Item]:
        """Without one, nodes would take the gaze for that of a fine tracker."""
        if (calibration := self.calibration) is None:
            return items
        if calibration.validation is None and items and isinstance(first := items[0], Joined):
            from gazewire.nodes.sources.webcam.tracker import KIND, error_px

            assumed = Accuracy(
                time=first.time,
                viewer=first.viewer,
                error_px=error_px(calibration),
                values={"source": KIND, "assumed": True},
            )
            items.insert(1, assumed)
        return calibration.announce(items)

    def _without_frame(self, now: float) -> list[Item]:
        items = self._intake.idle(now)
        if self._frame_at is None:
            self._frame_at = now
        if not (self._gone or self.video) and now - self._frame_at > GONE_AFTER_S:
            self._gone = True
            cause = f"{self._capture.device} stopped sending pictures"
            advice = "it is unplugged or in use by another program. Gaze resumes when it is back"
            items += [*self._intake.gap(cause), self._notice(now, f"{cause}: {advice}", "error")]
            if self._calibrator:
                self._calibrator.watch(None, now)
        return items

    def _explain_loss(self, time: float) -> list[Item]:
        """Tell the experimenter, once, why gaze stays away."""
        if self._gaze_at is None or not self._tracker.doubt:
            self._gaze_at, self._told_lost = time, False
        if self._told_lost or time - self._gaze_at < LOST_NOTICE_S:
            return []
        self._told_lost = True
        return [self._notice(time, f"no gaze for {LOST_NOTICE_S:g} s: {self._tracker.doubt}")]

    def _notice(
        self, time: float, text: str, level: Literal["info", "warning", "error"] = "warning"
    ) -> Notice:
        return Notice(time=time, viewer=self._context.name, text=text, level=level)
