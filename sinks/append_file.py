"""A file that grows by whole pieces, and holds them in memory while its disk is full or away."""

import contextlib
import errno
import os
import shutil
import sys
import tempfile
import threading
from collections import deque
from pathlib import Path

SYNC_EVERY_S = 1.0
MOST_UNWRITTEN_BYTES = 2 * 2**30
MOST_COPIED_BYTES = 2**29  # a longer copy would look like a hang
COPIED_AT_ONCE = 2**25


class AppendFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("r+b", buffering=0)
        self.size = self._file.seek(0, os.SEEK_END)
        self.added: list[bytes] = []
        self.fault = ""
        self.dropped_bytes = 0  # that had no room in memory either, or that a drive lost
        self.is_astray = False  # not at its path, though it is still being written
        self.times_put_back = 0
        self._copy: Path | None = None
        self._handle_is_dead = False
        self._unwritten: deque[bytes] = deque()
        self._unwritten_bytes = 0
        self._closing = threading.Event()
        self._syncer = threading.Thread(target=self._sync, daemon=True)
        self._syncer.start()

    def add(self, piece: bytes, vital: bool = False) -> None:
        if vital or not self.is_out_of_memory:
            self.added.append(piece)
            self._unwritten_bytes += len(piece)
        else:
            self.dropped_bytes += len(piece)

    def cut_after_last(self, mark: bytes) -> None:
        for start in reversed(range(0, self.size, COPIED_AT_ONCE)):
            if (found := self._read(start, COPIED_AT_ONCE + len(mark)).rfind(mark)) >= 0:
                self._cut(start + found + len(mark))
                return

    def flush(self) -> str:
        """Write what was added, all or none of it. Returns why that failed, or nothing."""
        if self.added:
            self._unwritten.append(b"".join(self.added))
            self.added = []
        try:
            if self._handle_is_dead and self._path.exists():
                self._reopen()
            while self._unwritten:
                piece = rest = self._unwritten[0]
                while rest:
                    rest = rest[self._file.write(rest) :]
                self._unwritten.popleft()
                self.size += len(piece)
                self._unwritten_bytes -= len(piece)
        except OSError as error:
            self.fault = error.strerror or str(error)
            with contextlib.suppress(OSError):
                self._cut(self.size)
            # Anything but a lack of room may be an unplugged drive, whose handle never works again.
            self._handle_is_dead = error.errno not in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
        else:
            self.fault = self._mind_place()
        return self.fault

    @property
    def is_out_of_memory(self) -> bool:
        return self._unwritten_bytes >= MOST_UNWRITTEN_BYTES

    @property
    def is_being_put_back(self) -> bool:
        return self._copy is not None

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
                for start in range(0, self.size if is_whole else 0, COPIED_AT_ONCE):
                    copy.write(self._read(start, COPIED_AT_ONCE))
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

    def _cut(self, size: int) -> None:
        self.size = self._file.truncate(self._file.seek(size))

    def _read(self, start: int, count: int) -> bytes:
        try:
            self._file.seek(start)
            return self._file.read(count)
        finally:
            self._file.seek(self.size)

    def _mind_place(self) -> str:
        """Puts back a file that was taken away. That may fail only while it is somewhere else."""
        is_deleted = False
        with contextlib.suppress(OSError):
            own = os.fstat(self._file.fileno())
            is_deleted = not own.st_nlink
            there = self._path.stat()
            if os.path.samestat(own, there) or there.st_size >= self.size:
                self.is_astray = False
                self._drop_copy()
                return ""
        self.is_astray = True
        try:
            self._put_back_some(is_deleted)
        except OSError as error:
            self._drop_copy()
            if is_deleted:
                return f"it was deleted, and cannot be written again: {error.strerror}"
        return ""

    def _put_back_some(self, is_deleted: bool) -> None:
        folder = self._path.parent
        if self._copy is None:
            folder.mkdir(mode=0o700, parents=is_deleted, exist_ok=True)
            if shutil.disk_usage(folder).free < 2 * self.size:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            handle, name = tempfile.mkstemp(".part", self._path.stem, folder)
            os.close(handle)
            self._copy = Path(name)
        with self._copy.open("ab") as copy:
            copy.write(self._read(copy.tell(), COPIED_AT_ONCE))
            is_whole = copy.tell() >= self.size
        if is_whole:
            self._copy.replace(self._path)
            self._copy, self.is_astray = None, False
            self._reopen()
            self.times_put_back += 1

    def _drop_copy(self) -> None:
        copy, self._copy = self._copy, None
        if copy is not None:
            with contextlib.suppress(OSError):
                copy.unlink()

    def _reopen(self) -> None:
        old, self._file = self._file, self._path.open("r+b", buffering=0)
        self._handle_is_dead = False
        survived = min(self.size, self._file.seek(0, os.SEEK_END))
        self.dropped_bytes += self.size - survived
        self._cut(survived)
        with contextlib.suppress(OSError):
            old.close()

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
