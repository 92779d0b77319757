"""Decides which of a viewer's trials lack gaze, and so are partial."""

import itertools
from collections import deque

from gazewire.stream.events import Start

OUTAGE_S = 0.5  # a sender that starts or exits with its trial may miss this much of it
LATE_S = 0.1  # a program that is busy between trials may hold back the last samples of one
MOST_REMEMBERED = 2000


class Damage:
    """A trial ends on its source's promise, so the news that it lacks gaze may come afterwards.

    The methods that bring such news return the ended trials that had passed for whole.
    """

    def __init__(self) -> None:
        self.no_gaze_since: float | None = None
        self._running: Start | None = None
        self._damaged = False
        self._left_by_sender: Start | None = None
        self._whole: deque[tuple[Start, float]] = deque(maxlen=MOST_REMEMBERED)  # with their ends

    @property
    def sender_left_this_trial(self) -> bool:
        return self._running is not None and self._left_by_sender is self._running

    def start(self, start: Start) -> None:
        self._running, self._damaged = start, False

    def stop(self, time: float, cut_short: bool) -> bool:
        """Whether the trial is partial."""
        assert self._running is not None
        if not self._running.automatic:  # which has its normal end when its sender exits
            self._mind_outage(until=time)
        if not (partial := cut_short or self._damaged):
            self._whole.append((self._running, time))
        self._running = None
        return partial

    def gap(self) -> None:
        self._damaged = True

    def gaze_ends(self, time: float) -> None:
        """There is no sender until `gaze_resumes`."""
        if self.no_gaze_since is None:
            self.no_gaze_since, self._left_by_sender = time, self._running

    def gaze_resumes(self, time: float) -> None:
        self._mind_outage(until=time)
        self.no_gaze_since = None

    def was_away(self, since: float, until: float) -> list[Start]:
        return self._withdraw(since, until, OUTAGE_S)

    def came_late(self, since: float, until: float) -> list[Start]:
        if self._running is not None:
            self._damaged |= until - max(since, self._running.time) > LATE_S
        return self._withdraw(since, until, LATE_S)

    def found_upstream(self, trial: int, stimulus: str) -> list[Start]:
        for start, end in reversed(self._whole):
            if (start.trial, start.stimulus) == (trial, stimulus):
                self._whole.remove((start, end))
                return [start]
        return []

    def _mind_outage(self, until: float) -> None:
        if self._running is not None and self.no_gaze_since is not None:
            self._damaged |= until - max(self.no_gaze_since, self._running.time) > OUTAGE_S

    def _withdraw(self, since: float, until: float, bearable_s: float) -> list[Start]:
        recent = itertools.takewhile(lambda trial: trial[1] > since, reversed(self._whole))
        hit = [(s, end) for s, end in recent if min(until, end) - max(since, s.time) > bearable_s]
        for trial in hit:
            self._whole.remove(trial)
        return [start for start, _ in reversed(hit)]
