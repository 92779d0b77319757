"""The live view in the terminal, and the place where notices are printed."""

import heapq
import logging
import math
import sys
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gazewire.sinks.labels import partial_warning
from gazewire.stream.calibration import DOTS
from gazewire.stream.errors import suggest
from gazewire.stream.events import (
    Accuracy,
    Gap,
    Item,
    Left,
    Notice,
    Report,
    Start,
    Stop,
    start_time,
)
from gazewire.stream.rows import CLOCK, GAZE, Rows
from gazewire.stream.world import Context, Sink

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

SPAN_S = 2.0  # over which rate and loss are measured
MOST_BATCHES = 1000  # in that span, for a sender whose time stands still
DRAW_EVERY_S, LOG_EVERY_S = 0.25, 5.0
MOST_NOTICE_LETTERS = 1000  # a lab's own marker may be megabytes long
MOST_READ = "most read"
_LEVELS = {"warning": logging.WARNING, "error": logging.ERROR}

logger = logging.getLogger("gazewire")


@dataclass
class _Viewer:
    # Each batch's last time, its rows, and how many of them are lost.
    gaze: deque[tuple[float, int, int]] = field(default_factory=lambda: deque(maxlen=MOST_BATCHES))
    heard_at: float = 0.0
    left: bool = False
    trial: Start | None = None
    running: bool = False
    reached: dict[str, Start] = field(default_factory=dict)  # each node's latest trial
    scores: dict[str, float] = field(default_factory=dict)  # each class's mean similarity
    verdict: str = ""
    calibrated_for: str = ""
    pages: dict[int, list[str]] = field(default_factory=dict)
    looks: dict[tuple[float, float], tuple[float, str]] = field(
        default_factory=dict
    )  # seconds, word

    def cells(self) -> dict[str, str]:
        rate = loss = "-"
        if self.left:
            rate = "ended"
        elif time.monotonic() - self.heard_at > SPAN_S:
            rate = "silent"
        elif len(self.gaze) > 1 and (span_s := self.gaze[-1][0] - self.gaze[0][0]) > 0:
            _, rows, lost = np.sum(list(self.gaze)[1:], axis=0)
            rate, loss = f"{rows / span_s:.0f} Hz", f"{lost / rows:.0%}"
        trial = ""
        if self.trial:
            parts = (self.trial.participant, f"#{self.trial.trial}", self.trial.stimulus)
            trial = " ".join(filter(None, (*parts, "" if self.running else "(over)")))
        longest = heapq.nlargest(3, self.looks.values())
        scores = {f"like {name}": f"{mean:.3f}" for name, mean in self.scores.items()}
        cells = {"trial": trial, "rate": rate, "loss": loss, **scores, "verdict": self.verdict}
        cells[MOST_READ] = ", ".join(f"{word} {seconds:.1f} s" for seconds, word in longest)
        return {heading: _printable(text) for heading, text in cells.items() if text}

    def follow(self, node: str, kind: str, item: Item) -> None:
        if isinstance(item, Start):
            self.reached[node] = item
            self._start(item)
        elif isinstance(item, Left):
            self.left = True
        elif isinstance(item, Accuracy):
            self.calibrated_for = item.values.get("participant", "")
        elif isinstance(item, Rows) and kind == GAZE.kind:
            self._take_gaze(item)
        elif not self._lags(node):
            self._take_result(kind, item)

    def _start(self, start: Start) -> None:
        """Every node announces each trial, some later than others; some have one of their own."""
        known = self.trial
        if known and (start.automatic or (not known.automatic and start.trial <= known.trial)):
            return
        self.trial, self.running = start, True
        self.scores, self.verdict, self.looks = {}, "", {}
        if self.calibrated_for and start.participant not in ("", self.calibrated_for):
            logger.error(
                "%s: the calibration in use is of %r, but the participant is %r; run "
                "`gazewire calibrate`",
                *(_printable(start.viewer), self.calibrated_for, start.participant),
            )

    def _lags(self, node: str) -> bool:
        """Whether the node is still at an earlier trial than the one shown."""
        own = self.reached.get(node)
        return bool(own and self.trial and own.trial < self.trial.trial and not own.automatic)

    def _take_gaze(self, rows: Rows) -> None:
        self.heard_at, newest = time.monotonic(), rows.data.item(-1)
        self.gaze.append((newest, len(rows), int(np.isnan(rows["x"]).sum())))
        while len(self.gaze) > 2 and self.gaze[1][0] < newest - SPAN_S:
            self.gaze.popleft()

    def _take_result(self, kind: str, item: Item) -> None:
        if isinstance(item, Stop) and self.trial and item.time > self.trial.time:
            self.running = False  # an earlier one ends a node's own automatic trial
        elif isinstance(item, Report) and item.name == "verdict":
            self.verdict = str(item.values.get("verdict", ""))
        elif isinstance(item, Report) and item.name == "page" and kind == "words":
            self.pages[item.values["page"]] = item.values["words"]
        elif isinstance(item, Rows) and kind == "similarity":
            last = zip(item.schema.columns, item.data[-1].tolist(), strict=False)
            self.scores = {n[5:]: mean for n, mean in last if n.startswith("mean_") and mean >= 0}
        elif isinstance(item, Rows) and kind == "words":
            columns = (item[name].tolist() for name in ("page", "word", "seconds"))
            for page, word, seconds in zip(*columns, strict=True):
                if 0 <= word < len(words := self.pages.get(page, ())):
                    self.looks[page, word] = (seconds, words[int(word)])


class Terminal(Sink):
    """A table that redraws itself; where stderr is no terminal, a few lines every 5 s."""

    pause_s: ClassVar[float] = 0.1

    def open(self, context: Context) -> None:
        self._context = context
        self._viewers: dict[str, _Viewer] = {}
        self._live: Live | None = None
        self._drawn_at = time.monotonic()
        self._said: dict[str, float] = {}
        self._gaze_due: dict[str, float] = {}  # by when, for each viewer with a trial of their own

    def write(self, node: str, items: Sequence[Item]) -> None:
        wire = self._context.wires[node]
        for item in items:
            if isinstance(item, Notice):
                self._say(node, item.viewer, item.text, item.level, item.time)
            elif isinstance(item, Gap) and not wire.inputs:
                viewer = self._viewers.get(item.viewer)
                if not item.cause.startswith(DOTS) or (viewer and viewer.running):
                    self._say(node, item.viewer, f"a gap: {item.cause}", "warning", item.time)
            elif warning := partial_warning(item):
                self._say(node, item.viewer, warning, "warning", start_time(item))
            elif item.viewer and wire.schema.kind == CLOCK.kind:
                if isinstance(item, Start):
                    self._gaze_due.setdefault(item.viewer, time.monotonic() + SPAN_S)
            elif item.viewer:
                if item.viewer not in self._viewers:
                    self._viewers[item.viewer] = _Viewer()
                self._viewers[item.viewer].follow(node, wire.schema.kind, item)

    def rewind(self) -> None:
        self._viewers.clear()

    def tick(self) -> None:
        on_terminal = sys.stderr.isatty()
        now = time.monotonic()
        self._warn_of_absent(now)
        if (
            now < self._drawn_at + (DRAW_EVERY_S if on_terminal else LOG_EVERY_S)
            or not self._viewers
        ):
            return
        self._drawn_at = now
        if not on_terminal:
            for name, viewer in self._viewers.items():
                cells = [f"{key} {text}" for key, text in viewer.cells().items() if text != "-"]
                if cells:
                    logger.info("%s", _printable(f"{name}: {'; '.join(cells)}"))
            return
        if self._live is None:
            from rich.console import Console
            from rich.live import Live

            # It draws from its own thread, so that a paused terminal holds nothing up.
            self._live = Live(console=Console(stderr=True), transient=True, refresh_per_second=4)
            self._live.start()
        self._live.update(self._table())

    def close(self) -> None:
        if self._live is not None:
            self._live.stop()

    def _warn_of_absent(self, now: float) -> None:
        """A misspelt `@viewer` would otherwise show only when the participant has left."""
        for viewer, due in self._gaze_due.items():
            if now > due and viewer not in self._viewers:
                self._gaze_due[viewer] = math.inf
                text = (
                    f"a trial has started for {viewer!r}, but no viewer of that name sends gaze. "
                )
                text += suggest(viewer, self._viewers)
                logger.warning("%s", _printable(text.strip()[:MOST_NOTICE_LETTERS]))

    def _say(self, node: str, viewer: str, text: str, level: str, when: float) -> None:
        if when < self._context.heard_from_s:
            return
        if len(self._said) > 1000:
            self._said.clear()
        if len(text) > MOST_NOTICE_LETTERS:
            text = f"{text[:MOST_NOTICE_LETTERS]}..."
        about = viewer or (node if self._context.wires[node].kind != "recorder" else "")
        line = _printable(f"{about}: {text}" if about else text)
        # Several nodes may say the same of a viewer.
        if not viewer or time.monotonic() > self._said.get(line, 0.0):
            self._said[line] = time.monotonic() + 1
            logger.log(_LEVELS.get(level, logging.INFO), "%s", line)

    def _table(self) -> "Table":
        from rich import box
        from rich.table import Table
        from rich.text import Text

        rows = [
            {"viewer": _printable(name)} | viewer.cells()
            for name, viewer in sorted(self._viewers.items())
        ]
        first, last = ("viewer", "trial", "rate", "loss"), ("verdict", MOST_READ)
        used = dict.fromkeys(heading for row in rows for heading in row)
        order = [*first, *(heading for heading in used if heading not in first + last), *last]
        headings = [heading for heading in order if heading in used]
        context = self._context
        down = [name for name, state in context.health().items() if state == "down"]
        state = f"recording {context.recording.name}" if context.recording else "not recording"
        # The title stays in sight when there are more viewers than lines.
        table = Table(
            box=box.SIMPLE_HEAD,
            title=Text(f"DOWN: {', '.join(down)}", "bold red") if down else Text(state, "dim"),
            title_justify="left",
            show_edge=False,
            pad_edge=False,
            collapse_padding=True,
            min_width=len(state),
        )
        for heading in headings:
            is_number = heading not in ("viewer", "trial", *last)
            table.add_column(
                Text(_printable(heading).replace("like ", "like\n", 1)),
                justify="right" if is_number else "left",
                no_wrap=heading != MOST_READ,  # so that this one gives way on a narrow screen
            )
        for row in rows:
            texts = (row.get(heading, "") for heading in headings)
            table.add_row(*(Text(t, "bold red" * (t == "silent"), no_wrap=True) for t in texts))
        return table


def _printable(text: str) -> str:
    """Keeps a name or a marker from sending commands to the terminal."""
    return "".join(c if c.isprintable() else "?" for c in text)
