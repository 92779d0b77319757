"""Compares recomputed results with the recorded ones, as both stream past."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gazewire.stream.events import Gap, Heartbeat, Item, Joined, Left, Start, start_time
from gazewire.stream.rows import Rows

TOLERANCE = 1e-9
BEFORE_TRIALS = -1
GAP_MARGIN_S = 0.5  # what a node had heard before a crash, and the recorder had not


@dataclass
class _Pair:
    """One node's output in one trial: what each side has that the other has yet to give."""

    recorded: deque[Item] = field(default_factory=deque)
    replayed: deque[Item] = field(default_factory=deque)
    start_s: float = math.inf
    sitting_s: float = math.inf  # the start of this participant's first trial
    early: bool = False  # it begins before its stimulus's onset, as a file may
    difference: tuple[float, str] | None = None  # the first, and its time


class _Stretch(NamedTuple):
    """A time for which something is missing."""

    nodes: set[str]
    viewer: str  # "" for all
    since_s: float
    until_s: float
    of_input: bool

    def accounts_for(self, node: str, viewer: str, pair: _Pair, time: float) -> bool:
        began_s = min(pair.start_s, pair.sitting_s) if self.of_input else pair.start_s
        overlaps = self.since_s - GAP_MARGIN_S <= time and began_s <= self.until_s
        return overlaps and node in self.nodes and self.viewer in ("", viewer)


class Check:
    """A trial with a gap, in its inputs or in its recorded results, is compared up to the gap.

    A node may carry what it learnt over a participant's trials, so missing input also accounts
    for a difference in their later ones. `upstream` gives, for each node, all that feed it.
    """

    def __init__(self, upstream: Mapping[str, set[str]]) -> None:
        self._upstream = upstream
        self.compared = 0
        self.inexact = False  # some values differ in their last bits, as on another processor
        self.differing_early: set[str] = set()  # the nodes that differ in an `early` trial
        self._pairs: dict[tuple[str, str, int], _Pair] = {}
        self._trials: dict[tuple[str, str, bool], int | None] = {}
        self._gaps: list[_Stretch] = []
        self._sittings: dict[tuple[str, str, bool], Start] = {}
        self._ending_early: set[str] = set()
        self._open_gaps: dict[tuple[str, str], float] = {}

    def add(self, node: str, items: Iterable[Item], recorded: bool) -> None:
        touched = {}
        for item in items:
            side = (node, item.viewer, recorded)
            if isinstance(item, Gap):
                self._trials[side] = None  # unknown until the next Start
                self._open_gaps.setdefault((node, item.viewer), item.time)
            elif isinstance(item, Start):
                self._trials[side] = item.trial
                if self._sittings.setdefault(side, item).participant != item.participant:
                    self._sittings[side] = item
                if recorded and (node, item.viewer) in self._open_gaps:
                    self._close_gap(node, item.viewer, math.nextafter(item.time, -math.inf))
            trial = self._trials.get(side, BEFORE_TRIALS)
            if trial is None or isinstance(item, Heartbeat | Joined | Left):
                continue
            key = (node, item.viewer, trial)
            pair = touched[key] = self._pairs.setdefault(key, _Pair())
            if isinstance(item, Start) or trial == BEFORE_TRIALS:
                pair.start_s = min(pair.start_s, start_time(item))
            if isinstance(item, Start):
                pair.sitting_s = min(pair.sitting_s, self._sittings[side].time)
                pair.early = item.time < item.stamp
            if pair.difference is None:
                (pair.recorded if recorded else pair.replayed).append(item)
        for pair in touched.values():
            self._compare(pair)

    def gap(self, since_s: float, until_s: float, viewer: str = "", after: str = "") -> None:
        """Input is missing for the nodes `after` one; "" stands for every viewer or node."""
        nodes = {node for node, feeders in self._upstream.items() if not after or after in feeders}
        self._gaps.append(_Stretch(nodes, viewer, since_s, until_s, of_input=True))

    def ends_early(self, node: str) -> None:
        """The recording of a node's output breaks off, so the replay may go on beyond it."""
        self._ending_early.add(node)

    def finish(self) -> tuple[list[str], int]:
        """The differences, and how many trials could be compared only in part."""
        for node, viewer in list(self._open_gaps):
            self._close_gap(node, viewer, math.inf)
        differences, excused = [], set()
        for (node, viewer, trial), pair in sorted(self._pairs.items()):
            if pair.difference is None and pair.replayed and node in self._ending_early:
                excused.add((viewer, trial))
                continue
            if pair.difference is None and (rest := pair.recorded or pair.replayed):
                side = "replay" if pair.recorded else "recording"
                pair.difference = (start_time(rest[0]), f"the {side} lacks what comes from here on")
            if pair.difference is None:
                continue
            time, text = pair.difference
            if any(gap.accounts_for(node, viewer, pair, time) for gap in self._gaps):
                excused.add((viewer, trial))
            else:
                differences.append(
                    f"{node}, viewer {viewer!r}, trial {trial}, at {time:.3f} s: {text}"
                )
                if pair.early:
                    self.differing_early.add(node)
        return differences, len(excused)

    def _close_gap(self, node: str, viewer: str, until_s: float) -> None:
        since_s = self._open_gaps.pop((node, viewer))
        self._gaps.append(_Stretch({node}, viewer, since_s, until_s, of_input=False))
        self.gap(since_s, until_s, viewer, after=node)

    def _compare(self, pair: _Pair) -> None:
        while pair.recorded and pair.replayed and pair.difference is None:
            old, new = pair.recorded.popleft(), pair.replayed.popleft()
            if isinstance(old, Rows) and isinstance(new, Rows):
                count = min(len(old), len(new))
                for rows, queue in ((old, pair.recorded), (new, pair.replayed)):
                    if count < len(rows):
                        queue.appendleft(rows.cut(count))
                pair.difference = self._rows_differ(old.cut(0, count), new.cut(0, count))
                self.compared += count
            elif text := self._values_differ(_plain(old), _plain(new), type(old).__name__.lower()):
                pair.difference = (min(start_time(old), start_time(new)), text)
            else:
                self.compared += 1
        if pair.difference is not None:
            pair.recorded.clear()
            pair.replayed.clear()

    def _rows_differ(self, old: Rows, new: Rows) -> tuple[float, str] | None:
        if old.data.shape != new.data.shape:
            return start_time(old), f"recorded {old.schema.columns}, replayed {new.schema.columns}"
        unequal = old.data != new.data
        if (
            not unequal.any()
            or np.isnan(old.data[unequal]).all() & np.isnan(new.data[unequal]).all()
        ):
            return None
        close = np.isclose(old.data, new.data, TOLERANCE, TOLERANCE, equal_nan=True)
        if close.all():
            self.inexact = True
            return None
        row, column = np.argwhere(~close)[0]
        label = (*old.schema.columns, "time")[column]
        text = f"{label} is recorded as {old.data[row, column]}, but is {new.data[row, column]}"
        return min(old.time[row], new.time[row]), text

    def _values_differ(self, old: Any, new: Any, where: str) -> str:
        if old == new:
            return ""
        pairs: Any = None
        if isinstance(old, dict) and isinstance(new, dict) and old.keys() <= new.keys():
            pairs = ((key, old[key], new[key]) for key in old)  # a later release may add keys
        elif isinstance(old, list | tuple) and type(old) is type(new) and len(old) == len(new):
            pairs = zip(range(len(old)), old, new, strict=True)
        if pairs is not None:
            found = (self._values_differ(a, b, f"{where}.{key}") for key, a, b in pairs)
            return next(filter(None, found), "")
        both_floats = isinstance(old, float) and isinstance(new, float)
        if both_floats and math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE):
            self.inexact = True
            return ""
        return f"{where} is recorded as {str(old)[:60]}, but is {str(new)[:60]}"


def _plain(item: Item) -> Any:
    if isinstance(item, Rows):
        return "rows"
    return {"type": type(item).__name__} | msgspec.structs.asdict(item) | {"number": 0}
