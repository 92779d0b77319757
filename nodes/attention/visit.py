"""One unbroken stay on one arrangement of one page."""

from array import array
from collections.abc import Iterator

import numpy as np

from gazewire.nodes.attention.drift import LineTracker, can_help
from gazewire.nodes.attention.error import TrackerError
from gazewire.nodes.attention.grid import Ints
from gazewire.nodes.attention.kernels import Kernel, KernelName, Nowhere, Split, kernel_for
from gazewire.nodes.attention.measures import Measures
from gazewire.nodes.attention.sheet import Row, Sheet
from gazewire.nodes.fixations.detector import Fixation
from gazewire.stream.rows import Floats

_ROWS_AT_ONCE = 4096


class Visit:
    """Corrects drift and finds each fixation's word. With `remember`, it can look back."""

    def __init__(self, sheet: Sheet, kernel: KernelName, correct: bool, remember: bool) -> None:
        self.sheet, self.layout = sheet, sheet.layout
        self._kernel_name = kernel
        self._kernel: Kernel = Nowhere()
        self._locator: Kernel = Nowhere()  # finds a fixation's word, whatever the kernel
        self._blur_px: float | None = None
        self._too_coarse = False  # for drift correction to help
        self._tracker = None
        if correct and self.layout and can_help(self.layout.lines):
            self._tracker = LineTracker(self.layout.lines, hindsight=remember)
        self.shift = 0.0  # how far below its line the gaze now seems to be
        self._rows = array("d") if remember else None  # time, x, y, nanoseconds and shift of each
        self._fixations: list[Fixation] = []

    def widen(self, error: TrackerError) -> None:
        """Sets the tracker's error. An estimate blurs by half a line at most."""
        if self.layout:
            pitch_px = self.layout.lines.pitch_px
            blur_px = min(error.px, pitch_px / 2) if error.stated_px is None else error.px
            if blur_px != self._blur_px:  # other viewers may have pushed ours out of the cache
                self._blur_px = blur_px
                self._kernel = kernel_for(self.layout, self._kernel_name, blur_px)
                self._locator = kernel_for(self.layout, "share", blur_px)
            self._too_coarse = error.px > pitch_px
            if self._too_coarse:
                self.shift = 0.0

    def begin_fixation(self, fixation: Fixation) -> None:
        if self._tracker:
            shift = self._tracker.step(fixation.x, fixation.y)
            self.shift = 0.0 if self._too_coarse else shift

    def end_fixation(self, fixation: Fixation) -> set[int]:
        """Returns the words whose measures changed."""
        if self._rows is not None:
            self._fixations.append(fixation)
        return self._measure(fixation, self.shift)

    def credit(self, time: float, x: float, y: float, ns: float) -> Row:
        word, amount = self._kernel.split_one(x, y - self.shift, ns, self.sheet.rest)
        return self.sheet.credit(time, word, amount)

    def credit_many(self, time: Floats, x: Floats, y: Floats, ns: Floats) -> tuple[Floats, Ints]:
        """Takes corrected samples. Returns the rows to send, and the sample behind each."""
        tables, samples = [np.empty((0, 5))], [np.empty(0, np.int64)]
        for rows, split in self._splits(x, y, ns):
            table, sample = self.sheet.credit_many(time[rows], split)
            tables.append(table)
            samples.append(rows[sample])
        return np.concatenate(tables), np.concatenate(samples)

    def remember(self, time: float, x: float, y: float, ns: float) -> None:
        if self._rows is not None:
            self._rows.extend((time, x, y, ns, self.shift))

    def remember_many(self, time: Floats, x: Floats, y: Floats, ns: Floats, shift: Floats) -> None:
        if self._rows is not None:
            self._rows.frombytes(np.column_stack((time, x, y, ns, shift)).tobytes())

    def look_back(self, totals_ns: Ints) -> None:
        """Corrects the remembered rows anew, and adds them to the page's fresh accounts."""
        time, x, y, ns, shift = self._remembered()
        shifts = [0.0] * len(self._fixations)
        if self._tracker and not self._too_coarse:
            shifts = self._tracker.final_shifts()
        for fixation, its_shift in zip(self._fixations, shifts, strict=True):
            self._measure(fixation, its_shift)
        if shifts:
            onsets = np.array([fixation.onset for fixation in self._fixations])
            shift[:] = np.take(shifts, onsets.searchsorted(time, "right") - 1, mode="clip")
        for _, (word, amount, others, other_amounts) in self._splits(x, y - shift, ns):
            np.add.at(totals_ns, word, amount.astype(np.int64))
            np.add.at(totals_ns, others.ravel(), other_amounts.ravel().astype(np.int64))

    def lines(self) -> list[int]:
        """The line of each remembered row."""
        _, x, y, _, shift = self._remembered()
        if self.layout is None:
            return [-1] * len(x)
        lines: list[int] = []
        for start in range(0, len(x), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            lines += self.layout.lines.nearest(x[rows], y[rows] - shift[rows]).tolist()
        return lines

    def _splits(self, x: Floats, y: Floats, ns: Floats) -> Iterator[tuple[Ints, Split]]:
        valid = np.flatnonzero(~np.isnan(x))
        for start in range(0, len(valid), self._kernel.most_points):
            rows = valid[start : start + self._kernel.most_points]
            yield rows, self._kernel.split(x[rows], y[rows], ns[rows])

    def _remembered(self) -> Floats:
        assert self._rows is not None
        return np.frombuffer(self._rows).reshape(-1, 5).T

    def _measure(self, fixation: Fixation, shift: float) -> set[int]:
        word = self._locator.word_at(fixation.x, fixation.y - shift)
        if word == self.sheet.no_word:
            self.sheet.measures.look_away()
            return set()
        return self.sheet.measures.add(word, fixation.duration)


def correct_with_hindsight(visits: list[Visit], time: float) -> list[Row]:
    """Works out a trial's totals and measures anew, and returns the rows that changed."""
    totals = {visit.sheet: np.zeros_like(visit.sheet.totals_ns) for visit in visits}
    for sheet in totals:
        sheet.measures = Measures()
    for visit in visits:
        visit.look_back(totals[visit.sheet])
    return [row for sheet, fresh in totals.items() for row in sheet.restate(time, fresh)]
