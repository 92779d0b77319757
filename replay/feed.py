"""Stored gaze as the items that a live source would have sent."""

import contextlib
import heapq
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from gazewire.replay.gaze_file import GazeFile, Track
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Event, Item, Joined, Left, Start, Stop
from gazewire.stream.host import automatic_start
from gazewire.stream.markers import Marker
from gazewire.stream.rows import REPEATED, Rows, gaze_rows
from gazewire.stream.stage import Screen, Stage
from gazewire.stream.trials import Trials

BATCH_ROWS = 65_536


@dataclass
class Feed:
    """Gaze of any number of viewers, with their trials and page events if there are any."""

    batches: Callable[[], Iterator[list[Item]]]
    stage: Stage = field(default_factory=Stage)  # what the file says of its set-up
    warnings: list[str] = field(default_factory=list)

    def onsets(self) -> dict[str, float]:
        """Each viewer, and the time from which to play their gaze."""
        joins = (item for batch in self.batches() for item in batch if isinstance(item, Joined))
        return {join.viewer: join.time if join.own_trials else join.onset for join in joins}

    def by_viewer(self, viewers: Iterable[str]) -> dict[str, Iterator[Item]]:
        """Each one's items, from a single pass. What is read ahead of its viewer waits."""
        batches = self.batches()
        waiting: dict[str, deque[Item]] = {viewer: deque() for viewer in viewers}

        def items(own: deque[Item]) -> Iterator[Item]:
            while True:
                while not own:
                    if (batch := next(batches, None)) is None:
                        return
                    for item in batch:
                        waiting[item.viewer].append(item)
                yield (item := own.popleft())
                if isinstance(item, Left):
                    return

        return {viewer: items(own) for viewer, own in waiting.items()}


def file_feed(file: GazeFile, screen: Screen | None = None) -> Feed:
    """`screen` turns fractions into pixels, where the file does not give its screen's size."""
    if not file.on_screen:
        raise GazewireError(
            f"{file.path}: holds gaze in a head-worn camera's image, not on a screen, so only "
            "`inspect` and `export` can use it"
        )
    if screen is None and file.screen_px:
        screen = Screen(file.screen_px)
    scale = (1.0, 1.0)
    if file.units == "normalized":
        if screen is None:
            raise GazewireError(
                f"{file.path}: gaze is in fractions of the screen, whose size the file does not "
                "give; pass --screen WIDTHxHEIGHT, or a --session with [screen]"
            )
        scale = screen.pixels
    return Feed(
        lambda: ([item] for track in file.tracks for item in track_items(track, scale)),
        Stage(screen),
        file.warnings,
    )


def track_items(track: Track, scale: tuple[float, float] = (1.0, 1.0)) -> Iterator[Item]:
    if not len(track.time):
        return
    viewer, times = track.viewer, track.time
    events = list(_events(track))
    first = min([times.item(0), *(event.time for event in events[:1])])
    yield Joined(time=first, viewer=viewer, onset=track.onset_s, own_trials=bool(track.trials))
    sent = 0
    for event in events:
        before = max(sent, int(times.searchsorted(event.time)))
        yield from _rows(track, scale, sent, before)
        yield event
        sent = before
    yield from _rows(track, scale, sent, len(times))
    yield Left(time=max([times.item(-1), *(event.time for event in events[-1:])]), viewer=viewer)


def _events(track: Track) -> Iterator[Event]:
    """The track's trials, and its other markers as the clock would pass them on."""
    viewer, keeper = track.viewer, Trials(track.viewer)
    spans: list[Event] = []
    for trial in track.trials:
        start = Start(
            time=trial.start_s,
            viewer=viewer,
            trial=trial.number,
            stimulus=trial.stimulus,
            stamp=trial.start_s,
            participant=trial.participant,
        )
        stop = Stop(time=trial.stop_s, viewer=viewer, partial=trial.partial, aborted=trial.aborted)
        spans += [start, stop]
    if not spans:
        keeper.begin(automatic_start(""))
    markers = ((time, marker) for time, marker in track.markers if marker.verb != "note")
    for time, step in heapq.merge(((e.time, e) for e in spans), markers, key=lambda s: s[0]):
        if isinstance(step, Marker):
            with contextlib.suppress(GazewireError):  # a message that only begins like ours
                yield from keeper.apply(step, time, time)
        else:
            keeper.begin(step) if isinstance(step, Start) else keeper.stop(time)
            yield step


def _rows(track: Track, scale: tuple[float, float], begin: int, end: int) -> Iterator[Rows]:
    for start, stop in itertools.pairwise([*range(begin, end, BATCH_ROWS), end]):
        part = slice(max(start - 1, 0), stop)  # one row more, to see a repeat across batches
        duration = np.nan if track.duration is None else track.duration[part]
        x, y = track.x[part] * scale[0], track.y[part] * scale[1]
        rows = gaze_rows(track.viewer, track.time[part], x, y, duration)
        if (same_time := rows.time[1:] == rows.time[:-1]).any():
            same_place = (x[1:] == x[:-1]) & (y[1:] == y[:-1])
            rows["late"][1:][same_time & same_place] = REPEATED
        yield rows.cut(start - part.start)
