"""Writing a file so that nothing is overwritten unasked and nothing is left half written."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from gazewire.stream.errors import GazewireError

_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")  # East Asian spreadsheets also take the wide forms


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Call before long work, so that the user hears of a clash at once."""
    if path.exists() and not overwrite:
        raise GazewireError(f"{path}: already exists; choose another name, or pass --overwrite")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GazewireError(f"{path}: cannot be written: {error.strerror or error}") from error


def new_private_folder(parent: Path, prefix: str) -> Path:
    """On Windows, too, what is made in it is its owner's alone, and stays so when moved out.

    There, `tempfile` would try new names for ever under a folder that it may not write to.
    """
    (folder := parent / f"{prefix}{secrets.token_hex(4)}").mkdir(mode=0o700)
    return folder


@contextlib.contextmanager
def drafts_in(parent: Path) -> Iterator[Path]:
    folder = new_private_folder(parent, ".draft-")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def new_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yields a file to fill, readable by its owner alone, which becomes `path` on success."""
    refuse_existing(path, overwrite)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafts_in(path.parent) as drafts:
            (draft := drafts / path.name).touch(mode=0o600)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)


def spreadsheet_text(text: str) -> str:
    """Keeps a spreadsheet from running a cell such as `=1+1` as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text
