"""The gaze and trials of a gazewire recording, in the shape of any other file's."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gazewire.replay.formats.tracks import ordered_track
from gazewire.replay.gaze_file import GazeFile, TrialSpan
from gazewire.replay.recording import Recording
from gazewire.stream.events import FOUND_PARTIAL, Gap, Item, Notice, Report, Start, Stop
from gazewire.stream.host import Host
from gazewire.stream.node import Node
from gazewire.stream.rows import GAZE, Rows

MOST_GAPS_LISTED = 20


class _Idle(Node):
    def update(self, gaze: Rows, /) -> None:
        pass


class TrialFinder:
    """Each viewer's trials as a node would meet them, from the items of a recording's sources."""

    def __init__(self, recording: Recording) -> None:
        plan = recording.plan
        self.sources = {name: plan.nodes[name].schema.kind for name in plan.named("source")}
        self.gaze_sources = [name for name, kind in self.sources.items() if kind == GAZE.kind]
        self._host = Host(_Idle(), plan.stage, self.sources)
        self._running: dict[str, Start] = {}
        self._trials: dict[str, list[TrialSpan]] = defaultdict(list)

    def feed(self, node: str, items: list[Item]) -> None:
        if node in self.sources and self.gaze_sources:
            self._note(self._host.feed(node, items))

    def finish(self) -> dict[str, list[TrialSpan]]:
        for node in self.sources if self.gaze_sources else ():
            self._note(self._host.end(node))
        return self._trials

    def _note(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Start):
                self._running[item.viewer] = item
            elif isinstance(item, Stop):
                start, earlier = self._running.pop(item.viewer), self._trials[item.viewer]
                begin = max([start.stamp, *(trial.stop_s for trial in earlier[-1:])])
                # A trial that ends because its viewer leaves includes their last sample.
                end = float(np.nextafter(item.time, np.inf)) if start.automatic else item.time
                span = (start.stimulus, begin, max(begin, end), start.participant)
                earlier.append(TrialSpan(*span, item.partial, item.aborted, start.trial))
            elif isinstance(item, Report) and item.name == FOUND_PARTIAL:
                self._trials[item.viewer] = [
                    replace(trial, partial=True) if trial.number == item.values["trial"] else trial
                    for trial in self._trials[item.viewer]
                ]


def read(recording: Recording) -> GazeFile:
    finder, screen = TrialFinder(recording), recording.plan.stage.screen
    file = GazeFile(recording.path, "gazewire", [], screen_px=screen.pixels if screen else None)
    columns: dict[str, list[bytearray]] = defaultdict(lambda: [bytearray() for _ in range(4)])
    late: Counter[str] = Counter()
    gaps = []
    for node, items in recording.read(finder.sources):
        finder.feed(node, items)
        for item in items:
            if isinstance(item, Rows) and node in finder.gaze_sources:
                counted = item["late"] == 0
                late[item.viewer] += len(item) - int(counted.sum())
                parts = (item.time, item["x"], item["y"], item["duration"])
                for column, values in zip(columns[item.viewer], parts, strict=True):
                    column += values[counted].tobytes()
            elif isinstance(item, Gap):
                gaps.append(describe_gap(node, item))
            elif isinstance(item, Notice):
                file.messages.append((item.time, f"{item.level} {item.text}"))
    trials = finder.finish()
    for viewer in sorted(columns):
        track = ordered_track(viewer, *map(np.frombuffer, columns.pop(viewer)))
        track.trials, track.late = trials[viewer], late[viewer]
        file.tracks.append(track)
    file.warnings += [*recording.damage, *gaps[:MOST_GAPS_LISTED]]
    return file


def describe_gap(node: str, gap: Gap) -> str:
    when = f" at {gap.time:.2f} s" if gap.time > -1e12 else " at its beginning"
    return f"{gap.viewer or node} has a gap{when}: {gap.cause}"
