"""The in-process runner for a chain of nodes over stored gaze."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from gazewire.replay.results import Result, Results
from gazewire.stream.events import Item, Notice
from gazewire.stream.graph import Graph
from gazewire.stream.node import Node
from gazewire.stream.rows import GAZE
from gazewire.stream.stage import Stage


@dataclass
class Outcome:
    results: list[Result]
    notices: list[Notice]


def run_chain(
    nodes: Sequence[Node],
    batches: Iterable[list[Item]],
    stage: Stage,
    on_output: Callable[[Node, list[Item]], None] = lambda node, items: None,
) -> Outcome:
    """Each node takes whatever it accepts of the gaze and of the nodes before it.

    Gaze that brings no trials is one trial on `stage.first_stimulus`.
    """
    kinds = {GAZE.kind: GAZE.kind}
    wiring: dict[str, tuple[Node, dict[str, str]]] = {}
    for node in nodes:
        node.check(stage)
        accepted = (*node.takes, *node.also_takes)
        name = f"{node.schema().kind}-{len(wiring)}"
        wiring[name] = (node, {source: kind for source, kind in kinds.items() if kind in accepted})
        kinds[name] = node.schema().kind
    results = Results({name: set(wiring) for name in wiring})
    notices: list[Notice] = []

    def collect(name: str, items: list[Item]) -> None:
        results.add(name, items)
        notices.extend(item for item in items if isinstance(item, Notice))
        on_output(wiring[name][0], items)

    graph = Graph(stage, wiring, collect)
    for items in batches:
        graph.feed(GAZE.kind, items)
    graph.end(GAZE.kind)
    return Outcome(list(results), notices)
