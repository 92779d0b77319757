"""Runs one node for any number of viewers. Live, replayed and batch work all go through here."""

import math
from collections.abc import Iterable, Mapping

from gazewire.stream.errors import GazewireError
from gazewire.stream.events import (
    ADDRESSED,
    BEGINNING,
    Event,
    Gap,
    Heartbeat,
    Item,
    Joined,
    Left,
    Notice,
    Report,
    Start,
    Stop,
    start_time,
)
from gazewire.stream.merge import Lane, Merge
from gazewire.stream.node import Node
from gazewire.stream.rows import CLOCK, GAZE, Rows
from gazewire.stream.seat import Seat
from gazewire.stream.stage import Stage
from gazewire.stream.trials import named_participant

JOIN_HORIZON_S = 600.0  # how far behind the clock a new viewer's first sample may be
_LATE_COLUMN = GAZE.columns.index("late")


class Host:
    """`inputs` maps each input's name to its kind. Inputs of one kind bring different viewers."""

    def __init__(self, node: Node, stage: Stage, inputs: Mapping[str, str]) -> None:
        self._node, self._stage, self._inputs = node, stage, dict(inputs)
        self._open = set(inputs)
        wired = set(inputs.values())
        self._kinds = [k for k in (*node.takes, *node.also_takes) if k in wired - {CLOCK.kind}]
        self._clocked = CLOCK.kind in wired
        self._merges: dict[str, Merge] = {}
        self._outbox: list[Item] = []
        # The clock's items are kept for viewers who have yet to join.
        self._for_all = Lane()
        self._for_absent: dict[str, Lane] = {}
        self._addressed: set[str] = set()

    @property
    def ended(self) -> bool:
        return not self._open

    def feed(self, name: str, items: Iterable[Item]) -> list[Item]:
        """Take the next items of one input, and return the output that they make certain."""
        kind = self._inputs[name]
        if kind == CLOCK.kind:
            for item in items:
                assert not isinstance(item, Rows)
                self._clock_item(item)
            return self._drain([merge for merge in self._merges.values() if merge.clock])
        touched: dict[str, Merge] = {}
        for item in items:
            if item.viewer and not isinstance(item, Notice):
                if isinstance(item, Gap) and item.time == BEGINNING:
                    continue  # the viewer joins with whatever comes next
                touched[item.viewer] = self._put(name, kind, item)
        return self._drain(touched.values())

    def end(self, name: str) -> list[Item]:
        """An input is over, whether or not its viewers have left."""
        self._open.discard(name)
        kind = self._inputs[name]
        if kind == CLOCK.kind:
            for lane in (self._for_all, *self._for_absent.values()):
                lane.promise = math.inf
        kind_is_over = all(self._inputs[other] != kind for other in self._open)
        for viewer, merge in self._merges.items():
            own = merge.clock if kind == CLOCK.kind else merge.lanes[kind]
            if own is None or own.promise == math.inf:
                continue
            if own.source == name:
                time = max(own.promise, BEGINNING)
                own.put(Gap(time=time, viewer=viewer, cause=f"{name} ended without warning"))
                own.put(Left(time=time, viewer=viewer))
            elif kind_is_over:
                own.promise = math.inf
        return self._drain(self._merges.values())

    def _drain(self, merges: Iterable[Merge]) -> list[Item]:
        for merge in merges:
            merge.drain()
        output = self._outbox.copy()
        self._outbox.clear()
        return output

    def _put(self, name: str, kind: str, item: Item) -> Merge:
        merge = self._merges.get(item.viewer) or self._admit(kind, item)
        lane = merge.lanes[kind]
        if lane.source != name:
            if lane.source:
                raise GazewireError(
                    f"{lane.source} and {name} both give {kind} for the viewer {item.viewer!r}; "
                    "rename one of the viewers, or name one input in `inputs`"
                )
            lane.source = name
        if kind == GAZE.kind and isinstance(item, Rows) and item.data[:, _LATE_COLUMN].any():
            item = Rows(item.schema, item.viewer, item.data[item["late"] == 0])
            if not len(item):
                return merge
        lane.put(item)
        return merge

    def _admit(self, kind: str, first: Item) -> Merge:
        viewer = first.viewer
        lanes = {kind: Lane() for kind in self._kinds}
        if isinstance(first, Joined):
            joined = first
        else:  # the start of the stream is lost
            time, own_trials = start_time(first), kind != GAZE.kind
            joined = Joined(time=time, viewer=viewer, onset=time, own_trials=own_trials)
            lanes[kind].put(joined)
        clock = None
        if not joined.own_trials:
            if self._clocked:
                clock = self._for_absent.pop(viewer, None) or self._fork()
            else:
                clock = Lane()
                clock.put(automatic_start(self._stage.first_stimulus or ""))
                clock.promise = math.inf
        seat = Seat(self._node, self._stage, viewer, self._outbox)
        merge = self._merges[viewer] = Merge(seat, clock, lanes)
        return merge

    def _fork(self) -> Lane:
        lane = Lane()
        lane.queue.extend(self._for_all.queue)
        lane.promise = self._for_all.promise
        return lane

    def _clock_item(self, event: Event) -> None:
        if isinstance(event, Notice | Report):
            # In recordings of 0.1, the naming may be the only sign that a viewer was addressed.
            if named_participant(event) or (isinstance(event, Report) and event.name == ADDRESSED):
                self._clock_lanes(event.viewer)
            return
        if isinstance(event, Gap):  # nobody knows whom the lost markers were for
            viewers = {"", *self._addressed}
        else:
            viewers = {event.viewer, *(event.others if isinstance(event, Heartbeat) else ())}
        for viewer in viewers:
            for lane in self._clock_lanes(viewer):
                lane.put(event)
        if isinstance(event, Stop):
            self._forget_trials_before(event.time - JOIN_HORIZON_S)

    def _clock_lanes(self, viewer: str) -> list[Lane]:
        if not viewer:
            followers = (m.clock for v, m in self._merges.items() if v not in self._addressed)
            return [self._for_all, *filter(None, followers)]
        self._addressed.add(viewer)
        if merge := self._merges.get(viewer):
            return [merge.clock] if merge.clock else []
        if viewer not in self._for_absent:
            self._for_absent[viewer] = self._fork()
        return [self._for_absent[viewer]]

    def _forget_trials_before(self, time: float) -> None:
        for lane in (self._for_all, *self._for_absent.values()):
            over = [n for n, e in enumerate(lane.queue) if isinstance(e, Stop) and e.time < time]
            for _ in range(over[-1] + 1 if over else 0):
                lane.queue.popleft()


def automatic_start(stimulus: str, participant: str = "") -> Start:
    """A trial that begins at each viewer's onset and ends when they leave."""
    return Start(
        time=BEGINNING,
        stamp=BEGINNING,
        trial=0,
        stimulus=stimulus,
        participant=participant,
        automatic=True,
    )
