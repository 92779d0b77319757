import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Polygon

from gazewire.nodes.area_shapes import Outline
from gazewire.nodes.areas import Areas
from gazewire.replay.batch import run_chain
from gazewire.stream.events import (
    Frame,
    Heartbeat,
    Joined,
    Left,
    Pause,
    Place,
    Report,
    Resume,
    Scroll,
    Start,
    Stop,
)
from gazewire.stream.rows import gaze_rows
from gazewire.stream.stage import Screen, Stage
from gazewire.testing import check_node, simulated_gaze

STAGE = Stage(Screen((1280, 720)), fps=10)
FACE = {"face": {"rect": [100, 100, 200, 100]}}
MOVING = {
    "keyframes": [
        {"frame": 0, "rect": [0, 0, 100, 400]},
        {"frame": 20, "rect": [1000, 0, 100, 400]},
    ]
}
IN, OUT, LOST = (200, 150), (600, 600), (np.nan, np.nan)


def node(areas=FACE, **settings):
    return msgspec.convert({"areas": areas, **settings}, Areas)


def looks(*spans, begin=0.0):
    """100 Hz gaze from pairs of seconds and a point."""
    points = np.concatenate([np.tile(point, (round(s * 100), 1)) for s, point in spans])
    return gaze_rows("v", begin + np.arange(len(points)) / 100, *points.T)


def run(areas, *items, stop_s=None):
    """The trial's areas, and its markers with their times."""
    stop_s = stop_s or items[-1].time[-1] + 0.01
    trial = [
        Joined(time=0, viewer="v", onset=0, own_trials=True),
        Start(time=0, viewer="v", trial=0, stimulus="beach", stamp=0),
        *items,
        Stop(time=stop_s, viewer="v"),
        Left(time=stop_s, viewer="v"),
    ]
    output = []
    outcome = run_chain([areas], [trial], STAGE, lambda _, items: output.extend(items))
    marks = [(m.marker, round(m.time, 3)) for m in output if isinstance(m, Report) and m.marker]
    return outcome.results[0]["areas"], marks


def test_dwell_first_entry_and_visits_do_not_include_the_markers_delay():
    areas, marks = run(node(), looks((0.5, OUT), (1, IN), (0.5, OUT), (0.25, IN)))
    assert areas["face"] == pytest.approx({"dwell_s": 1.25, "first_entry_s": 0.5, "visits": 2})
    assert marks == [
        ("@v enter face", 0.53),
        ("@v leave face", 1.55),
        ("@v enter face", 2.03),
        ("@v leave face", 2.25),
    ]


def test_a_passing_saccade_is_no_visit_unless_markers_are_set_to_be_immediate():
    gaze = looks((0.5, OUT), (0.02, IN), (0.5, OUT))
    assert run(node(), gaze) == ({"face": {"dwell_s": 0, "first_entry_s": None, "visits": 0}}, [])
    assert run(node(enter_s=0, leave_s=0), gaze)[1] == [
        ("@v enter face", 0.5),
        ("@v leave face", 0.52),
    ]


def test_a_blink_with_its_false_samples_neither_ends_a_visit_nor_counts_as_dwell():
    areas, _ = run(node(), looks((1, IN), (0.04, OUT), (0.2, LOST), (0.04, OUT), (1, IN)))
    assert (areas["face"]["visits"], areas["face"]["dwell_s"]) == (1, pytest.approx(2))


def test_missing_rows_are_not_dwell():
    areas, _ = run(node(), looks((1, IN)), looks((1, IN), begin=1.2))
    assert (areas["face"]["visits"], areas["face"]["dwell_s"]) == (1, pytest.approx(2))


def test_jitter_across_the_edge_is_one_visit():
    x = 300 + np.repeat(np.random.default_rng(0).normal(0, 5, 50), 10)
    gaze = gaze_rows("v", np.arange(500) / 100, x, 150)
    areas, _ = run(node(), gaze)
    assert areas["face"]["visits"] == 1
    assert areas["face"]["dwell_s"] == pytest.approx((x < 300).sum() / 100)
    assert run(node(margin_px=0), gaze)[0]["face"]["visits"] > 5


@pytest.mark.parametrize("silence", [Heartbeat(time=3, viewer="v"), looks((2, LOST), begin=1)])
def test_lost_gaze_ends_a_visit(silence):
    areas, marks = run(node(), looks((1, IN)), silence, stop_s=5)
    assert marks[1] == ("@v leave face", 1.39)
    assert areas["face"]["dwell_s"] == pytest.approx(1)


def test_a_moving_area_passes_through_a_still_gaze_and_follows_pauses_and_seeks():
    still = (525, 100)
    assert run(node({"car": MOVING}), looks((3, still)))[0]["car"] == pytest.approx(
        {"dwell_s": 0.2, "first_entry_s": 0.9, "visits": 1}
    )
    areas, _ = run(
        node({"car": MOVING}),
        looks((0.5, still)),
        Pause(time=0.5, viewer="v", stamp=0.5),
        Resume(time=2.5, viewer="v", stamp=2.5),
        looks((2.5, still), begin=2.5),
        Frame(time=5, viewer="v", index=10, stamp=5, held=True),
        looks((1, still), begin=5),
    )
    assert areas["car"] == pytest.approx({"dwell_s": 1.2, "first_entry_s": 2.9, "visits": 2})


def test_areas_follow_the_stimulus_on_the_screen_and_keep_to_their_stimulus_and_frames():
    face = FACE["face"]
    areas, _ = run(
        node({"late": face | {"frames": [5, 8]}, "elsewhere": face | {"stimulus": "golf"}}),
        Place(time=0, viewer="v", rect=(640, 0, 640, 360)),
        Scroll(time=0, viewer="v", x=0, y=70),
        looks((1, (740, 5))),
    )
    assert areas == {"late": pytest.approx({"dwell_s": 0.3, "first_entry_s": 0.5, "visits": 1})}


def test_fixations_count_for_their_duration_and_mark_at_once():
    fixations = gaze_rows("v", [0, 0.7, 1], [200, 210, 600], 150, [0.65, 0.25, 0.3])
    areas, marks = run(node(), fixations, stop_s=2)
    assert areas["face"]["dwell_s"] == pytest.approx(0.9)
    assert marks == [("@v enter face", 0), ("@v leave face", 1)]


@given(st.integers(0, 10_000))
def test_polygons_agree_with_matplotlib(seed):
    rng = np.random.default_rng(seed)
    corners, points = rng.random((7, 2)), rng.random((50, 2))
    outline = Outline(tuple(map(tuple, corners)))
    expected = Polygon(corners).contains_points(points)
    assert [outline.holds(*point) for point in points] == expected.tolist()


@pytest.mark.parametrize("rate_hz", [8, 120])
def test_output_is_the_same_at_any_chunking(rate_hz):
    half, roof = {"rect": [0, 0, 640, 720]}, {"polygon": [[0, 720], [640, 0], [1280, 720]]}
    areas = node({"half": half, "roof": roof, "car": MOVING}, blink_s=0.2)
    check_node(areas, simulated_gaze(20, rate_hz), memory=rate_hz == 120)


@pytest.mark.parametrize(
    ("area", "message"),
    [
        ({}, "exactly one of"),
        ({"rect": [0, 0, -5, 5]}, "> 0"),
        ({"polygon": [[0, 0], [1, 1]]}, "length >= 3"),
        ({"polygon": [[0, 0]] * 1001}, "length <= 1000"),
        ({"keyframes": MOVING["keyframes"][::-1]}, "frame 0 follows 20"),
        ({"keyframes": [{"frame": 0}]}, "either `rect` or `polygon`"),
        (FACE["face"] | {"frames": [5, 5]}, "B must be above A"),
    ],
)
def test_a_bad_area_is_refused(area, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        node({"bad": area})


@pytest.mark.parametrize(
    "rows",
    [
        looks((0.2, IN), (0.3, OUT), (1, IN), begin=-1),
        gaze_rows("v", [-1, -0.8, -0.5], *np.transpose([IN, OUT, IN]), [0.2, 0.3, 1]),
    ],
)
def test_gaze_before_the_stimulus_began_does_not_count(rows):
    items = [Joined(time=-1, viewer="v", onset=0), rows, Left(time=rows.time[-1], viewer="v")]
    found = run_chain([node()], [items], STAGE).results[0]
    expected = {"dwell_s": 0.5, "first_entry_s": 0, "visits": 1}
    assert found["areas"]["face"] == pytest.approx(expected)
    assert found["gaze_s"] == pytest.approx(0.5)
