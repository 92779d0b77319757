"""Keeps a source from promising what it only failed to hear."""

import math

STALL_S = 0.5


class Stalls:
    """After this process has stood still, what was sent meanwhile is still in its sockets."""

    def __init__(self) -> None:
        self._last = self._before_stall = math.inf
        self._caught_up_at = -math.inf

    def heard_until(self, now: float) -> float:
        """Call it on every pass. It gives `now`, except in the moment after a stall."""
        if now - self._last > STALL_S:
            self._before_stall, self._caught_up_at = self._last, now + STALL_S
        self._last = now
        return now if now >= self._caught_up_at else self._before_stall
