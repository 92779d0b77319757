"""The XDF recorder, which takes everything."""

import contextlib
import html
import struct
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from gazewire.sinks.append_file import AppendFile
from gazewire.stream import xdf_format as xdf
from gazewire.stream.description import (
    Description,
    Tree,
    events_description,
    gaze_description,
    rows_description,
)
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Event, Heartbeat, Item, Joined, Notice
from gazewire.stream.rows import CLOCK, GAZE, Rows
from gazewire.stream.wire import Status, ViewerNumbers, encode_message
from gazewire.stream.world import Context, Sink
from gazewire.stream.xdf_format import Tag

FLUSH_EVERY_S = 0.15  # and ticks come every 0.1 s
_XML = '<?xml version="1.0"?>'


@dataclass
class WrittenStream:
    id: int
    count: int = 0
    first_stamp: float = 0.0
    last_stamp: float = 0.0

    def add(self, count: int, first_stamp: float, last_stamp: float) -> None:
        if not self.count:
            self.first_stamp = first_stamp
        self.count += count
        self.last_stamp = last_stamp


Streams = dict[tuple[str, str], WrittenStream]  # by node and name: two sources may share a viewer


class Recorder(Sink):
    """Appends whole chunks five times a second, so a crash leaves a file that opens."""

    pause_s: ClassVar[float] = 0.04
    keeps_history: ClassVar[bool] = True

    def open(self, context: Context) -> None:
        assert context.recording is not None
        self._context, self._path = context, context.recording
        self._file = AppendFile(context.recording)
        self._streams: Streams = {}
        self._viewers: dict[str, ViewerNumbers] = {}
        self._rows: dict[str, list[Rows]] = {}
        self._messages: dict[str, list[Event | Status]] = {}
        self._heartbeats: dict[tuple[str, str, tuple[str, ...]], Heartbeat] = {}
        self._flushed_at = 0.0
        self._dropping = self._holding_out = False
        if not self._file.size:
            header = f"{_XML}<info><version>1.0</version></info>"
            self._file.add(xdf.MAGIC + xdf.chunk(Tag.FILE_HEADER, header.encode()))
            for node, wire in context.wires.items():
                if wire.kind != "terminal":
                    self._stream(node, events_description(context.session, node, context.plan_json))
            if fault := self._write():
                raise GazewireError(f"{self._path}: cannot be written: {fault}")

    def undo_half_write(self) -> None:
        """After a crash. What that write held is sent again, and must not be there twice."""
        self._file.cut_after_last(xdf.BOUNDARY)

    def carry_on(self, streams: Streams, viewers: Mapping[str, list[str]]) -> None:
        """Continue a file that has these already."""
        self._streams = streams
        self._viewers = {node: ViewerNumbers(names) for node, names in viewers.items()}

    def write(self, node: str, items: Sequence[Item]) -> None:
        is_source = self._context.wires[node].schema.kind in (GAZE.kind, CLOCK.kind)
        viewers = self._viewers.setdefault(node, ViewerNumbers()).index
        messages = self._messages.setdefault(node, [])
        for item in items:
            if isinstance(item, Rows | Joined) and item.viewer not in viewers:
                viewers[item.viewer] = len(viewers)
                messages.append(Status(list(viewers)))
            if isinstance(item, Rows):
                self._rows.setdefault(node, []).append(item)
            elif not isinstance(item, Heartbeat):
                messages.append(item)
            elif is_source:  # only the latest promise matters
                self._heartbeats[node, item.viewer, item.others] = item

    def input_ended(self, node: str) -> None:
        viewers = self._viewers.get(node, ViewerNumbers()).index
        if self._context.health().get(node) != "down":  # or it broke off, and has no end
            self._messages.setdefault(node, []).append(Status(list(viewers), ended=True))

    def tick(self) -> None:
        if time.monotonic() - self._flushed_at < FLUSH_EVERY_S:
            return
        file, path = self._file, self._path
        was_failing, times_put_back, was_dropping = file.fault, file.times_put_back, self._dropping
        was_astray = file.is_astray
        self._flush()
        self._dropping = file.is_out_of_memory
        if file.fault and not was_failing:
            self._say(
                f"RECORDING HAS STOPPED: {path}: {file.fault}. Everything is kept in memory, and "
                "is written as soon as there is room; free some space now",
                "error",
            )
        elif was_failing and not file.fault:
            state = "but has a gap" if file.dropped_bytes else "and has caught up"
            self._say(f"{path}: recording goes on, {state}", "info")
        if self._dropping and not was_dropping:
            self._say(f"DATA IS BEING LOST: {path} has no room, and nor has the memory", "error")
        if file.times_put_back > times_put_back:
            self._say(f"{path} was moved or deleted, and has been written there again", "warning")
        elif file.is_astray and not was_astray:
            self._say(f"{path} was moved or deleted; recording goes on in that file", "warning")

    def fault(self) -> str:
        return self._file.fault

    def can_close(self) -> bool:
        if self._file.is_being_put_back:
            return False
        if not self._file.fault or self._file.can_be_rescued:
            return True
        if not self._holding_out:
            self._holding_out = True
            self._say(
                f"{self._path} lacks its end, which has no room anywhere. Free some space, and the "
                "session ends by itself; another Ctrl-C gives that data up",
                "error",
            )
        return False

    def close(self) -> None:
        self._flush()
        for stream in self._streams.values():
            footer: Tree = [
                ("first_timestamp", repr(stream.first_stamp)),
                ("last_timestamp", repr(stream.last_stamp)),
                ("sample_count", str(stream.count)),
            ]
            self._file.add(xdf.chunk(Tag.STREAM_FOOTER, _document(footer), stream.id), vital=True)
        with contextlib.closing(self._file):
            if fault := self._file.flush():
                raise GazewireError(f"{self._path}: {fault}. {self._rescue()}")

    def _rescue(self) -> str:
        try:
            copy, is_whole = self._file.rescue()
        except OSError:
            return "The file opens, and holds all up to that moment; the rest had no room anywhere"
        if is_whole:
            return f"The whole recording is in {copy}; move it beside the incomplete one"
        return f"The rest is in {copy}; add it to the end of the first, with `cat` or `copy /b`"

    def _say(self, text: str, level: Literal["error", "warning", "info"]) -> None:
        self._context.send(Notice(time=self._context.clock.now(), text=text, level=level))

    def _flush(self) -> None:
        context, epoch = self._context, self._context.clock.epoch
        for (node, _, _), heartbeat in self._heartbeats.items():
            self._messages[node].append(heartbeat)
        self._heartbeats.clear()
        # Names go ahead of the rows that use them, and the word that a node has ended goes last.
        for node, messages in self._messages.items():
            self._add_messages(node, [m for m in messages if not getattr(m, "ended", False)])
        for node, batches in self._rows.items():
            by_stream: dict[str, list[Rows]] = {}
            is_gaze = batches[0].schema.kind == GAZE.kind and not context.wires[node].inputs
            for rows in batches:
                by_stream.setdefault(rows.viewer if is_gaze else "", []).append(rows)
            for viewer, own in by_stream.items():
                table = self._viewers[node].table(own)
                stamps = table[:, -3] + epoch
                description = (
                    gaze_description(context.session, node, own[0].schema, viewer)
                    if is_gaze
                    else rows_description(context.session, node, own[0].schema)
                )
                stream = self._stream(node, description)
                stream.add(len(stamps), stamps.item(0), stamps.item(-1))
                self._file.add(xdf.numbers_chunk(stream.id, stamps, table))
        for node, messages in self._messages.items():
            self._add_messages(node, [m for m in messages if getattr(m, "ended", False)])
        self._rows.clear()
        self._messages.clear()
        self._flushed_at = time.monotonic()
        self._write()

    def _write(self) -> str:
        if self._file.added:  # where a reader can go on after damage, and we after a crash
            self._file.add(xdf.chunk(Tag.BOUNDARY, xdf.BOUNDARY))
        return self._file.flush()

    def _add_messages(self, node: str, messages: list[Event | Status]) -> None:
        if not messages:
            return
        context = self._context
        now = context.clock.now()
        times = [now if isinstance(m, Status) or m.time < -1e12 else m.time for m in messages]
        stamps = [moment + context.clock.epoch for moment in times]
        description = events_description(context.session, node, context.plan_json)
        stream = self._stream(node, description)
        stream.add(len(stamps), stamps[0], stamps[-1])
        samples = list(zip(stamps, map(encode_message, messages), strict=True))
        self._file.add(xdf.strings_chunk(stream.id, samples))

    def _stream(self, node: str, description: Description) -> WrittenStream:
        if (key := (node, description.name)) not in self._streams:
            stream = self._streams[key] = WrittenStream(len(self._streams) + 1)
            now = self._context.clock.local_clock()
            info: Tree = [
                ("name", description.name),
                ("type", description.type),
                ("channel_count", str(description.channel_count)),
                ("nominal_srate", "0"),
                ("channel_format", description.channel_format),
                ("source_id", description.name),
                ("created_at", repr(now)),
                ("desc", description.desc),
            ]
            self._file.add(xdf.chunk(Tag.STREAM_HEADER, _document(info), stream.id), vital=True)
            # All stamps are on one clock already.
            self._file.add(xdf.chunk(Tag.CLOCK_OFFSET, struct.pack("<dd", now, 0.0), stream.id))
        return self._streams[key]


def _document(tree: Tree) -> bytes:
    def elements(tree: Tree) -> str:
        return "".join(f"<{tag}>{content(inner)}</{tag}>" for tag, inner in tree)

    def content(inner: str | Tree) -> str:
        return html.escape(inner, quote=False) if isinstance(inner, str) else elements(inner)

    return f"{_XML}<info>{elements(tree)}</info>".encode()
