"""What values show of their units and origin, where a file does not say or may be wrong."""

from pathlib import Path

import numpy as np

from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.trials import typical_interval
from gazewire.replay.gaze_file import GazeFile, Track
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats

_JUDGED_ROWS = 100_000


def refuse_other_time_unit(file: GazeFile, track: Track) -> None:
    """Trackers give at least 5 samples a second, and fixations last well under 10 s."""
    step = typical_interval(track.time)
    if track.duration is not None and (usual := np.nanmedian(track.duration)) > 10:
        found = f"a typical duration is {usual:g}"
    elif step > (20 if track.duration is not None else 0.4 if len(track.time) >= 20 else 3):
        found = f"rows are {step:g} apart"
    else:
        return
    raise GazewireError(
        f"{file.path}: {found}, which is too long for seconds; pass --time-unit ms (or us, ns, s)"
    )


def refuse_fractions(file: GazeFile) -> None:
    for track in file.tracks:
        reach = np.maximum(np.abs(track.x[:_JUDGED_ROWS]), np.abs(track.y[:_JUDGED_ROWS]))
        reach = reach[reach > 0]
        if len(reach) >= 5 and np.mean(reach <= 1.5) > 0.9 and (reach % 1).any():
            raise GazewireError(
                f"{file.path}: x and y are nearly all below 1.5, which is too small for pixels; "
                "pass --units normalized if they are fractions of the screen (or --units pixels)"
            )


def refuse_odd_rate(path: Path, column: str, time: Floats, options: ReadOptions) -> None:
    """For a tracker's own format, whose stamps a spreadsheet may have rounded or misread."""
    step = typical_interval(time)
    if len(time) > 20 and not options.time_unit and not 1e-4 < step < 1:
        raise GazewireError(
            f"{path}: {column} steps by {step:g} s, as no tracker does; it may have lost digits "
            "or gained thousands marks in a spreadsheet. If not, pass --time-unit"
        )


def infer_units(file: GazeFile, silent: str) -> None:
    """Where `silent` states no units, takes them from positions that can be only one kind.

    Degrees, centimetres and units around a centre fit neither, and are refused.
    """
    points = np.concatenate([np.empty((0, 2)), *(np.c_[one.x, one.y] for one in file.tracks)])
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if not len(points):
        return
    low, middle, high = np.percentile(points, (10, 50, 90), axis=0)
    if low.min() > 0 and middle.min() > 100 and high.max() < 8000:
        file.units, found = "px", "pixels"
    elif low.min() > 0 and middle.min() > 0.25 and high.max() < 1.1:
        file.units, found = "normalized", "fractions of the screen"
    else:
        raise GazewireError(
            f"{file.path}: {silent} does not give the units, nor do the values show them; pass "
            "--units pixels, or --units normalized for fractions of the screen"
        )
    file.warnings.append(f"{silent} does not give the units; by their size they are {found}")


def warn_of_odd_positions(file: GazeFile, options: ReadOptions) -> None:
    """Another origin, or a number for lost gaze. Either may be real, so neither is refused."""
    for track in file.tracks:
        x, y = track.x[:_JUDGED_ROWS], track.y[:_JUDGED_ROWS]
        x, y = x[np.isfinite(x)], y[np.isfinite(x)]
        if len(x) < 50:
            continue
        corner = (x == y) & ((x == 0) | (x == -1))
        if corner.mean() > 0.01:
            file.warnings.append(
                "many rows are at exactly 0, 0 or -1, -1, and count as gaze there; if the tracker "
                "means lost gaze by that, empty those cells"
            )
        elif options.origin == "top-left" and min(np.mean(x < 0), np.mean(y < 0)) > 0.25:
            file.warnings.append(
                "much of the gaze is left of and above the screen; if 0, 0 is the screen's centre, "
                "as in PsychoPy, pass --origin centre"
            )
