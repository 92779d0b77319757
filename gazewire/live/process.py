"""The supervisor's handle on one worker process."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from typing import Any

import msgspec

from gazewire.live.orders import Launch, News, Order

Inbox = queue.SimpleQueue[tuple["Process", News | None]]  # None when it has exited
# One thread is quickest for small batches, and leaves the other cores to the other nodes.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc would give liblsl's many threads a heap each, and every one keeps its own peak.
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}
_KILLED = (1, 15) if sys.platform == "win32" else (-9, -15)  # by Task Manager, psutil or `kill`


class Process:
    """It starts loading Python at once, and is told what to run with `launch`."""

    def __init__(self, label: str, inbox: Inbox) -> None:
        self.label = label
        self.names: list[str] = []
        self.ready = self.finished = False
        self.fault: News | None = None
        self.silent_s = self.well_s = self.busy_s = 0.0  # without progress, with it, in user's code
        self.place = ""  # of a user's code that holds it up
        self.blocked: list[str] = []  # its sources whose device does not answer
        self.has_worked = False
        self.results: list[dict[str, Any]] = []
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "gazewire.live.worker", label],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | _ONE_HEAP | dict(os.environ, PYTHONPATH=_user_paths()),
            start_new_session=True,  # so that Ctrl-C reaches only the supervisor
            creationflags=flags,
        )
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[inbox], daemon=True).start()
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, message: Launch | Order) -> None:
        self._outbox.put(msgspec.json.encode(message) + b"\n")

    def kill(self) -> None:
        self._child.kill()

    @property
    def own_cause_of_death(self) -> str:
        """What ended it, unless that came from outside, as from `kill`."""
        code = self._child.returncode or 0
        if code in _KILLED:
            return ""
        return (code < 0 and signal.strsignal(-code)) or f"it exited with the code {code}"

    def wait(self, timeout_s: float) -> None:
        try:
            self._child.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()

    def _read(self, inbox: Inbox) -> None:
        assert self._child.stdout
        with self._child.stdout as lines:
            for line in lines:
                with contextlib.suppress(msgspec.DecodeError):  # cut short by its death
                    inbox.put((self, msgspec.json.decode(line, type=News)))
        self._child.wait()
        self._outbox.put(None)
        inbox.put((self, None))

    def _write(self) -> None:
        """In a thread of its own, as the pipe of a frozen worker fills up."""
        assert self._child.stdin
        with contextlib.suppress(OSError), self._child.stdin as pipe:
            while line := self._outbox.get():
                pipe.write(line)
                pipe.flush()


def _user_paths() -> str:
    """Wherever this process found a user's node, its workers find it too."""
    paths = [*os.environ.get("PYTHONPATH", "").split(os.pathsep), *sys.path]
    return os.pathsep.join(dict.fromkeys(filter(None, paths)))
