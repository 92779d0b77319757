"""Pupil Core's `gaze_positions.csv`: fractions of the scene image, from its bottom left."""

import numpy as np

from gazewire.files.table import Table
from gazewire.files.table_header import Header
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.parts import Part, gather_people
from gazewire.replay.formats.tracks import ordered_track
from gazewire.replay.gaze_file import GazeFile

LEAST_CONFIDENCE = 0.6
_COLUMNS = ("confidence", "norm_pos_x", "norm_pos_y")


def _time(header: Header) -> str | None:
    return header.find("gaze timestamp", "timestamp")


def matches(header: Header, options: ReadOptions) -> bool:
    # `pupil_positions.csv` has the same columns, for the pupil in the eye camera's image.
    return bool(_time(header)) and all(n in header for n in _COLUMNS) and "diameter" not in header


def read(file: TextFile, header: Header, options: ReadOptions) -> GazeFile:
    result = GazeFile(file.path, "pupil-core", [], "normalized", on_screen=False)
    time = _time(header) or ""

    def read_rows(table: Table, part: Part) -> None:
        confidence, x, y = (table.numbers(name, missing_ok=True) for name in _COLUMNS)
        x[~(confidence >= LEAST_CONFIDENCE)] = np.nan
        part.add(table, time=table.numbers(time), x=x, y=1 - y)

    for part in gather_people(file, header, [time, *_COLUMNS], read_rows, result.warnings, options):
        # One clock runs throughout, so stamps that step back are only out of order.
        columns = (part.take(name) for name in ("time", "x", "y"))
        result.tracks.append(ordered_track(part.viewer(file.path), *columns))
        result.tracks[-1].participant = part.participant
    return result
