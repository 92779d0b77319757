"""The nodes of one process, and the way that items take through them."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from gazewire.live.context import context_for
from gazewire.session.wiring import build_part, hosted_nodes
from gazewire.stream.events import Event, Heartbeat, Item, end_time
from gazewire.stream.graph import Graph
from gazewire.stream.lsl.publisher import Publisher
from gazewire.stream.plan import Plan
from gazewire.stream.rows import Rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.world import Context, Sink, Source

Listener = Callable[[str, list[Item]], None]
MOST_ROWS_A_CALL = 256  # of a user's node, so that a slow one is seen to make progress


class Group:
    """Hold `lock` around every call but `say`."""

    def __init__(
        self,
        plan: Plan,
        names: Collection[str],
        token: str,
        clock: SessionClock,
        listener: Listener,
    ) -> None:
        self.plan, self._listener = plan, listener
        self.parts = {name: build_part(plan, name) for name in plan.nodes if name in names}
        self.sources = {n: part for n, part in self.parts.items() if isinstance(part, Source)}
        self.sources |= {
            name: _with_desk(plan, source)
            for name, source in self.sources.items()
            if "calibration" in source.__struct_fields__
        }
        self.sinks = {n: part for n, part in self.parts.items() if isinstance(part, Sink)}
        self.contexts: dict[str, Context] = {
            name: context_for(plan, name, clock, lambda node: build_part(plan, node))
            for name in (*self.sources, *self.sinks)
        }
        plan_json = plan.to_json()
        self.publishers = {
            name: Publisher(plan.name, token, plan_json, name, node.schema, node.marks, clock)
            for name, node in plan.nodes.items()
            if name in names
        }
        self.lock = threading.RLock()
        self.changed = threading.Event()  # something waits for the runner's next tick
        self.progress = 0  # grows for as long as nothing hangs under the lock
        self._said: deque[tuple[str, Event]] = deque()
        self.catching_up = False
        # After a restart: by node and viewer, the time and number at which the recording ends.
        self.anchors: dict[tuple[str, str], tuple[float, int]] = {}
        modules = {type(p).__module__ for p in self.parts.values() if not isinstance(p, Source)}
        self.users_modules = {module for module in modules if not module.startswith("gazewire.")}
        self._graph = Graph(plan.stage, hosted_nodes(plan, self.parts), self._computed, self._ended)
        self._takers = {
            name: [sink for taker, sink in self.sinks.items() if name in plan.nodes[taker].inputs]
            for name in plan.nodes
        }
        for name, sink in self.sinks.items():
            if plan.nodes[name].kind == "recorder":  # what it says is recorded too
                self._takers[name].append(sink)
        self._awaited = {name: set(plan.nodes[name].inputs) for name in self.sinks}

    @property
    def finished(self) -> bool:
        return all(publisher.ended for publisher in self.publishers.values())

    def say(self, name: str, event: Event) -> None:
        """Add an event to the stream of a source or sink, from any thread."""
        self._said.append((name, event))
        self.changed.set()

    def give_said(self) -> None:
        while self._said:
            name, event = self._said.popleft()
            self.give(name, [event])

    def give(self, name: str, items: list[Item]) -> None:
        """Items of one of this process's sources or sinks."""
        if not self.publishers[name].ended:
            self.publishers[name].publish(items)
            self.take(name, items)

    def take(self, name: str, items: list[Item]) -> None:
        """Items of any node, from wherever."""
        self.progress += 1
        self._graph.feed(name, list(_in_small_batches(items)) if self.users_modules else items)
        self._show(name, items)

    def end(self, name: str) -> None:
        """A source of this process, or a node of another, has sent its last."""
        self._graph.end(name)
        self._ended(name)
        self.changed.set()

    def tick_sinks(self) -> None:
        self.give_said()
        for name, sink in self.sinks.items():
            if not self.publishers[name].ended:
                sink.tick()
                self.publishers[name].fault = sink.fault()

    def close_sinks(self) -> None:
        """Those whose inputs have all ended. A sink comes after the sinks that it hears."""
        for name, awaited in self._awaited.items():
            if not (awaited or self.publishers[name].ended) and self.sinks[name].can_close():
                self.give_said()
                try:
                    self.sinks[name].close()
                finally:
                    self.give_said()
                    self.end(name)

    def _computed(self, name: str, items: list[Item]) -> None:
        publisher = self.publishers[name]
        send = publisher.keep if self.catching_up else publisher.publish
        if self.anchors:
            self._send_anchored(name, items, send)
        else:
            send(items)
        self._show(name, items)

    def _send_anchored(
        self, name: str, items: list[Item], send: Callable[[list[Item]], None]
    ) -> None:
        """A node may have heard a little more of a dying source than the recorder did. It then
        gives fewer items the second time, so it takes up its old numbers by their time.
        """
        batch: list[Item] = []
        for item in items:
            anchor = self.anchors.get((name, item.viewer))
            if anchor and not isinstance(item, Heartbeat) and end_time(item) >= anchor[0]:
                time, number = self.anchors.pop((name, item.viewer))
                if isinstance(item, Rows):
                    number -= int((item.time >= time).argmax())
                send(batch)
                batch = []
                self.publishers[name].numbering.counts[item.viewer] = number
            batch.append(item)
        send(batch)

    def _show(self, name: str, items: list[Item]) -> None:
        self._listener(name, items)
        for sink in self._takers[name]:
            if not (self.catching_up and sink.keeps_history):
                sink.write(name, items)

    def _ended(self, name: str) -> None:
        if publisher := self.publishers.get(name):
            publisher.ended = True
            publisher.send_status()
        for taker, awaited in self._awaited.items():
            if name in awaited:
                awaited.remove(name)
                self.sinks[taker].input_ended(name)


def _in_small_batches(items: list[Item]) -> Iterator[Item]:
    for item in items:
        if isinstance(item, Rows) and len(item) > MOST_ROWS_A_CALL:
            for start in range(0, len(item), MOST_ROWS_A_CALL):
                yield item.cut(start, start + MOST_ROWS_A_CALL)
        else:
            yield item


def _with_desk(plan: Plan, source: Source) -> Source:
    """Lets `gazewire calibrate` reach the source while the session holds its device."""
    from gazewire.live.calibrate.desk import Desk

    return Desk(source=source, session_file=Path(plan.path))
