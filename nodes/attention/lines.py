"""The lines of a page, found from its boxes."""

from functools import cached_property

import numpy as np

from gazewire.nodes.attention.grid import Grid, Ints
from gazewire.stream.rows import Floats


class Lines:
    """Runs of consecutive words at one height, numbered in reading order, so columns follow on."""

    def __init__(self, boxes: Floats) -> None:
        left, top, right, bottom = boxes.T
        middle, height = (top + bottom) / 2, bottom - top
        begins = np.append(True, np.abs(np.diff(middle)) > np.maximum(height[1:], height[:-1]) / 2)
        first = np.flatnonzero(begins)
        sizes = np.diff(first, append=len(boxes))
        self.of_word: Ints = np.cumsum(begins) - 1
        self.left: Floats = np.minimum.reduceat(left, first)
        self.right: Floats = np.maximum.reduceat(right, first)
        self.middle: Floats = np.add.reduceat(middle, first) / sizes
        self._half_height = np.maximum.reduceat(height, first) / 2
        self.words_per_line = float(np.median(sizes))
        self.word_width_px = float(np.mean(right - left))
        self.right_to_left = bool(np.sign(np.diff(left))[~begins[1:]].sum() < 0)
        box_height = float(np.median(height))
        steps = np.diff(self.middle)
        step = float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0
        self.pitch_px = min(max(step, box_height), 4 * box_height)
        self.margin_px = 0.75 * min(self.pitch_px, 64.0)  # gaze this near is still on the text

    def __len__(self) -> int:
        return len(self.middle)

    def nearest(self, x: Floats, y: Floats) -> Ints:
        """The line at each point, or -1 if the point is lost or far from all lines."""
        lines = self._grid.words_in_each(self._grid.cells(x, y))
        left, right, middle, half_height = (
            side.take(lines, mode="clip")
            for side in (self.left, self.right, self.middle, self._half_height)
        )
        beside = np.maximum(np.maximum(left - x, x - right), 0)
        above = np.abs(y - middle)
        outside = np.maximum(above - half_height, 0)
        cost = outside + beside / 4 + 1e-3 * (above + beside)  # eyes overshoot a line's ends
        near = (lines < len(self)) & (outside <= self.margin_px) & (beside <= 4 * self.margin_px)
        best = np.where(near, cost, np.inf).argmin(axis=0)
        return np.where(near.any(axis=0), lines[best, np.arange(len(x))], -1)

    @cached_property
    def _grid(self) -> Grid:
        beside, above = 4 * self.margin_px, self._half_height + self.margin_px
        sides = (self.left - beside, self.middle - above, self.right + beside, self.middle + above)
        grid = Grid(np.column_stack(sides), 16 * self.pitch_px, self.pitch_px)
        grid.fill()
        return grid
