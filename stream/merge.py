"""Puts one viewer's inputs into a single order that does not depend on when they arrived.

Each kind of input is a lane, and each item is a promise that nothing older follows in its lane.
An item is delivered once no other lane can still bring an earlier one. On a tie the lane with the
lower rank goes first, and the clock's is the lowest, so a sample at a trial's start belongs to it.
"""

import math
from collections import deque

from gazewire.stream.events import (
    FOUND_PARTIAL,
    LATE_GAZE,
    SENDER_GONE,
    SENDER_RESTARTED,
    Gap,
    Heartbeat,
    Item,
    Joined,
    Left,
    Report,
    Start,
    Stop,
)
from gazewire.stream.rows import GAZE, Rows
from gazewire.stream.seat import Seat

_OF_DAMAGE = (SENDER_GONE, LATE_GAZE, FOUND_PARTIAL)


class Lane:
    __slots__ = ("promise", "queue", "source")

    def __init__(self) -> None:
        self.queue: deque[Item] = deque()
        self.promise = -math.inf
        self.source = ""  # the input that feeds it

    def put(self, item: Item) -> None:
        if isinstance(item, Rows):
            self.queue.append(item)
            time = item.data.item(-1)
        elif isinstance(item, Heartbeat):
            time = item.time
        else:
            self.queue.append(item)
            time = math.inf if isinstance(item, Left) else item.time
        if time > self.promise:
            self.promise = time

    def front(self) -> float:
        if not self.queue:
            return self.promise
        head = self.queue[0]
        return head.data.item(0, -1) if isinstance(head, Rows) else head.time


class Merge:
    def __init__(self, seat: Seat, clock: Lane | None, lanes: dict[str, Lane]) -> None:
        self.seat, self.clock, self.lanes = seat, clock, lanes
        self._ranked = [*([clock] if clock else []), *lanes.values()]
        self._viewer_lane = next(iter(lanes.values()))  # says when the viewer joins and leaves
        self._trial_lane = self._ranked[0]
        # Only gaze that a clock cuts into trials has rows between them, which show that it is back.
        self._clocked_gaze = lanes.get(GAZE.kind) if clock else None

    def drain(self) -> None:
        """Deliver all that is certain."""
        lanes, seat = self._ranked, self.seat
        while True:
            fronts = [lane.front() for lane in lanes]
            earliest = min(fronts)
            rank = fronts.index(earliest)
            lane = lanes[rank]
            if not lane.queue:
                break
            item = lane.queue.popleft()
            if isinstance(item, Rows):
                fronts[rank] = math.inf
                limit = min(fronts)
                if item.data.item(-1) >= limit:
                    wins_tie = rank < fronts.index(limit)
                    certain = int(item.time.searchsorted(limit, "right" if wins_tie else "left"))
                    if 0 < certain < len(item):
                        lane.queue.appendleft(item.cut(certain))
                        item = item.cut(0, certain)
                seat.rows(item)
            elif isinstance(item, Joined | Left):
                if lane is self._viewer_lane:
                    seat.event(item)
            elif isinstance(item, Report) and item.name in _OF_DAMAGE:
                seat.correct(self._damaged_by(item), item.time)
            elif isinstance(item, Gap) and item.cause == SENDER_RESTARTED:
                seat.sender_restarted(item)
            elif lane is self._trial_lane or not isinstance(item, Start | Stop):
                seat.event(item)
                if lane is self._clocked_gaze and isinstance(item, Gap):
                    seat.damage.gaze_ends(item.time)
                if lane is self.clock and isinstance(item, Gap):
                    # The lost marker may have been a stop, with another person next.
                    seat.event(Stop(time=item.time, partial=True))
        if earliest == math.inf:
            seat.close()
        else:
            seat.advance(earliest)
            seat.promise()

    def _damaged_by(self, report: Report) -> list[Start]:
        damage, values = self.seat.damage, report.values
        if report.name == LATE_GAZE:
            return damage.came_late(values["since"], values["until"])
        if report.name == FOUND_PARTIAL:
            return damage.found_upstream(values["trial"])
        away_since = values.get("away_since", report.time)
        damage.gaze_ends(values.get("gaze_until", away_since))
        return damage.was_away(away_since, report.time)
