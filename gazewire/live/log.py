"""Prints gazewire's messages, in the command and in its workers alike."""

import contextlib
import io
import logging
import os
import sys


class _Stderr(logging.Handler):
    """Looks up stderr anew each time, since a live display takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        with contextlib.suppress(OSError, ValueError):  # a closed terminal must not end a session
            sys.stderr.write(f"{prefix}{self.format(record)}\n")
            sys.stderr.flush()


def write_any_letter(stream: object, errors: str = "replace") -> None:
    """Windows would write a redirected output in a code page, which lacks most letters."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors=errors)


def log_to_stderr() -> None:
    """With GAZEWIRE_DEBUG set, a failing node also prints its traceback."""
    write_any_letter(sys.stderr, "backslashreplace")
    logger = logging.getLogger("gazewire")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.DEBUG if os.environ.get("GAZEWIRE_DEBUG") else logging.INFO)
