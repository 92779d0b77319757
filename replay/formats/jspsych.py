"""jsPsych's list of trials with WebGazer data, saved as JSON or as CSV."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gazewire.files.table import read_table
from gazewire.files.table_header import Header
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.options import ReadOptions
from gazewire.replay.formats.parts import file_viewer
from gazewire.replay.formats.tracks import ordered_track
from gazewire.replay.formats.trials import STOP, Cue, add_trials, start_of
from gazewire.replay.gaze_file import GazeFile, Track
from gazewire.stream.errors import GazewireError
from gazewire.stream.markers import Marker

MOST_JSON_BYTES = 2**30
_ONE_SAVE_A_LINE = re.compile(rb"[\]}]\n+[\[{]")  # as JATOS exports results
USUAL_ERROR_PX = 150.0  # about 4 degrees; taken where WebGazer was not validated
_EMPTY = ("", "na", "null", "nan")
_PEOPLE = ("participant", "participant_id", "subject", "subject_id")


class _Point(msgspec.Struct, gc=False):
    t: float
    x: float | None
    y: float | None


_KINDS: dict[str, Any] = {"time_elapsed": float | None, "webgazer_data": list[_Point] | str | None}


class _Trial(NamedTuple):
    end_ms: float
    gaze: list[_Point]
    person: str
    stimulus: str
    error_px: float | None  # if it is a validation


_Record = dict[str, msgspec.Raw]  # left undecoded, since a trial may hold much else


class _Collection(msgspec.Struct):
    trials: list[_Record]


def is_json(file: TextFile) -> bool:
    return bool(re.match(r'\s*(\[\s*[\[{\]]|\{\s*["}])', file.head))


def read_json(file: TextFile, options: ReadOptions) -> GazeFile:
    text = file.read(MOST_JSON_BYTES, "1 GiB for JSON")
    try:
        saved = [_decode(str(file.path), text, list[_Record] | _Collection)]
    except GazewireError:
        if not _ONE_SAVE_A_LINE.search(text):
            raise
        saved = [
            _decode(f"{file.path}, line {number}", line, list[_Record] | _Collection)
            for number, line in enumerate(text.split(b"\n"), 1)
            if line.strip()
        ]
    records = [record for one in saved for record in (one if isinstance(one, list) else one.trials)]
    for name in filter(None, (options.participant_column, options.trial_column)):
        if not any(name in record for record in records):
            raise GazewireError(f"{file.path}: no trial has the property {name!r}")

    kinds = dict.fromkeys(_wanted(options), Any) | _KINDS

    def decoded(number: int, record: _Record) -> dict[str, Any]:
        place = f"{file.path}, trial {number}"
        return {
            key: _decode(place, record[key], kind) for key, kind in kinds.items() if key in record
        }

    return _read(file.path, itertools.starmap(decoded, enumerate(records)), options)


def matches(header: Header, options: ReadOptions) -> bool:
    return "webgazer_data" in header and "time_elapsed" in header


def read(file: TextFile, header: Header, options: ReadOptions) -> GazeFile:
    table = read_table(file.path, list(_KINDS), _wanted(options))
    columns: dict[str, list[Any]] = {
        name: table.text(name) for name in ("webgazer_data", *_wanted(options)) if name in table
    }
    ends = table.numbers("time_elapsed", missing_ok=True).tolist()
    columns["time_elapsed"] = [None if np.isnan(end) else end for end in ends]
    rows = zip(*columns.values(), strict=True)
    return _read(file.path, (dict(zip(columns, row, strict=True)) for row in rows), options)


def _people(options: ReadOptions) -> Sequence[str]:
    return [options.participant_column] if options.participant_column else _PEOPLE


def _wanted(options: ReadOptions) -> list[str]:
    return ["trial_index", "average_offset", options.trial_column or "stimulus", *_people(options)]


def _decode(place: str, text: bytearray | str | msgspec.Raw, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazewireError(f"{place}: is not jsPsych data with WebGazer gaze: {error}") from error


def _read(path: Path, records: Iterable[dict[str, Any]], options: ReadOptions) -> GazeFile:
    sessions: list[list[_Trial]] = []
    for number, record in enumerate(records):
        place, gaze = f"{path}, trial {number}", record.get("webgazer_data")
        if isinstance(gaze, str):
            gaze = None if gaze.lower() in _EMPTY else _decode(place, gaze, list[_Point])
        if (end_ms := record.get("time_elapsed")) is None:  # a record that a script added
            if gaze:
                raise GazewireError(f"{place}: has gaze but no time_elapsed")
            continue
        person = next(filter(None, (_text(record.get(key)) for key in _people(options))), "")
        before = sessions[-1][-1] if sessions else None
        if not before or end_ms < before.end_ms or len({person, before.person} - {""}) > 1:
            sessions.append([])
        name = _text(record.get(options.trial_column or "stimulus"))
        if not re.fullmatch(r"[^<\n]{1,200}", name):  # none, or a page of HTML
            name = f"trial-{_text(record.get('trial_index')) or len(sessions[-1])}"
        error_px = _error_px(record.get("average_offset"))
        sessions[-1].append(_Trial(end_ms, gaze or [], person, name, error_px))
    return GazeFile(path, "jspsych-webgazer", [_track(path, one, options) for one in sessions])


def _text(value: Any) -> str:
    """R writes NA for what a trial lacks, and pandas then writes whole numbers with a point."""
    text = str(value) if isinstance(value, str | int | float) else ""
    return "" if text in ("NA", "null") else re.sub(r"^(\d+)\.0$", r"\1", text)


def _error_px(offsets: Any) -> float | None:
    """What a validation measured: x, y and the scatter r for each dot, or nulls without gaze."""
    if not offsets:
        return None
    try:
        offsets = msgspec.json.decode(offsets) if isinstance(offsets, str) else offsets
        dots = np.array([[dot[key] for key in "xyr"] for dot in offsets], float).reshape(-1, 3)
    except (msgspec.DecodeError, RecursionError, TypeError, KeyError, ValueError, OverflowError):
        return None
    errors = np.linalg.norm(dots, axis=1)
    errors = errors[errors < 1e6]
    return float(errors.mean()) if len(errors) else None


def _track(path: Path, trials: list[_Trial], options: ReadOptions) -> Track:
    """No start is stored, so each trial is taken to begin when the one before it ended."""
    rows: list[tuple[float, float | None, float | None]] = []
    cues: list[Cue] = []
    start_ms, error_px = 0.0, USUAL_ERROR_PX
    for trial in trials:
        if trial.gaze:
            rows += [((start_ms + at.t) / 1000, at.x, at.y) for at in trial.gaze]
            cues += [(start_ms / 1000, Marker("accuracy", numbers=(error_px,)))]
            cues += [(start_ms / 1000, start_of(trial.stimulus, options.markers))]
            cues += [(trial.end_ms / 1000, STOP)]
        start_ms, error_px = trial.end_ms, trial.error_px or error_px
    participant = next((trial.person for trial in trials if trial.person), "")
    time, x, y = np.array(rows, float).reshape(-1, 3).T.copy()
    track = ordered_track(participant or file_viewer(path), time, x, y)
    track.participant = participant
    return add_trials(track, cues)
