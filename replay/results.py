"""Gathers what the nodes say of each trial into `results`."""

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from gazewire.stream.events import FOUND_PARTIAL, Item, Report, Start, Stop

Result = dict[str, Any]
_Finished = tuple[Start, Stop, bytes]  # packed, as a day's word lists would fill the memory


class Results:
    """One entry for each viewer and trial. `nodes` lists the nodes, each after its inputs.

    Where two nodes give one key, the later node's value stands, unless neither feeds the other:
    then the second is named `<node>.<key>`, so that none is lost.
    """

    def __init__(self, nodes: dict[str, set[str]]) -> None:
        self._upstream = nodes
        self._running: dict[tuple[str, str], tuple[Start, Result]] = {}
        self._finished: dict[tuple[str, int, str], dict[str, _Finished]] = {}

    def add(self, node: str, items: Iterable[Item]) -> None:
        if node not in self._upstream:
            return
        for item in items:
            key = (node, item.viewer)
            if isinstance(item, Start):
                self._running[key] = (item, {})
            elif isinstance(item, Report) and item.name == "result" and key in self._running:
                self._running[key][1].update(item.values)
            elif isinstance(item, Report) and item.name == FOUND_PARTIAL:
                self._found_partial(node, item)
            elif isinstance(item, Stop) and key in self._running:
                start, values = self._running.pop(key)
                if values:
                    trial = (start.viewer, start.trial, start.stimulus)
                    packed = zlib.compress(msgspec.msgpack.encode(values), 1)
                    self._finished.setdefault(trial, {})[node] = (start, item, packed)

    def __iter__(self) -> Iterator[Result]:
        return (self._entry(by_node) for _, by_node in sorted(self._finished.items()))

    def _found_partial(self, node: str, report: Report) -> None:
        trial = (report.viewer, report.values["trial"], report.values["stimulus"])
        if node in (by_node := self._finished.get(trial, {})):
            start, stop, packed = by_node[node]
            by_node[node] = start, msgspec.structs.replace(stop, partial=True), packed

    def _entry(self, by_node: dict[str, _Finished]) -> Result:
        start = next(iter(by_node.values()))[0]
        entry: Result = {
            "viewer": start.viewer,
            "participant": start.participant or None,
            "trial": start.trial,
            "stimulus": start.stimulus,
            "coverage": None,
            "partial": any(stop.partial for _, stop, _ in by_node.values()),
            "aborted": any(stop.aborted for _, stop, _ in by_node.values()),
        }
        owners: dict[str, str] = {}
        for node in filter(by_node.__contains__, self._upstream):
            for key, value in msgspec.msgpack.decode(zlib.decompress(by_node[node][2])).items():
                if key in owners and owners[key] not in self._upstream[node]:
                    entry[f"{node}.{key}"] = value
                else:
                    entry[key], owners[key] = value, node
        return entry
