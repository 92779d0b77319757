"""Lines of a table split into cells, by polars where their quoting allows."""

import csv
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazewire.files.table_header import Header
from gazewire.stream.errors import GazewireError

if TYPE_CHECKING:
    import polars as pl

LINE = "#line"  # the column of each row's line in the file


class OpenQuote(GazewireError):
    """No fault if the block merely ends within a cell that has line breaks."""

    def __init__(self, path: Path, line: int, at_end: bool) -> None:
        super().__init__(
            f"{path}, line {line}: a quote is not closed where its cell ends; write a quote "
            'inside a cell twice, and put the cell in quotes, as in """Hello"'
        )
        self.line, self.at_end = line, at_end


def split_cells(
    path: Path, block: bytes, lines: range, separator: str, header: Header, places: dict[str, int]
) -> "pl.DataFrame":
    """The cells at `places`, as text, without empty rows and `#` comments."""
    import polars as pl

    width = len(header.names)  # a cell beyond it shows a row with too many
    wanted = sorted({0, width, *places.values()})
    quoted = b'"' in block
    frame = None
    if not quoted or _plainly_quoted(block, separator):
        frame = _split(block, lines, separator, wanted, '"' if quoted else None)
    if frame is None and _quotes_are_text(block, separator, width):
        frame = _split(block, lines, separator, wanted, None)
    if frame is None:
        frame = _split_slowly(path, block, lines, separator, wanted)
    beyond = frame[str(width)]
    if beyond.null_count() < len(beyond):
        extra = frame.filter(
            (beyond.str.strip_chars() != "") & ~frame["0"].fill_null("").str.starts_with("#")
        )
        if extra.height:
            raise GazewireError(
                f"{path}, line {extra[LINE][0]}: has more cells than the header's {width}; "
                f"a cell that holds {separator!r} must be in quotes"
            )
    columns = {key: frame[str(place)] for key, place in places.items()}
    table = pl.DataFrame({**columns, LINE: frame[LINE]})
    others = [frame[str(place)] for place in wanted[1:-1]]
    if not all(column.has_nulls() for column in others):
        return table
    first = frame["0"].fill_null("").str.strip_chars()
    empty = (first == "") | first.str.starts_with("#") if others else first == ""
    for column in others:
        empty &= column.is_null()
    return table.filter(~empty)


def _plainly_quoted(block: bytes, separator: str) -> bool:
    """Whether every quote belongs to a quoted cell within one line, which polars relies on."""
    import polars as pl

    mark = f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
    lines = pl.read_lines(block).to_series()
    return bool(lines.str.contains(f"^{cell}(?:{mark}{cell})*$").all())


def _quotes_are_text(block: bytes, separator: str, width: int) -> bool:
    """Whether every line has all its cells if quotes are taken as ordinary characters."""
    mark = separator.encode()
    full = all(line.count(mark) == width - 1 for line in block.split(b"\n") if line.strip())
    return full and mark + b' "' not in block


def _split(
    block: bytes, lines: range, separator: str, wanted: list[int], quote: str | None
) -> "pl.DataFrame | None":
    import polars as pl

    names = [str(place) for place in range(wanted[-1] + 1)]
    try:
        frame = pl.read_csv(
            separator.join(names).encode() + b"\n" + block,
            separator=separator,
            quote_char=quote,
            schema=dict.fromkeys(names, pl.String),
            columns=wanted,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != len(lines):
        return None
    return frame.hstack([pl.Series(LINE, np.arange(lines.start, lines.stop))])


def _split_slowly(
    path: Path, block: bytes, lines: range, separator: str, wanted: list[int]
) -> "pl.DataFrame":
    """For cells with line breaks or spaces before their quotes, and to find a stray quote."""
    import polars as pl

    csv.field_size_limit(max(csv.field_size_limit(), len(block)))  # a cell may hold a whole trial
    text = io.StringIO(re.sub(r'(?m)" +$', '"', block.decode()))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str | int | None]] = []
    line = lines.start
    try:
        for cells in reader:
            rows.append([*(cells[at] or None if at < len(cells) else None for at in wanted), line])
            line = lines.start + reader.line_num
    except csv.Error as error:
        raise OpenQuote(path, line, reader.line_num == len(lines)) from error
    schema = {**dict.fromkeys(map(str, wanted), pl.String), LINE: pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")
