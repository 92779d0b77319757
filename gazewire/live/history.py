"""Hands the recording so far to a node that is restarted on another machine, for it to catch up."""

import contextlib
import itertools
import logging
import shutil
import socket
import socketserver
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import psutil

from gazewire.live.survey import Running

CONNECT_S, SILENT_S = 2.0, 10.0
_SIZE_BYTES = 8

logger = logging.getLogger("gazewire")


class HistoryServer(socketserver.ThreadingTCPServer):
    """Answers only the addresses that `allowed` gives."""

    daemon_threads = True

    def __init__(self, recording: Path) -> None:
        super().__init__(("", 0), socketserver.BaseRequestHandler)
        self._recording = recording
        self.allowed: Callable[[], Collection[str]] = tuple
        threading.Thread(target=self.serve_forever, args=[0.2], daemon=True).start()

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket) and isinstance(client_address, tuple)
        if client_address[0] in self.allowed():
            request.settimeout(SILENT_S)
            with contextlib.suppress(OSError), self._recording.open("rb") as file:
                size = self._recording.stat().st_size
                request.sendall(size.to_bytes(_SIZE_BYTES))
                request.sendfile(file, count=size)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


@contextlib.contextmanager
def history(recorder: Running | None) -> Iterator[str | None]:
    """The path of the running recorder's file, or of a copy that is deleted afterwards."""
    if recorder is None or recorder.plan.recording is None:
        yield None
    elif not recorder.plan.history_port or (
        (recorder.host, recorder.status.addresses) == (socket.gethostname(), own_addresses())
    ):
        yield recorder.plan.recording
    else:
        with tempfile.TemporaryDirectory(prefix="gazewire-") as folder:
            copy = Path(folder) / "history.xdf"
            yield str(copy) if _fetch(recorder, copy) else None


def own_addresses() -> list[str]:
    """A node states them, since liblsl does not tell where a stream is."""
    found = itertools.chain.from_iterable(psutil.net_if_addrs().values())
    addresses = {entry.address for entry in found if entry.family == socket.AF_INET}
    return sorted(address for address in addresses if not address.startswith("127."))


def _fetch(recorder: Running, copy: Path) -> bool:
    port, cause = recorder.plan.history_port, "it states no address"
    for address in recorder.status.addresses:
        try:
            with (
                socket.create_connection((address, port), CONNECT_S) as connection,
                connection.makefile("rb") as source,
                copy.open("wb") as file,
            ):
                connection.settimeout(SILENT_S)
                size = int.from_bytes(source.read(_SIZE_BYTES))
                shutil.copyfileobj(source, file)
                if 0 < size == file.tell():
                    return True
                cause = "it did not send all"
        except OSError as error:
            cause = str(error)
    logger.warning("cannot fetch the recording from %s, port %d: %s", recorder.host, port, cause)
    return False
