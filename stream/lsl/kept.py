"""A node's latest items, kept for a consumer that may have missed them."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from gazewire.stream.events import Heartbeat, Item
from gazewire.stream.rows import Rows

MOST_ROWS = 1_000_000
_ROWS_AN_ITEM = 8  # what an item costs in memory, beyond its rows
_JOINED_AT_ONCE = 1000


class _Batch(NamedTuple):
    items: list[Item]
    cost: int


class Kept:
    """Live rows come one at a time. When room runs out they are joined, and then let go."""

    def __init__(self) -> None:
        self._joined: deque[_Batch] = deque()
        self._recent: deque[_Batch] = deque()
        self._cost = 0

    def __iter__(self) -> Iterator[list[Item]]:
        return (batch.items for batch in itertools.chain(self._joined, self._recent))

    def add(self, items: list[Item]) -> None:
        self._append(self._recent, items)
        while self._cost > MOST_ROWS and len(self._joined) + len(self._recent) > 1:
            if len(self._recent) > _JOINED_AT_ONCE:
                oldest = [self._pop(self._recent) for _ in range(_JOINED_AT_ONCE)]
                self._append(self._joined, _join(oldest))
            else:
                self._pop(self._joined or self._recent)

    def forget(self, all_have: Callable[[Item], bool]) -> None:
        for batches in (self._joined, self._recent):
            while batches and all(map(all_have, batches[0].items)):
                self._pop(batches)

    def _append(self, batches: deque[_Batch], items: list[Item]) -> None:
        cost = sum([len(i.data) for i in items if isinstance(i, Rows)]) + _ROWS_AN_ITEM * len(items)
        batches.append(_Batch(items, cost))
        self._cost += cost

    def _pop(self, batches: deque[_Batch]) -> _Batch:
        batch = batches.popleft()
        self._cost -= batch.cost
        return batch


def _join(batches: list[_Batch]) -> list[Item]:
    """Rows whose numbers follow on become one item. A receiver restores the order."""
    events: list[Item] = []
    runs: list[list[Rows]] = []
    open_runs: dict[tuple[str, int], list[Rows]] = {}  # by viewer, and the number that comes next
    for item in itertools.chain.from_iterable(batch.items for batch in batches):
        if isinstance(item, Rows):
            if (run := open_runs.pop((item.viewer, item.number), None)) is None:
                runs.append(run := [])
            run.append(item)
            open_runs[item.viewer, item.number + len(item)] = run
        elif not isinstance(item, Heartbeat):
            events.append(item)
    return events + [
        Rows(run[0].schema, run[0].viewer, np.concatenate([r.data for r in run]), run[0].number)
        for run in runs
    ]
