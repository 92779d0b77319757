"""Running a session live."""

import contextlib
import datetime
import functools
import hashlib
import itertools
import os
import re
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock

from gazewire.files.output import new_file
from gazewire.live.supervisor import Supervisor
from gazewire.session import Session, load_session
from gazewire.session.assets import keep_beside
from gazewire.session.wiring import OBSERVERS, Wiring
from gazewire.stream.errors import GazewireError
from gazewire.stream.plan import Plan


@dataclass
class RunOutcome:
    recording: Path | None
    digest: str
    results: list[dict[str, Any]]
    faults: list[str] = field(default_factory=list)  # of nodes that failed while the rest went on


def run(
    session: str | os.PathLike[str] | Session,
    nodes: Sequence[str] = (),
    *,
    stop: threading.Event | None = None,
) -> RunOutcome:
    """Run a session until Ctrl-C, until `stop` is set, or until all its gaze sources have ended.

    With `nodes`, only those run, in this process; the others are started elsewhere in the same way.
    Raises GazewireError if the session cannot start.
    """
    session = session if isinstance(session, Session) else load_session(session)
    stop, hurry = stop or threading.Event(), threading.Event()
    with on_ctrl_c(stop, hurry):
        if nodes:
            from gazewire.live.alone import run_alone
            from gazewire.live.share import plan_share

            plan, names = plan_share(session, nodes, _plan, stop)
            recording = Path(plan.recording) if plan.recording else None
            return RunOutcome(recording, *run_alone(plan, names, stop, hurry))
        with _only_one(session.name), contextlib.closing(Supervisor(stop, hurry)) as supervisor:
            labels = [
                spec.process or name for name, spec in session.nodes.items() if spec.kind != "clock"
            ]
            supervisor.warm_up([*labels, *OBSERVERS[not session.record :]])
            plan = _plan(Wiring(session), record=True)
            supervisor.launch(plan)
            supervisor.run()
    recording = Path(plan.recording) if plan.recording else None
    if not supervisor.live.is_set():
        if recording:
            recording.unlink(missing_ok=True)  # it holds nothing
        if supervisor.faults:
            raise GazewireError(supervisor.faults[0])
        recording = None
    if recording and not supervisor.digest and not hurry.is_set():
        from gazewire.study.replay import replay_recording

        with contextlib.suppress(GazewireError):  # the faults say what went wrong
            replayed = replay_recording(recording)
            return RunOutcome(recording, replayed.digest, replayed.results, supervisor.faults)
    return RunOutcome(recording, supervisor.digest, supervisor.results, supervisor.faults)


@contextlib.contextmanager
def _only_one(name: str) -> Iterator[None]:
    """A client could not tell two sessions of one name apart. The lock dies with its process."""
    key = hashlib.sha256(os.fsencode(f"{Path.home()}/{name}")).hexdigest()[:16]
    lock = filelock.FileLock(Path(tempfile.gettempdir()) / f"gazewire-{key}.lock")
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise GazewireError(
            f"a session named {name!r} is already running on this machine; end it first, or give "
            "this one another `name`"
        ) from None
    except OSError:
        pass  # a full or read-only temporary folder must not keep a session from starting
    try:
        yield
    finally:
        lock.release()


def _plan(wiring: Wiring, record: bool) -> Plan:
    folder = wiring.session.record
    if folder is None or not record:
        return wiring.plan()
    wiring.plan()  # refuses before anything is written
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        plan = wiring.plan(functools.partial(keep_beside, folder))
        plan.recording = str(_new_recording(folder, plan.name))
    except OSError as error:
        raise GazewireError(f"{folder}: cannot record there: {error.strerror}") from error
    return plan


def _new_recording(folder: Path, session: str) -> Path:
    plain_name = re.sub(r"[^\w-]+", "_", session)
    stem = f"{plain_name}-{datetime.datetime.now():%Y%m%d-%H%M%S}"
    for number in itertools.count(1):
        path = folder / (f"{stem}-{number}.xdf" if number > 1 else f"{stem}.xdf")
        with contextlib.suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
            break
    if sys.platform == "win32":  # where it would have the rights of a folder that others may share
        with new_file(path, overwrite=True):
            pass
    return path


@contextlib.contextmanager
def on_ctrl_c(stop: threading.Event, hurry: threading.Event) -> Iterator[None]:
    """The first signal drains the session, and a second one hurries it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)  # under nohup

    def handle(number: int, frame: object) -> None:
        (hurry if stop.is_set() and number == signal.SIGINT else stop).set()

    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
