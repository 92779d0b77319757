"""Turns one trial's gaze into time on words."""

import math
from typing import Any

import numpy as np

from gazewire.nodes.attention.coverage import Coverage
from gazewire.nodes.attention.error import TrackerError
from gazewire.nodes.attention.kernels import NS
from gazewire.nodes.attention.sheet import Row
from gazewire.nodes.attention.viewport import Viewport
from gazewire.nodes.attention.visit import Visit
from gazewire.nodes.fixations.detector import Detector, Fixation
from gazewire.nodes.fixations.pace import Pace, columns_of, place
from gazewire.nodes.frame_counter import ROUNDING_S
from gazewire.stream.node import Node
from gazewire.stream.rows import Floats, Rows

LONGEST_FIXATION_S = 86_400.0


class Meter:
    """Credits the page of `visit`, and sends the rows and the measures through `node`.

    Single samples take a path without arrays, for latency, and blocks one with, for speed. Both
    give the same rows.
    """

    def __init__(
        self, node: Node, pace: Pace, error: TrackerError, detector: Detector, visit: Visit
    ) -> None:
        self._node, self._pace, self._error, self._detector = node, pace, error, detector
        self.visit = visit
        self.viewport = Viewport(node.stage.clip(node.trial.stimulus))
        self.coverage = Coverage(node.trial)
        self._onset_s = node.trial.stamp  # a file may begin before the stimulus does
        self._has_gaze = False
        self._unpaid: list[tuple[float, float, float, float]] = []

    def add(self, rows: Rows) -> None:
        if rows.schema.kind == "fixations":
            if not self._has_gaze:  # else the same time would count twice
                for row in rows.data.tolist():
                    self._add_fixation(row[-1], row[3], row[2], *self.viewport.to_page(*place(row)))
            return
        self._has_gaze = True
        data = rows.data
        if data.item(0, -1) < self._onset_s:
            early = data[:, -1] < self._onset_s - ROUNDING_S
            for row in data[early].tolist():  # a sample is taken as a fixation that is over at once
                duration = row[2] if row[2] >= 0 else 0.0
                self._add_fixation(row[-1], row[-1], duration, *self.viewport.to_page(*place(row)))
            data = data[~early]
        for part in self._pace.parts(data):
            if not isinstance(part, list):
                self._add_samples(part)
            elif part[2] >= 0:
                self._add_fixation(
                    part[-1], part[-1], part[2], *self.viewport.to_page(*place(part))
                )
            else:
                self._add_sample(part[-1], *self.viewport.to_page(*place(part)))

    def widen(self) -> None:
        """Call when the visit or the tracker's error has changed."""
        self.visit.widen(self._error)

    def interrupt(self, time: float) -> None:
        self._pace.interrupt()
        self._take(time, self._detector.end())

    def settle(self, time: float) -> None:
        """Sends all that the visit is still owed."""
        self._pay(time)
        self._take(time, self._detector.end())
        self.send(self.visit.sheet.settle(time))

    def send(self, rows: list[Row]) -> None:
        if rows:
            self._node.emit_table(np.array(rows))

    def _add_sample(self, time: float, x: float, y: float) -> None:
        pace = self._pace
        interval, gap = pace.step(time, x, y)
        self.coverage.span(time, time)
        if pace.reviews != self._error.reviews:
            self._error.review(pace)
            self.widen()
        if found := self._detector.add(time, x, y, gap):
            self._take(time, found)
        self._unpaid.append((time, x, y, interval))
        if pace.known:
            self._pay(time)

    def _pay(self, now: float) -> None:
        """Credits the samples that wait: just the latest, once the rate is known."""
        visit = self.visit
        for time, x, y, interval in self._unpaid:
            ns = float(round(self._pace.duration(interval) * NS))
            visit.remember(time, x, y, ns)
            if x == x:
                self.send([*visit.sheet.settle_if_due(now), self._credit(now, x, y, ns)])
        self._unpaid.clear()

    def _add_samples(self, block: Floats) -> None:
        visit = self.visit
        time, x, y = columns_of(block)
        x, y = self.viewport.many_to_page(x, y)
        self.coverage.span(time.item(0), time.item(-1))
        durations, gaps = self._pace.steps(time, x, y)
        ns = np.rint(durations * NS)
        shift = np.full(len(time), visit.shift)
        reports = []
        for number, *fields in self._detector.add_many(time, x, y, gaps).tolist():
            row, fixation = int(number), Fixation(*fields)
            if not fixation.over:
                visit.begin_fixation(fixation)
                shift[row:] = visit.shift
            elif values := self._measures_after(fixation):
                reports.append((row, values))
        visit.remember_many(time, x, y, ns, shift)
        self.coverage.valid_ns += ns[~np.isnan(x)].sum().item()
        table, samples = visit.credit_many(time, x, y - shift, ns)
        cuts, sent = samples.searchsorted([row for row, _ in reports]).tolist(), 0
        for cut, (row, values) in zip(cuts, reports, strict=True):
            self._node.emit_table(table[sent:cut])
            self._node.report(time.item(row), "measures", values)
            sent = cut
        self._node.emit_table(table[sent:])

    def _add_fixation(self, time: float, onset: float, duration: float, x: float, y: float) -> None:
        visit = self.visit
        if (early_s := self._onset_s - onset) > ROUNDING_S:
            onset, duration = self._onset_s, duration - early_s
            if duration < ROUNDING_S:
                visit.remember(time, math.nan, math.nan, 0.0)
                return
        duration = min(duration, LONGEST_FIXATION_S)
        ns = float(round(duration * NS))
        self.coverage.span(onset, onset + duration)
        self._pay(time)
        if x == x:
            self._take(time, self._detector.end())
            fixation = Fixation(onset, duration, x, y, over=True)
            visit.begin_fixation(fixation)
            self.send([self._credit(time, x, y, ns), *visit.sheet.settle(time)])
            self._take(time, fixation)
        visit.remember(onset, x, y, ns)

    def _credit(self, time: float, x: float, y: float, ns: float) -> Row:
        self.coverage.valid_ns += ns
        return self.visit.credit(time, x, y, ns)

    def _take(self, time: float, fixation: Fixation | None) -> None:
        if fixation and not fixation.over:
            self.visit.begin_fixation(fixation)
        elif fixation and (values := self._measures_after(fixation)):
            self._node.report(time, "measures", values)

    def _measures_after(self, fixation: Fixation) -> dict[str, Any]:
        sheet, trial = self.visit.sheet, self._node.trial.trial
        words = {
            word: sheet.measures.of(word) for word in sorted(self.visit.end_fixation(fixation))
        }
        return {"trial": trial, "page": sheet.number, "words": words} if words else {}
