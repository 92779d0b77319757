"""BIDS eye tracking: a `_physio.tsv.gz` with no header row, described by JSON files near it."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from gazewire.files.table import Table, read_table
from gazewire.files.table_header import Header
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.doubts import infer_units
from gazewire.replay.formats.options import SECONDS, ReadOptions
from gazewire.replay.formats.parts import Part, gather
from gazewire.replay.formats.tracks import part_track
from gazewire.replay.formats.trials import STOP, Cue, start_of, typical_interval
from gazewire.replay.gaze_file import GazeFile
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats
from gazewire.stream.stage import Origin, Positive, Size

T = TypeVar("T")
_UNSTATED = ("", "n/a", "a.u.")
_ORIGINS: dict[str, Origin] = {
    "": "top-left",
    "left top": "top-left",
    "left upper": "top-left",
    "bottom left": "bottom-left",
    "center": "centre",
}


class _Column(msgspec.Struct, frozen=True):
    Units: str = ""


class _Physio(msgspec.Struct):
    Columns: list[str]
    SamplingFrequency: Positive
    StartTime: float = 0.0
    SampleCoordinateSystem: str = "gaze-on-screen"
    SampleCoordinateUnits: str = ""  # where drafts of the standard gave the units
    EnvironmentCoordinates: Any = None  # and the origin
    timestamp: _Column = _Column()
    x_coordinate: _Column = _Column()


class _Presentation(msgspec.Struct, frozen=True):
    ScreenResolution: Size | str | None = None
    ScreenOrigin: Any = None


class _Events(msgspec.Struct):
    StimulusPresentation: _Presentation = _Presentation()


def is_bids(file: TextFile) -> bool:
    named = re.search(r"(?i)_physio\.tsv(\.gz)?$", file.path.name)
    return bool(named and re.match(r"\s*(-?[\d.]|n/a|$)", file.head))


def read(file: TextFile, options: ReadOptions) -> tuple[GazeFile, ReadOptions]:
    """Also returns the options with the origin that the dataset states."""
    path = file.path
    physio = _sidecar(path, "physio", _Physio)
    shown = _sidecar(path, "events", _Events).StimulusPresentation
    if "timestamp" not in physio.Columns:  # MNE-BIDS has called it `time`
        physio.Columns = ["timestamp" if name == "time" else name for name in physio.Columns]
    header = Header.of(0, "\t", physio.Columns)
    if "x_coordinate" not in header or "y_coordinate" not in header:
        raise GazewireError(f"{path}: holds no gaze; its columns are {header.listing()}")
    if physio.SampleCoordinateSystem != "gaze-on-screen":
        raise GazewireError(f"{path}: holds {physio.SampleCoordinateSystem}, not gaze on a screen")
    if "timestamp" in header and header.keys[0] != "timestamp":
        _check_order(file, header)
    unit = physio.x_coordinate.Units.lower()
    unit = physio.SampleCoordinateUnits.lower() if unit in _UNSTATED else unit
    if unit not in ("pixel", "pixels", "px", "normalized", *_UNSTATED) and not options.units:
        raise GazewireError(f"{path}: its sidecar gives x in {unit!r}, not in pixels; pass --units")
    result = GazeFile(path, "bids-physio", [], "normalized" if unit == "normalized" else "px")
    result.screen_px = None if isinstance(shown.ScreenResolution, str) else shown.ScreenResolution

    def read_rows(table: Table, part: Part) -> None:
        x, y = (table.numbers(f"{axis}_coordinate", missing_ok=True) for axis in "xy")
        stamps = table.numbers("timestamp") if "timestamp" in table else table.lines().astype(float)
        part.add(table, time=stamps, x=x, y=y)

    names = ["timestamp", "x_coordinate", "y_coordinate"]
    for part in gather(file, header, names, read_rows, result.warnings):
        part.participant = _entities(path.name).get("sub", "")
        time = part.take("time")
        time /= _per_second(time, physio, options)
        time += physio.StartTime - time.min()
        result.tracks.append(part_track(path, part, time, options, _cues(path, options)))
    if unit in _UNSTATED and not options.units:
        infer_units(result, "its sidecar")
    stated = shown.ScreenOrigin or physio.EnvironmentCoordinates or ""
    words = set(re.findall(r"[a-z]{2,}", str(stated).lower()))  # a list, or words in any order
    origin = _ORIGINS.get(" ".join(sorted(words)))
    if options.origin != "top-left" or origin == "top-left":
        return result, options
    if origin is None or (origin == "centre" and not options.y_direction):
        raise GazewireError(
            f"{path}: its origin is {stated!r}; pass --origin and "
            "--y-direction, since BIDS does not say which way y grows"
        )
    return result, replace(options, origin=origin)


def _entities(name: str) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", name))


def _parts(name: str) -> set[str]:
    """All but the suffix. Not only entities, since converters keep a file's own name."""
    return set(name.split("_")[:-1])


def _applicable(path: Path, ending: str) -> list[Path]:
    """By BIDS's inheritance principle: from the dataset's root down to the file's own folder."""
    ours, found = _parts(path.name), list[Path]()
    for folder in path.absolute().parents[:4]:
        here = [near for near in folder.glob(f"*{ending}") if _parts(near.name) <= ours]
        here = [near for near in here if near.name[: -len(ending)][-1:] in ("", "_")]
        found[:0] = sorted(here, key=lambda near: len(near.name))
        if (folder / "dataset_description.json").exists():
            break
    return found


def _sidecar(path: Path, suffix: str, kind: type[T]) -> T:
    merged: dict[str, Any] = {}
    source = path
    try:
        for source in _applicable(path, f"{suffix}.json"):
            merged |= msgspec.json.decode(
                TextFile(source).read(2**24, "16 MiB for a sidecar"), type=dict
            )
        if source == path and suffix == "physio":
            raise GazewireError(f"{path}: needs its `_physio.json`, which names the columns")
        return msgspec.convert(merged, kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise GazewireError(f"{source}: is not a usable sidecar: {error}") from error


def _check_order(file: TextFile, header: Header) -> None:
    """An early converter wrote the time first, but listed it last."""
    place = header.keys.index("timestamp")
    rows = (line.split("\t") for line in file.head.split("\n")[:200])
    cells = [row[place] for row in rows if len(row) > place]
    if len(set(cells)) < 0.9 * len(cells):
        raise GazewireError(
            f"{file.path}: the sidecar's column order contradicts the data: column {place + 1} "
            "should be the timestamp, but does not advance; correct `Columns`"
        )


def _per_second(time: Floats, physio: _Physio, options: ReadOptions) -> float:
    if "timestamp" not in physio.Columns:
        return physio.SamplingFrequency
    if (unit := options.time_unit or physio.timestamp.Units) in SECONDS:
        return SECONDS[unit]
    measured = typical_interval(time) * physio.SamplingFrequency or 1.0
    return min(SECONDS.values(), key=lambda count: abs(np.log(measured / count)))


def _cues(path: Path, options: ReadOptions) -> list[Cue]:
    """A trial for each row of `_events.tsv` that names a stimulus."""
    cues: list[Cue] = []
    wanted = [options.trial_column] if options.trial_column else ["stimulus", "stim_file"]
    for source in _applicable(path, "events.tsv")[-1:]:
        table = read_table(source, ["onset", "duration"], wanted)
        for name in [name for name in wanted if name in table][:1]:
            shown = table.where(~table.matches(name, "|n/a"))
            onsets, lengths = shown.numbers("onset"), shown.numbers("duration", missing_ok=True)
            rows = sorted(zip(onsets.tolist(), lengths.tolist(), shown.text(name), strict=True))
            for (onset, length, stimulus), following in zip(rows, [*rows[1:], None], strict=False):
                cues.append((onset, start_of(stimulus, options.markers)))
                if length > 0 and (following is None or onset + length < following[0]):
                    cues.append((onset + length, STOP))
    return cues
