"""The session's present state. The sink's thread writes it, and the server's thread reads it."""

import math
import threading
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from gazewire.sinks.dashboard.findings import Reading, Scores, Trial
from gazewire.sinks.labels import partial_warning
from gazewire.stream.calibration import DOTS
from gazewire.stream.events import (
    Gap,
    Heartbeat,
    Item,
    Joined,
    Left,
    Notice,
    Report,
    Start,
    Stop,
    start_time,
)
from gazewire.stream.plan import Plan
from gazewire.stream.rows import CLOCK, GAZE, Rows
from gazewire.stream.trials import named_participant
from gazewire.stream.world import Context

MOST_LOG_ENTRIES = 200
MOST_LOG_LETTERS = 2000
LATENCY_BATCHES = 60


class Entry(NamedTuple):
    time: float
    level: str
    who: str
    text: str


@dataclass
class Viewer:
    source: str = ""
    left: bool = False
    own_trials: bool = False
    onset_s: float = 0.0
    x: float = math.nan
    y: float = math.nan
    sampled_s: float | None = None  # the newest sample's time
    valid_s: float = 0.0  # the newest that had a position
    heard_s: float = 0.0  # when it arrived, or for a fixation, at least when it ends
    latencies_s: deque[float] = field(default_factory=lambda: deque(maxlen=LATENCY_BATCHES))
    quality: dict[str, float] = field(default_factory=dict)
    frame: int | None = None
    scores: Scores | None = None
    reading: Reading | None = None
    summary: dict[str, Any] | None = None


class Board:
    """Hold `lock` to read it. Of several nodes that give one kind of result, the first is drawn."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.lock = threading.Lock()
        self.changes = 0
        self.ticking = self.ended = False
        self.inputs = {name: context.wires[name] for name in context.wires[context.name].inputs}
        self.drawn = {wire.schema.kind: name for name, wire in reversed(self.inputs.items())}
        self.mice = [name for name, wire in context.wires.items() if wire.kind == "mouse"]
        self._trackers = [name for name in _trackers(context) if name in self.inputs]
        self.clear()

    def clear(self) -> None:
        self.viewers = {name: Viewer(name) for name in self.mice}
        self.viewers |= {name: Viewer() for name in self._trackers}
        self.named: dict[str, str] = {}  # who sits where, from the next trial on
        self.log: deque[Entry] = deque(maxlen=MOST_LOG_ENTRIES)
        self.errors: dict[str, Notice] = {}  # each node's latest, until it has better news
        self.counts: Counter[str] = Counter()
        self._down: set[str] = set()
        self._trials = {"": Trial()}

    def trial(self, viewer: str) -> Trial:
        return self._trials.get(viewer) or self._trials[""]

    def present(self) -> list[str]:
        """The viewers who have come, and not left."""
        with self.lock:
            return [
                name
                for name, viewer in self.viewers.items()
                if not viewer.left and (viewer.source or name not in self._trackers)
            ]

    def write(self, node: str, items: Sequence[Item]) -> None:
        wire = self.context.wires.get(node)
        kind = wire.schema.kind if wire else ""
        now_s = self.context.clock.now()
        with self.lock:
            self.changes += 1
            for item in items:
                if isinstance(item, Heartbeat):
                    continue
                self.counts[node] += len(item) if isinstance(item, Rows) else 1
                if isinstance(item, Notice):
                    self._notice(node, item)
                    if kind == CLOCK.kind and (participant := named_participant(item)):
                        self.named[item.viewer] = participant
                elif kind in (GAZE.kind, CLOCK.kind):
                    self._from_source(node, kind == CLOCK.kind, item, now_s)
                elif item.viewer:
                    self._from_node(kind if self.drawn.get(kind) == node else "", item)

    def say(self, level: Literal["info", "warning", "error"], text: str, viewer: str = "") -> None:
        """Show a message of the dashboard's own, and record it."""
        clock = self.context.clock  # which is set only once the session has begun
        time = clock.now() if self.ticking else clock.began
        notice = Notice(time=time, viewer=viewer, level=level, text=text)
        self.context.send(notice)
        with self.lock:
            self._notice(self.context.name, notice)

    def tick(self) -> None:
        """A restart takes its alarm away within seconds, so the log keeps it."""
        self.ticking, context = True, self.context
        health, faults, now_s = context.health(), context.faults(), context.clock.now()
        with self.lock:
            for node, state in health.items():
                if state == "down" and node not in self._down:
                    self._down.add(node)
                    cause = f": {faults[node]}" if node in faults else "; see the terminal"
                    self._log(now_s, "error", node, f"is down{cause}")
                elif state == "up" and node in self._down:
                    self._down.remove(node)
                    self._log(now_s, "info", node, "is up again")

    def _notice(self, node: str, notice: Notice) -> None:
        who = notice.viewer or ("" if notice.level == "note" else node)
        self._log(notice.time, notice.level, who, notice.text)
        if notice.level == "error":
            self.errors[node] = notice
        elif notice.level == "info":
            self.errors.pop(node, None)

    def _viewer(self, name: str) -> Viewer:
        return self.viewers.get(name) or self.viewers.setdefault(name, Viewer())

    def _log(self, time: float, level: str, who: str, text: str, once: bool = False) -> None:
        entry = Entry(max(time, 0.0), level, who, text[:MOST_LOG_LETTERS])
        if not (once and entry in self.log):
            self.log.append(entry)

    def _from_source(self, node: str, is_clock: bool, item: Item, now_s: float) -> None:
        if isinstance(item, Rows):
            self._gaze(self._viewer(item.viewer), node, item, now_s)
        elif isinstance(item, Joined):
            viewer = self._viewer(item.viewer)
            viewer.source, viewer.onset_s, viewer.left = node, item.onset, False
            if item.own_trials:
                viewer.own_trials = True
                self._trials[item.viewer] = Trial()
        elif isinstance(item, Left):
            if not is_clock:
                self._viewer(item.viewer).left = True
        elif isinstance(item, Gap):
            if self.trial(item.viewer).running or not item.cause.startswith(DOTS):
                self._log(item.time, "warning", item.viewer or node, f"A gap: {item.cause}")
        elif is_clock or self.viewers.get(item.viewer, Viewer()).own_trials:
            if item.viewer not in self._trials:
                self._trials[item.viewer] = self._trials[""].fork()
            trial = self._trials[item.viewer]
            if isinstance(item, Start) and not item.automatic:
                person = f", participant {item.participant}" if item.participant else ""
                text = f"Trial {item.trial} started: {item.stimulus}{person}"
                self._log(item.time, "info", item.viewer, text)
            elif (
                isinstance(item, Stop)
                and trial.running
                and trial.start
                and not trial.start.automatic
            ):
                how = "aborted" if item.aborted else "cut short" if item.partial else "ended"
                self._log(item.time, "info", item.viewer, f"Trial {trial.start.trial} {how}")
            trial.follow(item)

    def _gaze(self, viewer: Viewer, node: str, rows: Rows, now_s: float) -> None:
        x, y, duration_s, *_, time = rows.data[-1].tolist()
        if viewer.sampled_s is None:
            viewer.source, viewer.valid_s = node, rows.data.item(0, -1)
        if not math.isnan(x + y):
            viewer.valid_s = time
        elif len(rows) > 1 and len(valid := rows.time[rows["x"] == rows["x"]]):
            viewer.valid_s = valid.item(-1)
        viewer.x, viewer.y, viewer.sampled_s = x, y, time
        replayed = self.context.playback is not None
        viewer.heard_s = (time if replayed else now_s) + (duration_s if duration_s > 0 else 0.0)
        if not replayed:
            viewer.latencies_s.append(now_s - time)

    def _from_node(self, drawn_as: str, item: Item) -> None:
        viewer = self._viewer(item.viewer)
        if isinstance(item, Report) and item.name == "verdict":
            self._log(item.time, "info", item.viewer, f"Verdict: {item.values.get('verdict')}")
        elif warning := partial_warning(item):  # which every node says
            self._log(start_time(item), "warning", item.viewer, warning, once=True)
        if drawn_as == "quality" and isinstance(item, Rows):
            viewer.quality = dict(zip(item.schema.columns, item.data[-1].tolist(), strict=False))
        elif drawn_as == "frames" and isinstance(item, Rows | Start):
            viewer.frame = int(item["frame"][-1]) if isinstance(item, Rows) else 0
        elif drawn_as == "similarity":
            if isinstance(item, Start):
                viewer.scores = Scores(item)
            elif viewer.scores:
                viewer.scores.take(item)
        elif drawn_as == "words":
            if isinstance(item, Start):
                viewer.reading = Reading()
            elif viewer.reading:
                viewer.reading.take(item)
        elif drawn_as == "summary":
            if isinstance(item, Start):
                viewer.summary = None
            elif isinstance(item, Report) and item.name == "summary":
                viewer.summary = item.values


def _trackers(context: Context) -> list[str]:
    """The sources whose one viewer has their name, and so is known before the first sample."""
    if context.playback is not None or not context.plan_json:
        return []
    return [
        name
        for name, node in Plan.from_json(context.plan_json).nodes.items()
        if node.kind in ("tobii", "webcam")
        or (node.kind == "lsl" and not {"*", "?"} & set(node.settings["stream"]))
    ]
