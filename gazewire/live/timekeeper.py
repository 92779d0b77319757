"""Keeps a process that was started by hand on the clock of the timekeeper's machine."""

import contextlib
import time

from gazewire.stream.lsl.inlets import LSL_ERRORS, ClockOffset
from gazewire.stream.lsl.link import Link
from gazewire.stream.session_clock import SessionClock

REPORT_EVERY_S = 300.0


class Timekeeper:
    """`link` leads to it, and is None where this machine's clock is the session's."""

    def __init__(self, clock: SessionClock, link: Link | None) -> None:
        self._clock, self._link = clock, link
        self._offset: ClockOffset | None = None
        self._connection = 0
        self._report_at = 0.0
        clock.epoch = 0.0

    @property
    def is_known(self) -> bool:
        return self._link is None or self._offset is not None

    def follow(self) -> None:
        link = self._link
        if link and link.info and link.connected.is_set() and link.connections != self._connection:
            with contextlib.suppress(*LSL_ERRORS):
                self._offset, self._connection = ClockOffset(link.info), link.connections
        if self._offset is not None:
            self._offset.refresh()
            self._clock.epoch = self._offset.seconds

    def report(self) -> str:
        """A sentence on the offset, if one is due."""
        if not (self._offset and self._offset.remote) or time.monotonic() < self._report_at:
            return ""
        self._report_at = time.monotonic() + REPORT_EVERY_S
        return (
            f"this machine's clock is {self._offset.seconds:+.4f} s from the session's, "
            f"known to {1000 * self._offset.error_s:.2f} ms"
        )
