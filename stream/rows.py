"""Typed batches of numbers."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class Schema(msgspec.Struct, frozen=True):
    """What the rows of a stream mean. Every row also has a `time`, after its columns."""

    kind: str
    columns: tuple[str, ...] = ()
    units: dict[str, str] = {}

    def extended(self, units: dict[str, str]) -> "Schema":
        """The same kind with further columns, given with their units."""
        return Schema(self.kind, (*self.columns, *units), self.units | units)


GAZE = Schema("gaze").extended({"x": "pixels", "y": "pixels", "duration": "seconds", "late": ""})
"""Screen pixels from the top left, NaN when lost. A `duration` makes a row a fixation.

`late` is 0, `LATE` or `REPEATED`; flagged rows are recorded but reach no node. A source may add
columns after these, such as pupil sizes.
"""
LATE, REPEATED = 1.0, 2.0
CLOCK = Schema("clock")


class Rows:
    """Consecutive rows of one viewer, in time order: `rows["x"]`, `rows.time`, `len(rows)`.

    A batch is never empty, and is shared between nodes, so it must not be changed.
    """

    __slots__ = ("data", "number", "schema", "viewer")

    def __init__(self, schema: Schema, viewer: str, data: Floats, number: int = 0) -> None:
        self.schema = schema
        self.viewer = viewer
        self.data = data  # the schema's columns, then time
        self.number = number  # of the first row, counted by stream and viewer

    @classmethod
    def of(cls, schema: Schema, viewer: str, time: ArrayLike, *columns: ArrayLike) -> "Rows":
        """Rows from one array or number for each column, in the schema's order."""
        if len(columns) != len(schema.columns):
            raise ValueError(f"got {len(columns)} columns for {schema.kind} {schema.columns}")
        data = np.empty((np.size(time), len(columns) + 1))
        for place, column in enumerate((*columns, time)):
            data[:, place] = column
        return cls(schema, viewer, data)

    @property
    def time(self) -> Floats:
        """Seconds on the session's clock."""
        return self.data[:, -1]

    def __getitem__(self, column: str) -> Floats:
        try:
            return self.data[:, self.schema.columns.index(column)]
        except ValueError:
            raise KeyError(f"no column {column!r} in {self.schema.columns}") from None

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        return f"<{len(self)} {self.schema.kind} rows of {self.viewer!r}>"

    def cut(self, start: int, stop: int | None = None) -> "Rows":
        return Rows(self.schema, self.viewer, self.data[start:stop], self.number + start)

    @staticmethod
    def join(batches: Sequence["Rows"]) -> "Rows":
        first = batches[0]
        if len(batches) == 1:
            return first
        data = np.concatenate([batch.data for batch in batches])
        return Rows(first.schema, first.viewer, data, first.number)


def gaze_rows(
    viewer: str, time: ArrayLike, x: ArrayLike, y: ArrayLike, duration: ArrayLike = np.nan
) -> Rows:
    return Rows.of(GAZE, viewer, time, x, y, duration, 0.0)


def gaze_until(data: Floats) -> Floats:
    """When each row of gaze ends: a fixation after its duration, and a sample at once."""
    duration = data[..., GAZE.columns.index("duration")]
    return data[..., -1] + np.where((duration > 0) & (duration < np.inf), duration, 0.0)
