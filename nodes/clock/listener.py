"""Hears one marker stream, through any number of runs of the program that sends it."""

import contextlib
import math
import threading
from collections import OrderedDict
from collections.abc import Callable

from gazewire.stream.lsl.finder import Connection, Finder
from gazewire.stream.lsl.inlets import LostError, pull_texts
from gazewire.stream.world import Context

WAIT_S = 0.1
MOST_REMEMBERED = 1000


class MarkerListener:
    """`on_marker` gets each text and its stamp on this machine's LSL clock, and `on_exit` hears
    of a sender's end, with the time at which its next run began, if one has. Each connection has
    a thread, so that a marker is heard at once.
    """

    def __init__(
        self,
        stream: str,
        report_to: Context | None,
        on_marker: Callable[[bytes, float], None],
        on_exit: Callable[[float], None],
    ) -> None:
        self._on_marker, self._on_exit = on_marker, on_exit
        self._closed = False
        self._latest_run_at = -math.inf
        self._heard: OrderedDict[tuple[str, int, float], str] = OrderedDict()
        self._lock = threading.Lock()
        with self._lock:
            self._finder = Finder(stream, self._listen, report_to)

    def close(self) -> None:
        self._closed = True
        self._finder.close()

    def _listen(self, connection: Connection) -> None:
        run_at = connection.info.created_at() + connection.offset.seconds
        with self._lock:
            finder = self._finder
            self._latest_run_at = max(self._latest_run_at, run_at)
        with contextlib.suppress(LostError):
            while not self._closed:
                had_exited = connection.exited
                pulled = pull_texts(connection.inlet, WAIT_S)
                for text, stamp in pulled:
                    with self._lock:
                        if self._is_new(connection, text, stamp):
                            self._on_marker(text, stamp + connection.offset.seconds)
                finder.eager = connection.misses > 0
                if had_exited and not pulled:
                    break
        finder.forget(connection)
        finder.eager = True
        self._on_exit(self._latest_run_at if self._latest_run_at > run_at else math.inf)

    def _is_new(self, connection: Connection, text: bytes, stamp: float) -> bool:
        """For a moment, a restarted sender can be heard through its old inlet as well."""
        key = (connection.source_id, hash(text), stamp)
        first_heard_by = self._heard.setdefault(key, connection.uid)
        if len(self._heard) > MOST_REMEMBERED:
            self._heard.popitem(last=False)
        return first_heard_by == connection.uid
