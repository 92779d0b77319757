"""A node's items as two ordinary streams, on LSL and in a recording alike.

Rows travel as doubles: their columns, then `time`, `viewer` and `row`. Events travel as JSON. One
count for each viewer numbers both, so that a receiver can restore their order, drop a repeat and
see a loss. The clock has one count for all viewers, as its events may address several.
"""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from gazewire.stream.events import Event, Gap, Heartbeat, Item
from gazewire.stream.rows import CLOCK, Floats, Rows, Schema

FORMAT_VERSION = 1
EVENTS_TYPE = "gazewire.events"
ERA = 2**40  # a restarted source counts on from the next multiple, above all that it may have sent
Counts = dict[str, int]  # each viewer's next number


class Receipt(msgspec.Struct):
    """What a consumer has had of one input."""

    run: str  # the `run` of the Status that it heard
    link: int  # a change asks for everything from `counts` on to be sent again
    counts: Counts
    ended: bool = False


class Status(msgspec.Struct, tag="status", omit_defaults=True):
    """Sent among a node's events twice a second, so that a late client learns the names."""

    viewers: list[str] = []  # by their number in the `viewer` column
    run: str = ""  # differs after a restart
    sent: Counts = {}
    receipts: dict[str, Receipt] = {}
    ended: bool = False
    fault: str = ""  # why a sink cannot do its job just now
    addresses: list[str] = []  # of its machine, in a lab with nodes started by hand


encode_message = msgspec.json.Encoder().encode
decode_message = msgspec.json.Decoder(Event | Status).decode


def is_status(message: bytes) -> bool:
    """Quicker than decoding it."""
    return message.startswith(b'{"type":"status"')


def channels(schema: Schema) -> tuple[str, ...]:
    return (*schema.columns, "time", "viewer", "row")


def span(item: Item) -> int:
    """How many numbers an item takes."""
    if isinstance(item, Rows):
        return len(item.data)
    if isinstance(item, Heartbeat):
        return 0
    return item.missing or 1 if isinstance(item, Gap) else 1


class Numbering:
    """Gives a node's output its numbers."""

    def __init__(self, schema: Schema) -> None:
        self.counts: Counts = {}
        self.shared = schema.kind == CLOCK.kind
        self._first = 0

    def apply(self, items: Iterable[Item]) -> None:
        counts = self.counts
        for item in items:
            key = "" if self.shared else item.viewer
            item.number = counts.get(key, self._first)
            counts[key] = item.number + span(item)

    def begin_era(self, era: int) -> None:
        self._first = era * ERA
        self.counts = dict.fromkeys(self.counts, self._first)


class ViewerNumbers:
    """Names in the order first seen, and rows laid out for the wire."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.index = {name: number for number, name in enumerate(names)}

    def table(self, batches: Sequence[Rows]) -> Floats:
        index = self.index
        viewers = [index.setdefault(rows.viewer, len(index)) for rows in batches]
        data = np.concatenate([rows.data for rows in batches])
        lengths = np.array([len(rows.data) for rows in batches])
        firsts = np.array([rows.number for rows in batches]) - lengths.cumsum() + lengths
        table = np.empty((len(data), data.shape[1] + 2))
        table[:, :-2] = data
        table[:, -2] = np.repeat(viewers, lengths)
        table[:, -1] = firsts.repeat(lengths) + np.arange(len(data))
        return table
