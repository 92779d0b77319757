"""One visit to the calibration page: attempts until one is accepted, and storing that one."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from gazewire.live.calibrate.request import Outcome, Request, Station
from gazewire.live.calibrate.steps import Cancelled, Step, Steps
from gazewire.nodes.sources.calibration import Calibration, Validation
from gazewire.nodes.sources.validation import CENTRE, VALIDATION_TARGETS
from gazewire.sinks.calibration.page import CalibrationPage
from gazewire.stream.calibration import DOTS, Calibratable, Calibrator
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.events import BEGINNING, Gap, Item, Left, Notice, end_time
from gazewire.stream.rows import Rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.world import Source

READ_S = 0.01  # the longest that a source may be read for between two steps
FIND_VIEWER_S = 10.0


class Visit:
    """Call `step` after each read of the source until there is an `outcome`, and then `close`.

    `in_use` is the calibration that the source now has.
    """

    def __init__(
        self,
        station: Station,
        source: Source,
        clock: SessionClock,
        request: Request,
        in_use: Calibration | None,
        live: bool,
    ) -> None:
        self._station, self._live = station, live
        self._request, self.in_use, self._clock = request, in_use, clock
        calibrator = source.calibrator() if isinstance(source, Calibratable) else Calibrator()
        calibrator.limit_deg = request.limit_deg or calibrator.limit_deg
        self._calibrator = calibrator
        only_validates = request.task == "calibrate" and not calibrator.points
        self._task = "validate" if only_validates else request.task
        try:
            self._owner = self._whose(in_use)
        except GazewireError:
            calibrator.close()
            raise
        self._corrects = self._task == "drift" and live and calibrator.shift(0.0, 0.0)
        self._viewer, self._time = request.viewer, BEGINNING
        self._seen: set[str] = set()
        self._find_by = clock.now() + FIND_VIEWER_S
        self._events: list[Item] = []
        self._failure = ""
        self.outcome: Outcome | None = None
        self._page = CalibrationPage(
            {
                "task": self._task,
                "seat": request.viewer or station.node,
                "device": calibrator.device,
                "pixels": station.screen.pixels,
                "limit_deg": calibrator.limit_deg,
                "corrects": self._corrects,
                "named": bool(self._owner),
            }
        )
        self.url = self._page.url
        self._steps = Steps(self._page, calibrator, station.screen, clock.now)
        self._attempts = self._attempt_until_accepted()

    def step(self, items: Sequence[Item]) -> list[Item]:
        """Take the source's newest items, and return the events to record after them."""
        for item in items:
            self._watch(item)
        viewer = self._viewer
        if viewer and self._seen and viewer not in self._seen and self._clock.now() > self._find_by:
            raise GazewireError(
                f"{self._station.node} has no viewer {viewer!r}. {suggest(viewer, self._seen)}"
            )
        try:
            next(self._attempts, None)
        except Cancelled:
            reason = f"; the last attempt failed: {self._failure}" if self._failure else ""
            raise GazewireError(f"cancelled, and nothing was changed{reason}") from None
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        """Leaves calibration mode, and undoes whatever was not accepted."""
        with contextlib.ExitStack() as closing:
            closing.callback(self._page.close)
            closing.callback(self._calibrator.close)
            self._page.show("done", outcome=self.outcome)
            self._attempts.close()

    def _whose(self, in_use: Calibration | None) -> str:
        """The person whose calibration is being checked, if it is known."""
        if self._task == "calibrate" or not in_use or not in_use.data:
            return ""
        if in_use.participant and self._request.participant not in ("", in_use.participant):
            raise GazewireError(
                f"the calibration in use is that of {in_use.participant!r}; calibrate "
                f"{self._request.participant!r} instead of only checking it"
            )
        return in_use.participant

    def _watch(self, item: Item) -> None:
        if isinstance(item, Rows):
            self._seen.add(item.viewer)
            self._viewer = self._viewer or item.viewer
            if len(self._seen) > 1 and not self._request.viewer:
                viewers = ", ".join(sorted(self._seen))
                raise GazewireError(
                    f"{self._station.node} brings {viewers}; name one with --viewer"
                )
        if item.viewer != self._viewer or isinstance(item, Notice):
            return
        if isinstance(item, Left):
            raise GazewireError(f"the gaze of {item.viewer} has ended")
        self._time = max(self._time, end_time(item))
        if isinstance(item, Rows):
            self._steps.take(item)

    def _attempt_until_accepted(self) -> Step[None]:
        participant = self._owner or self._request.participant
        points = self._request.points or self._calibrator.points
        while self.outcome is None:
            start = yield from self._steps.position(participant=participant, points=points)
            participant = self._owner or start.participant.strip()
            points = start.points or points
            try:
                yield from self._attempt(participant, points)
            except GazewireError as error:
                self._failure = str(error)
                self._note(f"a calibration attempt failed: {error}", warn=True)
                self._page.show("failed", reason=self._failure)
                yield from self._steps.choice("redo")

    def _attempt(self, participant: str, points: int) -> Step[None]:
        self._failure = ""
        self._interrupt_trial("begin")
        try:
            data = self.in_use.data if self.in_use else b""
            if self._task == "calibrate":
                data = yield from self._steps.calibrate(points)
            places = (CENTRE,) if self._task == "drift" else VALIDATION_TARGETS
            validation = yield from self._steps.validate(places)
            self._page.show("result", validation=validation)
            if (yield from self._steps.choice("accept", "redo")) == "accept":
                self._accept(participant, data, validation)
        finally:
            self._interrupt_trial("end")
            if self._task == "calibrate" and self.outcome is None:
                self._calibrator.restore()

    def _accept(self, participant: str, data: bytes, validation: Validation) -> None:
        assert self._viewer
        if self._task == "drift":
            self._accept_drift(validation)
        else:
            calibration = Calibration(
                source=self._station.kind,
                screen=self._station.screen,
                data=data,
                device=self._calibrator.device,
                participant=participant,
                viewer="" if self._viewer == self._station.node else self._viewer,
                validation=validation,
            )
            calibration.supersede(Path(self._station.file))
            self.in_use = calibration
            self._events += calibration.events(self._time, self._viewer)
        figures = msgspec.structs.asdict(validation)
        del figures["looks"]
        self.outcome = Outcome(
            task=self._task,
            viewer=self._viewer,
            participant=participant,
            file=None if self._task == "drift" else self._station.file,
            corrected=self._corrects,
            live=self._live,
            **figures,
        )

    def _accept_drift(self, validation: Validation) -> None:
        (look,) = validation.looks
        assert look.gaze_px
        x_px, y_px = look.gaze_px[0] - look.target_px[0], look.gaze_px[1] - look.target_px[1]
        if self._corrects:
            self._calibrator.shift(-x_px, -y_px)
        self._note(
            f"drift check: gaze was off by {validation.accuracy_deg:.2f}° ({x_px:+.0f}, "
            f"{y_px:+.0f} px); {'corrected' if self._corrects else 'not corrected'}",
            warn=bool(validation.poor) and not self._corrects,
        )

    def _interrupt_trial(self, edge: str) -> None:
        assert self._viewer
        cause = f"{DOTS} {edge} here, so any trial under way is partial"
        self._events.append(Gap(time=self._time, viewer=self._viewer, cause=cause))

    def _note(self, text: str, warn: bool) -> None:
        assert self._viewer
        self._events.append(
            Notice(
                time=self._time, viewer=self._viewer, text=text, level="warning" if warn else "info"
            )
        )
