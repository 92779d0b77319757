"""Writing a file so that nothing is overwritten unasked and nothing is left half written."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gazewire.stream.errors import GazewireError

_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")  # East Asian spreadsheets also take the wide forms


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Call before long work, so that the user hears of a clash at once."""
    if path.exists() and not overwrite:
        raise GazewireError(f"{path}: already exists; choose another name, or pass --overwrite")


@contextlib.contextmanager
def new_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a file to fill, readable by its owner alone, which becomes `path` on success."""
    refuse_existing(path, overwrite)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(prefix=".", suffix=f"-{path.name}", dir=path.parent)
        os.close(handle)
        draft = Path(name)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise GazewireError(f"{path}: cannot be written: {error.strerror or error}") from error


def spreadsheet_text(text: str) -> str:
    """Keeps a spreadsheet from running a cell such as `=1+1` as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
