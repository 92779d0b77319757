"""Notices gaze that cannot be in the units or origin that the settings say."""

import math

import numpy as np

from gazewire.stream.rows import GAZE, Floats
from gazewire.stream.stage import Screen

OFF_SCREEN_SPAN_S = 1.0
_X, _Y = map(GAZE.columns.index, ("x", "y"))


class OffScreenWatch:
    def __init__(self, screen: Screen) -> None:
        self._size = np.array(screen.pixels)
        self._seen: list[Floats] = []
        self._until = self._next_look = -math.inf
        self._complaint = ""

    def look(self, data: Floats, time: float) -> str:
        if time < self._next_look:
            return ""
        self._next_look = time + OFF_SCREEN_SPAN_S / 20  # a few looks tell as much as all
        if not self._seen:
            self._until = data.item(0, -1) + OFF_SCREEN_SPAN_S
        self._seen.append(data)
        if time < self._until:
            return ""
        points = np.concatenate(self._seen)[:, [_X, _Y]]
        points = points[np.isfinite(points).all(axis=1)]
        self._seen.clear()
        if not len(points):
            return ""
        complaint = ""
        if ((points < 0) | (points > self._size)).any(axis=1).mean() > 0.5:
            complaint = "most gaze is off the screen"
        elif np.abs(points).max() <= 2 and np.ptp(points) > 0:
            complaint = "all gaze is within 2 pixels of the screen's corner"
        is_new, self._complaint = complaint != self._complaint, complaint
        if not (complaint and is_new):
            return ""
        x, y = np.sort(points, axis=0)[len(points) // 2]  # np.median's imports would stall the gaze
        return (
            f"{complaint} (around {x:.4g}, {y:.4g} on {self._size[0]:g} x {self._size[1]:g}); "
            "check the source's `units`, `origin` and `y_direction`, and [screen]"
        )
