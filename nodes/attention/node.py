"""The `attention` node: follows the pages of each trial, and gives its result."""

from typing import Annotated, Any, ClassVar, Literal

import msgspec

from gazewire.nodes.attention.book import Book
from gazewire.nodes.attention.error import TrackerError
from gazewire.nodes.attention.kernels import NS, KernelName, kernel_for
from gazewire.nodes.attention.layout import Layout
from gazewire.nodes.attention.meter import Meter
from gazewire.nodes.attention.sheet import Sheet
from gazewire.nodes.attention.visit import Visit, correct_with_hindsight
from gazewire.nodes.fixations.node import Fixations
from gazewire.nodes.fixations.pace import Pace
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import (
    Accuracy,
    Event,
    Gap,
    Page,
    Pause,
    Place,
    Resume,
    Scroll,
    Start,
    Stop,
)
from gazewire.stream.node import Node
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Stage

Drift = Literal["off", "live", "final"]
MOST_ERROR_PX = 10_000


class Attention(Node):
    """Running seconds on each word, from samples or fixations, and the reading measures.

    A sample is worth the interval since the one before, so its word's time goes out at once.
    Word -1 is a page's time off the text, and page -1 the time with no text on show.
    """

    layout: Layout | None = None
    layouts: dict[str, Layout] = msgspec.field(default_factory=dict)  # by stimulus or page
    kernel: KernelName = "share"
    drift: Drift = "live"
    tracker_error_px: Annotated[float, msgspec.Meta(ge=0, le=MOST_ERROR_PX)] | None = None
    fixations: Fixations = msgspec.field(default_factory=Fixations)  # how to find them in samples
    lines: bool = False  # adds the line of each input row to the results

    also_takes = ("fixations",)
    gives = "words"
    columns = ("trial", "page", "word", "seconds")
    units: ClassVar[dict[str, str]] = {"seconds": "seconds"}

    def check(self, stage: Stage) -> None:
        for layout in filter(None, (self.layout, *self.layouts.values())):
            kernel_for(layout, self.kernel, self.tracker_error_px or 0.0)  # not at the first sample

    def describe(self) -> dict[str, Any]:
        return {
            "layout": self.layout.plain() if self.layout else None,
            "layouts": {name: layout.plain() for name, layout in self.layouts.items()},
        }

    def begin(self) -> None:
        self._pace, self._error = Pace(), TrackerError()

    def start(self, trial: Start) -> None:
        self._pace.interrupt()
        self._visits: list[Visit] = []
        known = ({trial.stimulus: self.layout} if self.layout else {}) | self.layouts
        self._book = Book(trial.trial, known)
        detector, blank = self.fixations.detector(self.stage), self._visit(self._book.blank)
        self._meter = Meter(self, self._pace, self._error, detector, blank)
        self._take_stated_error()
        if trial.stimulus in known:
            self._turn(Page(time=trial.time, name=trial.stimulus))

    def update(self, rows: Rows, /) -> None:
        self._meter.add(rows)

    def on_event(self, event: Event) -> None:
        if isinstance(event, Page):
            self._turn(event)
        elif isinstance(event, Place | Scroll):
            self._meter.viewport.follow(event)
        elif isinstance(event, Accuracy):
            self._take_stated_error()
        elif isinstance(event, Gap | Pause | Resume):
            self._meter.interrupt(event.time)
            if not isinstance(event, Gap):
                self._meter.coverage.follow(event)

    def stop(self, stop: Stop) -> dict[str, Any]:
        self._meter.settle(stop.time)
        sheets = [*self._book.sheets, self._book.blank]
        if self.drift == "final":
            self._meter.send(correct_with_hindsight(self._visits, stop.time))
        off_text_s = sum(sheet.totals_ns.item(-1) for sheet in sheets) / NS
        if text := self._trouble(off_text_s):
            self.warn(stop.time, text)
        result = {
            "words": [entry for sheet in sheets for entry in sheet.entries()],
            "pages": [sheet.name for sheet in self._book.sheets],
            "off_text_s": off_text_s,
            "coverage": self._meter.coverage.share(stop.time),
            "error_px": self._error.px,
        }
        if self.lines:
            result["lines"] = [line for visit in self._visits for line in visit.lines()]
        del self._meter  # it refers back to this node, which would then wait for the collector
        return result

    def _turn(self, page: Page) -> None:
        try:
            sheet, news = self._book.open(page)
        except GazewireError as error:
            self.warn(page.time, f"gaze on the page {page.name!r} counts as off the text: {error}")
            sheet, news = self._book.blank, False
        if not news and sheet is self._meter.visit.sheet:
            return
        self._meter.settle(page.time)
        self._meter.visit = self._visit(sheet)
        self._meter.widen()
        values = {"trial": self.trial.trial, "page": sheet.number, "name": sheet.name}
        if news and sheet.layout:
            self.report(page.time, "page", values | sheet.layout.plain())
        else:
            self.report(page.time, "turn", values)

    def _visit(self, sheet: Sheet) -> Visit:
        remember = self.lines or self.drift == "final"
        visit = Visit(sheet, self.kernel, self.drift != "off", remember)
        if remember:
            self._visits.append(visit)
        return visit

    def _trouble(self, off_text_s: float) -> str:
        valid_s = self._meter.coverage.valid_ns / NS
        if valid_s and not self._book.sheets:
            return f"no layout or page was given for {self.trial.stimulus!r}"
        if not valid_s and self._pace.recent and not self._pace.typical_s:
            return "no two samples are within 1 s of each other, so none has a duration"
        if off_text_s > valid_s / 2:
            return (
                f"{off_text_s / valid_s:.0%} of the gaze is off the text; check that the layout "
                "is in the gaze's pixels, from the top left"
            )
        return ""

    def _take_stated_error(self) -> None:
        setting = self.tracker_error_px
        self._error.stated_px = self.error_px if setting is None else setting
        self._meter.widen()
