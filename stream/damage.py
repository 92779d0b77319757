"""Decides which of a viewer's trials lack gaze, and so are partial."""

import itertools
import math
from collections import deque
from dataclasses import dataclass

from gazewire.stream.events import Start

OUTAGE_S = 0.5  # a sender that starts or exits with its trial may miss this much of it
LATE_S = 0.1  # a program that is busy between trials may hold back the last samples of one
MOST_REMEMBERED = 2000


@dataclass(eq=False, slots=True)
class _Trial:
    start: Start
    edges: list[float]  # where its scoring began, paused, resumed and so on
    damaged: bool = False

    def scored_s(self, since: float, until: float) -> float:
        spans = itertools.zip_longest(self.edges[::2], self.edges[1::2], fillvalue=math.inf)
        return sum(max(min(until, end) - max(since, begin), 0.0) for begin, end in spans)


class Damage:
    """A trial ends on its source's promise, so the news that it lacks gaze may come afterwards.

    The methods that bring such news return the ended trials that had passed for whole.
    """

    def __init__(self) -> None:
        self.no_gaze_since: float | None = None
        self._running: _Trial | None = None
        self._left_by_sender: _Trial | None = None
        self._whole: deque[_Trial] = deque(maxlen=MOST_REMEMBERED)

    @property
    def sender_left_this_trial(self) -> bool:
        return self._running is not None and self._left_by_sender is self._running

    def start(self, start: Start) -> None:
        self._running = _Trial(start, [start.time])

    def pause(self, time: float, paused: bool) -> None:
        if self._running and paused == bool(len(self._running.edges) % 2):
            self._running.edges.append(time)

    def stop(self, time: float, cut_short: bool) -> bool:
        """Whether the trial is partial."""
        trial = self._running
        assert trial is not None
        if not trial.start.automatic:  # which has its normal end when its sender exits
            self._mind_outage(until=time)
        self.pause(time, paused=True)
        if not (partial := cut_short or trial.damaged):
            self._whole.append(trial)
        self._running = None
        return partial

    def gap(self) -> None:
        if self._running:
            self._running.damaged = True

    def gaze_ends(self, time: float) -> None:
        """There is no sender until `gaze_resumes`."""
        if self.no_gaze_since is None:
            self.no_gaze_since, self._left_by_sender = time, self._running

    def gaze_resumes(self, time: float) -> None:
        self._mind_outage(until=time)
        self.no_gaze_since = None

    def was_away(self, since: float, until: float) -> list[Start]:
        return self._lacking(since, until, OUTAGE_S)

    def came_late(self, since: float, until: float) -> list[Start]:
        if self._running and self._running.scored_s(since, until) > LATE_S:
            self._running.damaged = True
        return self._lacking(since, until, LATE_S)

    def found_upstream(self, number: int) -> list[Start]:
        named = (trial for trial in reversed(self._whole) if trial.start.trial == number)
        return self._withdraw(list(itertools.islice(named, 1)))

    def _mind_outage(self, until: float) -> None:
        if (trial := self._running) and self.no_gaze_since is not None:
            trial.damaged |= until - max(self.no_gaze_since, trial.start.time) > OUTAGE_S

    def _lacking(self, since: float, until: float, bearable_s: float) -> list[Start]:
        recent = itertools.takewhile(lambda trial: trial.edges[-1] > since, reversed(self._whole))
        return self._withdraw([t for t in recent if t.scored_s(since, until) > bearable_s][::-1])

    def _withdraw(self, trials: list[_Trial]) -> list[Start]:
        for trial in trials:
            self._whole.remove(trial)
        return [trial.start for trial in trials]
