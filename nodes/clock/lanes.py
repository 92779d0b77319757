"""The clock's trials and promises, for all viewers together and for each who was addressed."""

import copy
import math
from collections.abc import Iterable

from gazewire.stream.events import ADDRESSED, BEGINNING, Event, Heartbeat, Item, Left, Report, Start
from gazewire.stream.host import automatic_start
from gazewire.stream.markers import Marker
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Stage
from gazewire.stream.trials import Trials, named_participant

TRAILING_BEAT_S = 0.25
SHORTEST_LEAD_S, LONGEST_LEAD_S = 1 / 60, 1 / 25


class Lanes:
    """Between trials, and while every frame is announced, a lane's promise trails the present, so
    that a marker may take its time. Otherwise it runs one frame ahead, so that gaze never waits.
    """

    def __init__(self, stage: Stage, patience_s: float) -> None:
        self._stage, self._patience_s = stage, patience_s
        self._trials = {"": Trials("", stage.first_stimulus or "")}
        self._promises = {"": BEGINNING}
        self.next_beat = -math.inf

    def begin(self) -> list[Event]:
        if self._stage.first_stimulus is None:
            return []
        start = automatic_start(self._stage.first_stimulus)
        self._trials[""].begin(start)
        return [start]

    def resume(self, recorded: Iterable[Item]) -> None:
        """Go on numbering trials after a crash. The Gap that it leaves ends those under way."""
        for event in recorded:
            assert not isinstance(event, Rows)
            if isinstance(event, Start):
                self._lane(event.viewer).begin(event)
            elif participant := named_participant(event):
                self._lane(event.viewer).participant = participant
            if isinstance(event, Start | Heartbeat | Report):
                self._lane(event.viewer)
                self._promises[event.viewer] = max(self._promises[event.viewer], event.time)
        for trials in self._trials.values():
            trials.stop(BEGINNING)

    @property
    def participants(self) -> list[str]:
        return sorted({trials.participant for trials in self._trials.values()} - {""})

    def running(self, viewer: str) -> Start | None:
        return self._trials.get(viewer, self._trials[""]).running

    def apply(self, marker: Marker, stamp: float) -> list[Event]:
        events: list[Event] = []
        if marker.viewer not in self._trials:
            self._lane(marker.viewer)
            promise = self._promises[marker.viewer]
            events.append(Report(time=promise, viewer=marker.viewer, name=ADDRESSED))
        for viewer in [marker.viewer] if marker.viewer else self._trials:
            time = max(stamp, self._promises[viewer])
            events += self._trials[viewer].apply(marker, stamp, time)
            if marker.verb == "note":
                break  # it changes nothing, so once is enough
            self._promises[viewer] = time
        self.next_beat = -math.inf
        return events

    def beat(self, now: float) -> list[Event]:
        if now < self.next_beat:
            return []
        self.next_beat = now + TRAILING_BEAT_S
        groups: dict[float, list[str]] = {}
        for viewer, trials in self._trials.items():
            promise = now - self._patience_s
            if trials.running and not trials.frames_held:
                frame_s = 1 / self._stage.clip(trials.running.stimulus).fps
                lead_s = min(max(frame_s, SHORTEST_LEAD_S), LONGEST_LEAD_S)
                promise = now + lead_s
                self.next_beat = min(self.next_beat, now + lead_s / 2)
            if promise > self._promises[viewer]:
                self._promises[viewer] = promise
                groups.setdefault(promise, []).append(viewer)
        return [
            Heartbeat(time=promise, viewer=viewers[0], others=tuple(viewers[1:]))
            for promise, viewers in groups.items()
        ]

    def end(self, now: float) -> list[Event]:
        events: list[Event] = []
        for viewer, trials in self._trials.items():
            time = max(now, self._promises[viewer])
            if trials.running and not trials.running.automatic:
                events += trials.stop(time, partial=True)
            events.append(Left(time=time, viewer=viewer))
        return events

    def _lane(self, viewer: str) -> Trials:
        if viewer not in self._trials:
            self._trials[viewer] = copy.copy(self._trials[""])
            self._trials[viewer].viewer = viewer
            self._promises[viewer] = self._promises[""]
        return self._trials[viewer]
