"""Calibrating while a session runs. A device has one owner, so the source's process does it.

`gazewire calibrate` asks over a Unix socket or a Windows pipe that only this user can write to.
It sends a _Call and gets the page's address, then the Outcome. Hanging up cancels.
"""

import contextlib
import hashlib
import importlib
import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable
from multiprocessing import connection
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from gazewire.live.calibrate.request import Outcome, Request, Station
from gazewire.sinks.private_folder import private_folder
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Notice
from gazewire.stream.rows import Schema
from gazewire.stream.world import Context, Source

if TYPE_CHECKING:
    from gazewire.live.calibrate.visit import Visit

if sys.platform == "win32":
    Connection = connection.Connection | connection.PipeConnection
else:
    Connection = connection.Connection

MOST_BYTES = 2**16
ASKING_S = 5.0


class _Call(msgspec.Struct):
    station: Station
    request: Request


class _Reply(msgspec.Struct, omit_defaults=True):
    url: str = ""
    error: str = ""
    outcome: Outcome | None = None


class Desk(Source):
    """Stands in for a running source, and calibrates it when asked."""

    source: Source
    session_file: Path  # by which a caller finds it

    @property
    def finite(self) -> bool:  # type: ignore[override]
        return self.source.finite

    def schema(self) -> Schema:
        return self.source.schema()

    def open(self, context: Context) -> None:
        self._context = context
        self._in_use = getattr(self.source, "calibration", None)
        self._waiting: queue.SimpleQueue[tuple[Connection, _Call]] = queue.SimpleQueue()
        self._listener: Listener | None = None
        self._caller: Connection | None = None
        self._visit: Visit | None = None
        self.source.open(context)
        try:
            self._listener = _listen(_address(self.session_file, context.name))
        except OSError as error:
            logging.getLogger("gazewire").warning(
                "%s cannot be calibrated while this session runs: %s", context.name, error
            )
        else:
            threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def viewers(self) -> Iterable[str]:
        return self.source.viewers()

    def resume(self, recorded: Iterable[Item]) -> None:
        self.source.resume(recorded)

    def is_behind(self, by_s: float) -> bool:
        return self.source.is_behind(by_s)

    def read(self, timeout_s: float) -> list[Item] | None:
        if self._visit is None and self._waiting.empty():
            return self.source.read(timeout_s)
        from gazewire.live.calibrate.visit import READ_S

        items = self.source.read(min(timeout_s, READ_S))
        if items is None:
            return None
        try:
            return items + self._attend(items)
        except Exception as error:  # nothing that goes wrong here may cost the session any gaze
            text = str(error) if isinstance(error, GazewireError) else repr(error)
            self._end(_Reply(error=text))
            text = f"calibrating {self._context.name}: {text}"
            return [*items, Notice(time=self._context.clock.now(), text=text)]

    def close(self) -> list[Item]:
        self._end(_Reply(error="the session ended, and nothing was changed"))
        listener, self._listener = self._listener, None
        if listener:
            with contextlib.suppress(OSError):
                Client(listener.address).close()  # wakes the thread
            listener.close()
        return self.source.close()

    def _accept(self, listener: Listener) -> None:
        while self._listener:
            with contextlib.suppress(OSError, EOFError, msgspec.DecodeError):
                caller = listener.accept()
                if caller.poll(ASKING_S):
                    call = msgspec.json.decode(caller.recv_bytes(MOST_BYTES), type=_Call)
                    importlib.import_module("gazewire.live.calibrate.visit")  # slow, so not in read
                    self._waiting.put((caller, call))

    def _attend(self, items: list[Item]) -> list[Item]:
        if not self._waiting.empty():
            self._receive(*self._waiting.get())
        assert self._visit and self._caller
        if _has_hung_up(self._caller):
            raise GazewireError("cancelled, and nothing was changed")
        events = self._visit.step(items)
        if self._visit.outcome:
            self._in_use = self._visit.in_use
            self._end(_Reply(outcome=self._visit.outcome))
        return events

    def _receive(self, caller: Connection, call: _Call) -> None:
        from gazewire.live.calibrate.visit import Visit

        if self._visit:
            _answer(caller, _Reply(error=f"it is being calibrated at {self._visit.url}"))
            caller.close()
            return
        self._caller, clock = caller, self._context.clock
        if call.station.screen != self._context.stage.screen:
            raise GazewireError("[screen] has been changed since the session began; restart it")
        self._visit = Visit(call.station, self.source, clock, call.request, self._in_use, live=True)
        _answer(caller, _Reply(url=self._visit.url))

    def _end(self, reply: _Reply) -> None:
        visit, caller, self._visit, self._caller = self._visit, self._caller, None, None
        try:
            if visit:
                visit.close()
        except Exception as error:
            reply = _Reply(error=str(error))
        if caller:
            _answer(caller, reply)
            caller.close()


def ask_running_source(
    session_file: Path, station: Station, request: Request, on_url: Callable[[str], object]
) -> Outcome | None:
    """None if no running session holds this source."""
    node = station.node
    try:
        desk = Client(_address(session_file, node))
    except OSError:
        return None
    with desk:
        try:
            desk.send_bytes(msgspec.json.encode(_Call(station, request)))
            while True:
                while not desk.poll(0.2):  # on Windows, Ctrl-C does not end a longer wait
                    pass
                reply = msgspec.json.decode(desk.recv_bytes(MOST_BYTES), type=_Reply)
                if not reply.url:
                    break
                on_url(reply.url)
        except (EOFError, ConnectionError) as error:
            raise GazewireError(f"{node}: the running source has stopped") from error
    if reply.outcome is None:
        raise GazewireError(f"{node}: {reply.error}")
    return reply.outcome


def _answer(caller: Connection, reply: _Reply) -> None:
    with contextlib.suppress(OSError):
        caller.send_bytes(msgspec.json.encode(reply))


def _has_hung_up(caller: Connection) -> bool:
    try:
        return caller.poll()  # a caller says nothing after its call
    except OSError:  # as on Windows
        return True


def _address(session_file: Path, node: str) -> str:
    key = hashlib.sha256(os.fsencode(f"{session_file.resolve()}\n{node}")).hexdigest()[:16]
    return rf"\\.\pipe\gazewire-{key}" if sys.platform == "win32" else str(private_folder() / key)


def _listen(address: str) -> Listener:
    try:
        Client(address).close()
    except ConnectionRefusedError:
        Path(address).unlink()  # left behind by a crash
    except FileNotFoundError:
        pass
    return Listener(address)
