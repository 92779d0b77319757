"""Areas of interest: dwell, first entry and visits, with markers as gaze enters and leaves."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar
from urllib.parse import quote

import msgspec

from gazewire.nodes.area_shapes import Area, Outline
from gazewire.nodes.frame_counter import ROUNDING_S, FrameCounter
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.events import Event, Pause, Scroll, Start, Stop
from gazewire.stream.node import Node
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Stage

LONGEST_INTERVAL_S = 0.1  # a longer one is missing data, unless the tracker is always that slow
INTERRUPTION_S = 0.05  # after a longer loss, the wait to enter or leave begins again
Seconds = Annotated[float, msgspec.Meta(ge=0, le=3600)]


@dataclass(slots=True)
class _Tally:
    """One area in one trial."""

    number: int
    name: str
    area: Area
    outline: Outline | None
    dwell_s: float = 0.0
    visits: int = 0
    first_entry_s: float | None = None
    visiting: bool = False
    inside: bool = False  # the latest sample
    crossed_at: float | None = None  # gaze has crossed the edge, but not yet for long enough
    crossed_s: float = 0.0
    entered_at: float = 0.0
    seen_until: float = 0.0  # when gaze was last in or near the area


class Areas(Node):
    """A visit begins once gaze has been inside for `enter_s`.

    It ends once gaze has been over `margin_px` away for `leave_s`, or unseen there for `blink_s`.
    Dwell is the time that valid gaze was inside the outline itself, during visits.
    """

    areas: Annotated[dict[str, Area], msgspec.Meta(min_length=1, max_length=10_000)]
    enter_s: Seconds = 0.03
    leave_s: Seconds = 0.05
    blink_s: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 0.4
    margin_px: Annotated[float, msgspec.Meta(ge=0, le=1e6)] = 20.0

    marks = True
    columns = ("area", "inside", "dwell_s", "visits", "trial")
    units: ClassVar[dict[str, str]] = {"dwell_s": "seconds"}

    def check(self, stage: Stage) -> None:
        if self.leave_s >= self.blink_s:
            raise GazewireError("`blink_s` must be longer than `leave_s`")

    def describe(self) -> dict[str, Any]:
        return {"areas": msgspec.to_builtins(self.areas)}

    def start(self, trial: Start) -> None:
        self._frames = FrameCounter(self.stage.clip(trial.stimulus), trial)
        self._frame = 0
        self._scroll = (0.0, 0.0)
        self._tallies = [
            _Tally(number, name, area, area.outline(0))
            for number, (name, area) in enumerate(self.areas.items())
            if area.stimulus in (None, trial.stimulus)
        ]
        self._changing = [tally for tally in self._tallies if tally.area.changes]
        self._active: list[_Tally] = []  # being visited, or about to be
        self._last: tuple[float, float, bool] | None = None  # a sample's time, duration, validity
        self._interval_s, self._valid_until, self._valid_s = 0.0, -math.inf, 0.0
        if not self._tallies:
            known = suggest(trial.stimulus, {area.stimulus or "" for area in self.areas.values()})
            self.warn(trial.time, f"no area is on the stimulus {trial.stimulus!r}. {known}")

    def update(self, gaze: Rows, /) -> None:
        for x, y, duration, *_, time in gaze.data.tolist():
            self.advance(time)
            duration = duration if duration > 0 else 0.0
            if max(time + ROUNDING_S, time + duration - ROUNDING_S) < self.trial.stamp:
                continue  # a file may begin before the stimulus does
            self._settle(time)
            valid = math.isfinite(x + y)
            self._last = (time, duration, valid)
            if valid:
                x, y = self._frames.to_stimulus(x + self._scroll[0], y + self._scroll[1])
                self._look(time, x, y, duration)

    def advance(self, time: float) -> None:
        if self._active:
            lost = [t for t in self._active if t.visiting and t.seen_until + self.blink_s < time]
            for tally in sorted(lost, key=lambda tally: tally.seen_until):
                deadline = tally.seen_until + self.blink_s
                if tally.inside:  # then the latest sample is the last of the visit
                    self._settle(math.inf)
                self._leave(tally, deadline, tally.seen_until, "lost")

    def on_event(self, event: Event) -> None:
        self._frames.on_event(event)
        if isinstance(event, Scroll):
            self._scroll = (event.x, event.y)
        elif isinstance(event, Pause):
            self._settle(event.time)
            self._leave_all(event.time, "pause")

    def stop(self, stop: Stop) -> dict[str, Any]:
        self._settle(math.inf if self.trial.automatic else stop.time)
        self._leave_all(stop.time, "stop")
        areas = {
            t.name: {"dwell_s": t.dwell_s, "first_entry_s": t.first_entry_s, "visits": t.visits}
            for t in self._tallies
        }
        return {"areas": areas, "gaze_s": self._valid_s}

    def _settle(self, until: float) -> None:
        """Credits the latest sample, now that its end is known."""
        if self._last is None:
            return
        (time, duration, valid), self._last = self._last, None
        span_s = interval_s = until - time
        if duration or interval_s > max(LONGEST_INTERVAL_S, 1.5 * self._interval_s):
            span_s = min(interval_s, duration or self._interval_s)
        if interval_s <= self.blink_s:
            self._interval_s = interval_s
        if valid:
            self._valid_until = time + span_s
            if duration and time < self.trial.stamp:
                span_s = max(self._valid_until - self.trial.stamp, 0.0)
            self._valid_s += span_s
            for tally in self._active:
                if tally.crossed_at is not None:
                    tally.crossed_s += span_s
                elif tally.inside:
                    tally.dwell_s += span_s

    def _look(self, time: float, x: float, y: float, duration: float) -> None:
        if self._changing and (frame := self._frames.frame_at(time)) != self._frame:
            self._frame = frame
            for tally in self._changing:
                tally.outline = tally.area.outline(frame)
        interrupted = time - self._valid_until > INTERRUPTION_S
        for tally in self._active:
            tally.inside = False
            if interrupted:
                tally.crossed_at = None
        holding = [t for t in self._tallies if t.outline and t.outline.holds(x, y)]
        for tally in holding:
            tally.inside = True
        for tally in self._active:  # first, so that a leave comes before the next enter
            if tally.visiting:
                self._stay_or_leave(tally, time, x, y, duration)
            elif not tally.inside:
                tally.crossed_at = None
        for tally in holding:
            if not tally.visiting and self._has_crossed(tally, time, duration, self.enter_s):
                self._enter(tally, time, duration)
        self._active = holding + [t for t in self._active if t.visiting and not t.inside]

    def _stay_or_leave(self, tally: _Tally, time: float, x: float, y: float, span: float) -> None:
        if tally.inside or (tally.outline and tally.outline.edge_is_within(x, y, self.margin_px)):
            tally.crossed_at, tally.seen_until = None, time + span
        elif self._has_crossed(tally, time, span, self.leave_s):
            assert tally.crossed_at is not None
            self._leave(tally, time, tally.crossed_at, "gaze")

    def _has_crossed(self, tally: _Tally, time: float, duration: float, needed_s: float) -> bool:
        if tally.crossed_at is None:
            tally.crossed_at, tally.crossed_s = time, 0.0
        return tally.crossed_s + duration + ROUNDING_S >= needed_s

    def _enter(self, tally: _Tally, time: float, duration: float) -> None:
        assert tally.crossed_at is not None
        tally.entered_at, tally.crossed_at = max(tally.crossed_at, self.trial.stamp), None
        tally.visiting, tally.seen_until = True, time + duration
        tally.visits += 1
        tally.dwell_s += tally.crossed_s
        at_s = tally.entered_at - self.trial.stamp
        if tally.first_entry_s is None:
            tally.first_entry_s = at_s
        self._announce(tally, time, "enter", {"at_s": at_s})

    def _leave(self, tally: _Tally, time: float, left_at: float, cause: str) -> None:
        tally.visiting, tally.inside, tally.crossed_at = False, False, None
        values = {"at_s": left_at - self.trial.stamp, "visit_s": left_at - tally.entered_at}
        self._announce(tally, time, "leave", values | {"cause": cause})

    def _leave_all(self, time: float, cause: str) -> None:
        for tally in self._active:
            if tally.visiting:
                self._leave(tally, time, max(time, tally.seen_until), cause)
            tally.crossed_at = None
        self._active = []

    def _announce(self, tally: _Tally, time: float, what: str, values: dict[str, Any]) -> None:
        values = {"area": tally.name, "visit": tally.visits, **values}
        self.report(time, what, values, f"@{quote(self.viewer, safe='')} {what} {tally.name}")
        self.emit(time, tally.number, tally.visiting, tally.dwell_s, tally.visits, self.trial.trial)
