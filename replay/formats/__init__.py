"""Readers of gaze files, one module a format, chosen by what a file holds."""

from collections import Counter
from pathlib import Path
from typing import Protocol

import numpy as np

from gazewire.files.table_header import Header, possible_headers
from gazewire.files.table_text import TextFile
from gazewire.replay.formats import (
    bids,
    eyelink,
    gazepoint,
    jspsych,
    labrecorder,
    plain,
    pupil_core,
    recorded,
    tobii_sdk,
)
from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.tobii_pro_lab import PRO_LAB
from gazewire.replay.formats.tobii_studio import STUDIO_2, STUDIO_3
from gazewire.replay.gaze_file import GazeFile
from gazewire.replay.recording import Recording, is_recording
from gazewire.replay.xdf import is_xdf
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.stage import Screen

__all__ = ["ReadOptions", "own_recording", "read_gaze_file"]
LATEST_S = 1e11


class _TableFormat(Protocol):
    def matches(self, header: Header, options: ReadOptions) -> bool: ...

    def read(self, file: TextFile, header: Header, options: ReadOptions) -> GazeFile: ...


_TABLES: tuple[_TableFormat, ...] = (
    PRO_LAB,
    STUDIO_3,
    STUDIO_2,
    tobii_sdk,
    gazepoint,
    pupil_core,
    jspsych,
    plain,
)


def read_gaze_file(
    path: Path | str, options: ReadOptions | None = None, screen: Screen | None = None
) -> GazeFile:
    """Reads a file of any known format: one track for each participant and recording.

    `screen` is needed only for pixels whose origin is not the top left.
    """
    path, options = Path(path), options or ReadOptions()
    with np.errstate(over="ignore", invalid="ignore"):  # absurd numbers are refused below
        file, options = _read(path, options)
    file.tracks = [track for track in file.tracks if len(track.time)]
    if not file.tracks:
        raise GazewireError(f"{path}: holds no gaze samples")
    if options.units:
        file.units = "px" if options.units == "pixels" else "normalized"
    _name_tracks(file)
    if options.participant is not None:
        _keep_participant(file, options.participant)
    _move_origin(file, options, screen)
    for track in file.tracks:
        if not max(abs(track.time.item(0)), abs(track.time.item(-1))) < LATEST_S:
            raise GazewireError(f"{path}: has a time beyond 1e11 s; pass the right --time-unit")
        if options.onset_s is not None:
            track.onset_s = options.onset_s
        spans = track.time.searchsorted([(one.start_s, one.stop_s) for one in track.trials])
        if track.trials and not np.diff(spans).any():
            file.warnings.append("no gaze falls within a trial; are the markers on another clock?")
    file.warnings = [f"{path}: {warning}" for warning in dict.fromkeys(file.warnings)]
    return file


def own_recording(path: Path, options: ReadOptions) -> Recording | None:
    """`options.stream` picks a sender's own stream from an XDF that also holds a session."""
    ours = options.stream is None and path.is_file() and is_recording(path)
    return Recording(path) if ours else None


def _read(path: Path, options: ReadOptions) -> tuple[GazeFile, ReadOptions]:
    if recording := own_recording(path, options):
        return recorded.read(recording), options
    if path.is_file() and is_xdf(path):
        return labrecorder.read(path, options), options
    file = TextFile(path)
    if bids.is_bids(file):
        return bids.read(file, options)
    if jspsych.is_json(file):
        return jspsych.read_json(file, options), options
    seen: list[Header] = []
    for header in possible_headers(file):
        for kind in _TABLES if options.x is None and options.y is None else (plain,):
            if kind.matches(header, options):
                _check_named_columns(path, header, options)
                return kind.read(file, header, options), options
        if not seen and eyelink.is_asc(file):
            return eyelink.read(file, options), options
        seen.append(header)
    raise GazewireError(f"{path}: {_why_unknown(file, seen, options)}")


def _check_named_columns(path: Path, header: Header, options: ReadOptions) -> None:
    for name in (options.time, options.duration, options.trial_column, options.participant_column):
        if name and name not in header:
            raise GazewireError(f"{path}: has no column {name!r}; it has {header.listing()}")


def _why_unknown(file: TextFile, seen: list[Header], options: ReadOptions) -> str:
    if not seen:
        return "is empty"
    if "\0" in file.head:
        return "is neither text nor XDF, so not a gaze file"

    def absent(header: Header) -> list[str]:
        settings = [key for key in ("time", "x", "y") if not plain.column(header, options, key)]
        return [repr(getattr(options, key) or key) for key in settings]

    best = min(seen, key=lambda header: (len(absent(header)), len(header.names) < 2))
    return (
        f"has no column {' or '.join(absent(best))} of gaze; line {best.line} has "
        f"{best.listing()}. Export time and gaze point columns, or name them with "
        "--time, --x and --y"
    )


def _name_tracks(file: GazeFile) -> None:
    """A participant's second recording becomes `NAME-2`, so that no two are ever merged."""
    taken = {track.viewer for track in file.tracks}
    counts: Counter[str] = Counter()
    for track in file.tracks:
        name = track.viewer
        counts[name] += 1
        while counts[name] > 1 and track.viewer in taken:
            track.viewer = f"{name}-{counts[name]}"
            counts[name] += track.viewer in taken
        taken.add(track.viewer)


def _keep_participant(file: GazeFile, wanted: str) -> None:
    known: set[str] = set()
    kept = []
    for track in file.tracks:
        known |= {track.viewer, *(trial.participant for trial in track.trials)}
        if theirs := [trial for trial in track.trials if trial.participant == wanted]:
            track.trials = theirs
        if theirs or wanted in (track.viewer, track.participant):
            kept.append(track)
    if not kept:
        raise GazewireError(
            f"{file.path}: has no participant {wanted!r}. {suggest(wanted, known - {''})}"
        )
    file.tracks = kept


def _move_origin(file: GazeFile, options: ReadOptions, screen: Screen | None) -> None:
    if options.origin == "top-left" and options.y_direction != "up":
        return
    pixels = screen.pixels if screen else file.screen_px
    if (size := (1.0, 1.0) if file.units == "normalized" else pixels) is None:
        raise GazewireError(f"{file.path}: to move the origin, pass --screen WIDTHxHEIGHT")
    x0, y0, sign = Screen(size).axes(options.origin, options.y_direction)
    for track in file.tracks:
        track.x, track.y = x0 + track.x, y0 + sign * track.y
