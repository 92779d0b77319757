"""What one consumer has missed, sent again at the pace at which it is taken."""

from collections import deque
from collections.abc import Callable, Iterable

from gazewire.stream.events import Heartbeat, Item
from gazewire.stream.rows import Rows

# LSL's buffers drop their oldest when they overflow, which is just what the consumer waits for.
MOST_ROWS_IN_FLIGHT = 100_000
_ROWS_AN_EVENT = 10  # an inlet buffers fewer of them


class Backlog:
    """`has` says whether the consumer's latest receipt covers an item."""

    def __init__(self, kept: Iterable[list[Item]], has: Callable[[Item], bool]) -> None:
        items = (item for batch in kept for item in batch if not isinstance(item, Heartbeat))
        self._unsent: deque[Item] = deque(item for item in items if not has(item))
        self._in_flight: list[Item] = []

    def due(self, has: Callable[[Item], bool]) -> list[Item]:
        self._in_flight = [item for item in self._in_flight if not has(item)]
        room = MOST_ROWS_IN_FLIGHT - sum(map(_size, self._in_flight))
        due: list[Item] = []
        while self._unsent and room > 0:
            item = self._unsent.popleft()
            if isinstance(item, Rows) and len(item) > room:
                self._unsent.appendleft(item.cut(room))
                item = item.cut(0, room)
            if not has(item):
                due.append(item)
                room -= _size(item)
        self._in_flight = self._in_flight + due if self._unsent else []
        return due


def _size(item: Item) -> int:
    return len(item) if isinstance(item, Rows) else _ROWS_AN_EVENT
