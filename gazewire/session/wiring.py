"""Checks a session as a whole, and resolves it into a Plan."""

import copy
import graphlib
import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from gazewire.session.file import NodeSpec, Session, relative_to
from gazewire.session.settings import resolved_settings
from gazewire.session.stimulus_files import misfits
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.node import Node
from gazewire.stream.part import Part
from gazewire.stream.plan import NodePlan, Plan, Role
from gazewire.stream.rows import CLOCK
from gazewire.stream.world import Sink, Source

OBSERVERS = ("recorder", "terminal")  # the kinds that take everything, in this order

logger = logging.getLogger("gazewire")


class Wiring:
    """Builds every node of a session, and refuses whatever cannot work.

    `only` names the nodes that will really run here; the others' files and devices are not checked.
    """

    def __init__(self, session: Session, only: Collection[str] | None = None) -> None:
        self.session = session = _completed(session)
        for name in only or ():
            if name not in session.nodes:
                raise GazewireError(
                    f"{session.path}: no node {name!r}. {suggest(name, session.nodes)}"
                )
        self.parts = {name: spec.build() for name, spec in session.nodes.items()}
        for name, part in self.parts.items():
            if only is None or name in only:
                self._guarded(name, part.check, session.stage)
        self._schemas = {name: part.schema() for name, part in self.parts.items()}
        self._idle = self._idle_clocks()
        self._inputs = {name: self._wire(name) for name in self.parts if name not in self._idle}
        for text in self.misfits() if only is None or only else ():
            logger.warning("%s", text)

    def misfits(self) -> list[str]:
        """The stimuli whose files are not what the session takes them for."""
        nodes = [(self.session.nodes[name].kind, part) for name, part in self.parts.items()]
        return list(misfits(self.session.stage, nodes))

    def plan(self, keep: Callable[[Path], Path] = lambda path: path) -> Plan:
        """`keep` gives the path under which a node's model or layout is to be used."""
        session = self.session
        try:
            order = list(graphlib.TopologicalSorter(self._inputs).static_order())
        except graphlib.CycleError as error:
            circle = " -> ".join(error.args[1])
            raise GazewireError(f"{session.path}: `inputs` go in a circle: {circle}") from error
        nodes = {}
        for name in order:
            spec, part = session.nodes[name], self.parts[name]
            nodes[name] = NodePlan(
                kind=spec.kind,
                role=_role(part),
                settings=resolved_settings(part, keep if isinstance(part, Node) else Path),
                schema=self._schemas[name],
                inputs=self._inputs[name],
                process=spec.process or name,
                marks=part.marks,
                finite=isinstance(part, Source) and part.finite,
                sends_markers=isinstance(part, Sink) and part.sends_markers,
            )
        return Plan(
            session.name, session.network, session.stage, nodes, str(session.path.resolve())
        )

    def _guarded(self, name: str, check: Callable[..., None], argument: object) -> None:
        try:
            check(argument)
        except GazewireError as error:
            raise GazewireError(f"{self.session.nodes[name].place}: {error}") from error

    def _giving(self, kind: str) -> list[str]:
        return [name for name, schema in self._schemas.items() if schema.kind == kind]

    def _idle_clocks(self) -> set[str]:
        """A clock that hears no markers need not run: its `stimulus` and `fps` are in the stage."""
        clocks = self._giving(CLOCK.kind)
        if len(clocks) > 1:
            raise GazewireError(
                f"{self.session.path}: has the clocks {' and '.join(clocks)}; keep one, and bind "
                'marker streams to viewers with markers = {p01 = "Stream1", p02 = "Stream2"}'
            )
        hosted = any(isinstance(p, Sink) and p.sends_markers for p in self.parts.values())
        return {
            name for name in clocks if not (hosted or getattr(self.parts[name], "markers", True))
        }

    def _wire(self, name: str) -> list[str]:
        spec, part = self.session.nodes[name], self.parts[name]
        for given in spec.inputs or ():
            if given not in self.parts:
                givers = (n for n, p in self.parts.items() if n != name and not isinstance(p, Sink))
                raise GazewireError(
                    f"{spec.place}: `inputs`: no node {given!r}. {suggest(given, givers)}"
                )
            if isinstance(self.parts[given], Sink):
                raise GazewireError(f"{spec.place}: `inputs`: {given} is a sink, and gives nothing")
        if isinstance(part, Node):
            inputs = self._node_inputs(name, spec, part)
            self._guarded(name, part.check_inputs, [self.parts[source] for source in inputs])
        elif isinstance(part, Sink):
            inputs = self._sink_inputs(spec, part)
        elif spec.inputs:
            raise GazewireError(f"{spec.place}: a source takes no `inputs`")
        else:
            inputs = []
        return [source for source in dict.fromkeys(inputs) if source not in self._idle]

    def _node_inputs(self, name: str, spec: NodeSpec, node: Node) -> list[str]:
        data_kinds = [kind for kind in node.takes if kind != CLOCK.kind]
        if not data_kinds:
            raise GazewireError(f'{spec.place}: `takes` must name a kind of rows, such as "gaze"')
        inputs = spec.inputs
        if inputs is None:
            inputs = [other for kind in data_kinds for other in self._giving(kind) if other != name]
        accepted = (*node.takes, *node.also_takes)
        for source in inputs:
            if (kind := self._schemas[source].kind) not in (*accepted, CLOCK.kind):
                fitting = [other for taken in data_kinds for other in self._giving(taken)]
                raise GazewireError(
                    f"{spec.place}: `inputs`: {source} gives {kind}, but {spec.kind} takes "
                    f"{' and '.join(data_kinds)}. {_advice(data_kinds[0], fitting)}"
                )
        inputs = [source for source in inputs if self._schemas[source].kind != CLOCK.kind]
        if not inputs:
            raise GazewireError(
                f"{spec.place}: has no input that gives {data_kinds[0]}. "
                f"{_advice(data_kinds[0], self._giving(data_kinds[0]))}"
            )
        # The clock is wired even if unnamed, or one participant would run into the next.
        from_sources = all(isinstance(self.parts[source], Source) for source in inputs)
        return inputs + (
            self._giving(CLOCK.kind) if CLOCK.kind in accepted and from_sources else []
        )

    def _sink_inputs(self, spec: NodeSpec, sink: Sink) -> list[str]:
        if spec.kind in OBSERVERS:
            later = OBSERVERS[OBSERVERS.index(spec.kind) :]
            return [name for name, other in self.session.nodes.items() if other.kind not in later]
        if spec.inputs is not None:
            return spec.inputs
        taken = (Node, Source) if sink.takes_sources else Node
        return [name for name, part in self.parts.items() if isinstance(part, taken)]


def build_part(plan: Plan, name: str) -> Part:
    """A node of a resolved plan."""
    node, folder = plan.nodes[name], Path(plan.path).parent
    place = f"[nodes.{name}]"
    return NodeSpec(node.kind, node.settings, place, folder, relative_to(folder)).build()


def hosted_nodes(
    plan: Plan, parts: Mapping[str, Part]
) -> dict[str, tuple[Node, Mapping[str, str]]]:
    """The computing nodes among `parts`, as a Graph takes them."""
    nodes = {name: part for name, part in parts.items() if isinstance(part, Node)}
    return {name: (node, plan.input_kinds(name)) for name, node in nodes.items()}


def _completed(session: Session) -> Session:
    session = copy.copy(session)
    session.nodes = dict(session.nodes)
    kinds = {spec.kind for spec in session.nodes.values()}
    needed = ["clock", "quality"] if "dashboard" in kinds else []
    for kind in (*needed, *(["recorder"] if session.record else []), "terminal"):
        if kind not in kinds:
            session.add(kind, kind)
    if "recorder" in kinds and not session.record:
        raise GazewireError(f"{session.path}: has a recorder node, but `record = false`")
    if "mouse" in kinds and "dashboard" not in kinds:
        raise GazewireError(f'{session.path}: a mouse source needs a node of kind "dashboard"')
    return session


def _role(part: Part) -> Role:
    return "node" if isinstance(part, Node) else "source" if isinstance(part, Source) else "sink"


def _advice(kind: str, fitting: list[str]) -> str:
    if fitting:
        return f"Did you mean {fitting[0]!r}?"
    makers = {"gaze": "a source", "frames": "a sync node", "words": "an attention node"}
    return f"Add {makers.get(kind, f'a node that gives {kind}')}."
