"""A progress bar on stderr, shown only to a person at a terminal."""

import contextlib
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

LEAST_SHOWN_BYTES = 32 * 2**20
T = TypeVar("T")
_showing = threading.Lock()  # two bars at once would draw over each other


def progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    with _bar() as bar:
        yield from bar.track(steps, total, description=description) if bar else steps


@contextlib.contextmanager
def reading_progress(file: BinaryIO, size: int, description: str) -> Iterator[BinaryIO]:
    with _bar(size >= LEAST_SHOWN_BYTES) as bar:
        yield bar.wrap_file(file, size, description=description) if bar else file


@contextlib.contextmanager
def _bar(wanted: bool = True) -> "Iterator[Progress | None]":
    if not (wanted and sys.stderr.isatty() and _showing.acquire(blocking=False)):
        yield None
        return
    try:
        from rich.console import Console
        from rich.progress import Progress, TextColumn

        label = TextColumn("{task.description}", markup=False)  # it may hold a file's name
        columns = (label, *Progress.get_default_columns()[1:])
        with Progress(*columns, transient=True, console=Console(stderr=True)) as bar:
            yield bar
    finally:
        _showing.release()
