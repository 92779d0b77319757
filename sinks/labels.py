"""Makes each item stand alone, by naming the person, trial and stimulus that it belongs to."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from gazewire.stream.events import (
    ADDRESSED,
    FOUND_PARTIAL,
    Event,
    Heartbeat,
    Item,
    Report,
    Start,
    Stop,
)
from gazewire.stream.rows import Rows

_SAID_ELSEWHERE = ("type", "time", "viewer", "number", "participant", "trial", "stimulus")


class Label(NamedTuple):
    """Outside a trial, only the viewer is known."""

    viewer: str
    participant: str | None = None
    trial: int | None = None
    stimulus: str | None = None


class Happening(NamedTuple):
    """An event, or a node's report, as plain data."""

    type: str  # "start", "verdict", "result" and so on
    time: float
    values: dict[str, Any]


Labelled = tuple[Label, Rows | Happening]


def _is_news(item: Item) -> bool:
    """Not what only tells nodes how far they may go."""
    return not (
        isinstance(item, Heartbeat) or (isinstance(item, Report) and item.name == ADDRESSED)
    )


def partial_warning(item: Item) -> str:
    """What to tell the experimenter, if the item says that an ended trial was partial."""
    if not (isinstance(item, Report) and item.name == FOUND_PARTIAL):
        return ""
    trial, stimulus = item.values["trial"], item.values["stimulus"]
    return f"trial {trial} ({stimulus}) is partial after all: its sender was held up or cut off"


class Labeller:
    """For one node's stream. A result waits for its Stop, which says whether it is partial."""

    def __init__(self) -> None:
        self._trials: dict[str, Label] = {}
        self._results: dict[str, Report] = {}

    def label(self, items: Iterable[Item]) -> Iterator[Labelled]:
        """Each viewer's items stay in order, and their neighbouring rows are joined."""
        by_viewer = sorted(filter(_is_news, items), key=lambda item: item.viewer)
        for (viewer, _), run in itertools.groupby(by_viewer, lambda i: (i.viewer, type(i))):
            batches = []
            for item in run:
                if isinstance(item, Rows):
                    batches.append(item)
                else:
                    yield from self._event(item)
            if batches:
                yield self._label(viewer), Rows.join(batches)

    def finish(self) -> Iterator[Labelled]:
        """Results whose Stop never came."""
        for viewer, result in list(self._results.items()):
            yield from self._event(Stop(time=result.time, viewer=viewer, partial=True))

    def _label(self, viewer: str) -> Label:
        return self._trials.get(viewer) or Label(viewer)

    def _event(self, event: Event) -> Iterator[Labelled]:
        viewer = event.viewer
        if isinstance(event, Start):
            if viewer in self._results:
                yield from self._event(Stop(time=event.time, viewer=viewer, partial=True))
            person = event.participant or None
            self._trials[viewer] = Label(viewer, person, event.trial, event.stimulus)
        label = self._label(viewer)
        if isinstance(event, Report) and event.name == "result":
            self._results[viewer] = event
        elif isinstance(event, Report) and event.name == FOUND_PARTIAL:
            person, trial, stimulus = (event.values[key] for key in Label._fields[1:])
            label = Label(viewer, person or None, trial, stimulus)
            yield label, Happening(event.name, event.time, {"partial": True})
        elif isinstance(event, Report):
            yield label, Happening(event.name, event.time, event.values)
        else:
            fields = msgspec.structs.asdict(event)
            values = {key: value for key, value in fields.items() if key not in _SAID_ELSEWHERE}
            if isinstance(event, Stop):
                self._trials.pop(viewer, None)
                if result := self._results.pop(viewer, None):
                    yield label, Happening("result", result.time, values | result.values)
            yield label, Happening(type(event).__name__.lower(), event.time, values)
