"""What a dashboard leaves for the one that replaces it after a crash."""

import contextlib
import hashlib
import logging
import os
from typing import BinaryIO

import msgspec

from gazewire.sinks.private_folder import private_folder
from gazewire.stream.world import Context


class Kept(msgspec.Struct, frozen=True):
    port: int | None = None  # with the token, so that open pages find the new server
    token: str = ""
    showing: frozenset[str] = frozenset()  # the viewers whose pages are in mid-trial


class Handover:
    """A private file, because the token must stay out of the recording, and there may be none."""

    def __init__(self, context: Context) -> None:
        self.kept = Kept()
        self._file: BinaryIO | None = None
        if context.playback is not None:
            return
        key = hashlib.sha256(os.fsencode(f"{context.session}/{context.name}")).hexdigest()[:16]
        try:
            self._path = private_folder() / f"gazewire-{key}.dashboard"
            self._path.touch(mode=0o600)
            self._file = self._path.open("r+b", buffering=0)
            if context.restarted:
                self.kept = msgspec.json.decode(self._file.readline(), type=Kept)
        except (OSError, msgspec.DecodeError) as error:
            logging.getLogger("gazewire").warning(
                "%s cannot carry its pages over a crash: %s", context.name, error
            )

    def keep(self, **changes: object) -> None:
        before, self.kept = self.kept, msgspec.structs.replace(self.kept, **changes)
        if self._file and self.kept != before:
            with contextlib.suppress(OSError):
                self._file.seek(0)  # over the old line, which takes no room on a full disk
                self._file.write(msgspec.json.encode(self.kept) + b"\n")

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()
            with contextlib.suppress(OSError):
                self._path.unlink()
