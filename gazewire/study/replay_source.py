"""What a replay runs on: a file's items, and the recorded or another session's nodes."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from gazewire.replay.formats import ReadOptions
from gazewire.replay.late import LateRows
from gazewire.replay.recording import Recording, is_recording
from gazewire.session import load_session
from gazewire.session.recorded import recorded_part
from gazewire.session.wiring import Wiring, hosted_nodes
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item
from gazewire.stream.graph import Graph
from gazewire.stream.part import Part
from gazewire.stream.plan import NodePlan, Plan
from gazewire.stream.rows import CLOCK, GAZE
from gazewire.stream.stage import Screen
from gazewire.stream.world import Sink, Source
from gazewire.study.feeds import open_feed

logger = logging.getLogger("gazewire")


class Replay:
    """What is to be replayed: the sources' items, and the nodes to run over them."""

    def __init__(
        self,
        path: Path,
        session: Path | None = None,
        late: bool = False,
        options: ReadOptions | None = None,
        screen: Screen | None = None,
    ) -> None:
        if not path.is_file():
            raise GazewireError(f"{path}: no such file")
        self.path, self._late = path, late
        picks_a_stream = options is not None and options.stream is not None
        self.recording = Recording(path) if is_recording(path) and not picks_a_stream else None
        self.parts: dict[str, Part]
        self.only_shown: set[str] = set()  # nodes that count in no digest
        if session is not None:
            self._rewire(session, options, screen)
        elif self.recording is None:
            raise GazewireError(
                f"{path}: is not a gazewire recording, so it does not say which nodes to run; "
                "name a session file with --session"
            )
        else:
            self.plan = self.recording.plan
            try:
                self.parts = {n: recorded_part(path, self.plan, n) for n in self.plan.named("node")}
            except GazewireError as error:
                raise GazewireError(f"{path}: {error}") from error

    def show_also(self, kind: str, node: Part) -> None:
        """Add a node over all gaze for a display, unless there is one of its kind."""
        nodes = self.plan.nodes
        if kind not in nodes and all(other.kind != kind for other in nodes.values()):
            gaze = [name for name in self.plan.named("source") if nodes[name].schema != CLOCK]
            nodes[kind] = NodePlan(kind, "node", {}, node.schema(), gaze, kind)
            self.parts[kind] = node
            self.only_shown.add(kind)

    def graph(self, on_output: Callable[[str, list[Item]], None]) -> Graph:
        return Graph(self.plan.stage, hosted_nodes(self.plan, self.parts), on_output)

    def blocks(self, with_results: bool = False) -> Iterator[dict[str, list[Item]]]:
        """The sources' items, a stretch of time at once; and the recorded results, if asked."""
        sources = self.plan.named("source")
        if self.recording is None:
            yield from ({sources[0]: batch} for batch in self._feed.batches())
            return
        recording = self.recording
        gaze = [name for name in sources if self._late and self.plan.nodes[name].schema != CLOCK]
        late = {n: LateRows(i for _, items in recording.read([n]) for i in items) for n in gaze}
        names = [*sources, *self.plan.named("node")] if with_results else sources
        for _, by_node in recording.read_blocks(names):
            yield {n: list(late[n].restored(i)) if n in late else i for n, i in by_node.items()}

    def _rewire(self, path: Path, options: ReadOptions | None, screen: Screen | None) -> None:
        """The session's computing nodes, over the file's own sources."""
        session = load_session(path)
        for spec in session.nodes.values():  # the devices and their files need not be here
            if issubclass(spec.find_class(), Source) and spec.kind != "clock":
                spec.kind, spec.settings = "lsl", {"stream": "unused"}
        session.nodes = {
            n: spec for n, spec in session.nodes.items() if not issubclass(spec.find_class(), Sink)
        }
        if not any(spec.kind == "lsl" for spec in session.nodes.values()):
            session.add("recorded", "lsl", stream="unused")
        wiring = Wiring(session)
        plan, self.parts = wiring.plan(), wiring.parts
        if self.recording is None:
            self._feed = open_feed(self.path, options, screen or session.stage.screen)
            for warning in self._feed.warnings:
                logger.warning("%s", warning)
            sources = {"file": NodePlan("file", "source", {}, GAZE, [], "file")}
        else:
            recorded = self.recording.plan
            sources = {name: recorded.nodes[name] for name in recorded.named("source")}
        nodes = {name: plan.nodes[name] for name in plan.named("node")}
        if clash := sources.keys() & nodes.keys():
            raise GazewireError(f"{path}: [nodes.{min(clash)}] has the name of a recorded source")
        gaze = [name for name, source in sources.items() if source.schema != CLOCK]
        for name, node in nodes.items():
            if set(node.inputs) <= nodes.keys():
                continue
            named = [source for source in gaze if source in node.inputs]
            clock = (
                sources.keys() - gaze
                if CLOCK.kind in getattr(self.parts[name], "takes", ())
                else ()
            )
            node.inputs = [*(n for n in node.inputs if n in nodes), *(named or gaze), *clock]
        self.plan = Plan(plan.name, plan.network, plan.stage, sources | nodes, plan.path)
