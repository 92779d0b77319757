"""Puts the rows that came too late for the live session where they belong."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from gazewire.stream.events import LATE_GAZE, SENDER_GONE, Heartbeat, Item, Joined, Left, Report
from gazewire.stream.rows import LATE, Rows, gaze_until


class LateRows:
    """Made from one pass over a source's items; `restored` mends them on a second."""

    def __init__(self, items: Iterable[Item]) -> None:
        found: dict[str, list[Rows]] = {}
        for item in items:
            if isinstance(item, Rows) and (late := item["late"] == LATE).any():
                found.setdefault(item.viewer, []).append(
                    Rows(item.schema, item.viewer, item.data[late])
                )
        self._waiting = {viewer: _sorted(Rows.join(batches)) for viewer, batches in found.items()}
        for rows in self._waiting.values():
            rows["late"][:] = 0
        self._restored_until: dict[str, float] = {}

    def restored(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, Rows):
                if (on_time := item["late"] == 0).any():
                    rows = Rows(item.schema, item.viewer, item.data[on_time])
                    yield _sorted(Rows.join([rows, *self._due(item.viewer, rows.data.item(-1))]))
            elif isinstance(item, Joined):
                yield item
            elif isinstance(item, Report) and item.name == SENDER_GONE:
                until = self._restored_until.get(item.viewer, -np.inf)
                times = {key: max(time, until) for key, time in item.values.items()}
                yield msgspec.structs.replace(item, values=times)
            elif not (isinstance(item, Report) and item.name == LATE_GAZE):
                if isinstance(item, Heartbeat | Left):
                    yield from self._due(item.viewer, item.time)
                yield item

    def _due(self, viewer: str, time: float) -> list[Rows]:
        rows = self._waiting.get(viewer)
        if rows is None or not (count := int(rows.time.searchsorted(time, "right"))):
            return []
        self._waiting[viewer] = rows.cut(count)
        self._restored_until[viewer] = gaze_until(rows.data[count - 1]).item()
        return [rows.cut(0, count)]


def _sorted(rows: Rows) -> Rows:
    return Rows(rows.schema, rows.viewer, rows.data[np.argsort(rows.time, kind="stable")])
