"""Brings a restarted process back to where it was, from the recording."""

from collections.abc import Collection, Iterator
from pathlib import Path

from gazewire.live.group import Group
from gazewire.live.peers import Peers
from gazewire.replay.recording import Recording
from gazewire.replay.xdf import XdfBlock
from gazewire.sinks.recorder import Recorder, Streams, WrittenStream
from gazewire.stream.events import BEGINNING, Gap, Heartbeat, Item, Notice, end_time
from gazewire.stream.rows import Rows
from gazewire.stream.sequencer import RESTART
from gazewire.stream.wire import ERA


def catch_up(group: Group, peers: Peers, era: int) -> None:
    """Computing nodes work through their recorded inputs again. That gives the same output under
    the same numbers, of which each consumer is sent what it lacks. Sources go on after a Gap.
    """
    latest: dict[tuple[str, str], float] = {}
    if group.plan.recording is not None:
        _from_recording(Recording(Path(group.plan.recording)), group, peers, latest)
    for entry in peers.inputs.values():
        entry.has_history = group.plan.recording is not None
    exact = group.plan.recording is not None and not group.sources
    if not exact:
        group.anchors.clear()
    for name, publisher in group.publishers.items():
        if name in group.sinks or not (exact or name in group.sources):
            publisher.numbering.begin_era(era)
    for name in group.sources:
        numbering = group.publishers[name].numbering
        gaps: list[Item] = [
            Gap(
                time=latest.get((name, viewer), BEGINNING),
                viewer=viewer,
                cause=RESTART,
                missing=era * ERA - count,
            )
            for viewer, count in numbering.counts.items()
        ]
        group.give(name, gaps)
        numbering.begin_era(era)


def _from_recording(
    recording: Recording,
    group: Group,
    peers: Peers,
    latest: dict[tuple[str, str], float],
) -> None:
    def recorded(names: Collection[str], to_the_end: bool) -> Iterator[tuple[str, Item]]:
        for name, items in recording.read(names, to_the_end) if names else ():
            group.progress += 1
            yield from ((name, item) for item in items)

    recorder = next((sink for sink in group.sinks.values() if isinstance(sink, Recorder)), None)
    if recorder:
        recorder.undo_half_write()
    for name, source in group.sources.items():
        source.resume(item for _, item in recorded([name], to_the_end=True))
    # A write that is half done has events, but not yet the rows that come before them.
    computing = group.parts.keys() - {*group.sources, *group.sinks}
    group.anchors = _anchors(recorded(computing, to_the_end=False))
    streams: Streams = {}
    heard = {*peers.inputs, *group.sources, *group.sinks}
    group.catching_up = True
    for block, by_node in recording.read_blocks(None if recorder else heard, to_the_end=False):
        if recorder:
            _count(block, streams)
        group.progress += 1
        for name in filter(heard.__contains__, by_node):
            group.take(name, by_node[name])
            _note_times(name, by_node[name], latest)
    group.catching_up = False
    sequencers = recording.sequencers
    for name, entry in peers.inputs.items():
        entry.sequencer = sequencers[name]
    for name in group.sources:
        for viewer in sequencers[name].status.viewers:
            group.publishers[name].offer_viewer(viewer)
        group.publishers[name].numbering.counts = dict(sequencers[name].counts)
    if recorder:
        recorder.carry_on(streams, {n: s.status.viewers for n, s in sequencers.items()})


def _anchors(output: Iterator[tuple[str, Item]]) -> dict[tuple[str, str], tuple[float, int]]:
    """For each node and viewer, the latest recorded time, and the first number that has it."""
    anchors: dict[tuple[str, str], tuple[float, int]] = {}
    for name, item in output:
        key = (name, item.viewer)
        if not isinstance(item, Heartbeat | Gap) and (
            key not in anchors or end_time(item) > anchors[key][0]
        ):
            time = end_time(item)
            before = int((item.time >= time).argmax()) if isinstance(item, Rows) else 0
            anchors[key] = (time, item.number + before)
    return anchors


def _note_times(name: str, items: list[Item], latest: dict[tuple[str, str], float]) -> None:
    for item in items:
        if not isinstance(item, Notice):
            key = (name, item.viewer)
            latest[key] = max(end_time(item), latest.get(key, BEGINNING))


def _count(block: XdfBlock, streams: Streams) -> None:
    """What the footers will need."""
    stamps = {stream_id: numbers[0].tolist() for stream_id, numbers in block.numbers.items()}
    stamps |= {stream_id: [at for at, _ in texts] for stream_id, texts in block.strings.items()}
    for stream_id, stream in block.streams.items():
        key = (stream.info.findtext("desc/gazewire/node", ""), stream.name)
        written = streams.setdefault(key, WrittenStream(stream_id))
        if times := stamps.get(stream_id):
            written.add(len(times), times[0], times[-1])
