"""How far off the gaze may be."""

import itertools
import math
import statistics

from gazewire.nodes.fixations.pace import Pace

FASTEST_WEBCAM_HZ = 45.0
LEAST_SCATTER_PX = 24.0
ERROR_PER_SCATTER = 2.0


class TrackerError:
    """As stated or measured; and, for when nobody has said, as the gaze's scatter suggests."""

    def __init__(self) -> None:
        self.stated_px: float | None = None
        self.estimated_px = 0.0
        self.reviews = 0  # of the pace, at the last estimate

    @property
    def px(self) -> float:
        return self.estimated_px if self.stated_px is None else self.stated_px

    def review(self, pace: Pace) -> None:
        self.reviews, self.estimated_px = pace.reviews, error_from_scatter(pace)


def error_from_scatter(pace: Pace) -> float:
    """Twice the median step between the latest samples, if they are slow and never hold still.

    Otherwise 0. It is rounded to a power of two, so that few kernels have to be built.
    """
    if pace.typical_s < 1 / FASTEST_WEBCAM_HZ:
        return 0.0
    moves = [(b[1] - a[1], b[2] - a[2]) for a, b in itertools.pairwise(pace.recent)]
    steps = [step for move in moves if (step := math.hypot(*move)) < 10_000]
    level = sum(down == 0 for _, down in moves)  # as from a mouse
    if len(steps) < 16 or level > len(moves) / 5 or statistics.median(steps) < LEAST_SCATTER_PX:
        return 0.0
    return 2.0 ** round(math.log2(ERROR_PER_SCATTER * statistics.median(steps)))
