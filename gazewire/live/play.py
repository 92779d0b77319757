"""Sends a file as a tracker and an experiment program would."""

import itertools
import logging
import math
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import msgspec
import numpy as np
import pylsl

from gazewire.live.run import on_ctrl_c
from gazewire.replay.feed import Feed
from gazewire.replay.formats import ReadOptions
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import (
    FOUND_PARTIAL,
    Event,
    Frame,
    Item,
    Page,
    Pause,
    Place,
    Report,
    Resume,
    Scroll,
    Start,
    Stop,
)
from gazewire.stream.lsl.config import Network, configure
from gazewire.stream.lsl.outlets import gaze_outlet, marker_outlet
from gazewire.stream.pacing import Pacer, shifted
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Screen
from gazewire.study.feeds import open_feed

HOLD_S = 5.0
FASTEST_ROWS_PER_S = 100_000  # an outlet cannot tell how far behind its consumers are
logger = logging.getLogger("gazewire")


def play(
    file: str | os.PathLike[str],
    name: str | None = None,
    speed: float = 1.0,
    *,
    network: Network = "local",
    options: ReadOptions | None = None,
    screen: Screen | None = None,
    stop: threading.Event | None = None,
) -> dict[str, int]:
    """Send any readable file as a live gaze stream, and return the samples sent on each stream.

    The stream is called `name`, by default the file's, or `<name>-<viewer>` for each of several
    viewers. Trials go out as markers on `<name>-markers`. Stamps keep the file's intervals at any
    `speed`; 0 is as fast as is safe.
    """
    path, stop = Path(file), stop or threading.Event()
    name = name or path.name.split(".")[0]
    feed = open_feed(path, options, screen)
    onsets = feed.onsets()
    if not onsets:
        raise GazewireError(f"{path}: holds no gaze")
    for warning in feed.warnings:
        logger.warning("%s", warning)
    has_trials, fixations, found_partial = _look_through(feed)
    configure(network)
    names = {viewer: name if len(onsets) == 1 else f"{name}-{viewer}" for viewer in onsets}
    outlets = {stream: gaze_outlet(stream, fixations) for stream in names.values()}
    markers = marker_outlet(f"{name}-markers") if has_trials else None
    logger.info("Sending %s%s", ", ".join(outlets), f", with {name}-markers" * has_trials)
    pacer = Pacer(
        _from_zero(_corrected(items, found_partial), onsets[viewer], names[viewer])
        for viewer, items in feed.by_viewer(onsets).items()
    )
    sent = dict.fromkeys(outlets, 0)
    with on_ctrl_c(stop, threading.Event()):
        _hold(outlets | ({f"{name}-markers": markers} if markers else {}), stop)
        start = pylsl.local_clock()
        while pacer.next_time < math.inf and not stop.is_set():
            elapsed_s = pylsl.local_clock() - start
            before = sum(sent.values())
            for item in pacer.until(elapsed_s * speed if speed else math.inf):
                if isinstance(item, Rows):
                    rows = item.data[item["late"] == 0]
                    stamps = (rows[:, -1] + start).tolist()
                    outlets[item.viewer].push_chunk(rows[:, : 2 + fixations], stamps)
                    sent[item.viewer] += len(rows)
                elif markers is not None:
                    address = f"@{quote(item.viewer)} " if len(onsets) > 1 else ""
                    for text in _markers(item):
                        markers.push_sample(
                            [address + text], start + getattr(item, "stamp", item.time)
                        )
            due_s = pacer.next_time / speed - elapsed_s if speed else 0.0
            stop.wait(min(max(due_s, (sum(sent.values()) - before) / FASTEST_ROWS_PER_S), 0.2))
        time.sleep(0.5)  # liblsl drops what it has not sent when an outlet goes
    return sent


def _look_through(feed: Feed) -> tuple[bool, bool, set[tuple[str, int]]]:
    """Whether it has trials and fixations, and the trials that prove partial after their end."""
    trials = fixations = False
    found_partial = set()
    for item in itertools.chain.from_iterable(feed.batches()):
        trials |= isinstance(item, Start)
        fixations |= isinstance(item, Rows) and bool(np.isfinite(item["duration"]).any())
        if isinstance(item, Report) and item.name == FOUND_PARTIAL:
            found_partial.add((item.viewer, item.values["trial"]))
    return trials, fixations, found_partial


def _corrected(items: Iterator[Item], found_partial: set[tuple[str, int]]) -> Iterator[Item]:
    trial = None
    for item in items:
        if isinstance(item, Start):
            trial = item.trial
        elif isinstance(item, Stop) and (item.viewer, trial) in found_partial:
            item = msgspec.structs.replace(item, partial=True)
        yield item


def _from_zero(items: Iterator[Item], onset_s: float, stream: str) -> Iterator[Item]:
    return (shifted(item, -onset_s, stream) for item in items)


def _hold(outlets: dict[str, pylsl.StreamOutlet], stop: threading.Event) -> None:
    """LSL drops what is sent before a consumer listens."""
    until = time.monotonic() + HOLD_S
    while unheard := [name for name, outlet in outlets.items() if not outlet.have_consumers()]:
        if stop.wait(0.02):
            return
        if time.monotonic() > until:
            logger.warning("nobody listens to %s yet; sending all the same", ", ".join(unheard))
            return


def _markers(event: Event) -> list[str]:
    if isinstance(event, Start):
        person = [f"participant {event.participant}"] if event.participant else []
        return [*person, f"start {event.stimulus}"]
    if isinstance(event, Stop):
        return ["abort" if event.partial else "stop"]  # the one marker that makes a trial partial
    if isinstance(event, Frame):
        return [f"frame {event.index}"]
    if isinstance(event, Pause | Resume):
        return [type(event).__name__.lower()]
    if isinstance(event, Scroll):
        return [f"scroll {event.x} {event.y}"]
    if isinstance(event, Place):
        return [f"place {' '.join(map(str, event.rect))}"]
    if isinstance(event, Page):
        fields = {key: getattr(event, key) for key in ("name", "words", "boxes", "sentences")}
        return [f"page {msgspec.json.encode(fields).decode()}"]
    return []
