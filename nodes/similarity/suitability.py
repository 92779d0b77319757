"""Whether a model suits a session: the same stimuli, at the same rate and in the same pixels."""

import logging

import numpy as np

from gazewire.nodes.similarity.model import Model, References
from gazewire.stream.errors import GazewireError
from gazewire.stream.stage import Clip, Stage

log = logging.getLogger("gazewire")
MOST_OUTSIDE = 0.3  # of the gaze
CORNER, CORNER_MIDDLE = 0.7, 0.42  # of the stimulus's sides; 1280x720 fills 0.67 of 1920x1080
MOST_IN_CORNER = 0.9
FRAMES_LOOKED_AT = 200


def check_stage(model: Model, stage: Stage) -> None:
    """A clip that the session does not name may never be shown, unless none fits at all."""
    known, first = model.contents.references, stage.first_stimulus
    problems = {name: mismatch(model, name, stage.clip(name)) for name in [*known, first] if name}
    none_fits = all(problems.values())
    for name in sorted(problems, key=lambda name: name != first):
        named = name in stage.stimuli or name == first
        if problems[name] and (named or none_fits):
            raise GazewireError(f"{model.name}: {problems[name]}")
    for name, references in known.items():
        if not problems[name] and (doubt := _doubt(references, stage.clip(name))):
            log.warning(
                "%s: does not know the size of %r, and %s. If its files are in other pixels, give "
                "their `size` under [stimuli.%s]; if not, train with --screen to say so",
                *(model.name, name, doubt, name),
            )


def mismatch(model: Model, name: str, clip: Clip) -> str | None:
    """Why the model cannot score this stimulus, as it is shown here."""
    references = model.contents.references.get(name)
    if references is None:
        known = ", ".join(map(repr, model.contents.references))
        return f"does not know the stimulus {name!r}, only {known}"
    # 29.97 and 30000/1001 are one rate: they stay within half a frame over the whole clip.
    last_frame = references.first_frame + len(references.points)
    if abs(clip.fps / references.fps - 1) > min(1e-4, 0.5 / max(last_frame, 1)):
        return (
            f"has {name!r} at {references.fps:g} frames a second, but here it has {clip.fps:g}; "
            "set `fps`, or train again with --fps"
        )
    if clip.size and references.size and not np.allclose(clip.size, references.size, atol=0.5):
        return (
            f"has {name!r} at {references.size[0]:g}x{references.size[1]:g} pixels, but here it "
            f"has {clip.size[0]:g}x{clip.size[1]:g}; set `size` under [stimuli.{name}]"
        )
    return None


def _doubt(references: References, clip: Clip) -> str | None:
    """Plain files state no size, so only their gaze can hint at one. It is no proof."""
    if references.size or not clip.size:
        return None
    points = references.points[:: 1 + len(references.points) // FRAMES_LOOKED_AT]
    shares = points[np.isfinite(points[..., 0])] / clip.size
    here = f"the {clip.size[0]:g}x{clip.size[1]:g} pixels that it has here"
    if ((shares < 0) | (shares > 1)).any(1).sum() > MOST_OUTSIDE * len(shares):
        return f"much of its gaze lies outside {here}"
    in_corner = (shares < CORNER).all(1).sum() > MOST_IN_CORNER * len(shares)
    if in_corner and (np.median(shares, 0) < CORNER_MIDDLE).all():
        return f"its gaze keeps to the top left of {here}"
    return None
