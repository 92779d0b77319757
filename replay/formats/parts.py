"""A table's rows, gathered by participant and recording."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gazewire.files.table import Table, read_blocks
from gazewire.files.table_header import Header
from gazewire.files.table_text import TextFile
from gazewire.replay.formats.options import ReadOptions
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats

MOST_RECORDINGS = 10_000
PERSON = ("participant", "participant ?(name|id)", "subject ?(id|nr)?")  # columns, by their keys
Event = tuple[int, float, str, str]  # line, time, kind, text


def file_viewer(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


@dataclass
class Part:
    """The rows of one recording in a table, as they are gathered."""

    participant: str = ""
    recording: str = ""
    rows: int = 0
    runs: list[tuple[int, str]] = field(default_factory=list)  # first row of each stimulus
    events: list[Event] = field(default_factory=list)
    # Bytes grow in place, where joining arrays would hold a large file twice.
    _columns: dict[str, bytearray] = field(default_factory=lambda: defaultdict(bytearray))
    _lines: bytearray = field(default_factory=bytearray)

    def add(self, table: Table, stimulus: str | None = None, **columns: Floats) -> None:
        if stimulus and len(table):
            runs = table.cells(stimulus).fill_null("").rle()
            row = self.rows
            for length, value in runs.struct.unnest().iter_rows():
                if not self.runs or self.runs[-1][1] != value.strip():
                    self.runs.append((row, value.strip()))
                row += length
        for name, values in columns.items():
            self._columns[name] += values.tobytes()
        self._lines += table.lines().tobytes()
        self.rows += len(table)

    def add_events(self, table: Table, time: str, kind: str, text: str | None = None) -> None:
        if table.cells(kind).null_count() == len(table):
            return
        events = table.where(~table.matches(kind, ""))
        texts = events.text(text) if text else [""] * len(events)
        times = events.numbers(time).tolist()
        self.events += zip(events.lines().tolist(), times, events.text(kind), texts, strict=True)

    def viewer(self, path: Path) -> str:
        return self.participant or self.recording or file_viewer(path)

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def take(self, name: str) -> Floats:
        return np.frombuffer(self._columns.pop(name))

    @property
    def lines(self) -> NDArray[np.uint32]:
        return np.frombuffer(self._lines, np.uint32)

    def spans(self) -> list[tuple[slice, str]]:
        ends = [*(row for row, _ in self.runs[1:]), self.rows]
        return [(slice(row, end), name) for (row, name), end in zip(self.runs, ends, strict=False)]


def gather(
    file: TextFile,
    header: Header,
    names: Iterable[str | None],
    read: Callable[[Table, Part], None],
    warnings: list[str],
    participant: str | None = None,
    recording: str | None = None,
) -> list[Part]:
    """Calls `read` on the table a few megabytes at a time, split by participant and recording."""
    keys = [name for name in (participant, recording) if name]
    parts: dict[tuple[str, ...], Part] = {}
    above = [""] * len(keys)
    for block in read_blocks(file, header, [*filter(None, names), *keys], warnings):
        if keys and len(block):
            block = _filled_down(block, keys, above)
            above = [block.cells(name)[-1] for name in keys]
        for key, table in block.groups(keys).items():
            if key not in parts:
                parts[key] = Part(key[0] if participant else "", key[-1] if recording else "")
            read(table, parts[key])
            if len(parts) > MOST_RECORDINGS:
                raise GazewireError(f"{file.path}: is over the limit of 10,000 recordings")
    return [part for part in parts.values() if part.rows]


def gather_people(
    file: TextFile,
    header: Header,
    names: Collection[str | None],
    read: Callable[[Table, Part], None],
    warnings: list[str],
    options: ReadOptions,
) -> list[Part]:
    """For a table that a lab's own script may have joined, so that people are never merged."""
    sure = options.participant_column or header.find("participant")
    parts = gather(
        file, header, names, read, warnings, sure or header.find(*PERSON), header.find("viewer")
    )
    named = [part for part in parts if {part.participant, part.recording} - {"", "NA"}]
    if len(named) < 2 <= len(parts) and not sure:  # one person, with rows from before their name
        return gather(file, header, names, read, warnings=[])
    if len(parts) == 1 and not sure:  # manifests and results know such a file by its name
        parts[0].participant = parts[0].recording = ""
    return parts


def _filled_down(table: Table, names: list[str], above: list[str]) -> Table:
    """A row that is empty in all these columns repeats the one above, as under a merged cell."""
    import polars as pl

    empty = pl.all_horizontal(table.cells(name).is_null() for name in names)
    for name, first in zip(names, above, strict=True):
        if (cells := table.cells(name)).has_nulls():
            filled = pl.when(~empty).then(cells.fill_null("")).forward_fill().fill_null(first)
            table = table.with_cells(name, pl.select(filled).to_series())
    return table
