"""CSV tables that are filled in any order and with any columns, in bounded memory."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from gazewire.files.output import spreadsheet_text

MOST_HELD_ROWS = 250_000
MOST_HELD_PARTS = 2000


class Tables:
    """Parts wait in `folder`, since a table's columns are known only when all have come."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._columns: dict[str, dict[str, None]] = defaultdict(dict)
        self._held: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._stored: dict[str, list[Path]] = defaultdict(list)
        self._held_rows = self._held_parts = 0

    def add(self, table: str, frame: pl.DataFrame) -> None:
        table = re.sub(r"[^a-z0-9_-]", "_", table.lower())[:80]  # a user's node may name it
        self._columns[table] |= dict.fromkeys(frame.columns)
        self._held[table].append(frame)
        self._held_rows += frame.height
        self._held_parts += 1
        if self._held_rows > MOST_HELD_ROWS or self._held_parts > MOST_HELD_PARTS:
            self._store()

    def add_records(self, table: str, records: list[dict[str, Any]]) -> None:
        if records:
            names = dict.fromkeys(name for record in records for name in record)
            cells = {name: [_text(record.get(name)) for record in records] for name in names}
            self.add(table, pl.DataFrame(cells, dict.fromkeys(names, pl.String)))

    def write(self) -> dict[str, Path]:
        self._store()
        written = {}
        for table, columns in self._columns.items():
            written[table] = self._folder / f"{table}.csv"
            with written[table].open("wb") as file:
                for number, part in enumerate(self._stored[table]):
                    frame = pl.read_ipc(part.read_bytes())
                    part.unlink()
                    frame.select(
                        (pl.col(name) if name in frame else pl.lit(None)).alias(
                            spreadsheet_text(name)
                        )
                        for name in columns
                    ).write_csv(file, include_header=not number)
        return written

    def _store(self) -> None:
        for table, frames in self._held.items():
            parts = self._stored[table]
            parts.append(self._folder / f"{table}.{len(parts)}.arrow")
            pl.concat(frames, how="diagonal_relaxed").write_ipc(parts[-1], compression="lz4")
        self._held.clear()
        self._held_rows = self._held_parts = 0


def _text(value: Any) -> str | None:
    if value is None or value == "" or value != value:
        return None
    return (
        spreadsheet_text(value) if isinstance(value, str) else msgspec.json.encode(value).decode()
    )
