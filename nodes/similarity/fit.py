"""Fits the rules and the early verdict on the references' own leave-self-out scores."""

import itertools
import math
import warnings
from collections.abc import Mapping

import numpy as np

from gazewire.nodes.similarity.features import (
    FEATURES,
    LOG_FLOOR,
    PLACE,
    SIMILARITY,
    Bools,
    Ints,
    as_points,
    delayed,
    jitter,
)
from gazewire.nodes.similarity.held_out import held_out_means, sample_probes, shared_frames
from gazewire.nodes.similarity.model import Contents, Fit, Model, References, duels
from gazewire.nodes.similarity.rule import (
    Score,
    apply_weights,
    fit_threshold,
    fit_weights,
    moments,
)
from gazewire.stream.rows import Floats

STEP_S = 0.1
MOST_STEPS = 1000
FEWEST_FOR_VERDICT = 4  # viewers in each class
FREEDOM_SPENT = 4.5  # for fitting weights and variance on the very viewers who are scored
UNLIKE_SPREADS = 3.0
LEAST_UNLIKE = 0.25  # in log similarity, which gaze that is 0.7σ off would lose
JITTER_MARGIN = 0.1
FEWEST_FOR_CORRELATION = 10
Residuals = dict[tuple[str, int, int, int], float]  # by person, their class, and the duel's two


def fit_model(
    classes: list[str], references: Mapping[str, References], score: Score, window: int
) -> Model:
    fitted = {name: _fit_stimulus(each, score) for name, each in references.items()}
    contents = Contents(
        classes=classes,
        score=score,
        window=window,
        references=dict(references),
        fits={name: fit for name, (fit, _) in fitted.items()},
        trial_correlation=_correlation([residuals for _, residuals in fitted.values()]),
    )
    return Model(contents)


def _fit_stimulus(references: References, score: Score) -> tuple[Fit, Residuals]:
    frames = len(references.points)
    step = max(round(STEP_S * references.fps), -(-frames // MOST_STEPS))
    ends = np.array([*range(step, frames, step), frames])
    present, local = np.unique(references.class_index, return_inverse=True)
    probes = sample_probes(local, frames, np.random.default_rng(0))
    counted = shared_frames(np.isfinite(references.views), local)
    members = local == np.arange(len(present))[:, None]
    (means,) = held_out_means(
        references.views, references.person_index, probes, [members], counted, ends.tolist()
    )
    pairs, own = duels(len(present)), local[probes]
    weights, thresholds = np.zeros((2, len(pairs), 2 * FEATURES)), np.zeros((2, len(pairs)))
    slopes, centres = np.zeros((2, 2, len(ends), len(pairs)))
    residuals: Residuals = {}
    for (duel, (a, b)), rule in itertools.product(enumerate(pairs), (1, 0)):
        features = np.concatenate((means[:, a], means[:, b]), -1)
        scored = np.isfinite(features).all(-1)
        first, second = scored & (own == a), scored & (own == b)
        weights[rule, duel] = fit_weights(features[-1], first[-1], second[-1], score, not rule)
        scores = apply_weights(features, weights[rule, duel])
        thresholds[rule, duel] = fit_threshold(scores[-1], first[-1], second[-1], score)
        slopes[rule, :, duel], centres[rule, :, duel] = _likelihood_ratio(scores, first, second)
        mean_first, mean_second, spread = moments(scores[-1], first[-1], second[-1])
        residual = (scores[-1] - np.where(own == a, mean_first, mean_second)) / spread
        for probe in np.flatnonzero(first[-1] | second[-1]):
            person = references.people[probes[probe]]
            residuals[person, present[own[probe]], present[a], present[b]] = residual[probe]
    to_own_class = means[:, own, np.arange(len(probes))]
    with warnings.catch_warnings():  # a step at which nobody has gaze yet gives NaN
        warnings.simplefilter("ignore", RuntimeWarning)
        floors = [_floor(to_own_class[:, own == c, PLACE]) for c in range(len(present))]
        jitter_range = _jitter_range(references, probes, ends)
    fit = Fit(
        step=step,
        weights=weights,
        thresholds=thresholds,
        slopes=slopes,
        centres=centres,
        jitter_range=jitter_range,
        floors=np.column_stack(floors),
        typical=to_own_class[..., SIMILARITY],
        typical_class=own,
    )
    return fit, residuals


def _likelihood_ratio(scores: Floats, first: Bools, second: Bools) -> tuple[Floats, Floats]:
    """For two Gaussians of one variance, its logarithm is slope x (score - centre)."""
    mean_first, mean_second, spread = moments(scores, first, second)
    n, m = np.maximum(first.sum(-1), 1), np.maximum(second.sum(-1), 1)
    # Few viewers overstate a separation, so count only what exceeds its standard error.
    separation = (mean_first - mean_second) / spread
    freedom = np.maximum(n + m - 2, FREEDOM_SPENT)
    error = np.sqrt(1 / n + 1 / m + separation**2 / (2 * freedom))
    slope = np.maximum(separation - error, 0) / spread * (1 - FREEDOM_SPENT / freedom)
    enough = np.minimum(n, m) >= FEWEST_FOR_VERDICT
    return np.where(enough, slope, 0.0), (mean_first + mean_second) / 2


def _floor(place: Floats) -> Floats:
    """Early on, the spread is so wide that it would admit gaze which is near nobody. Among viewers
    who all follow one target, it is so narrow that it would turn away gaze which is on it."""
    mean = np.nanmean(place, -1)
    by_spread = mean - np.maximum(UNLIKE_SPREADS * np.nanstd(place, -1, ddof=1), LEAST_UNLIKE)
    return np.asarray(np.maximum(by_spread, (mean + np.log(LOG_FLOOR)) / 2))


def _jitter_range(references: References, probes: Ints, ends: Ints) -> Floats:
    points = as_points(references.points)[:, probes]
    each = jitter(points, delayed(points, 1), delayed(points, 2), references.sigma_px)
    running = np.nancumsum(each, 0)[ends - 1] / np.isfinite(each).cumsum(0)[ends - 1]
    # The early means are noisy, and their own range would let a noisier tracker in.
    middle = np.nanmean(running, -1, keepdims=True)
    final = running[-1] - middle[-1]
    limits = np.array([np.nanmin(final) - JITTER_MARGIN, np.nanmax(final) + JITTER_MARGIN])
    return np.asarray(middle + limits)


def _correlation(by_stimulus: list[Residuals]) -> float:
    """How alike one person's scores are on two stimuli, plus a standard error; 1 if unknown."""
    series: dict[tuple[str, int, int, int], list[float]] = {}
    for residuals in by_stimulus:
        for key, residual in residuals.items():
            series.setdefault(key, []).append(residual)
    totals: dict[str, Floats] = {}  # by person: the sum of the products of two, and their number
    for (person, *_), each in series.items():
        if len(each) > 1:
            products = (np.sum(each) ** 2 - np.dot(each, each)) / 2
            totals[person] = totals.get(person, 0) + np.array([products, math.comb(len(each), 2)])
    if len(totals) < FEWEST_FOR_CORRELATION:
        return 1.0
    by_person = np.array([products / count for products, count in totals.values()])
    return float(np.clip(by_person.mean() + by_person.std() / np.sqrt(len(by_person)), 0, 1))
