"""Results as CSV tables that grow while the session runs."""

import contextlib
import csv
import itertools
import re
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TextIO

import msgspec
import numpy as np

from gazewire.files.output import spreadsheet_text, writing
from gazewire.sinks.labels import Happening, Label, Labelled, Labeller
from gazewire.stream.events import FOUND_PARTIAL, Item
from gazewire.stream.rows import Rows
from gazewire.stream.world import Context, Sink

_COUNTS = ("frame", "samples", "word", "sentence", "line", "area", "inside", "visits", "late")
_UNSAFE = re.compile(r"[^\w ~\xa0-\U0010ffff-]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *", re.IGNORECASE)


class CsvSink(Sink):
    """Each run gets a new folder under `path`, with up to three tables for each node.

    `<node>.csv` has its rows, `<node>.results.csv` one line for each trial, and
    `<node>.events.csv` everything else, one value a line.
    """

    path: Path = Path("results")

    def open(self, context: Context) -> None:
        self._files: dict[str, TextIO] = {}
        self._labellers: dict[str, Labeller] = defaultdict(Labeller)
        self._result_columns: dict[str, list[str]] = {}
        now = f"{_file_name(context.session)}-{time.strftime('%Y%m%d-%H%M%S')}"
        name = context.recording.stem if context.recording else now
        with writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            for attempt in itertools.count(1):
                self.folder = self.path / (name if attempt == 1 else f"{name}-{attempt}")
                with contextlib.suppress(FileExistsError):
                    self.folder.mkdir(mode=0o700)
                    return

    def write(self, node: str, items: Sequence[Item]) -> None:
        self._add(node, self._labellers[node].label(items))

    def rewind(self) -> None:
        names = list(self._files)
        self._labellers.clear()
        self._result_columns.clear()
        self.close()
        with writing(self.path):
            for name in names:
                (self.folder / name).unlink(missing_ok=True)

    def tick(self) -> None:
        with writing(self.path):
            for file in self._files.values():
                file.flush()

    def close(self) -> None:
        for node, labeller in self._labellers.items():
            self._add(node, labeller.finish())
        with writing(self.path):
            while self._files:
                self._files.popitem()[1].close()

    def _add(self, node: str, labelled: Iterable[Labelled]) -> None:
        with writing(self.path):
            for label, body in labelled:
                if isinstance(body, Rows):
                    self._add_rows(node, label, body)
                elif body.type == "result":
                    self._add_result(node, label, body)
                else:
                    self._add_event(node, label, body)
                    if body.type == FOUND_PARTIAL and node in self._result_columns:
                        self._mark_partial(node, label)

    def _add_rows(self, node: str, label: Label, rows: Rows) -> None:
        names = ["time", *(name for name in rows.schema.columns if name != "trial")]
        columns = []
        for name in names:
            values = rows.time if name == "time" else rows[name]
            cells = values.tolist()
            if name in _COUNTS:
                cells = [int(cell) if cell.is_integer() else cell for cell in cells]
            for lost in np.flatnonzero(np.isnan(values)):
                cells[lost] = None
            columns.append(cells)
        file = self._file(node, "", [*Label._fields, *names])
        labels = (itertools.repeat(_cell(value)) for value in label)
        csv.writer(file).writerows(zip(*labels, *columns, strict=False))

    def _add_event(self, node: str, label: Label, event: Happening) -> None:
        file = self._file(node, ".events", [*Label._fields, "time", "event", "key", "value"])
        for pair in list(_flat(event.values)) or [("", "")]:
            csv.writer(file).writerow(map(_cell, (*label, event.time, event.type, *pair)))

    def _add_result(self, node: str, label: Label, result: Happening) -> None:
        entry = label._asdict() | {"time": result.time} | dict(_flat(result.values))
        known = self._result_columns.setdefault(node, list(entry))
        file = self._file(node, ".results", known)
        header = list(dict.fromkeys(known) | entry)
        if len(header) > len(known):
            self._rewrite(file, header, lambda line: line + [""] * (len(header) - len(line)))
            self._result_columns[node] = header
        csv.writer(file).writerow(_cell(entry.get(key)) for key in header)

    def _mark_partial(self, node: str, label: Label) -> None:
        header = self._result_columns[node]
        whose = ["" if cell is None else str(_cell(cell)) for cell in label]

        def marked(line: list[str]) -> list[str]:
            if line[: len(whose)] == whose:
                line[header.index("partial")] = _cell(True)
            return line

        self._rewrite(self._file(node, ".results", header), header, marked)

    def _rewrite(
        self, file: TextIO, header: list[str], change: Callable[[list[str]], list[str]]
    ) -> None:
        """In place, since Windows cannot replace a file that another program is reading."""
        csv.field_size_limit(2**31 - 1)  # one cell may list a whole text's words
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=self.folder) as anew:
            file.seek(0)
            lines = itertools.islice(csv.reader(file), 1, None)
            csv.writer(anew).writerow(map(_cell, header))
            csv.writer(anew).writerows(map(change, lines))
            anew.seek(0)
            file.seek(0)
            shutil.copyfileobj(anew, file)
            file.truncate()

    def _file(self, node: str, table: str, header: list[str]) -> TextIO:
        name = f"{_file_name(node)}{table}.csv"
        if name not in self._files:
            mode: Literal["x", "x+"] = "x+" if table == ".results" else "x"  # which writes faster
            self._files[name] = (self.folder / name).open(mode, encoding="utf-8", newline="")
            csv.writer(self._files[name]).writerow(map(_cell, header))
        return self._files[name]


def _file_name(name: str) -> str:
    def escaped(text: str) -> str:
        return "".join(f"%{byte:02X}" for byte in text.encode())

    if sys.platform == "win32" and _WINDOWS_DEVICE.fullmatch(name):
        return escaped(name[0]) + name[1:]
    return _UNSAFE.sub(lambda found: escaped(found[0]), name)


def _flat(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | tuple):
        return msgspec.json.encode(value).decode()
    return spreadsheet_text(value) if isinstance(value, str) else value
