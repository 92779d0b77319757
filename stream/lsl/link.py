"""The connection to one other node of the session."""

import contextlib
import threading
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np
import pylsl

from gazewire.stream.lsl.events_inlet import EventsInlet
from gazewire.stream.lsl.inlets import LSL_ERRORS, open_inlet, pull_numbers
from gazewire.stream.rows import Floats
from gazewire.stream.wire import Status, is_status

SILENT_AFTER_S = 3.0  # a node sends its status twice a second
ROWS_BUFFERED = 200_000
_decode_status = msgspec.json.Decoder(Status).decode


class _Inlets(NamedTuple):
    connection: int
    rows: pylsl.StreamInlet | None
    events: EventsInlet


class Link:
    """Holds the inlets, and is connected again whenever the node restarts."""

    def __init__(self, stream: str, token: str, with_rows: bool) -> None:
        self._rows_id = f"{token}:{stream}" if with_rows else None
        self._events_id = f"{token}:{stream}/events"
        self._inlets: _Inlets | None = None
        self.connected = threading.Event()
        self.info: pylsl.StreamInfo | None = None
        self.connections = 0
        self.heard_at = 0.0
        self.status: Status | None = None  # the latest on this connection
        self.last_status: Status | None = None  # and on any
        self.rows_from = self.messages_from = 0  # the connection of the latest pull

    @property
    def alive(self) -> bool:
        return self.connected.is_set() and pylsl.local_clock() < self.heard_at + SILENT_AFTER_S

    def connect(self, found: Mapping[str, pylsl.StreamInfo]) -> None:
        """`found` is by source id."""
        events = found.get(self._events_id)
        rows = found.get(self._rows_id) if self._rows_id else None
        if events is None or (self._rows_id and rows is None):
            return
        if self.connected.is_set() and (old := self._inlets):
            unread = any(inlet and inlet.samples_available() for inlet in (old.rows, old.events))
            is_same = self.info is not None and self.info.uid() == events.uid()
            if is_same and (self.alive or unread):
                return  # it is this process that is slow
        with contextlib.suppress(*LSL_ERRORS):
            rows_inlet = open_inlet(rows, ROWS_BUFFERED) if rows is not None else None
            events_inlet = EventsInlet(events)
            self.info, self.status = events, None
            self.connections += 1
            self._inlets = _Inlets(self.connections, rows_inlet, events_inlet)
            self.heard_at = pylsl.local_clock()
            self.connected.set()

    def pull_rows(self, timeout_s: float) -> Floats | None:
        if (inlets := self._open_inlets(timeout_s)) is None:
            return None
        self.rows_from = inlets.connection
        try:
            pulled = pull_numbers(inlets.rows, timeout_s)
        except LSL_ERRORS:
            self._lose(inlets)
            return None
        return np.array(pulled[0], ndmin=2, copy=None) if pulled else None

    def pull_messages(self, timeout_s: float) -> list[bytes]:
        if (inlets := self._open_inlets(timeout_s)) is None:
            return []
        self.messages_from = inlets.connection
        try:
            texts = inlets.events.pull(timeout_s)
        except LSL_ERRORS:
            self._lose(inlets)
            return []
        if texts:
            self.heard_at = pylsl.local_clock()
        for text in reversed(texts):
            if is_status(text):
                self.status = self.last_status = _decode_status(text)
                break
        return texts

    def _open_inlets(self, timeout_s: float) -> _Inlets | None:
        connected = self.connected
        return self._inlets if connected.is_set() or connected.wait(timeout_s) else None

    def _lose(self, inlets: _Inlets) -> None:
        if inlets is self._inlets:
            self.connected.clear()
