"""Whether each stimulus's video or picture has the rate and size that the session assumes.

They are never taken from the file: results must not depend on whether a machine has it.
"""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from gazewire.sinks.dashboard.stimuli import PICTURES, TEXTS
from gazewire.stream.errors import GazewireError
from gazewire.stream.stage import Stage

SAME_RATE, SAME_SHAPE = 5e-4, 0.01  # relative differences


def misfits(stage: Stage, nodes: Collection[tuple[str, Any]]) -> Iterator[str]:
    """`nodes` holds each node's kind and part.

    These are only warnings: `frame` markers may do the counting, and positions may be in the
    screen's pixels on purpose.
    """
    has_dashboard = any(kind == "dashboard" for kind, _ in nodes)  # it warns of a stated rate
    for name, stated in stage.stimuli.items():
        clip = stage.clip(name)
        if not (clip.file and clip.size and (measured := _measure(clip.file))):
            continue
        (size, fps), place = measured, f"[stimuli.{name}]: {clip.file.name}"
        other_rate = fps and not math.isclose(fps, clip.fps, rel_tol=SAME_RATE)
        if other_rate and not (stated.fps and has_dashboard):
            yield (
                f"{place} has {fps:.6g} frames a second, but is counted at {clip.fps:g}; "
                f"set `fps = {fps:.6g}` there"
            )
        if stated.size or size == clip.size:
            continue
        (width, height), (assumed_width, assumed_height) = size, clip.size
        text = (
            f"{place} has {width}x{height} pixels, but gaze is mapped to "
            f"{assumed_width:g}x{assumed_height:g}"
        )
        remedy = f"set `size = [{width}, {height}]` there"
        if what := next(filter(None, (_positions(*node, name) for node in nodes)), None):
            yield f"{text}; {remedy}, or whatever size {what} made for"
        elif not math.isclose(width / height, assumed_width / assumed_height, rel_tol=SAME_SHAPE):
            yield f"{text}, which is another shape; {remedy}"


def _positions(kind: str, part: Any, stimulus: str) -> str | None:
    """What this node compares gaze on the stimulus with, if that does not say its own size."""
    if kind == "similarity":
        references = part.model.contents.references.get(stimulus)
        return "the model's gaze was" if references is not None and not references.size else None
    if kind == "attention":
        return "the layout was" if part.layout or stimulus in part.layouts else None
    if kind == "areas" and any(area.stimulus in (None, stimulus) for area in part.areas.values()):
        return "the areas were"
    return None


def _measure(file: Path) -> tuple[tuple[int, int], float | None] | None:
    """None for a text, and for a file that cannot be read, which the dashboard reports."""
    if file.suffix.lower() in TEXTS or not file.is_file():
        return None
    if file.suffix.lower() in PICTURES:
        return (size, None) if (size := _picture_size(file)) else None
    from gazewire.study.media import open_media

    try:
        video = open_media(file)
    except GazewireError:
        return None
    return video.size, video.fps


def _picture_size(file: Path) -> tuple[int, int] | None:
    """From the header alone, as a study may have hundreds."""
    from PIL import ExifTags, Image

    try:
        with Image.open(file) as image:
            turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            return (image.height, image.width) if turned else image.size
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return None
