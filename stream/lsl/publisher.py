"""One node's outlets."""

import functools
import secrets
import time
from collections import deque
from collections.abc import Iterable, Sequence

import pylsl

from gazewire.stream.description import (
    Description,
    events_description,
    gaze_description,
    markers_description,
    rows_description,
)
from gazewire.stream.events import Item, Joined, Report
from gazewire.stream.lsl.backlog import Backlog
from gazewire.stream.lsl.kept import Kept
from gazewire.stream.lsl.outlets import open_outlet
from gazewire.stream.rows import GAZE, Rows, Schema
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.wire import (
    Counts,
    Numbering,
    Receipt,
    Status,
    ViewerNumbers,
    encode_message,
    span,
)

KEEP_S = 5.0  # longer than a recorder can hold items unwritten before that is noticed
# An outlet's memory grows with the most events that ever waited in it; see events_inlet.py.
EVENTS_AT_ONCE, EVENTS_PAUSE_S = 32, 0.0002


class Publisher:
    """Numbers and sends a node's items, and keeps the latest for a consumer that missed them.

    LSL drops whatever is sent while an inlet is not open. A consumer's receipts say what it has,
    so one that starts late, restarts or reconnects is sent the rest again.
    """

    def __init__(
        self,
        session: str,
        token: str,
        session_json: str,
        node: str,
        schema: Schema,
        marks: bool,
        clock: SessionClock,
    ) -> None:
        self._session, self._token, self._node = session, token, node
        self._schema, self._clock = schema, clock
        self.run = secrets.token_hex(4)
        self.numbering = Numbering(schema)
        self.viewers = ViewerNumbers()
        self.receipts: dict[str, Receipt] = {}  # its own, which go out with its status
        self.ended, self.fault = False, ""
        self.addresses: list[str] = []
        self.keeps = False  # whether any consumer is wired to it
        self._kept = Kept()
        self._had: deque[tuple[float, Counts]] = deque()  # what every consumer had, and when
        self._backlogs: dict[str, tuple[tuple[str, int], Backlog]] = {}
        self._events = self._open(events_description(session, node, session_json))
        self._rows = self._open(rows_description(session, node, schema)) if schema.columns else None
        self._markers = (
            self._open(markers_description(f"{session}/{node}/markers")) if marks else None
        )
        self._gaze: dict[str, pylsl.StreamOutlet] = {}

    def publish(self, items: list[Item]) -> None:
        self.keep(items)
        self._push(items, first_time=True)

    def keep(self, items: list[Item]) -> None:
        """Number items without sending them, as when catching up after a restart."""
        self.numbering.apply(items)
        if self.keeps:
            self._kept.add(items)

    def forget(self, receipts: Sequence[Receipt] | None) -> None:
        """Let go of what all have had for a while. None says that a consumer is not well."""
        if receipts is None:
            self._had.clear()
            return
        now, sent = self._clock.local_clock(), self.numbering.counts
        had = {
            key: min((r.counts.get(key, 0) for r in receipts), default=sent[key]) for key in sent
        }
        self._had.append((now, had))
        while self._had[0][0] < now - KEEP_S:
            self._kept.forget(functools.partial(self._has, self._had.popleft()[1]))

    def serve(self, consumer: str, run: str, receipt: Receipt) -> None:
        """Send again what a consumer lacks, if it has newly connected or asks for it."""
        has = functools.partial(self._has, receipt.counts)
        link, backlog = self._backlogs.get(consumer, (None, None))
        if backlog is None or link != (run, receipt.link):
            self.send_status()
            backlog = Backlog(self._kept, has)
            self._backlogs[consumer] = ((run, receipt.link), backlog)
        self._push(backlog.due(has), first_time=False)

    def status(self) -> Status:
        names, counts = list(self.viewers.index), self.numbering.counts
        return Status(
            names, self.run, counts, self.receipts, self.ended, self.fault, self.addresses
        )

    def send_status(self) -> None:
        self._events.push_sample([encode_message(self.status())])

    def offer_viewer(self, viewer: str) -> None:
        """Give a viewer their number and gaze stream, so that clients can connect before a row."""
        if viewer in self.viewers.index:
            return
        if self._schema.kind == GAZE.kind:
            description = gaze_description(self._session, self._node, self._schema, viewer)
            self._gaze[viewer] = self._open(description)
        self.viewers.index[viewer] = len(self.viewers.index)
        self.send_status()

    def _has(self, counts: Counts, item: Item) -> bool:
        return item.number + span(item) <= counts.get(
            "" if self.numbering.shared else item.viewer, 0
        )

    def _open(self, description: Description) -> pylsl.StreamOutlet:
        return open_outlet(description, f"{self._token}:{description.name}")

    def _push(self, items: Iterable[Item], first_time: bool) -> None:
        batches: list[Rows] = []
        events = []
        for item in items:
            if isinstance(item, Rows | Joined) and item.viewer not in self.viewers.index:
                self.offer_viewer(item.viewer)
            if isinstance(item, Rows):
                batches.append(item)
            else:
                events.append(item)
        if batches and self._rows is not None:
            if self._rows.have_consumers():
                self._push_rows(self._rows, batches)
            if first_time and self._gaze:
                for rows in batches:
                    if (outlet := self._gaze[rows.viewer]).have_consumers():
                        self._push_rows(outlet, [rows])
        for left, event in enumerate(events, 1 - len(events)):
            stamp = event.time + self._clock.epoch
            self._events.push_sample([encode_message(event)], max(stamp, 1e-9), not left)
            if first_time and self._markers and isinstance(event, Report) and event.marker:
                self._markers.push_sample([event.marker], stamp)
            if left and not left % EVENTS_AT_ONCE:
                time.sleep(EVENTS_PAUSE_S)

    def _push_rows(self, outlet: pylsl.StreamOutlet, batches: list[Rows]) -> None:
        epoch = self._clock.epoch
        if len(batches) > 4 or sum([len(rows.data) for rows in batches]) > 6:
            table = self.viewers.table(batches)
            outlet.push_chunk(table, (table[:, -3] + epoch).tolist())
            return
        last = batches[-1]  # a few rows are quicker one by one
        for rows in batches:
            viewer, end = self.viewers.index[rows.viewer], rows.number + len(rows.data) - 1
            for number, row in enumerate(rows.data.tolist(), rows.number):
                flush = rows is last and number == end
                outlet.push_sample([*row, viewer, number], row[-1] + epoch, flush)
