import csv
import importlib.util

import numpy as np
import pytest

import support
from gazewire.nodes.fixations.node import Fixations
from gazewire.replay.batch import run_chain
from gazewire.stream.events import Joined, Left, Page
from gazewire.stream.rows import Rows, gaze_rows
from gazewire.testing import STAGE, check_node
from support.reading import dwell, fixate, run, trial

methods = pytest.mark.parametrize("method", ["ivt", "idt"])


def found(node, *items):
    return Rows.join([item for item in run(node, *items)[1] if isinstance(item, Rows)])


@methods
def test_keeps_the_rules_of_replay(method):
    check_node(Fixations(method=method))


@pytest.mark.parametrize("window_s", [0, 0.02, 0.3])
@pytest.mark.parametrize("min_duration_s", [0, 0.06])
def test_any_chunking_of_noisy_gaze_with_bunched_stamps(window_s, min_duration_s):
    rng = np.random.default_rng(0)
    time = rng.choice([0, 0.004, 0.004, 0.01, 0.2], 1500, p=[0.2, 0.4, 0.3, 0.095, 0.005]).cumsum()
    x, y = rng.uniform(0, 700, (2, 30)).repeat(50, axis=1) + rng.normal(0, 1.5, (2, 1500))
    x[rng.random(1500) < 0.01] = np.nan
    node = Fixations(window_s=window_s, min_duration_s=min_duration_s)
    check_node(node, trial(gaze_rows("v", time, x, y)), memory=False)


@methods
@pytest.mark.parametrize("rate_hz", [30, 120, 1200])
def test_finds_fixations_on_uneven_stamps(method, rate_hz):
    rng = np.random.default_rng(0)
    places = np.array([(100, 100), (400, 120), (700, 500)])
    rows = dwell(places, seconds=0.4, rate_hz=rate_hz)
    rows.data[:, -1] += rng.uniform(0, 0.6 / rate_hz, len(rows))
    rows.data[:, :2] += rng.normal(0, 1.5, (len(rows), 2))
    fixations = found(Fixations(method=method), rows)
    assert fixations.data[:, :2] == pytest.approx(places, abs=2)
    assert fixations["onset"] == pytest.approx([0, 0.4, 0.8], abs=2 / rate_hz)
    assert fixations["duration"] == pytest.approx(0.4, abs=3 / rate_hz)


@methods
@pytest.mark.parametrize(
    "between",
    [[], [gaze_rows("v", 0.3, np.nan, np.nan)], [Page(time=0.3, viewer="v", name="next")]],
    ids=["missing rows", "lost gaze", "page turn"],
)
def test_never_spans_a_break(method, between):
    again = 0.31 if between else 0.5
    before, after = (dwell([(50, 50)], start, seconds=0.3) for start in (0, again))
    fixations = found(Fixations(method=method), before, *between, after)
    assert fixations["onset"] == pytest.approx([0, again])
    assert fixations["duration"] == pytest.approx([0.29, 0.29])


def test_fixations_pass_through():
    assert found(Fixations(), fixate([(1, 2)], 3)).data.tolist() == [[1, 2, 0.2, 3, 0, 3]]


@methods
def test_agrees_with_pymovements(method):
    support.need(importlib.util.find_spec("pymovements"), "pymovements")
    from pymovements import events

    folder = support.data("video/gazecom")
    first = next(csv.DictReader((folder / "manifest.csv").read_text("utf-8").splitlines()))
    x, y = np.genfromtxt(folder / first["file"], delimiter=",", skip_header=1, usecols=(1, 2)).T
    steps, degrees = np.arange(len(x)) * 4, np.column_stack((x, y)) / 26.7
    node = Fixations(method=method, window_s=0, min_duration_s=0.1, px_per_degree=26.7)
    ours = found(node, gaze_rows("v", steps / 1000, x, y))
    onsets, offsets = (np.rint(1000 * (ours["onset"] + d)) for d in (0, ours["duration"]))
    if method == "ivt":  # ours begin one sample earlier, where the eye landed
        speeds = np.diff(degrees, axis=0, prepend=np.nan) * 250
        theirs = events.ivt(speeds, steps, minimum_duration=96, velocity_threshold=30).frame
        assert (onsets + 4).tolist() == theirs["onset"].to_list()
        assert offsets.tolist() == theirs["offset"].to_list()
    else:  # theirs take in the sample that ends them
        theirs = events.idt(degrees, steps, minimum_duration=104, dispersion_threshold=1).frame
        inside = [
            ((steps[:, None] >= np.array(begin)) & (steps[:, None] <= np.array(end))).any(axis=1)
            for begin, end in ((onsets, offsets), (theirs["onset"], theirs["offset"]))
        ]
        assert (inside[0] == inside[1]).mean() > 0.96
    assert len(ours) == pytest.approx(len(theirs), rel=0.05) and len(ours) > 20


@methods
def test_a_fixation_that_ended_before_the_stimulus_began_does_not_count(method):
    x = np.repeat([100.0, 400, 700], 100)
    gaze = gaze_rows("v", np.arange(300) / 100 - 1.5, x, x)
    items = [Joined(time=-1.5, viewer="v", onset=0), gaze, Left(time=1.5, viewer="v")]
    assert run_chain([Fixations(method=method)], [items], STAGE).results[0]["fixations"] == 2
    check_node(Fixations(method=method), items, memory=False)
