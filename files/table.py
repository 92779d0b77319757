"""The one place that reads a table as people save it: gaze, manifests, layouts and targets."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from gazewire.files.table_cells import LINE, OpenQuote, split_cells
from gazewire.files.table_header import SPACES, Header, column_key, find_header
from gazewire.files.table_numbers import BadCell, Notation, to_numbers
from gazewire.files.table_text import MOST_LINE_BYTES, TextFile, count_lines
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats

if TYPE_CHECKING:
    import polars as pl

MOST_ROWS = 10_000_000  # of a table that is read whole; gaze is read in blocks
MOST_CELL_LINES = 100_000  # beyond this, a quote was surely left open
_TOTAL = re.compile(rb"(?i)\b(total|sum)\b")


class Table:
    """The wanted columns, kept as text until they are asked for as numbers."""

    def __init__(self, path: Path, frame: "pl.DataFrame", notation: Notation) -> None:
        self.path = path
        self._frame = frame
        self._notation = notation

    def __len__(self) -> int:
        return self._frame.height

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._frame.columns

    def line(self, row: int) -> int:
        """The row's line in the file, from 1."""
        return int(self._frame[LINE][int(row)])

    def cells(self, name: str) -> "pl.Series":
        """The column as it is in the file, null where empty."""
        return self._frame[column_key(name)]

    def text(self, name: str) -> list[str]:
        """Without surrounding spaces; an empty cell is ""."""
        return self.cells(name).fill_null("").str.strip_chars().to_list()

    def numbers(self, name: str, missing_ok: bool = False) -> Floats:
        """Finite numbers. With `missing_ok`, cells such as "", NA and nan become NaN."""
        others = (column for column in self._frame if column.name != LINE)
        try:
            return to_numbers(self.cells(name), others, self._notation, missing_ok)
        except BadCell as bad:
            raise self._refusal(name, bad) from None

    def flags(self, name: str, true: str, false: str) -> NDArray[np.bool_]:
        """Each cell must match one of two patterns, or be empty, which is false."""
        if (other := ~self.matches(name, f"(({true}|{false})([.,]0+)?)?")).any():
            raise self._refusal(name, BadCell(other, f"not one of {true}|{false}"))
        return self.matches(name, f"({true})([.,]0+)?").to_numpy()

    def _refusal(self, name: str, bad: BadCell) -> GazewireError:
        value = (self.cells(name)[bad.row] or "").strip()[:60]
        found = f"is {value!r}, {bad.cause}" if value else "is empty"
        return GazewireError(f"{self.path}, line {self.line(bad.row)}: {name} {found}")

    def lines(self) -> NDArray[np.uint32]:
        return self._frame[LINE].to_numpy().astype(np.uint32)

    def matches(self, name: str, pattern: str) -> "pl.Series":
        """Which cells match, whatever their case or padding. Quick where few values differ."""
        cells = self.cells(name).fill_null("")
        distinct = cells.unique()
        found = distinct.filter(distinct.str.contains(rf"(?i)^\s*(?:{pattern})\s*$"))
        return cells == found[0] if len(found) == 1 else cells.is_in(found.implode())

    def groups(self, names: Sequence[str]) -> dict[tuple[str, ...], "Table"]:
        """Split by the text of some columns."""
        if not names:
            return {(): self}
        keys = {
            f"#{n}": self.cells(name).fill_null("").str.strip_chars()
            for n, name in enumerate(names)
        }
        frames = self._frame.with_columns(**keys).partition_by(
            *keys, include_key=False, as_dict=True
        )
        return {key: Table(self.path, frame, self._notation) for key, frame in frames.items()}

    def where(self, keep: "pl.Series") -> "Table":
        return Table(self.path, self._frame.filter(keep), self._notation)

    def with_cells(self, name: str, cells: "pl.Series") -> "Table":
        frame = self._frame.with_columns(cells.alias(column_key(name)))
        return Table(self.path, frame, self._notation)


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), most_rows: int = MOST_ROWS
) -> Table:
    """Reads the named columns, whatever the separator, encoding, title rows or empty rows."""
    import polars as pl

    file = TextFile(path)
    header = find_header(file, required)
    parts, rows = [], 0
    for part in read_blocks(file, header, [*required, *optional]):
        parts.append(part._frame)
        if (rows := rows + len(part)) > most_rows:
            raise GazewireError(f"{path}: is over the limit of {most_rows:,} rows")
    return Table(path, pl.concat(parts), Notation(header.separator))


def read_blocks(
    file: TextFile, header: Header, names: Sequence[str], warnings: list[str] | None = None
) -> Iterator[Table]:
    """A table in parts of a few megabytes, at least one, with those of `names` that it has.

    Given `warnings`, a last line that breaks off is left out and reported there.
    """
    places = {}
    for name in names:
        key = column_key(name)
        if header.keys.count(key) > 1:
            raise GazewireError(f"{file.path}, line {header.line}: two columns are named {name!r}")
        if key in header.keys:
            places[key] = header.keys.index(key)
    separator = "\t" if header.separator == SPACES else header.separator
    notation = Notation(separator)

    def split(block: bytes, line: int) -> Table:
        lines = range(line, line + count_lines(block))
        frame = split_cells(file.path, block, lines, separator, header, places)
        last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
        if _TOTAL.search(last_line) and _ends_in_sums(frame):
            frame = frame.head(-1)
        return Table(file.path, frame, notation)

    line, unfinished = header.line + 1, b""
    for block in _below(file, header):
        block, unfinished = unfinished + block, b""
        if block and not block.endswith(b"\n"):
            whole = block[: block.rfind(b"\n") + 1]
            if warnings is not None and _breaks_off(block[len(whole) :], whole, separator):
                warnings.append(f"line {line + count_lines(whole)} breaks off, and was left out")
                block = whole
            else:
                block += b"\n"
        try:
            table = split(block, line)
        except OpenQuote as quote:
            unfinished = block.split(b"\n", quote.line - line)[-1]
            if (
                not quote.at_end
                or count_lines(unfinished) > MOST_CELL_LINES
                or len(unfinished) > MOST_LINE_BYTES
            ):
                raise
            block = block.removesuffix(unfinished)
            table = split(block, line)
        yield table
        line += count_lines(block)
    if unfinished:
        raise OpenQuote(file.path, line, at_end=True)


def _below(file: TextFile, header: Header) -> Iterator[bytes]:
    """The blocks after the header, with a tab for each run of spaces that separates cells."""
    above = header.line
    for block in file.blocks():
        if above:
            *skipped, block = block.split(b"\n", above)
            above -= len(skipped)
        if header.separator == SPACES:
            block = re.sub(rb"[ \t]+", b"\t", re.sub(rb"(?m)^[ \t]+", b"", block))
        yield b"" if above else block


def _ends_in_sums(frame: "pl.DataFrame") -> bool:
    """Whether the last row is a spreadsheet's totals, and not just the word "total"."""
    import polars as pl

    cells = pl.all().str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    values = frame.drop(LINE).select(cells).to_numpy()
    if len(values) < 3:
        return False
    sums, last = np.nansum(values[:-1], axis=0), values[-1]
    return int(np.count_nonzero(np.isclose(last, sums) & (sums != 0))) >= 2


def _breaks_off(last: bytes, before: bytes, separator: str) -> bool:
    previous = before[before.rfind(b"\n", 0, -1) + 1 :]
    last_cells, cells = (re.sub(rb'"[^"]*"', b"", line) for line in (last, previous))
    fewer = last_cells.count(separator.encode()) < cells.count(separator.encode())
    return bool(last.strip()) and (fewer or b'"' in last_cells)
