"""From running means to evidence for each class, and to the choice of one."""

import math

import numpy as np

from gazewire.nodes.similarity.features import FEATURES, PLACE, SIMILARITY
from gazewire.nodes.similarity.model import Fit, duels
from gazewire.nodes.similarity.running import Position, Running
from gazewire.stream.rows import Floats

FIRST_VERDICT_S = 1.0
LEAST_COVERAGE = 0.5


def bar(classes: int, error_rate: float) -> float:
    """The evidence that a verdict needs: Wald's bound, with the error shared among the rivals."""
    return math.log(max(classes - 1, 1) * (1 - error_rate) / error_rate)


class EarlierTrials:
    """A participant's latest log ratios on each other stimulus that the same classes saw."""

    def __init__(self, correlation: float) -> None:
        self._correlation = correlation
        self._kept: dict[tuple[str, ...], dict[str, Floats]] = {}

    def begin(self, stimulus: str, classes: list[str]) -> None:
        self._stimulus, self._alike = stimulus, self._kept.setdefault(tuple(classes), {})
        earlier = [ratios for name, ratios in self._alike.items() if name != stimulus]
        self._sum: Floats | None = np.sum(earlier, 0) if earlier else None
        self._overlap = 1 + len(earlier) * self._correlation

    def joined(self, log_ratios: Floats) -> Floats:
        """This trial's, with the earlier ones."""
        return log_ratios if self._sum is None else (log_ratios + self._sum) / self._overlap

    def keep(self, log_ratios: Floats) -> None:
        self._alike[self._stimulus] = log_ratios


class Judge:
    """Every two classes fight a duel. A class's evidence is its log likelihood ratio against its
    closest rival, so a verdict needs it to have won them all."""

    def __init__(self, fit: Fit, running: Running, fps: float) -> None:
        self._fit, self._running = fit, running
        self._fewest_frames = max(1, math.ceil(FIRST_VERDICT_S * fps))
        classes = len(running.classes)
        pairs = duels(classes)
        # Where each duel's features lie among the flattened (channels, classes).
        self._cells = (pairs[:, :, None] + classes * np.arange(FEATURES)).reshape(-1, 2 * FEATURES)
        fought = [np.nonzero(pairs == c) for c in range(classes)]
        self._duels_of = np.array([duel for duel, _ in fought])
        self._signs = np.array([1.0 - 2 * side for _, side in fought])
        self._steps = len(fit.floors)
        self._lines = np.stack((fit.slopes, fit.centres), 2).reshape(2 * self._steps, 2, len(pairs))

    def log_ratios(self, means: Floats, positions: list[Position]) -> Floats:
        """(rows, duels). They count for less as the viewer's share of the frames falls."""
        rules = [self.rule(position) for position in positions]
        lines = self._lines.take(
            [r * self._steps + self._step(p) for r, p in zip(rules, positions, strict=True)], 0
        )
        scores = self._scores(means, rules)
        scores -= lines[:, 1]
        scores *= lines[:, 0]
        scores *= np.array([[self._trust(position)] for position in positions])
        return scores

    def by_class(self, log_ratios: Floats) -> Floats:
        """(rows, classes), from (rows, duels)."""
        return np.asarray(np.minimum.reduce(log_ratios.take(self._duels_of, 1) * self._signs, 2))

    def choice(self) -> int:
        """The class whose worst duel, against the fitted thresholds, is the best."""
        rule = self.rule(self._running.position)
        margins = self._scores(self._running.means[None], [rule]) - self._fit.thresholds[rule]
        worst = self.by_class(margins)[0]
        return int(np.flatnonzero(worst == worst.max())[-1])  # a tie does not pass a threshold

    def objection(self, chosen: int, means: Floats, position: Position) -> str | None:
        """Why this viewer may not be given this class, whatever the evidence."""
        if self._coverage(position) < LEAST_COVERAGE:
            return "most of the gaze is lost"
        if position[1] < self._fewest_frames:
            return "too little was watched"
        if means[PLACE, chosen] < self._fit.floors[self._step(position), chosen]:
            return "the gaze is unlike the references'"
        return None

    def typicality(self, chosen: int) -> float:
        """The share of a class's own viewers who are less like it than this viewer is."""
        fit, running = self._fit, self._running
        own = fit.typical[self._step(running.position), fit.typical_class == chosen]
        own = own[np.isfinite(own)]
        return float(np.mean(own < running.means[SIMILARITY, chosen])) if len(own) else math.nan

    def rule(self, position: Position) -> int:
        """1 if the gaze jitters more or less than any reference's, so its motion would mislead."""
        step, limits = self._step(position), self._fit.jitter_range
        return 0 if limits.item(step, 0) <= position[2] <= limits.item(step, 1) else 1

    def _scores(self, means: Floats, rules: list[int]) -> Floats:
        terms = means.reshape(len(means), -1).take(self._cells, 1)
        terms *= self._fit.weights.take(rules, 0)
        return np.asarray(np.add.reduce(terms, 2))

    def _step(self, position: Position) -> int:
        return position[0] // self._fit.step

    def _coverage(self, position: Position) -> float:
        return float(min(1.0, position[1] / max(self._running.usual_frames.item(position[0]), 1)))

    def _trust(self, position: Position) -> float:
        return self._coverage(position) if position[1] >= self._fewest_frames else 0.0
