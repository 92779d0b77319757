"""An inlet for a node's events whose memory stays flat.

liblsl reuses its samples in turn, has as many as ever waited at once, and never shrinks one's
text (`factory` in its sample.cpp). So a trial's long result leaves one more of them large each
time, and only closing the inlet frees them. This one hands over to a new inlet without a gap.
"""

import contextlib
import threading

import pylsl

from gazewire.stream.lsl.config import RESERVED_SAMPLES
from gazewire.stream.lsl.inlets import CONNECT_TIMEOUT_S, LSL_ERRORS, open_inlet, pull_texts
from gazewire.stream.wire import is_status

BUFFERED = 40_000
LONG_BYTES = 2048
MOST_IDLE_BYTES = 4 * 2**20


class EventsInlet:
    """After a hand-over, the latest few events may come again."""

    def __init__(self, info: pylsl.StreamInfo) -> None:
        self._info = info
        self._status_stamp = 0.0  # a status is stamped as it is sent, so these mark the way
        self._is_behind = False
        self._inlet = open_inlet(info, BUFFERED)
        self._next: tuple[pylsl.StreamInlet, float] | None = None
        self._opener = threading.Thread()
        self._samples, self._longest, self._long_bytes = RESERVED_SAMPLES, 0, 0

    def samples_available(self) -> int:
        return int(self._inlet.samples_available())

    def pull(self, timeout_s: float) -> list[bytes]:
        texts = []
        for text, stamp in pull_texts(self._inlet, timeout_s):
            if self._is_behind:
                self._is_behind = not (is_status(text) and stamp >= self._status_stamp)
                continue
            texts.append(text)
            if is_status(text):
                self._status_stamp = stamp
            elif len(text) > LONG_BYTES:
                self._long_bytes += len(text)
                self._longest = max(self._longest, len(text))
        self._samples = max(self._samples, len(texts))
        if self._next is not None:
            inlet, since = self._next
            if since <= self._status_stamp:
                self._is_behind = since < self._status_stamp
                self._inlet, self._next = inlet, None
                self._samples, self._longest, self._long_bytes = RESERVED_SAMPLES, 0, 0
        elif min(self._long_bytes, self._samples * self._longest) > MOST_IDLE_BYTES:
            self._long_bytes = 0
            if not self._opener.is_alive():
                self._opener = threading.Thread(target=self._open_next, daemon=True)
                self._opener.start()
        return texts

    def _open_next(self) -> None:
        """Leaves it just behind its first status."""
        with contextlib.suppress(*LSL_ERRORS):
            inlet = open_inlet(self._info, BUFFERED)
            while pulled := pull_texts(inlet, CONNECT_TIMEOUT_S, most=1):
                if is_status(pulled[0][0]):
                    self._next = (inlet, pulled[0][1])
                    return
