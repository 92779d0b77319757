"""The `mouse` source: the pointer on a participant's page stands in for gaze."""

from collections.abc import Iterable
from dataclasses import replace

from gazewire.nodes.sources.lsl import LslSource
from gazewire.stream.events import Item, Notice
from gazewire.stream.rows import GAZE, Schema
from gazewire.stream.world import Context, Source


class MouseSource(Source):
    """Reads the stream on which the session's dashboard sends this viewer's pointer."""

    def schema(self) -> Schema:
        return GAZE

    def open(self, context: Context) -> None:
        self._reader = LslSource(stream=f"{context.session}/{context.name}/pointer")
        # The dashboard may start later, and advice on finding a sender is no use for a mouse.
        self._reader.open(replace(context, send=lambda event: None))

    def viewers(self) -> Iterable[str]:
        return self._reader.viewers()

    def resume(self, recorded: Iterable[Item]) -> None:
        self._reader.resume(recorded)

    def read(self, timeout_s: float) -> list[Item]:
        # How the session reads its own stream is no news to the experimenter.
        items = self._reader.read(timeout_s)
        return [item for item in items if not (isinstance(item, Notice) and item.level == "info")]

    def close(self) -> list[Item]:
        return self._reader.close()
