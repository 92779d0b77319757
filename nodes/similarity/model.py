"""A trained model: the reference tracks of each stimulus, and what was fitted on them."""

import functools
import itertools
from pathlib import Path
from typing import Annotated, Self

import msgspec
import numpy as np

from gazewire.files.stored import read_stored, write_stored
from gazewire.nodes.similarity.features import FEATURES, Ints, Points, as_points, views
from gazewire.nodes.similarity.rule import Score
from gazewire.stream.errors import GazewireError
from gazewire.stream.part import Asset
from gazewire.stream.rows import Floats
from gazewire.stream.stage import Clip, Fps, Positive, Rect, Size

KIND, VERSION = "model", 1
UNDECIDED = "undecided"
MOST_CLASSES = 16


def duels(classes: int) -> Ints:
    """(duels, 2): every pair of classes, in the order of a fit's arrays."""
    return np.array(list(itertools.combinations(range(classes), 2)), np.intp).reshape(-1, 2)


def clip_scale(clip: Clip) -> float:
    """The stimulus's own pixels in one pixel of the screen."""
    return clip.size[0] / clip.rect[2] if clip.size and clip.rect else 1.0


class References(msgspec.Struct, kw_only=True, dict=True, eq=False):
    """The tracks of one stimulus, sorted by class. Lengths are in the stimulus's own pixels."""

    fps: Fps
    size: Size | None
    rect: Rect | None  # where it lay on the screen
    sigma_px: Positive
    first_frame: int
    points: Floats  # (frames, tracks, 2), NaN when lost
    class_index: Ints
    people: list[str]
    file_hashes: list[str]  # "" where the file holds other people too
    error_px: float = 0.0  # their trackers' median error, if it was measured

    @functools.cached_property
    def views(self) -> Points:
        return views(as_points(self.points), self.sigma_px, self.fps)

    @functools.cached_property
    def present(self) -> Ints:
        """(frames, 2, classes): how many tracks have a place, and a motion."""
        seen, index = np.isfinite(self.views), self.class_index
        return np.stack([seen[..., index == c].sum(-1) for c in np.unique(index)], -1)

    @property
    def person_index(self) -> Ints:
        return np.unique(self.people, return_inverse=True)[1]


class Fit(msgspec.Struct, kw_only=True, eq=False):
    """What the references' own leave-self-out scores say, for the classes that saw a stimulus.

    Arrays that change as the stimulus plays have a row for every `step` frames. Of the two rules,
    the second ignores motion, for gaze that is noisier or smoother than the references'.
    """

    step: Annotated[int, msgspec.Meta(ge=1)]
    weights: Floats  # (rules, duels, 8)
    thresholds: Floats  # (rules, duels)
    slopes: Floats  # (rules, steps, duels); slope x (score - centre) is a log likelihood ratio
    centres: Floats  # (rules, steps, duels)
    jitter_range: Floats  # (steps, 2)
    floors: Floats  # (steps, classes): below this PLACE, a viewer is unlike the class
    typical: Floats  # (steps, probes): references' similarity to their own class
    typical_class: Ints  # (probes)


class Figure(msgspec.Struct):
    """Leave-pair-out results for one class against the rest."""

    first: str
    second: str
    stimulus: str
    auc: float
    accuracy: float
    auc_interval: tuple[float, float]


class Contents(msgspec.Struct, kw_only=True, eq=False):
    classes: Annotated[list[str], msgspec.Meta(min_length=1, max_length=MOST_CLASSES)]
    score: Score
    window: Annotated[int, msgspec.Meta(ge=0, le=300)]
    references: Annotated[dict[str, References], msgspec.Meta(min_length=1)]
    fits: dict[str, Fit]
    trial_correlation: Annotated[float, msgspec.Meta(ge=0, le=1)]  # of one person's scores
    figures: list[Figure] = []


class Model(Asset):
    """What `gazewire train` writes. It holds the references' gaze, which is personal data."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents

    @property
    def name(self) -> str:
        return str(self.path or "the model")

    @classmethod
    def read(cls, path: Path) -> Self:
        contents = read_stored(path, KIND, VERSION, Contents)
        for name, references in contents.references.items():
            if not _consistent(references, contents.fits.get(name), len(contents.classes)):
                raise GazewireError(f"{path}: this model is damaged: {name!r} does not add up")
        model = cls(contents)
        model.path = path
        return model

    def write(self, path: Path, overwrite: bool = False) -> None:
        people = {person for each in self.contents.references.values() for person in each.people}
        write_stored(path, KIND, VERSION, self.contents, sorted(people), overwrite)


def _consistent(references: References, fit: Fit | None, most_classes: int) -> bool:
    index, tracks = references.class_index, len(references.people)
    if fit is None or references.points.ndim != 3 or index.dtype.kind != "i":
        return False
    classes = len(np.unique(index))
    steps, pairs = -(-len(references.points) // fit.step), len(duels(classes))
    shapes = [
        (references.points.shape[1:], (tracks, 2)),
        (index.shape, (len(references.file_hashes),)),
        (index.shape, (tracks,)),
        (fit.weights.shape, (2, pairs, 2 * FEATURES)),
        (fit.thresholds.shape, (2, pairs)),
        (fit.slopes.shape, (2, steps, pairs)),
        (fit.centres.shape, (2, steps, pairs)),
        (fit.jitter_range.shape, (steps, 2)),
        (fit.floors.shape, (steps, classes)),
        (fit.typical.shape, (steps, fit.typical_class.size)),
    ]
    return (
        all(found == expected for found, expected in shapes)
        and references.points.dtype == np.float64
        and references.points.size > 0
        and bool((np.diff(index, prepend=0, append=most_classes - 1) >= 0).all())
    )
