import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazewire.nodes.clock.lanes import Lanes
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Heartbeat, Notice, Page, Place, Scroll, Start, Stop
from gazewire.stream.markers import Marker, parse_marker
from gazewire.stream.stage import Stage


def send(lanes, text, stamp):
    return lanes.apply(parse_marker(text), stamp)


def promise(lanes, now):
    (beat,) = lanes.beat(now)
    return beat.time


def test_the_promise_trails_between_trials_and_leads_within_them():
    lanes = Lanes(Stage(fps=50), patience_s=2)
    assert promise(lanes, 10) == 8
    send(lanes, "start clip", 10)
    assert promise(lanes, 10) == pytest.approx(10.02)
    send(lanes, "stop", 11)
    assert promise(lanes, 14) == 12


def test_the_promise_waits_for_frames_once_every_one_is_announced():
    lanes = Lanes(Stage(), patience_s=2)
    for text in ("start clip", "frame 0", "frame 1"):
        send(lanes, text, 10)
    assert promise(lanes, 13) == 11


def test_a_late_marker_keeps_its_stamp_but_acts_from_the_promise():
    lanes = Lanes(Stage(), patience_s=2)
    lanes.beat(10)
    (start,) = send(lanes, "start clip", 5)
    assert (start.stamp, start.time) == (5, 8)


def test_trials_are_numbered_on_after_a_restart():
    before, after = Lanes(Stage(), 2), Lanes(Stage(), 2)
    texts = ("participant ann", "start a", "stop", "participant bo", "@left participant cy")
    after.resume([event for at, text in enumerate(texts) for event in send(before, text, at)])
    starts = [(start.viewer, start.trial, start.participant) for start in send(after, "start b", 9)]
    assert starts == [("", 1, "bo"), ("left", 1, "cy")]


@pytest.mark.parametrize(
    ("before", "carried"),
    [
        ([(4.9, "place 0 0 5 5"), (4.9, "page two"), (4.9, "scroll 0 9")], [Place, Page, Scroll]),
        ([(4.9, "scroll 0 9"), (4.95, "page two")], [Page]),
        ([(2, "page one"), (4.9, "scroll 0 9")], []),
    ],
)
def test_what_comes_just_before_a_start_is_for_that_trial_though_another_runs(before, carried):
    lanes = Lanes(Stage(), 2)
    for stamp, text in [(1, "start a"), *before]:
        send(lanes, text, stamp)
    assert [type(event) for event in send(lanes, "start b", 5)] == [Stop, *carried, Start]


@given(seed=st.integers(0, 10**6))
def test_no_event_falls_behind_a_promise_and_trials_never_overlap(seed):
    rng, lanes, events = random.Random(seed), Lanes(Stage(), 0.5), []
    verbs = ("start a", "stop", "abort", "frame 1", "frame 2", "pause", "participant x")
    for step in range(100):
        text = rng.choice(("", "", "@a ", "@b ")) + rng.choice(verbs)
        events += lanes.beat(step / 10) + send(lanes, text, step / 10 - rng.choice((0, 0.01, 2)))
    latest, running = {"": -1e99}, {"": False}
    for event in events + lanes.end(10):
        for viewer in (event.viewer, *(event.others if isinstance(event, Heartbeat) else ())):
            running.setdefault(viewer, running[""])
            if not isinstance(event, Notice):
                assert event.time >= latest.get(viewer, latest[""])
                latest[viewer] = event.time
            if isinstance(event, Start | Stop):
                assert running[viewer] == isinstance(event, Stop)
                running[viewer] = isinstance(event, Start)
    assert not any(running.values())


@pytest.mark.parametrize(
    ("text", "marker"),
    [
        ("  START  my clip ", Marker("start", "my clip")),
        ("@seat%201 frame 7", Marker("frame", "7", (7,), "seat 1")),
        ("S 12", Marker("start", "beach")),
        ("onset golf", Marker("start", "golf")),
        ("started", None),
        ("", None),
    ],
)
def test_markers_are_parsed(text, marker):
    assert parse_marker(text, {"S 12": "start beach", "onset": "start"}) == marker


@pytest.mark.parametrize(
    "text", ["frame", "frame nan", "scroll 1", "participant", "place 0 0 0 5", 'page {"words": 1}']
)
def test_a_malformed_marker_is_refused(text):
    with pytest.raises(GazewireError, match=text.split()[0]):
        send(Lanes(Stage(), 2), text, 0)
