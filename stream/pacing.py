"""Lets stored or simulated items out at the pace of their own times."""

import heapq
import itertools
import math
import time
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar

import msgspec

from gazewire.stream.events import (
    Gap,
    Heartbeat,
    Item,
    Joined,
    Left,
    Notice,
    Start,
    Stop,
    end_time,
    start_time,
)
from gazewire.stream.intake import HEARTBEAT_EVERY_S
from gazewire.stream.off_screen import OffScreenWatch
from gazewire.stream.rows import GAZE, Rows, Schema
from gazewire.stream.world import Context, Source

Speed = Annotated[float, msgspec.Meta(ge=0)]  # 0 is as fast as possible
MOST_ROWS_AT_ONCE = 8192
SHORTEST_WAIT_S = 0.002


class Pacer:
    """Merges sequences that are each in time order."""

    def __init__(self, sequences: Iterable[Iterable[Item]]) -> None:
        self._heads: list[tuple[float, int, Item, Iterator[Item]]] = []
        self._order = itertools.count()
        for sequence in sequences:
            self._next(iter(sequence))

    @property
    def next_time(self) -> float:
        """Infinite once all is out."""
        return self._heads[0][0] if self._heads else math.inf

    def until(self, moment: float) -> list[Item]:
        items: list[Item] = []
        room = MOST_ROWS_AT_ONCE
        while self._heads and self._heads[0][0] <= moment and room > 0:
            _, _, item, rest = heapq.heappop(self._heads)
            if isinstance(item, Rows):
                # Late rows make a file's times step back, so count to the first that is not due.
                early = item.time[:room] > moment
                due = int(early.argmax()) if early.any() else len(early)
                room -= due
                if due < len(item):
                    items.append(item.cut(0, due))
                    self._push(item.cut(due), rest)
                    continue
            items.append(item)
            room -= 1
            self._next(rest)
        return items

    def _next(self, rest: Iterator[Item]) -> None:
        if (item := next(rest, None)) is not None:
            self._push(item, rest)

    def _push(self, item: Item, rest: Iterator[Item]) -> None:
        heapq.heappush(self._heads, (start_time(item), next(self._order), item, rest))


class PacedSource(Source):
    """A source whose gaze is known beforehand. Its times do not depend on `speed`."""

    speed: Speed = 1.0
    finite: ClassVar[bool] = True

    def sequences(self, context: Context) -> Iterable[Iterable[Item]]:
        """Its items, with times that count from 0."""
        raise NotImplementedError

    def schema(self) -> Schema:
        return GAZE

    def open(self, context: Context) -> None:
        self._context = context
        self._pacer = Pacer(self.sequences(context))
        self._present: dict[str, float] = {}  # each viewer's latest time
        self._in_trial: set[str] = set()
        self._has_own_trials: set[str] = set()
        self._watches: dict[str, OffScreenWatch] = {}
        self._resumed: dict[str, float] = {}
        self._began: tuple[float, float] | None = None  # on the wall and in the data
        self._beat_at = 0.0

    def resume(self, recorded: Iterable[Item]) -> None:
        for item in recorded:
            if isinstance(item, Left):
                self._resumed[item.viewer] = math.inf
                self._present.pop(item.viewer, None)
            elif item.viewer and not isinstance(item, Notice):
                latest = max(end_time(item), self._resumed.get(item.viewer, -math.inf))
                self._resumed[item.viewer] = self._present[item.viewer] = latest

    def read(self, timeout_s: float) -> list[Item] | None:
        pacer, clock = self._pacer, self._context.clock
        if pacer.next_time == math.inf:
            return None
        if self._began is None:
            sent = [t - clock.began for t in self._resumed.values() if t < math.inf]
            self._began = (clock.now(), max(sent)) if sent else (clock.began, 0.0)
        wall, data = self._began
        if self.speed:
            wait_s = wall + (pacer.next_time - data) / self.speed - clock.now()
            time.sleep(min(max(wait_s, SHORTEST_WAIT_S), timeout_s))
        moment = data + (clock.now() - wall) * self.speed if self.speed else math.inf
        items = [sent for item in pacer.until(moment) for sent in self._on_session_clock(item)]
        if (promise := min(moment, pacer.next_time) + clock.began) >= self._beat_at:
            self._beat_at = promise + HEARTBEAT_EVERY_S * max(self.speed, 1)
            for viewer, latest in self._present.items():
                if latest + HEARTBEAT_EVERY_S < promise < math.inf:
                    self._present[viewer] = promise
                    items.append(Heartbeat(time=promise, viewer=viewer))
        return items

    def close(self) -> list[Item]:
        items: list[Item] = []
        for viewer, latest in self._present.items():
            if viewer in self._in_trial:
                items.append(Stop(time=latest, viewer=viewer, partial=True))
            elif viewer not in self._has_own_trials:
                items.append(Gap(time=latest, viewer=viewer, cause="stopped before its end"))
            items.append(Left(time=latest, viewer=viewer))
        return items

    def _on_session_clock(self, item: Item) -> list[Item]:
        viewer = item.viewer
        item = shifted(item, self._context.clock.began)
        if (sent_until := self._resumed.get(viewer)) is not None:
            if end_time(item) <= sent_until and not (
                isinstance(item, Left) and viewer in self._present
            ):
                return []
            if isinstance(item, Rows):
                item = item.cut(int((item.time > sent_until).argmax()))
        self._present[viewer] = latest = max(end_time(item), self._present.get(viewer, -math.inf))
        if isinstance(item, Start):
            self._in_trial.add(viewer)
            self._has_own_trials.add(viewer)
        elif isinstance(item, Stop):
            self._in_trial.discard(viewer)
        elif isinstance(item, Left):
            del self._present[viewer]
        elif isinstance(item, Joined) and (screen := self._context.stage.screen):
            self._watches[viewer] = OffScreenWatch(screen)
        elif isinstance(item, Rows) and viewer in self._watches:
            complaint = self._watches[viewer].look(item.data, latest)
            return (
                [item, Notice(time=latest, viewer=viewer, text=complaint)] if complaint else [item]
            )
        return [item]


def shifted(item: Item, by_s: float, viewer: str | None = None) -> Item:
    """An item at a later time, and perhaps under another viewer's name."""
    viewer = item.viewer if viewer is None else viewer
    if not by_s and viewer == item.viewer:
        return item
    if isinstance(item, Rows):
        data = item.data.copy()
        data[:, -1] += by_s
        return Rows(item.schema, viewer, data)
    times = {
        key: getattr(item, key) + by_s for key in ("time", "stamp", "onset") if hasattr(item, key)
    }
    return msgspec.structs.replace(item, viewer=viewer, **times)
