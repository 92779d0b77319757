"""What each kind of file gives to the exported tables."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from gazewire.files.output import spreadsheet_text
from gazewire.replay.formats.recorded import TrialFinder, describe_gap
from gazewire.replay.gaze_file import GazeFile, TrialSpan
from gazewire.replay.recording import Recording
from gazewire.replay.results import Result, Results
from gazewire.sinks.labels import Happening, Label, Labeller
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import FOUND_PARTIAL, Gap, Item
from gazewire.stream.rows import Floats, Rows
from gazewire.stream.stage import Screen
from gazewire.study.export_tables import MOST_HELD_ROWS, Tables

_COUNTS = ("frame", "samples", "area", "visits", "late")
# Every node repeats the clock's events, and these reports end up in the results.
_NOT_EVENTS = (
    "joined",
    "left",
    "start",
    "stop",
    "result",
    FOUND_PARTIAL,
    "measures",
    "page",
    "turn",
)


class FileRows:
    """Adds one file's rows to the tables. With `participant`, only that person's."""

    def __init__(self, tables: Tables, path: Path, participant: str | None = None) -> None:
        self._tables, self._file, self._only = tables, str(path), participant
        self.warnings: list[str] = []

    def add_gaze_file(self, file: GazeFile, screen: Screen | None) -> None:
        self.warnings += file.warnings
        size = screen.pixels if screen else file.screen_px
        to_pixels = file.units == "normalized" and file.on_screen and size
        scale = size if to_pixels and size else (1.0, 1.0)
        units = "px" if to_pixels else file.units
        for track in file.tracks:
            self._trials(track.viewer, track.trials)
            for start in range(0, len(track.time), MOST_HELD_ROWS):
                rows = slice(start, start + MOST_HELD_ROWS)
                columns = {"x": track.x[rows] * scale[0], "y": track.y[rows] * scale[1]}
                for name, more in (("duration", track.duration), ("scroll", track.scroll)):
                    columns |= {} if more is None else {name: more[rows]}
                whole = TrialSpan("", track.onset_s, np.inf, track.participant)
                who = (track.viewer, track.participant, track.trials or [whole])
                self._samples(*who, track.time[rows], columns, units)
        # A file's messages do not say which of its recordings they belong to.
        viewer = file.tracks[0].viewer if len(file.tracks) == 1 else None
        events = [
            {"file": self._file, "viewer": viewer, "time": time, "event": "marker", "text": text}
            for time, text in file.messages
        ]
        self._tables.add_records("events", events if self._only is None else [])

    def add_recording(self, recording: Recording) -> None:
        """Reads it twice, since a sample's trial may be told only later in the file."""
        finder, upstream = TrialFinder(recording), recording.plan.upstream()
        results = Results(upstream)
        labellers: dict[str, Labeller] = defaultdict(Labeller)
        for node, items in recording.read():
            finder.feed(node, items)
            results.add(node, items)
            self._node_items(node, labellers[node], items, node in upstream)
        self.warnings += [f"{self._file}: {damage}" for damage in recording.damage]
        trials = finder.finish()
        people = {trial.participant for spans in trials.values() for trial in spans}
        if self._only is not None and self._only not in {*people, *trials}:
            raise GazewireError(f"{recording.path}: has no participant {self._only!r}")
        for viewer, spans in sorted(trials.items()):
            self._trials(viewer, spans)
        for entry in results:
            self._result(entry)
        for _, items in recording.read(finder.gaze_sources):
            batches = sorted((i for i in items if isinstance(i, Rows)), key=lambda r: r.viewer)
            for viewer, own in itertools.groupby(batches, lambda rows: rows.viewer):
                rows = Rows.join(list(own))
                columns = {name: rows[name] for name in rows.schema.columns}
                self._samples(viewer, "", trials[viewer], rows.time, columns, "px")

    def _wanted(self, viewer: str, participant: str | None) -> bool:
        return self._only in (None, viewer, participant)

    def _named(self, label: Label) -> dict[str, Any]:
        return {"file": self._file, **label._asdict()}

    def _trials(self, viewer: str, trials: list[TrialSpan]) -> None:
        records = [
            self._named(Label(viewer, trial.participant, trial.number, trial.stimulus))
            | {key: getattr(trial, key) for key in ("start_s", "stop_s", "partial", "aborted")}
            for trial in trials
            if self._wanted(viewer, trial.participant)
        ]
        self._tables.add_records("trials", records)

    def _samples(
        self,
        viewer: str,
        participant: str,
        trials: list[TrialSpan],
        time: Floats,
        columns: Mapping[str, Floats],
        units: str,
    ) -> None:
        edges = np.array([(trial.start_s, trial.stop_s) for trial in trials]).ravel()
        passed = edges.searchsorted(time, "right")
        place = np.where(passed % 2, passed // 2, len(trials))  # the last is for between trials
        labels = [Label(viewer, t.participant, t.number, t.stimulus) for t in trials]
        labels.append(Label(viewer, participant))
        onsets = np.append(edges[::2], np.nan)
        numbers = {"time": time, "trial_time": time - onsets[place], **columns}
        frame = self._labelled(labels, place, numbers).with_columns(units=pl.lit(units))
        wanted = np.array([self._wanted(viewer, label.participant) for label in labels])
        self._tables.add("samples", frame.filter(wanted[place]))

    def _labelled(
        self, labels: list[Label], place: Iterable[int], numbers: Mapping[str, Floats]
    ) -> pl.DataFrame:
        """Rows of numbers, each after the label at its `place`."""
        rows = [
            [spreadsheet_text(cell) or None if isinstance(cell, str) else cell for cell in row]
            for row in ((self._file, *label) for label in labels)
        ]
        schema = dict.fromkeys(("file", *Label._fields), pl.String) | {"trial": pl.Int64}
        frame = pl.DataFrame(rows, schema, orient="row")[np.asarray(place)]
        columns = []
        for name, values in numbers.items():
            column = pl.Series(name if name not in schema else f"{name}_", values, nan_to_null=True)
            whole = name in _COUNTS and (column == column.floor()).all()
            columns.append(column.cast(pl.Int64, strict=False) if whole else column)
        return frame.hstack(columns)

    def _node_items(self, node: str, labeller: Labeller, items: list[Item], computes: bool) -> None:
        events = []
        for gap in (item for item in items if isinstance(item, Gap) and not computes):
            self.warnings.append(f"{self._file}: {describe_gap(node, gap)}")
        for label, body in labeller.label(items):
            if not self._wanted(label.viewer, label.participant):
                continue
            if isinstance(body, Happening):
                if not (computes and body.type in _NOT_EVENTS):
                    events.append(self._named(label) | {"node": node} | _event(body))
            elif computes and (kind := body.schema.kind) != "words":  # a running total a sample
                names = [name for name in body.schema.columns if name != "trial"]
                numbers = {"time": body.time} | {name: body[name] for name in names}
                frame = self._labelled([label], np.zeros(len(body), int), numbers)
                frame = frame.with_columns(node=pl.lit(spreadsheet_text(node)))
                self._tables.add("frames" if kind == "frames" else f"{kind}_rows", frame)
        self._tables.add_records("events", events)

    def _result(self, entry: Result) -> None:
        """A list of records, such as `words`, becomes a table of its own."""
        if not self._wanted(entry["viewer"], entry["participant"]):
            return
        named = self._named(Label(*(entry[field] for field in Label._fields)))
        single = {}
        for key, value in entry.items():
            if isinstance(value, list) and value and all(isinstance(v, dict) for v in value):
                records = [named | {"index": n} | _flat(v) | named for n, v in enumerate(value)]
                taken = key in ("samples", "frames", "trials", "events", "results")
                self._tables.add_records(f"result_{key}" if taken else key, records)
            else:
                single[key] = value
        self._tables.add_records("results", [named | _flat(single)])


def _event(event: Happening) -> dict[str, Any]:
    values = event.values
    if event.type == "notice":
        kind, text = values["level"], values["text"]
    else:
        kind, text = event.type, msgspec.json.encode(values).decode() if values else None
    return {"time": event.time if event.time > -1e12 else None, "event": kind, "text": text}


def _flat(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        flat |= _flat(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat
