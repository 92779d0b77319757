"""Samples of the Tobii SDK, written out as they came."""

import numpy as np

from gazewire.files.table import Table
from gazewire.files.table_header import Header
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.doubts import refuse_odd_rate
from gazewire.replay.formats.options import SECONDS, ReadOptions
from gazewire.replay.formats.parts import Part, gather_people
from gazewire.replay.formats.tracks import part_track
from gazewire.replay.gaze_file import GazeFile
from gazewire.stream.lsl.senders import mean_of_eyes
from gazewire.stream.rows import Floats

_POINT = "{}_gaze_point_on_display_area"
_FLAGS = ("{}_gaze_point_validity", "{}_gaze_point_valid")
_PAIR = r"^\s*[(\[]\s*([^,\s]+)[,\s]+([^,\s]+)\s*[)\]]\s*$"


def _sides(header: Header) -> list[str]:
    return [
        eye
        for eye in ("left", "right")
        if _POINT.format(eye) in header
        or all(f"{_POINT.format(eye)}_{axis}" in header for axis in "xy")
    ]


def _time(header: Header) -> str | None:
    return header.find("device time stamp", "system time stamp")


def matches(header: Header, options: ReadOptions) -> bool:
    return bool((options.time or _time(header)) and _sides(header))


def read(file: TextFile, header: Header, options: ReadOptions) -> GazeFile:
    result = GazeFile(file.path, "tobii-sdk", [], "normalized")
    time, sides = options.time or _time(header) or "", _sides(header)
    patterns = (_POINT, f"{_POINT}_x", f"{_POINT}_y", *_FLAGS)
    names = [time, options.trial_column, *(p.format(eye) for p in patterns for eye in sides)]

    def read_rows(table: Table, part: Part) -> None:
        x, y = mean_of_eyes([_eye(table, eye) for eye in sides])
        stamps = table.numbers(time) / SECONDS[options.time_unit or "us"]
        part.add(table, options.trial_column, time=stamps, x=x, y=y)

    for part in gather_people(file, header, names, read_rows, result.warnings, options):
        track = part_track(file.path, part, part.take("time"), options)
        refuse_odd_rate(file.path, time, track.time, options)
        result.tracks.append(track)
    return result


def _eye(table: Table, eye: str) -> tuple[Floats, Floats]:
    point = _POINT.format(eye)
    if point in table:
        pair = table.cells(point)
        # A cell that is no pair is passed on whole, to be refused by its line and value.
        x, y = (
            table.with_cells(point, pair.str.extract(_PAIR, group).fill_null(pair)).numbers(
                point, missing_ok=True
            )
            for group in (1, 2)
        )
    else:
        x, y = (table.numbers(f"{point}_{axis}", missing_ok=True) for axis in "xy")
    for flag in (pattern.format(eye) for pattern in _FLAGS):
        if flag in table:
            x[~table.flags(flag, "1|true", "0|false|nan")] = np.nan
    return x, y
