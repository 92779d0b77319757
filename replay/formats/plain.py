"""A plain `time,x,y` table, or any table whose columns the user names."""

import re

import numpy as np

from gazewire.files.error_note import read_error_px
from gazewire.files.table import Table
from gazewire.files.table_header import Header, column_key
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.doubts import (
    refuse_fractions,
    refuse_other_time_unit,
    warn_of_odd_positions,
)
from gazewire.replay.formats.options import SECONDS, ReadOptions
from gazewire.replay.formats.parts import Part, gather_people
from gazewire.replay.formats.tracks import part_track
from gazewire.replay.gaze_file import GazeFile, Track
from gazewire.stream.errors import GazewireError
from gazewire.stream.markers import Marker

LATEST_FIRST_ROW_S = 60.0  # after onset; a later one must be on some other clock
_TIME_UNIT = r"(?: ?[\[(]?(s|sec|seconds|ms|us|μs|ns)[\])]?)?"
_USUAL = {
    "time": f"(?:time|timestamp|t){_TIME_UNIT}",
    "x": r"(?:gaze ?)?x(?: ?[\[(]?(?:px|pixels)[\])]?)?",
    "y": r"(?:gaze ?)?y(?: ?[\[(]?(?:px|pixels)[\])]?)?",
    "duration": f"duration{_TIME_UNIT}",
}


def column(header: Header, options: ReadOptions, setting: str) -> str | None:
    if (named := getattr(options, setting)) is not None:
        return str(named) if str(named) in header else None
    return header.find(setting, _USUAL[setting])


def matches(header: Header, options: ReadOptions) -> bool:
    return all(column(header, options, setting) for setting in ("time", "x", "y"))


def read(file: TextFile, header: Header, options: ReadOptions) -> GazeFile:
    found = {key: column(header, options, key) for key in ("time", "x", "y", "duration")}
    names = {key: name for key, name in (found | {"scroll": header.find("scroll")}).items() if name}
    units = {
        key: options.time_unit or _unit_in(names[key]) or _unit_in(names["time"])
        for key in names.keys() & {"time", "duration"}
    }

    def read_rows(table: Table, part: Part) -> None:
        columns = {key: table.numbers(name, key != "time") for key, name in names.items()}
        for key, unit in units.items():
            columns[key] /= SECONDS[unit or "s"]
        if "duration" in columns and (negative := np.flatnonzero(columns["duration"] < 0)).size:
            raise GazewireError(
                f"{file.path}, line {table.line(negative[0])}: duration is negative"
            )
        part.add(table, options.trial_column, **columns)

    # Pupil Labs' Neon and Invisible name their columns as plainly as any table.
    head_worn = options.x is None and "worn" in header
    result = GazeFile(file.path, "table", [], on_screen=not head_worn)
    wanted = [*names.values(), options.trial_column]
    for part in gather_people(file, header, wanted, read_rows, result.warnings, options):
        result.tracks.append(_track(result, part, options, unit_known=bool(units["time"])))
    if options.units is None:
        refuse_fractions(result)
    warn_of_odd_positions(result, options)
    if (error_px := read_error_px(file.path)) is not None:
        for track in result.tracks:
            first_s = min([track.time.item(0), *(trial.start_s for trial in track.trials[:1])])
            track.markers.insert(0, (first_s, Marker("accuracy", numbers=(error_px,))))
    return result


def _unit_in(name: str) -> str | None:
    match = re.search(r"[ \[(](s|sec|seconds|ms|us|μs|ns)[\])]?$", column_key(name))
    return match and {"μs": "us", "sec": "s", "seconds": "s"}.get(match[1], match[1])


def _track(file: GazeFile, part: Part, options: ReadOptions, unit_known: bool) -> Track:
    track = part_track(file.path, part, part.take("time"), options)
    if not unit_known:
        refuse_other_time_unit(file, track)
    if abs(track.onset_s) <= LATEST_FIRST_ROW_S:
        track.onset_s = 0.0
    elif options.onset_s is None and not track.trials:
        file.warnings.append(
            f"time begins at {track.onset_s:.3f} s, so the first row is taken as the stimulus's "
            "onset; pass --onset to say otherwise"
        )
    return track
