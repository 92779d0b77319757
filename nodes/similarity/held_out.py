"""Features of reference tracks against sets of other references, never against their own person."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gazewire.nodes.similarity.features import (
    FEATURES,
    LOG_FLOOR,
    MOTION,
    PLACE,
    SIMILARITY,
    Bools,
    Ints,
    Points,
)
from gazewire.stream.rows import Floats

BLOCK_CELLS = 100_000  # so that a block stays in the processor's cache
MOST_KERNEL_CELLS = 300_000_000
FEWEST_PROBES = 50  # of a class
FURTHEST = np.float32(60)  # exp(-x) beyond it counts as 0, as single precision turns slow
Singles = NDArray[np.float32]


def sample_probes(class_index: Ints, frames: int, rng: np.random.Generator) -> Ints:
    """Which tracks to score while fitting: all, or in a very large study some of each class."""
    classes = np.unique(class_index)
    most = max(FEWEST_PROBES, MOST_KERNEL_CELLS // (frames * len(class_index) * len(classes)))
    chosen = [rng.permutation(np.flatnonzero(class_index == c))[:most] for c in classes]
    return np.sort(np.concatenate(chosen))


def shared_frames(present: Bools, class_index: Ints) -> Bools:
    """Where every class has a reference. The last axis of `present` is the tracks'."""
    each = [present[..., class_index == c].any(-1) for c in np.unique(class_index)]
    return np.asarray(np.all(each, axis=0))


def held_out_means(
    views: Points,
    person: Ints,
    probes: Ints,
    sets: Sequence[Bools],
    counted: Bools,
    ends: Sequence[int],
) -> list[Floats]:
    """Each probe's features against each set of references, averaged up to each of `ends`.

    `views` is (frames, 2, tracks), and `counted` (frames, 2) says which frames to use. Each of
    `sets` is (sets, tracks), and gives (ends, sets, probes, features). The kernels are computed
    once for all sets, in blocks of frames. Without any frame, motion is 0 and the rest NaN.
    """
    own = person[probes, None] == person
    tallies = [_Tally(members, probes, own, len(ends)) for members in sets]
    block = max(1, BLOCK_CELLS // own.size)
    for number, (begin, end) in enumerate(itertools.pairwise([0, *ends])):
        for first in range(begin, end, block):
            frames = slice(first, min(first + block, end))
            some = views[frames].transpose(1, 0, 2)
            present = np.isfinite(some) & counted[frames].T[..., None]
            kernels = _kernels(some, present, probes, own)
            for tally in tallies:
                tally.add(kernels, present, number)
    return [tally.means() for tally in tallies]


def _kernels(views: Points, present: Bools, probes: Ints, own: Bools) -> Singles:
    """(probes, 3, frames, tracks): the place, near and motion kernels; 0 where gaze is lost."""
    out = np.empty((len(probes), 3, *views.shape[1:]), np.float32)
    squares = []
    for part in (views.real, views.imag):
        # Lost gaze lies infinitely far off, a probe's to one side and a reference's to the other.
        ours = np.where(present, part, np.inf)[..., probes].astype(np.float32).transpose(2, 0, 1)
        apart = ours[..., None] - np.where(present, part, -np.inf).astype(np.float32)
        squares.append(np.square(apart, out=apart))
    np.add(squares[0], squares[1], out=out[:, ::2])
    np.multiply(out[:, 0], 4, out=out[:, 1])
    np.minimum(out, np.full(out.shape[1:], FURTHEST), out=out)  # far quicker than with one number
    np.exp(np.negative(out, out=out), out=out)
    out -= np.exp(-FURTHEST)
    probe, track = np.nonzero(own)
    out[probe, ..., track] = 0
    return out


class _Tally:
    """Sums over frames, for each probe and each of some sets of references."""

    def __init__(self, members: Bools, probes: Ints, own: Bools, ends: int) -> None:
        self._probes, self._members = probes, np.ascontiguousarray(members.T, np.float32)
        self._own = np.argsort(~own, 1)[:, : max(own.sum(1).max(), 2)]  # BLAS needs two
        is_own = np.take_along_axis(own, self._own, 1)
        self._own_members = self._members[self._own] * is_own[..., None]
        self._sums = np.zeros((ends, len(probes), FEATURES, len(members)))
        self._frames = np.zeros((ends, len(probes), 2, len(members)))
        # Relabellings come with their opposites, whose sums are what is left of the total.
        half = len(members) // 2
        self._with_opposites = half > 1 and np.array_equal(members[:half], ~members[half:])
        if self._with_opposites:
            members = np.vstack((members[:half], np.ones_like(members[0])))
        used = np.flatnonzero(members.any(0))
        self._tracks = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        self._weights = np.ascontiguousarray(members[:, self._tracks].T / LOG_FLOOR, np.float32)

    def add(self, kernels: Singles, present: Bools, end: int) -> None:
        frames, sets = kernels.shape[2], self._members.shape[1]
        seen = present.astype(np.float32).reshape(2 * frames, -1)
        everyone, own_seen = seen @ self._members, seen[:, self._own].transpose(1, 0, 2)
        probe_seen = present[..., self._probes].transpose(2, 0, 1)[..., None]
        self._frames[end] += probe_seen.sum(2)
        over_frames = np.ones(frames, np.float32)  # a product with it is the quickest sum
        block = max(1, BLOCK_CELLS // (frames * sets))
        for first in range(0, len(kernels), block):
            some = slice(first, first + block)
            counts = everyone - own_seen[some] @ self._own_members[some]
            counts = counts.reshape(-1, 2, frames, sets)
            if (nobody := counts == 0).any():
                self._frames[end, some] -= (nobody & probe_seen[some]).sum(2)
                counts[nobody] = np.inf
            means = self._set_sums(kernels[some])
            means[:, :2] /= counts[:, :1]
            means[:, 2] /= counts[:, 1]
            self._sums[end, some, SIMILARITY] += over_frames @ means[:, 0]
            # As log(1 + mean / floor), so that a frame without gaze adds nothing.
            means += 1
            self._sums[end, some, PLACE:] += over_frames @ np.log(means, out=means)

    def means(self) -> Floats:
        frames = self._frames.cumsum(0)[:, :, [0, 0, 0, 1]]
        means = (self._sums.cumsum(0) / np.where(frames > 0, frames, np.nan)).transpose(0, 3, 1, 2)
        means[..., SIMILARITY] *= LOG_FLOOR
        means[..., PLACE:] += np.log(LOG_FLOOR)
        means[..., MOTION] = np.nan_to_num(means[..., MOTION])
        return np.asarray(means)

    def _set_sums(self, kernels: Singles) -> Singles:
        """(probes, 3, frames, sets), in units of the floor."""
        sums = kernels.reshape(-1, kernels.shape[-1])[:, self._tracks] @ self._weights
        if self._with_opposites:
            sums = np.hstack((sums[:, :-1], sums[:, -1:] - sums[:, :-1]))
        return np.asarray(sums.reshape(*kernels.shape[:-1], -1))
