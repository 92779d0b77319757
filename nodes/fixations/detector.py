"""What the fixation detectors share."""

import math
from typing import NamedTuple

import numpy as np

from gazewire.nodes.frame_counter import ROUNDING_S
from gazewire.stream.rows import Floats

SUBPIXELS = 1024.0  # positions are summed as whole numbers, which is exact in any order


class Fixation(NamedTuple):
    """A detector gives each twice: so far, once it has lasted long enough, and when it is over."""

    onset: float
    duration: float
    x: float
    y: float
    over: bool


class Detector:
    """Takes samples in time order. `gap` says that rows are missing before a sample."""

    def __init__(self, min_duration_s: float) -> None:
        self._min_duration_s = min_duration_s - ROUNDING_S
        self._onset = self._sum_x = self._sum_y = 0.0
        self._last = -math.inf
        self._count = 0
        self._confirmed = False

    def add(self, time: float, x: float, y: float, gap: bool) -> Fixation | None:
        raise NotImplementedError

    def add_many(self, time: Floats, x: Floats, y: Floats, gap: np.ndarray) -> Floats:
        """What `add` would give, as a table: the number of the sample, then a Fixation's fields."""
        found = map(self.add, time.tolist(), x.tolist(), y.tolist(), gap.tolist())
        rows = [(row, *fixation) for row, fixation in enumerate(found) if fixation]
        return np.array(rows).reshape(-1, 6)

    def end(self) -> Fixation | None:
        """Ends the fixation under way, if there is one."""
        fixation = self._fixation(over=True) if self._confirmed else None
        self._count, self._confirmed = 0, False
        return fixation

    def _extend(
        self, onset: float, last: float, sum_x: float, sum_y: float, count: int
    ) -> Fixation | None:
        if not self._count:
            self._onset, self._sum_x, self._sum_y = onset, 0.0, 0.0
        self._last = last
        self._sum_x += sum_x
        self._sum_y += sum_y
        self._count += count
        if self._confirmed or last < self._onset + self._min_duration_s:
            return None
        self._confirmed = True
        return self._fixation(over=False)

    def _fixation(self, over: bool) -> Fixation:
        scale = self._count * SUBPIXELS
        duration = self._last - self._onset
        return Fixation(self._onset, duration, self._sum_x / scale, self._sum_y / scale, over)
