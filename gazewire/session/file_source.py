"""The `file` source: any readable file of gaze, sent as if it were live."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from gazewire.replay.formats import ReadOptions
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Item, Notice
from gazewire.stream.pacing import PacedSource, shifted
from gazewire.stream.rows import GAZE, Rows
from gazewire.stream.stage import Direction, Origin, Stage
from gazewire.stream.world import Context
from gazewire.study.feeds import open_feed


class FileSource(PacedSource):
    """A file of one viewer is this node's viewer; one of several keeps its own names."""

    path: Path
    time: str | None = None
    x: str | int | None = None
    y: str | int | None = None
    duration: str | None = None
    trial_column: str | None = None
    participant_column: str | None = None
    onset_s: float | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    units: Literal["pixels", "normalized"] | None = None
    origin: Origin = "top-left"
    y_direction: Direction | None = None
    stream: str | None = None
    participant: str | None = None
    markers: dict[str, str] = {}  # a lab's own, to ours  # noqa: RUF012

    def check(self, stage: Stage) -> None:
        if not self.path.is_file():
            raise GazewireError(f"{self.path}: no such file")

    def sequences(self, context: Context) -> Iterable[Iterable[Item]]:
        settings = {key: getattr(self, key) for key in FileSource.__struct_fields__}
        del settings["path"], settings["speed"]
        feed = open_feed(self.path, ReadOptions(**settings), context.stage.screen)
        for warning in feed.warnings:
            context.send(Notice(time=0.0, text=warning))
        onsets = feed.onsets()
        if not onsets:
            raise GazewireError(f"{self.path}: holds no gaze")
        self._names = {viewer: context.name if len(onsets) == 1 else viewer for viewer in onsets}
        by_viewer = feed.by_viewer(onsets).items()
        return [self._items(items, viewer, onsets[viewer]) for viewer, items in by_viewer]

    def viewers(self) -> Iterable[str]:
        return self._names.values()

    def _items(self, items: Iterable[Item], viewer: str, onset: float) -> Iterator[Item]:
        for item in items:
            if isinstance(item, Rows) and item.schema != GAZE:  # drops a tracker's further columns
                item = Rows(GAZE, viewer, item.data[:, [*range(len(GAZE.columns)), -1]])
            yield shifted(item, -onset, self._names[viewer])
