"""A file that grows by whole pieces, and holds them in memory while its disk is full or away."""

import contextlib
import os
import shutil
import sys
import tempfile
import threading
from collections import deque
from pathlib import Path
from typing import BinaryIO

SYNC_EVERY_S = 1.0
MOST_UNWRITTEN_BYTES = 2 * 2**30
MOST_COPIED_BYTES = 2**29  # a longer copy would look like a hang


class AppendFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("r+b", buffering=0)
        self.size = self._file.seek(0, os.SEEK_END)
        self.added: list[bytes] = []
        self.fault = ""
        self.dropped_bytes = 0  # that had no room in memory either
        self.times_put_back = 0
        self._unwritten: deque[bytes] = deque()
        self._unwritten_bytes = 0
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._sync, daemon=True)
        self._syncer.start()

    def add(self, piece: bytes, vital: bool = False) -> None:
        if vital or self._unwritten_bytes < MOST_UNWRITTEN_BYTES:
            self.added.append(piece)
            self._unwritten_bytes += len(piece)
        else:
            self.dropped_bytes += len(piece)

    def cut(self, size: int) -> None:
        self.size = self._file.truncate(self._file.seek(size))

    def flush(self) -> str:
        """Write what was added, all or none of it. Returns why that failed, or nothing."""
        if self.added:
            self._unwritten.append(b"".join(self.added))
            self.added = []
        try:
            if not self._path.exists():
                self._put_back()
            elif self.fault:  # a drive that was unplugged leaves a dead handle
                self._reopen()
            while self._unwritten:
                piece = rest = self._unwritten[0]
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._unwritten.popleft()
                self.size += len(piece)
                self._unwritten_bytes -= len(piece)
            self.fault = ""
        except OSError as error:
            self.fault = error.strerror or str(error)
            with contextlib.suppress(OSError):
                self.cut(self.size)
        return self.fault

    @property
    def can_be_rescued(self) -> bool:
        with contextlib.suppress(OSError):
            return shutil.disk_usage(tempfile.gettempdir()).free > self._unwritten_bytes + 2**20
        return False

    def rescue(self) -> tuple[Path, bool]:
        """Writes what is in memory to the temporary folder, behind a copy of the file if that can
        be made. Returns the path, and whether it is the whole. Raises OSError.
        """
        handle, name = tempfile.mkstemp(self._path.suffix, f"{self._path.stem}-")
        with open(handle, "wb") as copy:  # noqa: PTH123
            room = shutil.disk_usage(name).free - self._unwritten_bytes - 2**20
            is_whole = self.size < min(room, MOST_COPIED_BYTES)
            try:
                if is_whole:
                    self._copy_to(copy)
            except OSError:
                is_whole = False
                copy.truncate(copy.seek(0))
            copy.writelines(self._unwritten)
        return Path(name), is_whole

    def close(self) -> None:
        self._closing.set()
        self._syncer.join()
        with contextlib.suppress(OSError):
            self._file.close()

    def _copy_to(self, copy: BinaryIO) -> None:
        try:
            self._file.seek(0)
            shutil.copyfileobj(self._file, copy)
        finally:
            self._file.seek(self.size)

    def _put_back(self) -> None:
        """It was moved or deleted, and our handle may be all that is left of it."""
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        handle, name = tempfile.mkstemp(".part", self._path.stem, self._path.parent)
        try:
            with open(handle, "wb") as copy:  # noqa: PTH123
                self._copy_to(copy)
            Path(name).replace(self._path)
        finally:
            Path(name).unlink(missing_ok=True)
        self._reopen()
        self.times_put_back += 1

    def _reopen(self) -> None:
        dead, self._file = self._file, self._path.open("r+b", buffering=0)
        self.cut(min(self.size, self._file.seek(0, os.SEEK_END)))
        with contextlib.suppress(OSError):
            dead.close()

    def _sync(self) -> None:
        """Against a power cut. It can take long, so it has its own thread."""
        synced, closing = 0, False
        while not closing:
            closing = self._closing.wait(SYNC_EVERY_S)
            if synced != (synced := self.size):
                with contextlib.suppress(OSError, ValueError):
                    os.fsync(self._file.fileno())
                    if sys.platform == "darwin":  # whose fsync stops at the drive's cache
                        import fcntl

                        fcntl.fcntl(self._file.fileno(), fcntl.F_FULLFSYNC)
