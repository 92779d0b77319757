"""Messages waiting for a broker, in order and in bounded memory."""

import itertools
import threading
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

MOST_VITAL_BYTES = 64 * 2**20
MOST_OTHER_BYTES = 16 * 2**20
BATCH_MESSAGES, BATCH_BYTES = 100, 2**17


class Message(NamedTuple):
    topic: str
    payload: bytes
    qos: int = 0
    retain: bool = False
    vital: bool = False  # a trial's start, verdict or result, or a correction of that

    @property
    def size(self) -> int:
        return len(self.topic) + len(self.payload) + 300  # with Python's own share


class Lane:
    """Drops its oldest messages when it is full."""

    def __init__(self, most_bytes: int) -> None:
        self.waiting: deque[tuple[int, Message]] = deque()
        self.dropped = 0
        self._free_bytes = most_bytes

    def put(self, place: int, message: Message) -> None:
        self.waiting.append((place, message))
        self._free_bytes -= message.size
        while self._free_bytes < 0:
            self.take()
            self.dropped += 1

    def take(self) -> Message:
        _, message = self.waiting.popleft()
        self._free_bytes += message.size
        return message


class Outbox:
    """Verdicts and results have their own lane, so no flood of rows can push them out."""

    def __init__(self) -> None:
        self.vital, self.other = Lane(MOST_VITAL_BYTES), Lane(MOST_OTHER_BYTES)
        self._places = itertools.count()
        self._lock = threading.Lock()

    def put(self, messages: Iterable[Message]) -> None:
        with self._lock:
            for message in messages:
                (self.vital if message.vital else self.other).put(next(self._places), message)

    def take(self) -> list[Message]:
        """The oldest messages, few enough to be confirmed quickly on a slow link."""
        batch: list[Message] = []
        size = 0
        with self._lock:
            while len(batch) < BATCH_MESSAGES and size < BATCH_BYTES:
                lanes = [lane for lane in (self.vital, self.other) if lane.waiting]
                if not lanes:
                    break
                batch.append(min(lanes, key=lambda lane: lane.waiting[0][0]).take())
                size += batch[-1].size
        return batch
