"""One connected gaze sender, read into rows of screen pixels on the session's clock."""

import itertools
import math

import numpy as np

from gazewire.nodes.sources.sender_clock import JUMP_S, SenderClock
from gazewire.stream.lsl.finder import Connection
from gazewire.stream.lsl.inlets import LostError, pull_numbers
from gazewire.stream.lsl.senders import Sender
from gazewire.stream.rows import Floats
from gazewire.stream.session_clock import SessionClock

BUNCHED_S = 50e-6  # no tracker samples this fast
BUNCH_CHECK_ROWS = 200


class LslSender:
    """`mapping` is x0, x scale, y0 and y scale, from the sender's units to screen pixels."""

    def __init__(
        self,
        connection: Connection,
        layout: Sender,
        mapping: tuple[float, float, float, float],
        clock: SessionClock,
    ) -> None:
        self.connection, self.layout = connection, layout
        self.inlet = connection.inlet
        self._mapping, self._clock = mapping, clock
        self._sender_clock = SenderClock(clock)
        self._first_times: list[float] = []
        self.heard_at = -math.inf
        self.faults: list[str] = []  # for the source to report
        self.not_before = -math.inf  # what an earlier connection has already brought

    def pull(self, timeout_s: float) -> Floats | None:
        """Rows of x, y, duration, late and time."""
        try:
            pulled = pull_numbers(self.inlet, timeout_s, self.connection.capacity)
        except LostError:
            self.connection.exited = True
            return None
        if pulled is None:
            return None
        samples, stamps = pulled
        clock = self._clock
        now = self.heard_at = clock.now()
        stamps = stamps + (self.connection.offset.seconds - clock.epoch)
        x0, x_scale, y0, y_scale = self._mapping
        point = self.layout.plain_point(samples) if isinstance(samples, list) else None
        if point and math.isfinite(stamps):
            self._judge(stamps, stamps, now)  # one sample, which is quicker without NumPy
            x, y = x0 + x_scale * point[0], y0 + y_scale * point[1]
            if not math.isfinite(x + y):
                x = y = math.nan
            data = np.array([[x, y, math.nan, 0.0, stamps + self._sender_clock.shift]])
        else:
            samples, stamps = np.atleast_2d(np.asarray(samples, dtype=float)), np.atleast_1d(stamps)
            stamps[~np.isfinite(stamps)] = now - self._sender_clock.shift
            data = np.zeros((len(stamps), 5))
            data[:, :3] = self.layout.gaze(samples) * (x_scale, y_scale, 1.0) + (x0, y0, 0.0)
            data[~np.isfinite(data[:, 0] + data[:, 1]), :2] = np.nan
            jumps = np.flatnonzero(np.abs(stamps[1:] - stamps[:-1]) >= JUMP_S) + 1
            for start, stop in itertools.pairwise([0, *jumps.tolist(), len(stamps)]):
                self._judge(stamps.item(start), stamps.item(stop - 1), now)
                data[start:stop, -1] = stamps[start:stop] + self._sender_clock.shift
        if len(self._first_times) < BUNCH_CHECK_ROWS:
            self._check_bunching(data[:, -1])
        if data.item(0, -1) <= self.not_before:
            data = data[data[:, -1] > self.not_before]
            return data if len(data) else None
        self.not_before = -math.inf
        return data

    def _judge(self, first: float, last: float, now: float) -> None:
        if fault := self._sender_clock.look(first, last, now):
            self.faults.append(fault)

    def _check_bunching(self, times: Floats) -> None:
        self._first_times += times[:BUNCH_CHECK_ROWS].tolist()
        if len(self._first_times) >= BUNCH_CHECK_ROWS:
            steps = np.diff(self._first_times)
            if np.mean(np.abs(steps) < BUNCHED_S) >= 0.45:
                self.faults.append(
                    f"stamps its samples in bunches, up to {1000 * steps.max():.0f} ms apart, so "
                    "their times are only that exact; stamp each with its capture time"
                )
