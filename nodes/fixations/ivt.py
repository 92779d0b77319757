"""I-VT (Salvucci and Goldberg 2000): a fixation is a run of slow samples."""

import math
from collections import deque
from typing import Any

import numpy as np

from gazewire.nodes.fixations.detector import SUBPIXELS, Detector, Fixation
from gazewire.nodes.frame_counter import ROUNDING_S
from gazewire.stream.rows import Floats


class Ivt(Detector):
    """A sample's speed is measured from the latest sample at least `window_s` before it.

    A fixation's onset is that earlier sample for the first of its run, but not before the previous
    run's end. Its place is the mean of the run. Speed is never measured across a gap or lost gaze.
    """

    def __init__(self, speed_px_s: float, window_s: float, min_duration_s: float) -> None:
        super().__init__(min_duration_s)
        self._speed_px_s = speed_px_s
        self._window_s = max(window_s - ROUNDING_S, ROUNDING_S)
        self._recent: deque[tuple[float, float, float]] = deque()  # unbroken, and in the window

    def end(self) -> Fixation | None:
        self._recent.clear()
        return self._end_run()

    def add(self, time: float, x: float, y: float, gap: bool) -> Fixation | None:
        recent = self._recent
        if gap or x != x:
            ended = self.end()
            if x == x:
                recent.append((time, x, y))
            return ended
        recent.append((time, x, y))
        before = time - self._window_s
        while len(recent) > 1 and recent[1][0] <= before:
            recent.popleft()
        then, from_x, from_y = recent[0]
        if then <= before and self._within_reach(time - then, x - from_x, y - from_y):
            whole_x, whole_y = math.floor(x * SUBPIXELS), math.floor(y * SUBPIXELS)
            return self._extend(max(then, self._last), time, whole_x, whole_y, 1)
        return self._end_run()

    def add_many(self, time: Floats, x: Floats, y: Floats, gap: np.ndarray) -> Floats:
        old = len(self._recent)
        if old:
            recent = zip(np.array(self._recent).T, (time, x, y), strict=True)
            time, x, y = (np.concatenate(both) for both in recent)
        slow, earlier = self._slow(time, x, y)
        slow[:old] = False
        kept = max(earlier.item(-1), 0)
        lost = np.isnan(x)
        if len(breaks := np.flatnonzero(gap | lost[old:]) + old):
            unbroken_from = breaks + lost[breaks]
            lengths = np.diff(breaks, append=len(time))
            slow[breaks[0] :] &= earlier[breaks[0] :] >= unbroken_from.repeat(lengths)
            kept = max(kept, unbroken_from.item(-1))
        self._recent = deque(zip(*(c[kept:].tolist() for c in (time, x, y)), strict=True))
        found = self._runs(slow, earlier, time, (x, y), old)
        found[:, 0] -= old
        return found

    def _slow(self, time: Floats, x: Floats, y: Floats) -> tuple[np.ndarray, np.ndarray]:
        """Whether each sample is slow, and the sample that its speed is measured from, or -1."""
        before = time - self._window_s
        # At a steady rate that is always the same number of rows back, which saves a search.
        back = max(len(time) - int(time.searchsorted(before[-1], "right")), 1)
        earlier = np.arange(-back, len(time) - back)
        slow, irregular = np.zeros(len(time), bool), np.ones(len(time), bool)
        slow[back:] = self._within_reach(*(c[back:] - c[:-back] for c in (time, x, y)))
        irregular[back:] = time[:-back] > before[back:]
        irregular[back:] |= time[1 : len(time) - back + 1] <= before[back:]
        rows = np.flatnonzero(irregular)
        earlier[rows] = others = time.searchsorted(before[rows], "right") - 1
        slow[rows] = self._within_reach(*(c[rows] - c[others] for c in (time, x, y))) & (
            others >= 0
        )
        return slow, earlier

    def _within_reach(self, elapsed: Any, across: Any, down: Any) -> Any:
        """For numbers or arrays, which it overwrites."""
        elapsed *= self._speed_px_s
        elapsed *= elapsed
        across *= across
        down *= down
        across += down
        return across < elapsed

    def _runs(
        self, slow: np.ndarray, earlier: np.ndarray, time: Floats, xy: tuple[Floats, ...], old: int
    ) -> Floats:
        ended = None if slow[old] else self._end_run()
        carried = np.array([(old, *ended)] if ended else []).reshape(-1, 6)
        slow = np.concatenate(([False], slow, [False]))
        begins, ends = np.flatnonzero(slow[1:] != slow[:-1]).reshape(-1, 2).T
        if not len(begins):
            return carried
        lasts = time[ends - 1]
        onsets = np.maximum(time[earlier[begins]], np.append(self._last, lasts[:-1]))
        if self._count:
            onsets[0] = self._onset
        # Each run has two stops: the sample that makes it long enough, and its last.
        enough = np.maximum(time.searchsorted(onsets + self._min_duration_s), begins) + 1
        cuts = np.column_stack((begins, np.minimum(enough, ends), ends))
        counts = cuts[:, 1:] - cuts[:, :1]
        sum_x, sum_y = (_sums_between(place, cuts) for place in xy)
        given = np.column_stack((enough <= ends, (enough <= ends) & (ends < len(time))))
        if self._count:
            counts[0] += self._count
            sum_x[0] += self._sum_x
            sum_y[0] += self._sum_y
            given[0, 0] &= not self._confirmed
        found = np.empty((len(begins), 2, 6))
        found[..., 0], found[..., 5] = cuts[:, 1:] - (1, 0), (False, True)
        found[..., 1], found[..., 2] = onsets[:, None], time[cuts[:, 1:] - 1] - onsets[:, None]
        found[..., 3], found[..., 4] = sum_x / (counts * SUBPIXELS), sum_y / (counts * SUBPIXELS)
        self._onset, self._last = onsets.item(-1), lasts.item(-1)
        self._sum_x, self._sum_y = sum_x.item(-1), sum_y.item(-1)
        self._count = counts.item(-1) if ends[-1] == len(time) else 0
        self._confirmed = bool(self._count and enough[-1] <= ends[-1])
        return np.concatenate((carried, found[given]))

    def _end_run(self) -> Fixation | None:
        return super().end()


def _sums_between(place: Floats, cuts: np.ndarray) -> Floats:
    """Subpixels summed from each row's first cut to its second, and to its third."""
    whole = np.zeros(len(place) + 1)
    np.floor(np.multiply(place, SUBPIXELS, out=whole[:-1]), out=whole[:-1])
    sums: Floats = np.add.reduceat(whole, cuts.ravel()).reshape(-1, 3)[:, :2]
    sums[:, 1] = sums[:, 0] + np.where(cuts[:, 1] < cuts[:, 2], sums[:, 1], 0)
    return sums
