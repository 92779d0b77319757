"""A text file of any usual encoding, gzipped or not, as UTF-8 blocks of whole lines."""

import codecs
import functools
import gzip
import itertools
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gazewire.files.progress import reading_progress
from gazewire.stream.errors import GazewireError

BLOCK_BYTES = 8 * 2**20
BLOCK_LINES = 2**18  # each costs memory to split, however short it is
HEAD_BYTES = 2**18
MOST_BYTES = 32 * 2**30
MOST_LINE_BYTES = 64 * 2**20
MOST_PACKING = 200  # gaze tables shrink 3 to 30 times
FREELY_UNPACKED_BYTES = 64 * 2**20
_GZIP = b"\x1f\x8b"
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or zip archive; save it as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
    b"XDF:": "an XDF file, which is read only as gaze, and only unpacked",
    b"SR_RESEARCH": "an EyeLink EDF file; convert it with edf2asc",
}


class TextFile:
    """Lines end in a line feed, whatever the file has. `head` is its start, to tell its format."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._legacy_encoding: str | None = None

    @functools.cached_property
    def head(self) -> str:
        start = next(self._pieces(HEAD_BYTES), b"")
        for magic, what in _NOT_TEXT.items():
            if start.startswith(magic):
                raise GazewireError(f"{self.path}: is {what}")
        if len(start) >= HEAD_BYTES - len(codecs.BOM_UTF8):  # never end inside a character
            start = start.rstrip(bytes(range(128, 256)))
        return self._utf8(start).decode()

    def read(self, most_bytes: int, limit: str) -> bytearray:
        """All of it. `limit` says `most_bytes` in words."""
        text = bytearray()
        for block in self.blocks():
            text += block
            if len(text) > most_bytes:
                raise GazewireError(f"{self.path}: is over the limit of {limit}")
        return text

    def blocks(self) -> Iterator[bytes]:
        """Only the last may end without a line feed."""
        rest = b""
        for piece, following in itertools.pairwise(itertools.chain(self._pieces(), [None])):
            assert piece is not None
            text = rest + piece
            # A carriage return at the very end may have its line feed in the next piece.
            end = text.rfind(b"\n") + 1 or text.rstrip(b"\r").rfind(b"\r") + 1
            end = len(text) if following is None else end
            rest = text[end:]
            if len(rest) > MOST_LINE_BYTES:
                raise GazewireError(f"{self.path}: has a line over the limit of 64 MiB")
            if end:
                yield from _few_lines(self._utf8(text[:end]))

    def _pieces(self, size: int | None = None) -> Iterator[bytes]:
        """Without a byte-order mark, and with UTF-16 recoded, so that line ends can be found."""
        pieces = self._unpacked(size or BLOCK_BYTES)
        first = next(pieces, b"")
        pieces = itertools.chain([first.removeprefix(codecs.BOM_UTF8)], pieces)
        if wide := _wide_encoding(first):
            return map(str.encode, codecs.iterdecode(pieces, wide, "replace"))
        return pieces

    def _unpacked(self, size: int) -> Iterator[bytes]:
        try:
            if (stored := self.path.stat().st_size) > MOST_BYTES:
                raise GazewireError(f"{self.path}: is over the limit of 32 GiB; split it")
            shown = 0 if size == HEAD_BYTES else stored
            with (
                self.path.open("rb") as raw,
                reading_progress(raw, shown, f"Reading {self.path.name}") as file,
            ):
                stream = gzip.GzipFile(fileobj=file) if raw.peek(2)[:2] == _GZIP else file
                unpacked = 0
                while piece := stream.read(size):
                    unpacked += len(piece)
                    # By what is read so far, so that a large bomb stops as soon as a small one.
                    most = max(FREELY_UNPACKED_BYTES, raw.tell() * MOST_PACKING)
                    if unpacked > min(most, MOST_BYTES):
                        raise GazewireError(
                            f"{self.path}: unpacks to over {MOST_PACKING} times its size or 32 GiB,"
                            " which is the limit; if it is a real table, unpack it first"
                        )
                    yield piece
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise GazewireError(f"{self.path}: this gzip file is damaged or cut short") from error
        except OSError as error:
            raise GazewireError(f"{self.path}: cannot be read: {error.strerror}") from error

    def _utf8(self, text: bytes) -> bytes:
        if not text.isascii():
            try:
                text.decode()
            except UnicodeDecodeError:
                self._legacy_encoding = self._legacy_encoding or _legacy_encoding(text)
                text = text.decode(self._legacy_encoding, "replace").encode()
        return _line_feeds(text)


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == 10))  # quicker than bytes.count


def _few_lines(text: bytes) -> Iterator[bytes]:
    if count_lines(text) <= BLOCK_LINES:
        yield text
        return
    middle = text.rfind(b"\n", 0, len(text) // 2) + 1 or text.find(b"\n") + 1
    yield from _few_lines(text[:middle])
    yield from _few_lines(text[middle:])


def _line_feeds(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    plain = text.replace(b"\r", b"")
    if len(text) - len(plain) == text.count(b"\r\n"):
        return plain
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _wide_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    zeros = (start[0:8:2] == bytes(4), start[1:8:2] == bytes(4))
    return {(True, False): "utf-16-be", (False, True): "utf-16-le"}.get(zeros)


def _legacy_encoding(text: bytes) -> str:
    import chardet

    # Numbers and repeats would drown the few words that show the encoding.
    cells = dict.fromkeys(cell for cell in re.split(rb"[,;\t\r\n]+", text) if not cell.isascii())
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(b" ".join(cells), encoding_era=era, prefer_superset=True)
    return found["encoding"] or "cp1252"
