"""The computing node: rows and events in, rows and reports out, and nothing else."""

from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from gazewire.stream.events import Event, Item, Notice, Report, Start, Stop
from gazewire.stream.part import Part
from gazewire.stream.rows import Floats, Rows, Schema
from gazewire.stream.stage import Stage


class Node(Part):
    """A pure state machine over one viewer's data, with no clock, thread, socket or file.

        class RightHalf(Node):
            edge_px: float = 640
            columns = ("right",)

            def update(self, gaze):
                self.emit(gaze.time, gaze["x"] > self.edge_px)

    Each participant gets a fresh copy, which hears of their trials in time order: `start`, then
    `update`, `on_event` and `advance` in any mix, then `stop`. The output must not depend on how
    rows are cut into batches, nor on how often `advance` is called; `gazewire.testing.check_node`
    tests that. An output's time is the moment it became known, so it never goes back.

    A node can read `self.stage`, `self.viewer`, `self.trial` (its Start) and `self.error_px` (the
    tracker's measured error, or None).
    """

    takes: ClassVar[tuple[str, ...]] = ("gaze", "clock")
    """Kinds of input, the default wiring. Without "clock", all gaze is one long trial."""
    also_takes: ClassVar[tuple[str, ...]] = ()
    """Kinds that it accepts only when `inputs` names them."""
    gives: ClassVar[str] = ""
    """The kind of its rows; by default the class's name in lower case."""
    columns: ClassVar[tuple[str, ...]] = ()
    units: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for key in ("takes", "also_takes", "columns"):
            if isinstance(names := getattr(cls, key), str):
                raise TypeError(f'`{key}` must be a tuple: write ("{names}",), with the comma')
        if isinstance(cls.units, str | tuple | list | set):
            raise TypeError('`units` must be a dict of columns, such as {"x": "pixels"}')

    def check_inputs(self, inputs: Sequence[Part]) -> None:
        """Raise GazewireError if the settings of the nodes wired into this one do not suit it."""

    def begin(self) -> None:
        """Set up whatever lasts over a participant's trials."""

    def start(self, trial: Start) -> None:
        """Begin the running results again."""

    def update(self, rows: Rows, /) -> None:
        """Take the next rows. `rows.schema.kind` tells inputs apart."""

    def on_event(self, event: Event) -> None:
        """Take an event within a trial, such as a Page, a Pause or an input's Report."""

    def advance(self, time: float) -> None:
        """Learn that everything before `time` has been delivered."""

    def stop(self, stop: Stop) -> dict[str, Any] | None:
        """Flush, and return what this node adds to the trial's entry in `results`."""
        return None

    def schema(self) -> Schema:
        return Schema(self.gives or type(self).__name__.lower(), self.columns, self.units)

    def emit(self, time: ArrayLike, *columns: ArrayLike) -> None:
        """Send rows: a number or an array for `time`, and for each of `columns`."""
        if len(columns) != len(names := self._schema.columns):
            raise ValueError(
                f"`emit` got {len(columns)} column(s) after the time, but `columns` names "
                f"{len(names)}"
            )
        if np.size(time):
            self._outbox.append(Rows.of(self._schema, self.viewer, time, *columns))

    def emit_table(self, data: Floats) -> None:
        """Send rows that are already laid out as the columns, then time."""
        if len(data):
            self._outbox.append(Rows(self._schema, self.viewer, data))

    def report(self, time: float, name: str, values: dict[str, Any], marker: str = "") -> None:
        """Send a finding that is not a row. NaN becomes None, as in any JSON."""
        plain = msgspec.json.decode(msgspec.json.encode(values, enc_hook=_to_list))
        self._outbox.append(
            Report(time=float(time), viewer=self.viewer, name=name, values=plain, marker=marker)
        )

    def warn(self, time: float, text: str) -> None:
        """Tell the experimenter something."""
        self._outbox.append(Notice(time=float(time), viewer=self.viewer, text=text))

    def seat(self, stage: Stage, viewer: str, trial: Start, outbox: list[Item]) -> None:
        """Give this copy to one participant. The runner calls it; a node has no need to."""
        self.stage = stage
        self.viewer = viewer
        self.trial = trial
        self.error_px: float | None = None
        self._outbox: list[Item] = outbox
        self._schema: Schema = self.schema()


def _to_list(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise NotImplementedError
