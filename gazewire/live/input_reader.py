"""Carries the items of a node in another process through this process's nodes."""

import threading
import time
from collections.abc import Callable

from gazewire.live.group import Group
from gazewire.live.peers import Input
from gazewire.live.throttle import Throttle
from gazewire.stream.lsl.inlets import MOST_ROWS_A_PULL

WAIT_S = 0.5
RECEIPT_EVERY_ROWS = 10_000


class InputReader:
    """`read_rows` and `read_messages` each take a thread. Items wait until `started` is set."""

    def __init__(
        self,
        name: str,
        entry: Input,
        group: Group,
        closed: threading.Event,
        send_receipts: Callable[[], None],
    ) -> None:
        self._name, self._entry, self._group = name, entry, group
        self._closed, self._send_receipts = closed, send_receipts
        only_sinks = len(group.sinks) == len(group.parts)
        self._pause_s = min(sink.pause_s for sink in group.sinks.values()) if only_sinks else 0.0
        self.started = False

    def read_rows(self) -> None:
        entry, throttle, unreceipted = self._entry, Throttle(self._pause_s), 0
        while not (entry.ended or self._closed.is_set()):
            if (table := entry.link.pull_rows(WAIT_S)) is not None:
                with self._group.lock:
                    if entry.is_current(entry.link.rows_from):
                        entry.sequencer.table(table)
                    count = self._deliver()
                    unreceipted += len(table)
                    if unreceipted >= RECEIPT_EVERY_ROWS:
                        unreceipted = 0
                        self._send_receipts()
                if len(table) < MOST_ROWS_A_PULL:  # or more are waiting
                    throttle.rest(count)

    def read_messages(self) -> None:
        entry = self._entry
        while not self._closed.is_set():
            if messages := entry.link.pull_messages(WAIT_S):
                with self._group.lock:
                    for message in messages if entry.is_current(entry.link.messages_from) else ():
                        entry.sequencer.message(message)
                    self._deliver()
                if self._pause_s and self.started:
                    time.sleep(self._pause_s)

    def mind(self, is_dead: bool, on_loss: Callable[[str], None]) -> None:
        """Go on without what will never come. Call it at every tick, under the lock."""
        entry = self._entry
        if is_dead and not entry.ended:
            entry.give_up(f"{self._name} has stopped")
        for viewer in entry.mind_holes():
            on_loss(self._name)
            entry.sequencer.skip_hole(viewer, "lost between two nodes")
        self._deliver()

    def _deliver(self) -> int:
        entry = self._entry
        if not self.started or entry.ended:
            return 0
        entry.sequencer.skip_old_eras()
        if items := entry.sequencer.take():
            self._group.take(self._name, items)
        if entry.sequencer.ended:
            entry.ended = True
            self._group.end(self._name)
            self._send_receipts()
        return len(items)
