"""Carries one source's items into the session."""

import math
import time
from collections.abc import Callable

from gazewire.live.group import Group
from gazewire.live.throttle import Throttle
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Notice

READ_S = 0.1
# After Ctrl-C, for what a sender has already captured to arrive.
LEAST_WAIT_S, MOST_WAIT_S = 0.2, 2.0


class SourceReader:
    """`run` takes a thread. `swamped` tells a finite source to wait for the other nodes."""

    def __init__(self, name: str, group: Group, swamped: Callable[[], bool]) -> None:
        self._name, self._group, self._swamped = name, group, swamped
        self._source = group.sources[name]
        self._stopped_at, self._most_wait_s = math.inf, MOST_WAIT_S
        self._calls = 0
        self.call_under_way: int | None = None  # stays the same while a device's driver hangs

    def offer_viewers(self) -> None:
        for viewer in self._source.viewers():
            with self._group.lock:
                self._group.publishers[self._name].offer_viewer(viewer)

    def stop(self, in_a_hurry: bool) -> None:
        self._stopped_at = min(self._stopped_at, time.monotonic())
        if in_a_hurry:
            self._most_wait_s = LEAST_WAIT_S

    def run(self) -> None:
        try:
            self._read()
        except GazewireError:
            self._close()
            raise
        self._close()

    def _read(self) -> None:
        name, source, group = self._name, self._source, self._group
        throttle, offer_at = Throttle(), 0.0
        feeds_nodes = bool(group.plan.consumers(name))
        while (now := time.monotonic()) < self._stopped_at + LEAST_WAIT_S or self._waits_on(now):
            if now >= offer_at:
                offer_at = now + READ_S
                self.offer_viewers()
            if source.finite and self._swamped():
                time.sleep(READ_S / 10)
                continue
            self._begin_call()
            items = source.read(READ_S)
            self.call_under_way = None
            if items is None:
                return
            if items:
                with group.lock:
                    group.give(name, items)
                if feeds_nodes:  # which are what larger batches spare
                    throttle.rest(len(items))

    def _waits_on(self, now: float) -> bool:
        waited_s = now - self._stopped_at
        is_behind = self._source.is_behind(waited_s)
        if is_behind and waited_s > MOST_WAIT_S:
            text = f"a sender is over {MOST_WAIT_S:g} s behind, and its last gaze is not recorded"
            clock = self._group.contexts[self._name].clock
            self._group.say(self._name, Notice(time=clock.now(), text=text))
        return is_behind and waited_s <= self._most_wait_s

    def _close(self) -> None:
        self._begin_call()
        last = self._source.close()
        self.call_under_way = None
        with self._group.lock:
            self._group.give_said()
            self._group.give(self._name, last)
            self._group.end(self._name)

    def _begin_call(self) -> None:
        if not self._source.finite:  # a file may take long, and loses nothing by it
            self.call_under_way = self._calls = self._calls + 1
