"""The same work on many files: in threads, or on the backend of `joblib.parallel_config`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from gazewire.files.progress import progress
from gazewire.stream.errors import GazewireError

THREADS = 4
T = TypeVar("T")
R = TypeVar("R")


def each_file(work: Callable[[T], R], files: Sequence[T], description: str) -> Iterator[R]:
    """Results come in order, and the error that is raised is that of the first bad file."""
    if len(files) < 2:
        yield from map(work, files)
        return
    import joblib

    parallel = joblib.Parallel(THREADS, prefer="threads", return_as="generator")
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
