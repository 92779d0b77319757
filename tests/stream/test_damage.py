"""A trial that lacks gaze is partial, whether its source learns of that before or after its end."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazewire.nodes.clock.lanes import Lanes
from gazewire.nodes.sync import Sync
from gazewire.replay.digest import Digest
from gazewire.replay.late import LateRows
from gazewire.replay.results import Results
from gazewire.stream.graph import Graph
from gazewire.stream.intake import Intake
from gazewire.stream.markers import parse_marker
from gazewire.stream.node import Node
from gazewire.stream.rows import LATE, Rows, gaze_rows
from gazewire.testing import STAGE, rechunk

TRIALS = [(1, 4), (4, 5), (6, 11), (12, 13)]
END_S, STEP_S = 20, 0.05
TIMES = (np.arange(END_S * 100) + 0.5) / 100


class Second(Node):
    """Hears of trials and gaze only through the node before it."""

    takes = ("frames",)

    def update(self, frames):
        pass

    def stop(self, stop):
        return {"second": True}


def sent(arrivals, times=TIMES, gone=None, duration=np.nan):
    """A source's items. `gone` is when it finds the sender away, and when that last answered."""
    intake, items = Intake("a", patience_s=2), []
    steps = np.ceil(arrivals / STEP_S)
    for step in range(round((END_S + 10) / STEP_S)):
        now = step * STEP_S
        if (due := steps == step).any():
            durations = np.broadcast_to(duration, times.shape)[due]
            items += intake.take(gaze_rows("a", times[due], times[due], 1, durations).data, now)
        if gone and step == round(gone[0] / STEP_S):
            items += intake.sender_gone(answered_at=gone[1])
        items += intake.idle(now)
    return items + intake.leave()


def held_back(*stalls):
    arrivals = TIMES.copy()
    for since, until in stalls:
        arrivals[(arrivals > since) & (arrivals < until)] = until
    return arrivals


def scored(items, seed=0, pause=()):
    """Whether each trial is partial, on which both nodes must agree, and the digest."""
    lanes, digest = Lanes(STAGE, 2.0), Digest()
    results = {"frames": Results({"frames": set()}), "second": Results({"second": set()})}

    def collect(name, output):
        results[name].add(name, output)
        digest.add(name, output)

    nodes = {"frames": (Sync(), {"gaze": "gaze", "clock": "clock"})}
    graph = Graph(STAGE, nodes | {"second": (Second(), {"frames": "frames"})}, collect)
    markers = [pair for trial in TRIALS for pair in zip(trial, ("start clip", "stop"), strict=True)]
    markers += zip(pause, ("pause", "resume"), strict=False)
    for time, text in sorted(markers, key=lambda marker: marker[0]):
        graph.feed("clock", lanes.apply(parse_marker(text), float(time)))
    graph.feed("clock", lanes.end(99.0))
    for batch in rechunk(items, seed) if seed else [items]:
        graph.feed("gaze", batch)
    graph.end("gaze"), graph.end("clock")
    first, second = ([result["partial"] for result in own] for own in results.values())
    assert first == second
    return first, digest.hex()


def with_late_rows(items):
    return list(LateRows(items).restored(items))


@given(seed=st.integers(1, 10**6))
def test_the_trials_with_a_stretch_of_late_gaze_are_the_partial_ones(seed):
    rng = random.Random(seed)
    starts = rng.uniform(0.2, 4), rng.uniform(9, 13)
    items = sent(held_back(*((since, since + rng.uniform(1, 5)) for since in starts)))
    rows = Rows.join([item for item in items if isinstance(item, Rows)])
    late = rows.time[rows["late"] == LATE]
    partial, digest = scored(items)
    for (start, stop), is_partial in zip(TRIALS, partial, strict=True):
        late_rows = ((late >= start) & (late < stop)).sum()
        assert is_partial == (late_rows > 10) or 9 <= late_rows <= 11
    assert scored(items, seed) == (partial, digest)
    assert not any(scored(with_late_rows(items))[0])


@pytest.mark.parametrize(
    ("cut_s", "partial"),
    [
        (7, [False, False, True, True]),
        (10, [False, False, True, True]),  # the trial has ended by the time that the cut is known
        (10.6, [False, False, False, True]),
        (3, [True, True, True, True]),
    ],
)
def test_a_sender_that_never_returns_is_away_from_its_last_sign_of_life(cut_s, partial):
    times = TIMES[: round(100 * cut_s)]
    assert scored(sent(times, times, gone=(cut_s + 4, cut_s - 0.7)))[0] == partial


def test_a_cut_that_is_known_only_as_it_ends_makes_its_trial_partial_until_late_rows_count():
    items = sent(held_back((6.5, 10.6)), gone=(10.3, 6))
    assert scored(items)[0] == [False, False, True, False]
    assert not any(scored(with_late_rows(items))[0])


def test_a_sender_that_has_nothing_to_say_leaves_its_trials_whole():
    times = TIMES[(TIMES < 2) | ((TIMES > 7) & (TIMES < 8))]
    assert not any(scored(sent(times, times, gone=(25, 24.5)))[0])


def test_a_fixation_that_outlasts_the_patience_makes_its_trial_partial():
    times, durations = np.array([0.5, 6.2, 6.4, 10.5, 12.1]), np.array([0.2, 0.2, 4, 0.2, 0.2])
    assert scored(sent(times + durations, times, duration=durations))[0] == [0, 0, 1, 0]


@pytest.mark.parametrize(("span_s", "partial"), [(0.01, False), (0.3, False), (1, True)])
def test_gaze_that_is_overtaken_harms_its_trial_only_if_there_is_much_of_it(span_s, partial):
    arrivals = np.where((TIMES > 2) & (2 + span_s > TIMES), 9, TIMES)
    assert scored(sent(arrivals))[0] == [partial, False, False, False]


def test_two_strays_far_apart_and_a_second_eyes_fixation_harm_no_trial():
    assert not any(scored(sent(np.where(np.isin(TIMES, TIMES[[210, 330]]), 3.9, TIMES)))[0])
    times, arrivals = np.array([1.2, 1.996, 2, 2.3]), np.array([1.5, 2.4, 2.3, 2.6])
    items = sent(arrivals, times, duration=0.24)
    assert any(isinstance(item, Rows) and item["late"].any() for item in items)
    assert not any(scored(items)[0])


@pytest.mark.parametrize(
    ("stall", "pause", "partial"),
    [
        ((7, 10), (6.9, 10), False),
        ((7, 10), (7.5, 10), True),
        ((9, 13.5), (8.9,), False),  # known only after the trial, which ends in its pause
        ((9, 13.5), (8.9, 10), True),
    ],
)
def test_late_gaze_does_no_harm_in_a_pause(stall, pause, partial):
    assert scored(sent(held_back(stall)), pause=pause)[0] == [False, False, partial, False]
