"""What every source of gaze does with one viewer's samples: order them and judge lateness."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gazewire.stream.damage import LATE_S, OUTAGE_S
from gazewire.stream.events import (
    LATE_GAZE,
    SENDER_GONE,
    SENDER_RESTARTED,
    Gap,
    Heartbeat,
    Item,
    Joined,
    Left,
    Notice,
    Report,
    end_time,
)
from gazewire.stream.off_screen import OffScreenWatch
from gazewire.stream.rows import GAZE, LATE, REPEATED, Floats, Rows, Schema, gaze_until
from gazewire.stream.stage import Screen
from gazewire.stream.stalls import Stalls

PATIENCE_S = 2.0
HEARTBEAT_EVERY_S = 0.25
MOST_REORDER_S = 0.1
WARN_EVERY_S = 10.0
MOST_STRAYS = 10
_LATE = GAZE.columns.index("late")


class _LateRun(NamedTuple):
    """The rows that came behind one promise."""

    rows: int = 0
    first: float = math.inf
    last: float = -math.inf
    until: float = -math.inf  # later than `last` for a fixation

    def with_rows(self, data: Floats) -> "_LateRun":
        first, last = min(self.first, data.item(0, -1)), max(self.last, data.item(-1))
        until = max(self.until, gaze_until(data).max().item())
        return _LateRun(self.rows + len(data), first, last, until)

    def stretch(self, newest_in_time: float) -> dict[str, float]:
        """The time that lacks them, unless that is too short to matter."""
        if self.last > newest_in_time:
            since = max(self.first, newest_in_time)
            matters = self.until - since > LATE_S
        else:  # among gaze that came in time, a few are strays, or a clock that was set back
            since = self.first
            matters = self.rows > MOST_STRAYS and self.last - since > OUTAGE_S
        return {"since": since, "until": self.until} if matters else {}


class Intake:
    """Call `take` with samples as they come, `idle` on every pass, and `leave` at the end.

    Every sample promises that no older one follows, so that nodes can act on it at once. A sender
    that breaks this promise has that sample flagged, and from then on its samples wait for as long
    as it was out of order, to be sorted.
    """

    def __init__(
        self,
        viewer: str,
        screen: Screen | None = None,
        schema: Schema = GAZE,
        patience_s: float = PATIENCE_S,
    ) -> None:
        self.viewer, self._schema, self.patience_s = viewer, schema, patience_s
        self._watch = OffScreenWatch(screen) if screen else None
        self._joined, self._stalls = False, Stalls()
        self._promise = self._newest = self._heard_at = self._warned_at = -math.inf
        self._last_row = np.full(len(schema.columns) + 1, np.nan)
        self._gone_after = math.inf
        self._reorder_s = 0.0
        self._held = np.empty((0, len(schema.columns) + 1))
        self._flagged = [0, 0]  # late, repeated
        self._late: _LateRun | None = None

    def resume(self, recorded: Iterable[Item]) -> None:
        """Continue after a crash, behind this viewer's recorded items. The runner adds the Gap."""
        for item in recorded:
            if item.viewer == self.viewer and not isinstance(item, Notice):
                self._joined = True
                self._promise = self._newest = max(self._promise, end_time(item))

    def take(self, data: Floats, now: float) -> list[Item]:
        """`data` has the schema's columns, with `late` 0, and then time. It is not copied."""
        self._heard_at = now
        first = data.item(0, -1)
        in_order = first > self._promise and (
            len(data) == 1 or bool((data[1:, -1] > data[:-1, -1]).all())
        )
        if in_order and not self._reorder_s:
            return self._send(data)
        data = np.concatenate((self._held, data))
        data = data[data[:, -1].argsort(kind="stable")]
        behind = int(data[:, -1].searchsorted(self._promise))
        if behind and (disorder_s := self._newest - data.item(0, -1)) > 0:
            self._reorder_s = max(self._reorder_s, min(2 * disorder_s, MOST_REORDER_S))
        ripe = int(data[:, -1].searchsorted(data.item(-1) - self._reorder_s, "right"))
        return self._release(data, max(behind, ripe))

    def idle(self, now: float) -> list[Item]:
        """A heartbeat, if the sender has been silent."""
        items: list[Item] = []
        if len(self._held) and now - self._heard_at > self._reorder_s:
            items = self._release(self._held, len(self._held))
        promise = self._stalls.heard_until(now) - self.patience_s
        silent = now - self._heard_at > HEARTBEAT_EVERY_S
        if self._joined and silent and promise >= self._promise + HEARTBEAT_EVERY_S:
            items += self._late_gaze()
            self._promise = promise
            items.append(Heartbeat(time=promise, viewer=self.viewer))
        return items

    def gap(self, cause: str) -> list[Item]:
        """Record that samples are missing from here on, which makes the trial partial."""
        if not self._joined:
            return []
        held = self._release(self._held, len(self._held))
        return [*held, Gap(time=self._promise, viewer=self.viewer, cause=cause)]

    def sender_gone(self, answered_at: float) -> list[Item]:
        """A trial that markers keep going for long after this is partial.

        It takes seconds to know, so heartbeats may have passed the sender's last sign of life.
        """
        if not self._joined or self._gone_after == self._heard_at:
            return []
        self._gone_after = self._heard_at
        held = self._release(self._held, len(self._held))
        until = gaze_until(self._last_row).item()
        values = {"gaze_until": until} if until > self._last_row.item(-1) else {}
        away_since = max(answered_at, self._heard_at, values.get("gaze_until", self._newest))
        if away_since < self._promise:
            values["away_since"] = away_since
        exited = Report(time=self._promise, viewer=self.viewer, name=SENDER_GONE, values=values)
        return [*held, exited]

    def sender_restarted(self, first_time: float) -> list[Item]:
        """After `sender_gone`, and just before the next sender's first sample."""
        self._promise = max(self._promise, first_time)
        return self.gap(SENDER_RESTARTED)

    def leave(self) -> list[Item]:
        items = self._release(self._held, len(self._held))
        if not self._joined:
            return items
        items += self._late_gaze()
        if any(self._flagged):
            items.append(self._flag_notice())
        return [*items, Left(time=self._promise, viewer=self.viewer)]

    def _release(self, data: Floats, count: int) -> list[Item]:
        data, self._held = data[:count], data[count:]
        if not count:
            return []
        before = np.vstack((self._last_row, data[:-1]))
        before[0, _LATE] = 0
        repeated = ((data == before) | (np.isnan(data) & np.isnan(before))).all(axis=1)
        late = (data[:, -1] < self._promise) & ~repeated
        data[late, _LATE], data[repeated, _LATE] = LATE, REPEATED
        self._flagged[0] += int(late.sum())
        self._flagged[1] += int(repeated.sum())
        if late.any():
            self._late = (self._late or _LateRun()).with_rows(data[late])
        items = self._send(data)
        if (late.any() or repeated.any()) and self._promise > self._warned_at + WARN_EVERY_S:
            self._warned_at = self._promise
            items.append(self._flag_notice())
        return items

    def _send(self, data: Floats) -> list[Item]:
        items: list[Item] = [Rows(self._schema, self.viewer, data)]
        if not self._joined:
            self._joined = True
            first = data.item(0, -1)
            items.insert(0, Joined(time=first, viewer=self.viewer, onset=first))
        if (last := data.item(-1)) >= self._promise:
            if self._late is not None:
                items = self._late_gaze() + items
            self._promise = self._newest = last
            self._last_row = data[-1]
        if self._watch and (text := self._watch.look(data, self._promise)):
            items.append(Notice(time=self._promise, viewer=self.viewer, text=text))
        return items

    def _late_gaze(self) -> list[Item]:
        """Call it before the promise moves on, so that a trial under way learns of it in time."""
        run, self._late = self._late, None
        if run is None or not (span := run.stretch(self._newest)):
            return []
        return [Report(time=self._promise, viewer=self.viewer, name=LATE_GAZE, values=span)]

    def _flag_notice(self) -> Notice:
        late, repeated = self._flagged
        text = (
            f"{late} late or out-of-order and {repeated} repeated samples so far; they are "
            "recorded but not scored (`replay --late` counts the late ones)"
        )
        return Notice(time=self._promise, viewer=self.viewer, text=text)
