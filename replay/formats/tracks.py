"""What all readers share: putting a recording's rows in order, on one clock and in trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.parts import Part
from gazewire.replay.formats.trials import (
    STOP,
    Cue,
    add_trials,
    has_trials,
    just_after,
    start_of,
)
from gazewire.replay.gaze_file import Track
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats

LEAST_RESTART_S = 0.1


def is_lost(position: Floats) -> NDArray[np.bool_]:
    """Not a number, absurd, or one of the two that EyeLink's libraries give for missing data."""
    real: NDArray[np.bool_] = (position < 1e8) & (position > -1e8) & (position != -32768)
    return ~real


def ordered_track(
    viewer: str,
    time: Floats,
    x: Floats,
    y: Floats,
    duration: Floats | None = None,
    scroll: Floats | None = None,
) -> Track:
    """Sorted by time, with its onset at the first row. `x` and `y` may be changed in place."""
    lost = is_lost(x) | is_lost(y)
    x[lost] = y[lost] = np.nan
    if duration is not None and np.isnan(duration).all():
        duration = None
    if (time[1:] < time[:-1]).any():
        order = np.argsort(time, kind="stable")
        time, x, y = time[order], x[order], y[order]
        duration, scroll = (None if more is None else more[order] for more in (duration, scroll))
    return Track(viewer, time, x, y, duration, scroll, time.item(0) if len(time) else 0.0)


def restarts(time: Floats) -> list[int]:
    """The rows at which the clock begins again, as opposed to rows that are merely out of order."""
    back = np.flatnonzero(time[1:] < time[:-1]) + 1
    if len(back) > 0.4 * (len(time) - 1):  # shuffled, or newest first
        return []
    before, after = time[np.maximum(back - 2, 0)], time[np.minimum(back + 1, len(time) - 1)]
    stays_back = (before > after + LEAST_RESTART_S) | (before > time[back]) & (
        time[back] == time[0]
    )
    return [int(row) for row in back[stays_back]]


def end_to_end(time: Floats, spans: list[tuple[slice, str]]) -> list[float]:
    """Where each stimulus has a clock of its own, moves them onto one. Returns their onsets."""
    firsts = [float(time[rows].min()) for rows, _ in spans]
    if all(first >= time[rows].max() for first, (rows, _) in zip(firsts[1:], spans, strict=False)):
        return firsts
    onsets, free = [], 0.0
    for first, (rows, _) in zip(firsts, spans, strict=True):
        onsets.append(free - min(first, 0.0))
        time[rows] += onsets[-1]
        free = float(np.ceil(just_after(time[rows]))) + 1.0
    return onsets


def span_cues(
    ends: Floats, spans: list[tuple[slice, str]], onsets: list[float], names: Mapping[str, str]
) -> list[Cue]:
    """A trial for each run of rows that names a stimulus."""
    cues: list[Cue] = []
    for (rows, name), onset, following in zip(spans, onsets, [*onsets[1:], np.inf], strict=False):
        if name:
            stop = min(just_after(ends[rows]), following)
            cues += [(onset, start_of(name, names)), (stop, STOP)]
    return cues


def part_track(
    path: Path, part: Part, time: Floats, options: ReadOptions, own: Sequence[Cue] = ()
) -> Track:
    """A part's x, y and any duration and scroll, with a trial for each run of a stimulus.

    Markers of the experiment's `own` that start trials are used instead of those runs.
    """
    duration, scroll = (part.take(key) if key in part else None for key in ("duration", "scroll"))
    spans, lines = part.spans(), part.lines
    onsets = end_to_end(time, spans)
    for row in restarts(time):
        raise GazewireError(
            f"{path}, line {lines[row]}: time goes back from {time[row - 1]:.3f} to "
            f"{time[row]:.3f}; if the file holds several trials or people, name their column "
            "with --trial-column or --participant-column"
        )
    ends = time if duration is None else time + np.nan_to_num(duration)
    cues = [*own, *([] if has_trials(own) else span_cues(ends, spans, onsets, options.markers))]
    track = ordered_track(part.viewer(path), time, part.take("x"), part.take("y"), duration, scroll)
    track.participant = part.participant
    return add_trials(track, cues)
