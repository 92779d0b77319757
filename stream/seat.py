"""One viewer at one node: turns their items, already in time order, into calls of the node."""

import copy
from typing import TypeVar

import msgspec

from gazewire.stream.damage import Damage
from gazewire.stream.events import (
    BEGINNING,
    FOUND_PARTIAL,
    Accuracy,
    Event,
    Gap,
    Heartbeat,
    Item,
    Joined,
    Left,
    Notice,
    Page,
    Pause,
    Place,
    Report,
    Resume,
    Scroll,
    Start,
    Stop,
)
from gazewire.stream.node import Node
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Stage

HEARTBEAT_EVERY_S = 0.25
E = TypeVar("E", bound=Event)


class Seat:
    """Opens and closes trials, and passes them on so that later nodes need no clock."""

    def __init__(self, template: Node, stage: Stage, viewer: str, outbox: list[Item]) -> None:
        self._template, self._stage, self._viewer, self._outbox = template, stage, viewer, outbox
        self._node: Node | None = None
        self._running: Node | None = None  # the node, while a trial is on
        self._joined: Joined | None = None
        self._left = self._paused = self._closed = False
        self._before_joining: list[Event] = []  # the trial under way when the viewer joins
        self._scenery: dict[type, Event] = {}  # sent ahead of the trial that it belongs to
        self._accuracy: Accuracy | None = None
        self._accuracy_owner: str | None = None  # an unnamed one is the next participant's
        self._participant: str | None = None
        self._time = self._promised = BEGINNING
        self.damage = Damage()

    def sender_restarted(self, gap: Gap) -> None:
        """That is a gap only in a trial that the sender before had a part in."""
        if self.damage.sender_left_this_trial:
            self.event(gap)

    def correct(self, trials: list[Start], time: float) -> None:
        """Say that these trials, which have ended, were partial after all."""
        for start in () if self._closed else trials:
            self.advance(time)
            which = {key: getattr(start, key) for key in ("participant", "trial", "stimulus")}
            self._outbox.append(self._stamped(Report(time=time, name=FOUND_PARTIAL, values=which)))

    def rows(self, rows: Rows) -> None:
        if self.damage.no_gaze_since is not None:
            self.damage.gaze_resumes(rows.data.item(0, -1))
        if self._running is not None and not self._paused:
            self._running.update(rows)

    def advance(self, time: float) -> None:
        if time > self._time:
            self._time = time
            if self._running is not None:
                self._running.advance(time)

    def promise(self) -> None:
        if self._joined and not self._closed and self._time >= self._promised + HEARTBEAT_EVERY_S:
            self._promised = self._time
            self._outbox.append(Heartbeat(time=self._time, viewer=self._viewer))

    def event(self, event: Event) -> None:
        if self._closed:
            return
        self.advance(event.time)
        if isinstance(event, Joined):
            self._join(event)
        elif self._joined is None:
            self._remember(event)
        elif isinstance(event, Start):
            self._start(event)
        elif isinstance(event, Stop):
            self._stop(event)
        elif isinstance(event, Left):
            self._left = True
            if self._running is None or self._running.trial.automatic:
                self.close(Stop(time=self._time))
        elif not isinstance(event, Notice):
            self._tell(event)

    def close(self, stop: Stop | None = None) -> None:
        """No more will come. A trial that is still on was cut short, unless `stop` ends it."""
        if self._joined and not self._closed:
            self._left = False
            self._stop(stop or Stop(time=self._time, partial=True))
            self._outbox.append(Left(time=self._time, viewer=self._viewer))
        self._closed = True

    def _remember(self, event: Event) -> None:
        if isinstance(event, Stop):
            self._before_joining = [e for e in self._before_joining if isinstance(e, Accuracy)]
        else:
            self._before_joining.append(event)

    def _join(self, joined: Joined) -> None:
        if self._joined is None:
            self._joined = joined
            self._outbox.append(self._stamped(joined, own_trials=True))
            for event in self._before_joining:
                self.event(event)
            self._before_joining = []

    def _start(self, start: Start) -> None:
        assert self._joined is not None
        if self._running is not None:
            self._stop(Stop(time=self._time))
        if self._closed:
            return
        onset = self._joined.onset if start.stamp == BEGINNING else start.stamp
        start = self._stamped(start, stamp=onset)
        self._outbox.append(start)
        newcomer = self._node is None or start.participant != self._participant
        if self._node is None or newcomer:
            self._node = copy.copy(self._template)
            self._node.seat(self._stage, self._viewer, start, self._outbox)
        node = self._running = self._node
        self._participant = start.participant
        node.trial, node.error_px = start, self._error_px()
        self._paused = False
        self.damage.start(start)
        if newcomer:
            node.begin()
        node.start(start)
        scenery, self._scenery = self._scenery, {}
        for event in scenery.values():
            node.on_event(msgspec.structs.replace(event, time=self._time))

    def _stop(self, stop: Stop) -> None:
        if (node := self._running) is None:
            return
        self._running = None
        stop = self._stamped(stop, partial=self.damage.stop(self._time, stop.partial))
        if (result := node.stop(stop)) is not None:
            node.report(stop.time, "result", result)
        self._outbox.append(stop)
        if self._left:
            self.close()

    def _tell(self, event: Event) -> None:
        if isinstance(event, Accuracy):
            self._accuracy, self._accuracy_owner = event, event.values.get("participant")
            self._outbox.append(self._stamped(event))
        if (node := self._running) is None:
            if isinstance(event, Page | Place | Scroll):
                self._scenery.pop(type(event), None)  # keeps them in the order last sent
                self._scenery[type(event)] = event
            return
        node.error_px = self._error_px()
        if isinstance(event, Pause | Resume):
            self._paused = isinstance(event, Pause)
            self.damage.pause(self._time, self._paused)
        elif isinstance(event, Gap):
            self.damage.gap()
        node.on_event(msgspec.structs.replace(event, time=self._time))

    def _error_px(self) -> float | None:
        """The measured error, unless it was measured on someone else.

        A webcam's holds for anyone, since another's calibration makes it no finer.
        """
        if self._accuracy is None:
            return None
        self._accuracy_owner = self._accuracy_owner or self._participant
        is_theirs = not self._participant or self._accuracy_owner == self._participant
        is_webcam = self._accuracy.values.get("source") == "webcam"
        return self._accuracy.error_px if is_theirs or is_webcam else None

    def _stamped(self, event: E, **changes: object) -> E:
        return msgspec.structs.replace(event, time=self._time, viewer=self._viewer, **changes)
