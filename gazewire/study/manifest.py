"""The table that says who saw what in which file, and which class they belong to."""

import math
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from gazewire.files.table import read_table
from gazewire.stream.errors import GazewireError

REQUIRED = ("file", "viewer", "class", "stimulus")
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Entry:
    where: str  # the manifest and its line, for messages
    file: Path
    person: str
    class_name: str
    stimulus: str
    trial: int | None = None
    seat: str = ""


def read_manifest(path: Path) -> list[Entry]:
    """Files are relative to the manifest."""
    table = read_table(path, REQUIRED, ("trial", "seat"), MOST_ROWS)
    if not len(table):
        raise GazewireError(f"{path}: has no rows")
    blank = [""] * len(table)
    columns = [table.text(name) if name in table else blank for name in (*REQUIRED, "seat")]
    trials = table.numbers("trial", missing_ok=True).tolist() if "trial" in table else None
    entries = []
    as_first_typed: dict[str, str] = {}
    for row, (*cells, seat) in enumerate(zip(*columns, strict=True)):
        where = f"{path}, line {table.line(row)}"
        if "" in cells:
            raise GazewireError(f"{where}: {REQUIRED[cells.index('')]} is empty")
        if odd := next((cell for cell in cells if re.search(r"[\x00-\x1f]", cell)), None):
            raise GazewireError(f"{where}: {odd!r} holds a control character")
        file, *names = cells
        # An accent may be typed as one character or two, which nobody can see.
        person, class_name, stimulus = (
            as_first_typed.setdefault(unicodedata.normalize("NFC", name), name) for name in names
        )
        trial = _trial(where, trials[row]) if trials else None
        found = path.parent / file.replace("\\", "/")  # written on Windows, read anywhere
        entries.append(Entry(where, found, person, class_name, stimulus, trial, seat))
    for what, field in (("viewer", "person"), ("class", "class_name"), ("stimulus", "stimulus")):
        _refuse_two_spellings(entries, what, field)
    return entries


def _trial(where: str, number: float) -> int | None:
    if math.isnan(number):
        return None
    if number < 0 or number % 1:
        raise GazewireError(f"{where}: trial is {number:g}, but trials count 0, 1, 2...")
    return int(number)


def _refuse_two_spellings(entries: list[Entry], what: str, field: str) -> None:
    spellings: dict[str, str] = {}
    for entry in entries:
        name = getattr(entry, field)
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := spellings.setdefault(plain, name)) != name:
            raise GazewireError(
                f"{entry.where}: the {what} {name!r} is spelled {other!r} above; use one spelling"
            )
