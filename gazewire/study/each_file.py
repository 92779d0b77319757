"""The same work on many files at once: here, or on the backend of `joblib.parallel_config`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from gazewire.files.progress import progress
from gazewire.stream.errors import GazewireError

WORKERS = 4
T = TypeVar("T")
R = TypeVar("R")


def each_file(
    work: Callable[[T], R], files: Sequence[T], description: str, processes: bool = False
) -> Iterator[R]:
    """Results come in order, and the error that is raised is that of the first bad file.

    `processes` take a second to start, but unlike threads also run Python code side by side.
    """
    if len(files) < 2:
        yield from map(work, files)
        return
    import joblib

    workers = min(WORKERS, len(files), joblib.cpu_count()) if processes else WORKERS
    kind = "processes" if processes else "threads"
    parallel = joblib.Parallel(workers, prefer=kind, return_as="generator")
    faults: list[GazewireError] = []
    jobs = (joblib.delayed(_attempt)(work, file) for file in files if not faults)
    for outcome in progress(parallel(jobs), description, len(files)):
        if isinstance(outcome, GazewireError):
            faults.append(outcome)
        elif not faults:
            yield outcome
    if faults:
        raise faults[0]


def _attempt(work: Callable[[T], R], file: T) -> R | GazewireError:
    try:
        return work(file)
    except GazewireError as error:
        return error
