"""The LSL runner: one process's nodes, joined to the rest of the session.

Each inlet and each source has a thread that waits on it, and that thread carries what arrives
through the nodes itself, under the group's lock. A hand-over would add to the latency.
"""

import functools
import threading
import time
from collections.abc import Callable, Collection

import pylsl

from gazewire.live.consumers import Consumers
from gazewire.live.group import Group, Listener
from gazewire.live.input_reader import InputReader
from gazewire.live.peers import Peers
from gazewire.live.source_reader import SourceReader
from gazewire.stream.lsl.config import configure
from gazewire.stream.plan import Plan
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.world import Sink, Source, State

TICK_S = 0.1
STATUS_EVERY_S = 0.5


class Runner:
    """Call `open` and `listen`, `tick` until all consumers listen, `start`, and go on ticking."""

    def __init__(self, plan: Plan, names: Collection[str], token: str, listener: Listener) -> None:
        configure(plan.network)
        self.plan = plan
        self.clock = SessionClock(pylsl.local_clock, epoch=pylsl.local_clock())
        self.group = group = Group(plan, names, token, self.clock, listener)
        inputs = {source for name in names for source in plan.nodes[name].inputs} - {*names}
        self.peers = Peers(plan, token, inputs, _watched(group))
        self.consumers = Consumers(group, self.peers)
        self.on_loss: Callable[[str], None] = lambda name: None  # before going on without items
        self._failure: BaseException | None = None
        self._started = False
        self._closed = threading.Event()
        self._status_at = 0.0
        self.sources = {name: SourceReader(name, group, self._swamped) for name in group.sources}
        self._inputs = {
            name: InputReader(name, entry, group, self._closed, self._send_status)
            for name, entry in self.peers.inputs.items()
        }

    def open(self, restarted: bool = False) -> None:
        self._spawn(functools.partial(self.peers.search, self._closed, self.group.changed.set))
        parts: dict[str, Source | Sink] = {**self.group.sources, **self.group.sinks}
        for name, part in parts.items():
            context = self.group.contexts[name]
            context.send = functools.partial(self.group.say, name)
            context.health, context.faults = self._health, self._faults
            context.restarted = restarted
            part.open(context)
        for reader in self.sources.values():
            reader.offer_viewers()

    def catch_up(self, era: int) -> None:
        """After a restart, between `open` and `listen`."""
        from gazewire.live.catch_up import catch_up

        for context in self.group.contexts.values():
            context.heard_from_s = self.clock.now() - 1
        catch_up(self.group, self.peers, era)

    def listen(self) -> None:
        """Begin to take the inputs' items."""
        for name, reader in self._inputs.items():
            self._spawn(reader.read_messages)
            if self.plan.nodes[name].schema.columns:
                self._spawn(reader.read_rows)

    def start(self) -> None:
        self._started = True
        for reader in self._inputs.values():
            reader.started = True
        for source in self.sources.values():
            self._spawn(source.run)

    def stop_sources(self, in_a_hurry: bool = False) -> None:
        for reader in self.sources.values():
            reader.stop(in_a_hurry)

    def give_up(self, names: Collection[str]) -> None:
        """Stop waiting for these nodes."""
        self.peers.dead.update(names)
        self.group.changed.set()

    def tick(self) -> None:
        """Wait a moment, then do all that is not driven by an arriving item."""
        group = self.group
        is_calm = self._started and not group.finished
        group.changed.wait(TICK_S if is_calm else TICK_S / 5)
        group.changed.clear()
        self.peers.poll_watched()
        with group.lock:
            group.progress += 1
            self.consumers.serve()
            if self._started:
                for name, reader in self._inputs.items():
                    reader.mind(name in self.peers.dead, self.on_loss)
                group.tick_sinks()
            if not self._started or group.finished or time.monotonic() >= self._status_at:
                self._send_status()
        if self._failure:
            raise self._failure
        if self._started:
            with group.lock:
                group.close_sinks()

    def close(self) -> None:
        self._closed.set()

    def save(self) -> None:
        """Before dying: get what a recorder of this process holds onto the disk."""
        if self._started and self.group.lock.acquire(timeout=1):
            for name, sink in self.group.sinks.items():
                if sink.keeps_history and not self.group.publishers[name].ended:
                    time.sleep(2 * TICK_S)
                    sink.tick()

    def _spawn(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self._failure = self._failure or error
                self.group.changed.set()

        threading.Thread(target=guarded, daemon=True).start()

    def _send_status(self) -> None:
        self._status_at = time.monotonic() + STATUS_EVERY_S
        receipts = {name: entry.receipt() for name, entry in self.peers.inputs.items()}
        for name, publisher in self.group.publishers.items():
            inputs = self.plan.nodes[name].inputs
            publisher.receipts = {n: receipt for n in inputs if (receipt := receipts.get(n))}
            publisher.send_status()

    def _swamped(self) -> bool:
        with self.group.lock:
            own = {name: publisher.status() for name, publisher in self.group.publishers.items()}
            return self.peers.swamped(own)

    def _health(self) -> dict[str, State]:
        states = {name: self.peers.state(name) for name in self.peers.links}
        for name, publisher in self.group.publishers.items():
            states[name] = "ended" if publisher.ended else "down" if publisher.fault else "up"
        return {name: states.get(name, "down") for name in (*states, *self.peers.dead)}

    def _faults(self) -> dict[str, str]:
        statuses = {name: self.peers.status(name) for name in self.peers.links}
        faults = {name: status.fault for name, status in statuses.items() if status}
        faults |= {name: publisher.fault for name, publisher in self.group.publishers.items()}
        return {name: fault for name, fault in faults.items() if fault}


def _watched(group: Group) -> set[str]:
    """The nodes elsewhere whose status this process needs."""
    plan = group.plan
    paced = any(source.finite for source in group.sources.values())
    if paced or any(sink.takes_sources for sink in group.sinks.values()):
        return plan.nodes.keys() - group.parts
    watched = {consumer for name in group.parts for consumer in plan.consumers(name)}
    return (watched | ({plan.timekeeper} if plan.network == "lab" else set())) - {*group.parts}
