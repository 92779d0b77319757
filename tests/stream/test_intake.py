import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazewire.stream.events import Heartbeat, Left, Notice
from gazewire.stream.intake import Intake
from gazewire.stream.rows import LATE, REPEATED, Rows, gaze_rows
from gazewire.testing import STAGE


def samples(times, x=None, y=1.0):
    return gaze_rows("a", times, times if x is None else x, y).data


def rows_of(items):
    return Rows.join([item for item in items if isinstance(item, Rows)])


@given(seed=st.integers(0, 10**6))
def test_every_sample_comes_out_once_and_no_promise_is_broken(seed):
    rng, intake, items = random.Random(seed), Intake("a"), []
    delays = [rng.choice((0, 0, 0, 0, 0.015, 0.05, 3)) for _ in range(200)]
    arrivals = sorted((n / 100 + delay, n / 100) for n, delay in enumerate(delays))
    while arrivals:
        batch, arrivals = arrivals[: (size := rng.randint(1, 5))], arrivals[size:]
        now = batch[-1][0]
        items += intake.idle(now) + intake.take(samples([time for _, time in batch]), now)
    items += intake.leave()
    assert sorted(rows_of(items).time) == [n / 100 for n in range(200)]
    times = [
        item.time[item["late"] == 0] if isinstance(item, Rows) else [item.time] for item in items
    ]
    assert (np.diff(np.concatenate(times)) >= 0).all()
    assert isinstance(items[-1], Left)


def test_a_sender_that_swaps_neighbours_loses_only_the_first():
    intake = Intake("a")
    times = (np.arange(100) / 100).reshape(-1, 2)[:, ::-1].ravel()
    items = [item for time in times for item in intake.take(samples([time]), time)]
    rows = rows_of(items + intake.leave())
    assert rows.time[rows["late"] == LATE].tolist() == [0]


def test_a_repeat_is_flagged_but_another_point_with_the_same_stamp_is_not():
    intake = Intake("a")
    items = [item for x in (1, 1, 2, np.nan, np.nan) for item in intake.take(samples([5], x), 5)]
    assert rows_of(items)["late"].tolist() == [0, REPEATED, 0, 0, REPEATED]


def test_a_silent_sender_is_promised_for_and_what_comes_behind_is_late():
    intake = Intake("a", patience_s=2)
    assert intake.idle(5) == []  # nobody has joined
    intake.take(samples([6]), 6)
    beats = [item for step in range(24, 41) for item in intake.idle(step / 4)]
    assert beats == [Heartbeat(time=step / 4, viewer="a") for step in range(25, 33)]
    items = intake.take(samples([7, 9]), 10)
    assert rows_of(items)["late"].tolist() == [LATE, 0]
    assert "1 late" in items[-1].text


def test_a_source_that_stood_still_promises_nothing_until_it_has_read_its_backlog():
    intake = Intake("a", patience_s=2)
    assert intake.take(samples([6]), 6) and not intake.idle(6)
    assert intake.idle(20) == []
    assert not rows_of(intake.take(samples([7, 19]), 20.1))["late"].any()


def test_a_source_whose_every_pass_is_slow_still_promises():
    intake = Intake("a", patience_s=2)
    intake.take(samples([0]), 0)
    assert [item.time for now in (0, 4, 8, 12) for item in intake.idle(now)] == [2, 6]


@pytest.mark.parametrize("batch", [1, 300])
@pytest.mark.parametrize(
    ("x", "said"), [(-20, "off the screen"), (0.5, "within 2 pixels"), (600, None), (np.nan, None)]
)
def test_gaze_in_the_wrong_units_is_reported_once(x, said, batch):
    intake, data = Intake("a", STAGE.screen), samples(np.arange(300) / 100, x)
    items = [i for part in data.reshape(-1, batch, 5) for i in intake.take(part, part.item(-1))]
    notices = [item.text for item in items if isinstance(item, Notice)]
    assert [said in text for text in notices] == [True] * bool(said)
