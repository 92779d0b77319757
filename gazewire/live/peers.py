"""What one process hears of the session's other nodes."""

import threading
from collections.abc import Callable, Collection

from gazewire.stream.lsl.inlets import find_streams
from gazewire.stream.lsl.link import Link
from gazewire.stream.plan import Plan
from gazewire.stream.sequencer import Sequencer
from gazewire.stream.wire import ERA, Receipt, Status
from gazewire.stream.world import State

# In ticks, not seconds, so that a process which was frozen does not give up as it wakes.
ASK_AGAIN_TICKS, GIVE_UP_TICKS = 15, 80
MOST_ROWS_IN_FLIGHT = 60_000


class Input:
    """A node whose items this process takes."""

    def __init__(self, link: Link, sequencer: Sequencer) -> None:
        self.link, self.sequencer = link, sequencer
        self.ended = False
        self.cut_short = False  # given up before its end
        self.has_history = True  # without it, what is missing at first will never come
        self._connection = self._asked = 0
        self._stuck: dict[str, tuple[int, int]] = {}  # the number that is missing, and for how long

    def is_current(self, connection: int) -> bool:
        """Whether to take what was pulled from this connection. A later one sends it again."""
        if connection > self._connection:
            self._connection = connection
            self.sequencer.forget_sender()
        return connection == self._connection

    def receipt(self) -> Receipt | None:
        if (status := self.link.status) is None:
            return None
        link = self.link.connections + self._asked
        return Receipt(status.run, link, self.sequencer.counts, self.ended)

    def mind_holes(self) -> list[str]:
        """Asks again for what has not come. Returns the viewers for whom it never will."""
        holes = self.sequencer.holes() if self.link.alive else {}
        stuck, self._stuck = self._stuck, {}
        hopeless = []
        for viewer, number in holes.items():
            was, ticks = stuck.get(viewer, (number, 0))
            ticks = ticks + 1 if was == number else 0
            self._stuck[viewer] = (number, ticks)
            if ticks >= (GIVE_UP_TICKS if number or self.has_history else ASK_AGAIN_TICKS):
                hopeless.append(viewer)
        self._asked += any(t and t % ASK_AGAIN_TICKS == 0 for _, t in self._stuck.values())
        return hopeless

    def give_up(self, cause: str) -> None:
        self.cut_short = not self.sequencer.ended
        self.sequencer.skip_all_holes(cause)
        self.sequencer.status.ended = True


class Peers:
    """Links to the inputs, whose items are read, and to the watched, whose status alone is."""

    def __init__(
        self, plan: Plan, token: str, inputs: Collection[str], watched: Collection[str]
    ) -> None:
        self._plan = plan
        self.links = {
            name: Link(f"{plan.name}/{name}", token, name in inputs and bool(node.schema.columns))
            for name, node in plan.nodes.items()
            if name in inputs or name in watched
        }
        self.inputs = {
            name: Input(self.links[name], Sequencer(plan.nodes[name].schema)) for name in inputs
        }
        self.dead: set[str] = set()  # given up by the supervisor

    def search(self, closed: threading.Event, on_change: Callable[[], None]) -> None:
        """Keep connecting whatever is not connected, until `closed`."""
        fruitless = 0
        while not closed.is_set():
            missing = [
                self.links[name]
                for name in self.links
                if self.state(name) != "ended" and name not in self.dead
            ]
            if missing := [link for link in missing if not link.alive]:
                search_s = min(0.05 * (1 + fruitless // 4), 0.5)  # a busy machine answers late
                found = {i.source_id(): i for i in find_streams(f"{self._plan.name}/*", search_s)}
                for link in missing:
                    link.connect(found)
                fruitless = fruitless + 1 if not any(link.alive for link in missing) else 0
                on_change()
            closed.wait(0.02 if missing and fruitless < 40 else 0.25)

    def poll_watched(self) -> None:
        for name, link in self.links.items():
            if name not in self.inputs:
                link.pull_messages(0.0)

    def status(self, name: str) -> Status | None:
        link = self.links.get(name)
        return link.status if link and link.alive else None

    def state(self, name: str) -> State:
        link = self.links[name]
        if name in self.inputs and self.inputs[name].cut_short:
            return "down"
        waiting = name in self.inputs and not self.inputs[name].ended
        if link.status is not None and link.status.ended and not waiting:
            return "ended"
        if name in self.dead:
            return "down"
        if link.alive:
            return "down" if link.status and link.status.fault else "up"
        return "down" if link.connections else "starting"

    def swamped(self, own: dict[str, Status]) -> bool:
        """Whether some node is so far behind an input that a file source should wait."""
        # One that is frozen, or is being restarted, is where it last was.
        links = (link for link in self.links.items() if link[0] not in self.dead)
        statuses = {name: link.last_status for name, link in links if link.last_status} | own
        for status in statuses.values():
            for source, receipt in status.receipts.items():
                sent = statuses[source].sent if source in statuses else {}
                behind = (count - receipt.counts.get(viewer, 0) for viewer, count in sent.items())
                if (
                    not receipt.ended
                    and sum(rows for rows in behind if 0 < rows < ERA / 2) > MOST_ROWS_IN_FLIGHT
                ):
                    return True
        return False
