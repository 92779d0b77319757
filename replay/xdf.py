"""Reads any XDF file in blocks, in bounded memory, and past damage.

pyxdf reads a sample at a time into memory, which is too slow for replay.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats
from gazewire.stream.xdf_format import BOUNDARY, MAGIC, Tag

BLOCK_BYTES = 4 * 2**20
MOST_CHUNK_BYTES = 256 * 2**20
MOST_CHANNELS = 4096
_FORMATS = {"float32": "<f4", "double64": "<f8", "int8": "i1"} | {
    f"int{bits}": f"<i{bits // 8}" for bits in (16, 32, 64)
}


@dataclass
class XdfStream:
    id: int
    xml: str
    info: ElementTree.Element
    name: str
    type: str
    channels: int
    rate_hz: float  # as declared
    dtype: str | None  # None for strings
    clock_offsets: list[tuple[float, float]] = field(default_factory=list)  # stamp, offset to add
    last_stamp: float = 0.0


@dataclass
class XdfBlock:
    """A few megabytes of the file. Stamps are as stored, with no clock offset applied."""

    streams: dict[int, XdfStream]  # all so far
    numbers: dict[int, tuple[Floats, Floats]] = field(default_factory=dict)  # stamps, values
    strings: dict[int, list[tuple[float, list[str]]]] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)


def is_xdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read_xdf(path: Path, block_bytes: int = BLOCK_BYTES) -> Iterator[XdfBlock]:
    try:
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise GazewireError(f"{path}: is not an XDF file")
            yield from _blocks(file, block_bytes)
    except OSError as error:
        raise GazewireError(f"{path}: cannot be read: {error.strerror}") from error


def _blocks(file: BinaryIO, block_bytes: int) -> Iterator[XdfBlock]:
    streams: dict[int, XdfStream] = {}
    data, base = b"", len(MAGIC)  # `data` begins at byte `base` of the file
    whole, damaged_from, wanted = base, None, block_bytes
    while True:
        more = file.read(wanted)
        data, at, wanted = data + more, 0, block_bytes
        parser = _BlockParser(streams)
        while at < len(data):
            if damaged_from is not None:
                found = data.find(BOUNDARY, at)
                if found < 0:
                    at = max(at, len(data) - len(BOUNDARY))
                    break
                at = found + len(BOUNDARY)
                parser.damage.append(f"bytes {damaged_from} to {base + at} are damaged")
                damaged_from = None
            try:
                length, content = _count(data, at)
                if not 2 <= length <= MOST_CHUNK_BYTES:
                    raise ValueError
                if content + length > len(data):
                    if more or BOUNDARY not in data[content:]:
                        wanted = max(block_bytes, content + length - len(data))
                        break
                    raise ValueError
                parser.chunk(data, content, content + length)
                at = content + length
                whole = base + at
            except EOFError:
                break
            except (ValueError, KeyError, struct.error, ElementTree.ParseError):
                damaged_from, at = base + at, at + 1
        if not more and damaged_from is not None:
            parser.damage.append(f"all from byte {damaged_from} on is damaged")
        elif not more and at < len(data):
            parser.damage.append(f"the file is cut short after byte {whole}")
        yield parser.block()
        if not more:
            return
        data, base = data[at:], base + at


def _count(data: bytes, at: int) -> tuple[int, int]:
    """An XDF count, and where the next field begins."""
    if at >= len(data):
        raise EOFError
    width = data[at]
    if width not in (1, 4, 8):
        raise ValueError
    after = at + 1 + width
    if after > len(data):
        raise EOFError
    return int.from_bytes(data[at + 1 : after], "little"), after


class _BlockParser:
    def __init__(self, streams: dict[int, XdfStream]) -> None:
        self._streams = streams
        self._stamped: dict[int, list[bytes]] = {}  # samples of one size, each with its stamp
        self._strings: dict[int, list[tuple[float, list[str]]]] = {}
        self.damage: list[str] = []

    def chunk(self, data: bytes, start: int, end: int) -> None:
        tag = data[start] | data[start + 1] << 8
        stream_id = int.from_bytes(data[start + 2 : start + 6], "little")
        if tag == Tag.SAMPLES:
            try:
                self._samples(self._streams[stream_id], data[start + 6 : end])
            except (EOFError, IndexError) as error:
                raise ValueError from error
        elif tag == Tag.STREAM_HEADER:
            self._streams[stream_id] = _header(stream_id, data[start + 6 : end])
        elif tag == Tag.CLOCK_OFFSET:
            self._streams[stream_id].clock_offsets.append(
                struct.unpack("<dd", data[start + 6 : end])
            )
        elif not 0 < tag < 256:
            raise ValueError

    def _samples(self, stream: XdfStream, body: bytes) -> None:
        count, at = _count(body, 0)
        if count > len(body):
            raise ValueError
        size = stream.channels * int(stream.dtype[-1]) if stream.dtype else 0
        if size and count and len(body) - at == count * (9 + size):
            if body[at :: 9 + size].count(8) != count:
                raise ValueError
            self._stamped.setdefault(stream.id, []).append(body[at:])
            (stream.last_stamp,) = struct.unpack_from("<d", body, len(body) - size - 8)
            return
        numbers, strings, stamp = [], [], stream.last_stamp
        for _ in range(count):
            if body[at] == 8:
                (stamp,) = struct.unpack_from("<d", body, at + 1)
            elif body[at] == 0:
                stamp += 1 / stream.rate_hz if stream.rate_hz else 0.0
            else:
                raise ValueError
            at += 1 + body[at]
            if size:
                numbers.append(struct.pack("<Bd", 8, stamp) + body[at : at + size])
                at += size
                continue
            texts = []
            for _ in range(stream.channels):
                length, at = _count(body, at)
                texts.append(body[at : at + length].decode(errors="replace"))
                at += length
            strings.append((stamp, texts))
        if at != len(body):
            raise ValueError
        stream.last_stamp = stamp
        if numbers:
            self._stamped.setdefault(stream.id, []).extend(numbers)
        if strings:
            self._strings.setdefault(stream.id, []).extend(strings)

    def block(self) -> XdfBlock:
        numbers = {}
        for stream_id, pieces in self._stamped.items():
            stream = self._streams[stream_id]
            layout = [
                ("flag", "u1"),
                ("stamp", "<f8"),
                ("values", stream.dtype, (stream.channels,)),
            ]
            samples: NDArray[Any] = np.frombuffer(b"".join(pieces), np.dtype(layout))
            with np.errstate(invalid="ignore"):
                numbers[stream_id] = (samples["stamp"].copy(), samples["values"].astype(float))
        return XdfBlock(self._streams, numbers, self._strings, self.damage)


def _header(stream_id: int, content: bytes) -> XdfStream:
    xml = content.decode(errors="replace")
    info = ElementTree.fromstring(xml)
    channels = int(info.findtext("channel_count") or "")
    if not 0 <= channels <= MOST_CHANNELS:
        raise ValueError
    channel_format = (info.findtext("channel_format") or "").strip()
    return XdfStream(
        stream_id,
        xml,
        info,
        info.findtext("name") or "",
        info.findtext("type") or "",
        channels,
        float(info.findtext("nominal_srate") or 0),
        None if channel_format == "string" else _FORMATS[channel_format],
    )
