"""The checks that gazewire's own nodes pass, for yours."""

import gc
import itertools
import os
import random
import tracemalloc
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from gazewire.replay.batch import run_chain
from gazewire.replay.digest import Digest
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import (
    Heartbeat,
    Item,
    Joined,
    Left,
    Start,
    Stop,
    end_time,
    start_time,
)
from gazewire.stream.node import Node
from gazewire.stream.rows import CLOCK, GAZE, Rows, gaze_rows
from gazewire.stream.stage import Screen, Stage
from gazewire.study.replay import replay_recording

STAGE = Stage(Screen((1280, 720), (400, 225), 450))
MOST_GROWTH_BYTES_PER_ROW = 2.0  # a list with a number for each frame grows by nearly 4


def simulated_gaze(
    seconds: float = 6.0, rate_hz: float = 120.0, seed: int = 0, stimulus: str = "", trials: int = 2
) -> list[Item]:
    """One viewer's trials of fixations, with uneven stamps, blinks and a silence."""
    rng = np.random.default_rng(seed)
    items: list[Item] = [Joined(time=0.0, viewer="viewer", onset=0.0, own_trials=True)]
    count = int(seconds * rate_hz)
    for trial in range(trials):
        start = trial * (seconds + 1)
        time = start + (np.arange(count) + rng.uniform(0, 0.5, count)) / rate_hz
        fixation = np.cumsum(rng.random(count) < 4 / rate_hz)
        places = rng.uniform((0, 0), (1280, 720), (fixation[-1] + 1, 2))
        places[rng.random(len(places)) < 0.08] = np.nan
        x, y = (places[fixation] + rng.normal(0, 2, (count, 2))).T
        heard = np.abs(time - start - seconds / 2) > 0.3
        items += [
            Start(time=start, viewer="viewer", trial=trial, stimulus=stimulus, stamp=start),
            gaze_rows("viewer", time[heard], x[heard], y[heard]),
            Stop(time=start + seconds, viewer="viewer"),
        ]
    return [*items, Left(time=trials * (seconds + 1), viewer="viewer")]


def rechunk(items: Iterable[Item], seed: int, most_rows: int = 40) -> Iterator[list[Item]]:
    """The same items, cut at random, with heartbeats wherever one would be true."""
    rng = random.Random(seed)
    latest: dict[str, float] = {}
    for item in items:
        pieces: list[Item] = [item]
        if isinstance(item, Rows):
            steps = (rng.choice((1, rng.randint(1, most_rows))) for _ in range(len(item)))
            cuts = [cut for cut in itertools.accumulate(steps) if cut < len(item)]
            pieces = [item.cut(a, b) for a, b in itertools.pairwise([0, *cuts, len(item)])]
        for piece in pieces:
            if piece.viewer in latest and rng.random() < 0.5:
                promise = rng.uniform(latest[piece.viewer], start_time(piece))
                yield [Heartbeat(time=min(promise, start_time(piece)), viewer=piece.viewer)]
            latest[piece.viewer] = end_time(piece)
            yield [piece]


def check_node(
    node: Node,
    gaze: Sequence[Item] | None = None,
    *,
    after: Sequence[Node] = (),
    stage: Stage = STAGE,
    seeds: int = 4,
    memory: bool = True,
) -> None:
    """Raise AssertionError unless `node` keeps the rules that make replay exact.

    It must give some output, the same at any chunking and in time order; leave its input
    untouched; and not grow with the length of a trial. `after` are the nodes that feed it, such as
    `[Sync()]` for a node that takes frames. `gaze` defaults to `simulated_gaze()`.
    """
    chain = [*after, node]
    _check_chain(chain)
    items = list(simulated_gaze() if gaze is None else gaze)
    whole = _digest(chain, [items], stage)
    if _digest(chain, [items], stage) != whole:
        raise AssertionError(
            f"{type(node).__name__} gives other output for the same input twice; seed any chance, "
            "read no clock, and keep state only in attributes that `begin` or `start` assign"
        )
    for seed in range(seeds):
        if _digest(chain, rechunk(items, seed, most_rows=4 ** (seed % 4 + 1)), stage) != whole:
            raise AssertionError(
                f"{type(node).__name__} gives other output when the same rows come in other "
                f"batches (seed {seed}); treat each row alike, wherever its batch begins or ends, "
                "and add with cumsum, as NumPy's sum and @ round by length"
            )
    if memory:
        stimulus = next((item.stimulus for item in items if isinstance(item, Start)), "")
        _check_memory(chain, stage, stimulus)


def _check_chain(chain: list[Node]) -> None:
    given = {GAZE.kind}
    for node in chain:
        if isinstance(node, type):
            raise TypeError(f"give a node and not its class: {node.__name__}()")
        if given.isdisjoint((*node.takes, *node.also_takes)):
            wanted = " or ".join(kind for kind in node.takes if kind != CLOCK.kind)
            raise AssertionError(
                f"{type(node).__name__} takes {wanted}, which nothing gives; list the nodes that "
                "feed it in `after`, such as [Sync()] for frames"
            )
        given.add(node.schema().kind)


def _digest(chain: list[Node], batches: Iterable[list[Item]], stage: Stage) -> str:
    name, digest = type(chain[-1]).__name__, Digest()
    latest: dict[str, float] = {}
    findings = 0

    def guarded(items: list[Item]) -> list[Item]:
        for item in items:
            if isinstance(item, Rows):
                item.data.flags.writeable = False
        return items

    def watch(node: Node, items: list[Item]) -> None:
        nonlocal findings
        if node is chain[-1]:
            digest.add("node", items)
            for item in items:
                findings += not isinstance(item, Joined | Left | Start | Stop | Heartbeat)
                times = item.time if isinstance(item, Rows) else [item.time]
                if (np.diff(times, prepend=latest.get(item.viewer, -np.inf)) < -1e-6).any():
                    raise AssertionError(f"{name} goes back in time at {start_time(item):.4f} s")
                latest[item.viewer] = end_time(item)
        guarded(items)

    try:
        run_chain(chain, map(guarded, batches), stage, watch)
    except ValueError as error:
        if "read-only" in str(error):
            raise AssertionError(f"{name} changes the rows that it is given") from error
        raise
    if not findings:
        raise AssertionError(f"{name} gave no output, so there was nothing to check")
    return digest.hex()


def _check_memory(chain: list[Node], stage: Stage, stimulus: str) -> None:
    joined, start, rows, stop, left = simulated_gaze(120, 250, stimulus=stimulus, trials=1)
    assert isinstance(rows, Rows)
    used: list[int] = []

    def batches() -> Iterator[list[Item]]:
        yield [joined, start]
        for begin in range(0, len(rows), 500):
            part = rows.cut(begin, begin + 500)
            yield [Rows(part.schema, part.viewer, part.data.copy())]
            if begin == 10_000 or begin + 500 >= len(rows):
                gc.collect()
                used.append(tracemalloc.get_traced_memory()[0])
        yield [stop, left]

    tracemalloc.start()
    try:
        run_chain(chain, batches(), stage)
    finally:
        tracemalloc.stop()
    growth = (used[1] - used[0]) / (len(rows) - 10_000)
    if growth > MOST_GROWTH_BYTES_PER_ROW:
        raise AssertionError(
            f"{type(chain[-1]).__name__} grows by {growth:.0f} bytes a sample; keep running totals "
            "in place of rows, or pass memory=False if it must keep them"
        )


def assert_replays(
    recording: str | os.PathLike[str], session: str | os.PathLike[str] | None = None
) -> None:
    """Raise AssertionError unless today's code gives the results that the recording holds."""
    try:
        checked = replay_recording(recording, session, check=True).checked
    except GazewireError as error:
        raise AssertionError(str(error)) from None
    if not checked:
        raise AssertionError(f"{recording}: holds no results, so there was nothing to check")
