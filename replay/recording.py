"""Reads a gazewire recording, or another recorder's XDF of a gazewire session."""

from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from gazewire.replay.xdf import XdfBlock, XdfStream, is_xdf, read_xdf
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Report
from gazewire.stream.plan import Plan
from gazewire.stream.rows import CLOCK
from gazewire.stream.sequencer import Sequencer
from gazewire.stream.wire import EVENTS_TYPE, FORMAT_VERSION, channels

NOT_RECORDED = "not in the recording"
STOPPED = "stopped"  # the recorder's Report of nodes that the supervisor gave up
_HEAD_BYTES = 2**18


def is_recording(path: Path) -> bool:
    return is_xdf(path) and _session_header(path) is not None


class Recording:
    """`plan` is the session with its defaults resolved; `read` streams the items, by node."""

    def __init__(self, path: Path) -> None:
        self.path = path
        header = _session_header(path)
        if header is None:
            raise GazewireError(f"{path}: holds no gazewire session")
        version = header.info.findtext("desc/gazewire/version") or ""
        if not version.isdigit() or int(version) > FORMAT_VERSION:
            raise GazewireError(
                f"{path}: is a version {version} recording, and this gazewire reads up to version "
                f"{FORMAT_VERSION}; upgrade gazewire"
            )
        try:
            self.plan = Plan.from_json(header.info.findtext("desc/gazewire/session") or "")
        except msgspec.DecodeError as error:
            raise GazewireError(f"{path}: its session is damaged: {error}") from error
        # LSL gives another recorder a source id that begins with the run's token.
        self.is_own = header.info.findtext("source_id") == header.name
        self.damage: list[str] = []  # filled by `read`, like `sequencers`
        self.sequencers: dict[str, Sequencer] = {}

    def read(
        self, nodes: Collection[str] | None = None, to_the_end: bool = True
    ) -> Iterator[tuple[str, list[Item]]]:
        """Each node's items in order, a few megabytes at a time. What is missing is a Gap."""
        for _, by_node in self.read_blocks(nodes, to_the_end):
            yield from by_node.items()

    def stopped_nodes(self) -> set[str]:
        """Those that kept failing, and were stopped for good. It reads the whole file."""
        recorders = [name for name, node in self.plan.nodes.items() if node.kind == "recorder"]
        reports = (i for _, items in self.read(recorders) for i in items if isinstance(i, Report))
        return {node for r in reports if r.name == STOPPED for node in r.values.get("nodes", ())}

    def read_blocks(
        self, nodes: Collection[str] | None = None, to_the_end: bool = True
    ) -> Iterator[tuple[XdfBlock, dict[str, list[Item]]]]:
        """Without `to_the_end`, holes stay open, for a session that is still running to fill."""
        plan = self.plan
        names = [name for name in plan.nodes if nodes is None or name in nodes]
        # Gaze goes ahead of the clock, so that every viewer has joined before their trials come.
        names.sort(
            key=lambda name: (plan.nodes[name].role != "source", plan.nodes[name].schema == CLOCK)
        )
        self.damage = []
        sequencers = self.sequencers = {name: Sequencer(plan.nodes[name].schema) for name in names}
        earlier_holes: dict[str, dict[str, int]] = {}
        block = None
        for block in read_xdf(self.path):
            self.damage += block.damage
            self._offer(block)
            # One write of ours can span many blocks, and only damage leaves a hole in it.
            may_lack = to_the_end and (not self.is_own or bool(self.damage))
            for name, sequencer in sequencers.items():
                sequencer.begin_late()
                # Another recorder may write a node's two streams in either order.
                for key, number in sequencer.holes().items():
                    if may_lack and earlier_holes.get(name, {}).get(key) == number:
                        sequencer.skip_hole(key, NOT_RECORDED)
                if not to_the_end and not self.plan.nodes[name].schema.kind:
                    sequencer.skip_old_eras()  # a sink leaves no Gap when it restarts
                earlier_holes[name] = sequencer.holes()
            yield block, self._take()
        if to_the_end and block is not None:
            for name, sequencer in sequencers.items():
                sequencer.skip_all_holes(NOT_RECORDED)
                if sequencer.garbled:
                    self.damage.append(f"{sequencer.garbled} events of {name} are damaged")
            yield XdfBlock(block.streams), self._take()

    def _offer(self, block: XdfBlock) -> None:
        for stream_id, samples in block.strings.items():
            stream = block.streams[stream_id]
            if stream.type == EVENTS_TYPE and (sequencer := self._sequencer(stream)):
                for _, texts in samples:
                    sequencer.message(texts[0])
        for stream_id, (_, table) in block.numbers.items():
            sequencer = self._sequencer(block.streams[stream_id])
            if sequencer and table.shape[1] == len(channels(sequencer.schema)):
                sequencer.table(table)

    def _sequencer(self, stream: XdfStream) -> Sequencer | None:
        if not stream.name.startswith(f"{self.plan.name}/"):
            return None
        return self.sequencers.get(stream.info.findtext("desc/gazewire/node") or "")

    def _take(self) -> dict[str, list[Item]]:
        taken = {name: sequencer.take() for name, sequencer in self.sequencers.items()}
        return {name: items for name, items in taken.items() if items}


def _session_header(path: Path) -> XdfStream | None:
    """Recorders write their headers first, so this reads only until samples flow."""
    for count, block in enumerate(read_xdf(path, _HEAD_BYTES)):
        for stream in block.streams.values():
            if stream.type == EVENTS_TYPE:
                return stream
        if count >= 16:
            break
    return None
