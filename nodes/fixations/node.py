"""The `fixations` node."""

from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np

from gazewire.nodes.fixations.detector import Detector, Fixation
from gazewire.nodes.fixations.idt import Idt
from gazewire.nodes.fixations.ivt import Ivt
from gazewire.nodes.fixations.pace import Pace, columns_of, place
from gazewire.nodes.frame_counter import ROUNDING_S
from gazewire.stream.events import Event, Gap, Page, Pause, Place, Scroll, Start, Stop
from gazewire.stream.node import Node
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Positive, Stage

ASSUMED_PX_PER_DEGREE = 40.0  # a 24-inch, 1920-pixel screen at 65 cm


class Fixations(Node):
    """Sends each fixation as soon as it is over. None spans a gap, lost gaze or a page turn.

    A row's `time` is when it became known, and `onset` when it began. Input rows that are
    fixations already pass through.
    """

    method: Literal["ivt", "idt"] = "ivt"
    velocity_deg_s: Positive = 30.0
    window_s: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.02
    dispersion_deg: Positive = 1.0
    min_duration_s: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.06
    px_per_degree: Positive | None = None  # by default from the screen's geometry

    gives = "fixations"
    columns = ("x", "y", "duration", "onset", "trial")
    units: ClassVar[dict[str, str]] = {
        "x": "pixels",
        "y": "pixels",
        "duration": "seconds",
        "onset": "seconds",
    }

    def detector(self, stage: Stage) -> Detector:
        measured = stage.screen.px_per_degree if stage.screen else None
        scale = self.px_per_degree or measured or ASSUMED_PX_PER_DEGREE
        if self.method == "idt":
            return Idt(self.dispersion_deg * scale, self.min_duration_s)
        return Ivt(self.velocity_deg_s * scale, self.window_s, self.min_duration_s)

    def begin(self) -> None:
        self._pace = Pace()

    def start(self, trial: Start) -> None:
        self._detector = self.detector(self.stage)
        self._pace.interrupt()
        self._count, self._total_s = 0, 0.0

    def update(self, gaze: Rows, /) -> None:
        for part in self._pace.parts(gaze.data):
            if isinstance(part, list):
                time, duration, (x, y) = part[-1], part[2], place(part)
                if not duration >= 0:
                    gap = self._pace.step(time, x, y)[1]
                    self._take(time, self._detector.add(time, x, y, gap))
                elif x == x:
                    self._take(time, Fixation(time, duration, x, y, over=True))
            else:
                times, xs, ys = columns_of(part)
                found = self._detector.add_many(times, xs, ys, self._pace.steps(times, xs, ys)[1])
                found = found[(found[:, -1] > 0) & self._in_trial(found[:, 1], found[:, 2])]
                row, onset, lasted, xs, ys, _ = found.T
                self._send(times[row.astype(int)], xs, ys, lasted, onset)

    def on_event(self, event: Event) -> None:
        if isinstance(event, Page | Pause | Gap):
            self._take(event.time, self._detector.end())
        if isinstance(event, Page | Place | Scroll):  # for an attention node that reads only us
            self._outbox.append(msgspec.structs.replace(event, viewer=self.viewer, number=0))

    def stop(self, stop: Stop) -> dict[str, Any]:
        self._take(stop.time, self._detector.end())
        mean_s = self._total_s / self._count if self._count else None
        return {"fixations": self._count, "mean_fixation_s": mean_s}

    def _take(self, time: float, fixation: Fixation | None) -> None:
        if fixation and fixation.over and self._in_trial(fixation.onset, fixation.duration):
            self._send(time, fixation.x, fixation.y, fixation.duration, fixation.onset)

    def _in_trial(self, onset: Any, duration: Any) -> Any:
        """A file may begin before the stimulus does."""
        return onset + duration + ROUNDING_S >= self.trial.stamp

    def _send(self, time: Any, x: Any, y: Any, duration: Any, onset: Any) -> None:
        self._count += np.size(time)
        self._total_s = np.append(self._total_s, duration).cumsum().item(-1)
        self.emit(time, x, y, duration, onset, self.trial.trial)
