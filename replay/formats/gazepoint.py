"""Gazepoint's `all_gaze` and `fixations` tables, which have one header."""

import numpy as np

from gazewire.files.table import Table
from gazewire.files.table_header import Header
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.parts import Part, gather_people
from gazewire.replay.formats.tracks import end_to_end, part_track
from gazewire.replay.formats.trials import our_markers
from gazewire.replay.gaze_file import GazeFile
from gazewire.stream.rows import Floats

_TIME = r"time(?: ?\(.*\))?"
_FIXATION = ("FPOGX", "FPOGY", "FPOGS", "FPOGD", "FPOGID")


def matches(header: Header, options: ReadOptions) -> bool:
    points = (all(f"{kind}POG{axis}" in header for axis in "XY") for kind in "BF")
    return bool(header.find(_TIME)) and any(points)


def read(file: TextFile, header: Header, options: ReadOptions) -> GazeFile:
    result = GazeFile(file.path, "gazepoint", [], "normalized")
    clock, ticks = header.find(_TIME) or "", header.find(r"timetick\(f=[1-9]\d{0,12}\)")
    medium = options.trial_column or header.find("media name", "media id")
    fixations = False

    def read_rows(table: Table, part: Part) -> None:
        nonlocal fixations
        if not part.rows:
            fixations = _one_row_a_fixation(table)
        kind = "F" if fixations or "BPOGX" not in table or "BPOGY" not in table else "B"
        x, y = (table.numbers(f"{kind}POG{axis}", missing_ok=True) for axis in "XY")
        if f"{kind}POGV" in table:  # a lost sample keeps the last position
            x[table.numbers(f"{kind}POGV", missing_ok=True) != 1] = np.nan
        columns = {"clock": table.numbers(clock), "x": x, "y": y}
        if fixations:
            columns |= {"clock": table.numbers("FPOGS"), "duration": table.numbers("FPOGD")}
        elif ticks:
            columns["ticks"] = table.numbers(ticks, missing_ok=True) / int(ticks[11:-1])
        if "USER" in table:
            part.add_events(table, clock, "USER")
        part.add(table, medium, **columns)

    names = [clock, ticks, medium, "USER", "BPOGX", "BPOGY", "BPOGV", "FPOGV", *_FIXATION]
    for part in gather_people(file, header, names, read_rows, result.warnings, options):
        time = _time(part)
        rows = part.lines.searchsorted([line for line, *_ in part.events]).tolist()
        # The tracker repeats the user's text in every row until it changes.
        texts = {row: event[2] for row, event in zip(rows, part.events, strict=True)}
        messages = [(time.item(r), text) for r, text in texts.items() if texts.get(r - 1) != text]
        result.messages += messages
        cues = our_markers(messages, options.markers, result.warnings)
        result.tracks.append(part_track(file.path, part, time, options, cues))
    return result


def _one_row_a_fixation(table: Table) -> bool:
    if len(table) < 2 or not all(name in table for name in _FIXATION):
        return False
    return bool(np.mean(np.diff(table.numbers("FPOGID", missing_ok=True)) != 0) > 0.9)


def _time(part: Part) -> Floats:
    """The ticks run on from one medium to the next, unless a spreadsheet has rounded them."""
    clock = part.take("clock")
    if "ticks" in part:
        ticks = part.take("ticks")
        agree = np.abs(np.diff(ticks) - np.diff(clock)) < 0.002
        if agree.size and agree.mean() > 0.9 and np.isfinite(ticks).all():
            return ticks - ticks.item(0) + clock.item(0)
    end_to_end(clock, part.spans())
    return clock
