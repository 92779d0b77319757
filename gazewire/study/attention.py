"""Time on each word, from a stored recording."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np

from gazewire.nodes.attention.kernels import KernelName
from gazewire.nodes.attention.layout import Layout
from gazewire.nodes.attention.node import MOST_ERROR_PX, Attention, Drift
from gazewire.replay.batch import run_chain
from gazewire.replay.formats import ReadOptions
from gazewire.replay.results import Result
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.events import Item, Joined, Notice, Start, Stop
from gazewire.stream.node import Node
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Screen
from gazewire.study.feeds import open_feed
from gazewire.study.recorded_layouts import recorded_layouts

logger = logging.getLogger("gazewire")
LayoutLike = Layout | str | PathLike[str]


def attention(
    file: str | PathLike[str],
    layout: LayoutLike | None = None,
    *,
    layouts: Mapping[str, LayoutLike] | None = None,
    kernel: KernelName = "share",
    drift: Drift = "live",
    error_px: float | None = None,
    stimulus: str | None = None,
    options: ReadOptions | None = None,
    screen: Screen | None = None,
    then: Sequence[Node] = (),
    on_warning: Callable[[str], object] = logger.warning,
) -> list[Result]:
    """One result for each trial in `file`, as the live `attention` node would have given it.

    `layout` serves every trial, and `layouts` the stimuli or pages that it names. Our own
    recordings need neither. `stimulus` keeps only the trials that showed it.
    A result has `words` (with `seconds` and the reading measures), `off_text_s`, `coverage`, and
    `lines`: the line of each of the trial's rows, or -1 where gaze is lost or off the text.
    `then` are further nodes, fed with the word times, whose results are added.
    """
    for value, choices in ((kernel, get_args(KernelName)), (drift, get_args(Drift))):
        if value not in choices:
            raise GazewireError(f"no such choice as {value!r}. {suggest(value, choices)}")
    if error_px is not None and not 0 <= error_px <= MOST_ERROR_PX:
        raise GazewireError(f"the tracker's error is {error_px:g} px, not 0 to {MOST_ERROR_PX:,}")
    if layout is None and not layouts:
        layout, layouts = recorded_layouts(Path(file))
    node = Attention(
        layout=None if layout is None else _loaded(layout),
        layouts={name: _loaded(each) for name, each in (layouts or {}).items()},
        kernel=kernel,
        drift=drift,
        tracker_error_px=error_px,
        lines=True,
    )
    feed = open_feed(Path(file), options, screen)
    repeats, notices = _Repeats(), _Notices(stimulus)
    outcome = run_chain([node, *then], repeats.watch(feed.batches()), feed.stage, notices.hear)
    results = [result for result in outcome.results if stimulus in (None, result["stimulus"])]
    if outcome.results and stimulus is not None and not results:
        shown = {result["stimulus"] for result in outcome.results}
        raise GazewireError(f"{file}: no trial shows {stimulus!r}. {suggest(stimulus, shown)}")
    if not results:
        raise GazewireError(f"{file}: holds no gaze within a trial")
    if not any(result["words"] for result in results):
        raise GazewireError(f"{file}: does not say where the words were; pass --layout WORDS.csv")
    for text in dict.fromkeys([*feed.warnings, *notices.texts(file, len(outcome.results) > 1)]):
        on_warning(text)
    for result in results:
        repeats.add_to_lines(result)
    return results


def _loaded(layout: LayoutLike) -> Layout:
    return layout if isinstance(layout, Layout) else Layout.read(Path(layout))


class _Repeats:
    """A repeated row reaches no node, but `lines` must still match the file row for row."""

    def __init__(self) -> None:
        self._counted: dict[tuple[str, int | None], list[np.ndarray]] = defaultdict(list)

    def watch(self, batches: Iterable[list[Item]]) -> Iterator[list[Item]]:
        trials: dict[str, int | None] = {}
        for items in batches:
            for item in items:
                if isinstance(item, Rows):
                    self._counted[item.viewer, trials.get(item.viewer)].append(item["late"] == 0)
                elif isinstance(item, Joined):
                    trials[item.viewer] = None if item.own_trials else 0
                elif isinstance(item, Start | Stop):
                    trials[item.viewer] = item.trial if isinstance(item, Start) else None
            yield items

    def add_to_lines(self, result: Result) -> None:
        counted = self._counted[result["viewer"], result["trial"]]
        kept = np.concatenate([np.zeros(0, bool), *counted])
        if 0 < len(result["lines"]) == kept.sum() < len(kept):
            result["lines"] = np.take(result["lines"], kept.cumsum() - 1, mode="clip").tolist()


class _Notices:
    """What the nodes say of the trials that show `stimulus`, or of all."""

    def __init__(self, stimulus: str | None) -> None:
        self._stimulus = stimulus
        self._under_way: dict[tuple[Node, str], Start] = {}
        self._trials: dict[str, list[str]] = defaultdict(list)  # by what was said

    def hear(self, node: Node, items: list[Item]) -> None:
        for item in items:
            if isinstance(item, Start):
                self._under_way[node, item.viewer] = item
            elif isinstance(item, Notice):
                start = self._under_way[node, item.viewer]
                if self._stimulus in (None, start.stimulus):
                    whose = start.participant or start.viewer
                    self._trials[item.text].append(f"{whose}, trial {start.trial}")

    def texts(self, file: object, name_trials: bool) -> Iterator[str]:
        for text, trials in self._trials.items():
            more = f" and {others} more" if (others := len(set(trials)) - 1) else ""
            yield f"{file}, {trials[0]}{more}: {text}" if name_trials else f"{file}: {text}"
