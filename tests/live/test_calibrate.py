import itertools
import math
import threading

import numpy as np
import pytest
from pylsl import local_clock

from gazewire.live.calibrate import calibrate
from gazewire.live.calibrate.desk import Desk
from gazewire.nodes.sources.calibration import Calibration
from gazewire.nodes.sources.tobii.calibrator import TobiiCalibrator
from gazewire.nodes.sources.validation import judge, look_at
from gazewire.session import load_session
from gazewire.stream.calibration import Calibrator, Target
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy, Gap, Notice, end_time, start_time
from gazewire.stream.lsl.outlets import gaze_outlet
from gazewire.stream.rows import Rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Screen
from gazewire.stream.world import Context
from support import invoke, tobii, wait_for
from support.calibration import Player

SCREEN = Screen((1000, 500), (500, 250), 600)


@pytest.fixture
def device(monkeypatch, tmp_path):
    device = tobii.Device(tobii.Eyes(tmp_path))
    tobii.install(monkeypatch, [device])
    return device


@pytest.fixture
def session(tmp_path, name):
    return tobii.session_file(tmp_path, name)


def looking(device, off=0.0):
    return lambda place: device.eyes.look((place[0] + off, place[1]))


def stored(session):
    return Calibration.read(session.parent / "seat.calibration")


def test_accuracy_and_precision_are_visual_angles():
    x = 500 + 2 * 600 * np.tan(np.radians([1.9, 2.1] * 50))
    gaze = np.column_stack((x, np.full(100, 250), np.arange(100) / 100))
    gaze[40:50, :2] = np.nan
    gaze[:10, 0] = 0  # still travelling
    look = look_at(Target(x_px=500, y_px=250, start=0.1, stop=1), gaze, SCREEN)
    assert look.accuracy_deg == pytest.approx(2, abs=1e-3)
    assert look.precision_deg == pytest.approx(0.2)
    assert look.error_px == pytest.approx(1200 * math.tan(math.radians(2)), rel=1e-3)
    assert look.valid == pytest.approx(80 / 90)


@pytest.mark.parametrize(
    ("offsets_px", "lost", "poor"),
    [
        ([5] * 6, 0, ""),
        ([50] * 6, 0, "over the limit"),
        ([0] * 5 + [100], 0, "one target is off"),
        ([0] * 5 + [math.nan], 0, "no gaze at 1 of 6"),
        ([0] * 6, 4, "40% of the samples were lost"),
    ],
)
def test_a_good_mean_hides_no_bad_target(offsets_px, lost, poor):
    looks = []
    for offset in offsets_px:
        gaze = np.tile([500.0 + offset, 250, 0.5], (10, 1))
        gaze[:lost, :2] = np.nan
        looks.append(look_at(Target(x_px=500, y_px=250, start=0, stop=1), gaze, SCREEN))
    found = judge(looks, limit_deg=1.5).poor
    assert poor in found and bool(found) == bool(poor)


@pytest.mark.parametrize("points", [5, 13])
def test_calibrating_stores_the_trackers_data_and_the_measured_error(device, session, points):
    device.calibrating = True  # as a crashed program left it
    device.blinks = 1
    player = Player(looking(device, off=0.02))  # 8 mm at 600 mm
    outcome = calibrate(session, participant="ann", points=points, on_url=player)
    assert outcome.accuracy_deg == pytest.approx(0.74, abs=0.15) and not outcome.poor
    calibration = stored(session)
    assert calibration.data == device.calibration == f"fit 1 of {points}".encode()
    assert (calibration.participant, calibration.validation.error_px) == ("ann", outcome.error_px)
    places = [tuple(state["place"]) for state in player.seen("target")]
    np.testing.assert_allclose(device.collected, places[:points])
    assert len(set(places)) == points + 6, "validation has targets of its own"
    assert not device.calibrating


def test_the_head_movement_step_comes_last(device, session, monkeypatch):
    monkeypatch.setattr(TobiiCalibrator, "head_movement_s", 0.05)
    calibrate(session, on_url=(player := Player(looking(device))))
    assert [n for n, state in enumerate(player.seen("target")) if state["moving_head"]] == [5]


def test_the_next_participant_loses_nothing(device, session):
    for participant in ("ann", "bob", "cy"):
        calibrate(session, participant=participant, on_url=Player(looking(device)))
    kept = [Calibration.read(path) for path in session.parent.glob("seat-*.calibration")]
    assert {(c.participant, c.data) for c in kept} == {
        ("ann", b"fit 1 of 5"),
        ("bob", b"fit 2 of 5"),
    }
    assert stored(session).participant == "cy"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"fit_status": tobii.Status.failure}, "could not fit"),
        ({"fit_status": tobii.Status.success_left_eye}, "only the left eye"),
        ({"blinks": 4}, "no eyes at 2"),
    ],
)
def test_a_failed_calibration_cannot_be_accepted_and_is_undone(device, session, fault, reason):
    vars(device).update(fault)
    with pytest.raises(GazewireError, match=f"nothing was changed.*{reason}"):
        calibrate(session, on_url=Player(looking(device), ["accept"]))
    assert (device.calibrating, device.calibration) == (False, b"factory")
    assert not list(session.parent.glob("*.calibration"))


def test_a_rejected_calibration_is_undone(device, session):
    player = Player(looking(device, off=0.1), ["redo", "cancel"])
    with pytest.raises(GazewireError, match="cancelled"):
        calibrate(session, on_url=player)
    assert [bool(state["validation"]["poor"]) for state in player.seen("result")] == [True, True]
    assert (device.fits, device.calibration) == (2, b"factory")


def test_ctrl_c_leaves_calibration_mode(device, session, monkeypatch):
    def interrupt(self, coordinates):
        assert device.calibrating
        raise KeyboardInterrupt

    monkeypatch.setattr(tobii.EyeTracker, "calibration_collect_data", interrupt)
    with pytest.raises(KeyboardInterrupt):
        calibrate(session, on_url=Player(looking(device)))
    assert not device.calibrating


def test_unplugging_fails_the_attempt(device, session):
    with pytest.raises(GazewireError, match="connection to the tracker was lost"):
        calibrate(session, on_url=Player(lambda place: device.unplug(), ["cancel"]))


def test_validating_keeps_the_calibration_and_its_owner(device, session):
    calibrate(session, participant="ann", on_url=Player(looking(device)))
    with pytest.raises(GazewireError, match="that of 'ann'"):
        calibrate(session, task="validate", participant="bob")
    outcome = calibrate(session, task="validate", on_url=Player(looking(device, off=0.1)))
    assert "over the limit" in outcome.poor
    assert (stored(session).participant, stored(session).data) == ("ann", b"fit 1 of 5")
    assert stored(session).events(0, "seat")[-1].level == "warning"


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (("distance_mm = 600", ""), [], "needs `pixels`, `mm` and `distance_mm`"),
        (("", ""), ["--node", "set"], "Did you mean 'seat'"),
        (("", ""), ["--limit", "-1"], "limit_deg"),
        (("seat.calibration", "session.toml"), [], "is not a gazewire calibration"),
        (("[nodes.seat]", '[nodes.b]\nkind = "tobii"\n[nodes.seat]'), [], "b, seat with --node"),
    ],
)
def test_refusals_come_before_the_tracker_is_touched(device, session, edit, arguments, message):
    session.write_text(session.read_text().replace(*edit))
    done = invoke("calibrate", session, "--no-browser", *arguments)
    assert done.exit_code == 1 and message in done.output
    assert not device.connections


@pytest.fixture
def running(device, session):
    """What the source sends, while a thread reads it as a session does."""
    loaded = load_session(session)
    desk = Desk(source=loaded.nodes["seat"].build(calibration=None), session_file=session)
    desk.open(Context(loaded.name, "seat", loaded.stage, SessionClock(local_clock)))
    items, over = [], threading.Event()

    def read():
        while not over.is_set():
            items.extend(desk.read(0.01))

    (thread := threading.Thread(target=read)).start()
    yield items
    over.set()
    thread.join()
    desk.close()
    assert sum(len(item) for item in items if isinstance(item, Rows)) >= len(device.stamps) - 100


def of(kind, items):
    return wait_for(lambda: [item for item in items if isinstance(item, kind)])


def test_a_running_source_is_calibrated_in_place(device, session, running):
    outcome = calibrate(session, participant="bob", on_url=Player(looking(device)))
    assert outcome.live and len(device.connections) == 1
    (accuracy,) = of(Accuracy, running)
    assert (accuracy.error_px, accuracy.values["participant"]) == (outcome.error_px, "bob")
    assert of(Gap, running)[0].time < accuracy.time
    timed = [item for item in running if not isinstance(item, Notice)]
    assert all(end_time(a) <= start_time(b) for a, b in itertools.pairwise(timed))


def test_a_drift_check_is_corrected_where_the_source_can(device, session, running, monkeypatch):
    drift = {"task": "drift", "on_url": Player(looking(device, off=0.05))}
    assert not calibrate(session, **drift).corrected
    assert "not corrected" in of(Notice, running)[0].text

    shifts = []
    monkeypatch.setattr(TobiiCalibrator, "shift", lambda _, *px: not shifts.append(px))
    assert calibrate(session, task="drift", on_url=Player(looking(device, off=0.05))).corrected
    assert np.sum(shifts, axis=0) == pytest.approx([-64, 0], abs=5)
    assert not list(session.parent.glob("*.calibration"))


def test_a_caller_who_hangs_up_cancels_and_a_second_is_refused(device, session, running):
    def at_the_first_dot(url):
        with pytest.raises(GazewireError, match="being calibrated"):
            calibrate(session)
        Player(looking(device), [])(url)
        wait_for(lambda: device.collected)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        calibrate(session, on_url=at_the_first_dot)
    wait_for(lambda: any("cancelled" in notice.text for notice in of(Notice, running)))
    assert (device.calibrating, device.calibration) == (False, b"factory")


def test_a_running_source_refuses_a_screen_that_it_does_not_have(device, session, running):
    session.write_text(session.read_text().replace("distance_mm = 600", "distance_mm = 900"))
    with pytest.raises(GazewireError, match=r"\[screen\] has been changed"):
        calibrate(session, on_url=Player(looking(device)))


def test_a_refused_check_leaves_the_running_tracker_as_it_was(
    session, device, running, monkeypatch
):
    calibrate(session, participant="ann", on_url=Player(looking(device)))
    closed = []
    monkeypatch.setattr(TobiiCalibrator, "close", lambda self: closed.append(self))
    with pytest.raises(GazewireError, match="that of 'ann'"):
        calibrate(session, task="validate", participant="bob")
    assert len(closed) == 1


def test_any_lsl_sender_is_validated(session, name, monkeypatch):
    for setting in ("settle_s", "validate_s"):
        monkeypatch.setattr(Calibrator, setting, 0.1)
    text = session.read_text().replace('"tobii"', '"lsl"')
    session.write_text(text.replace('address = "fake"', f'stream = "{name}"'))
    outlet, over, places = gaze_outlet(name), threading.Event(), [(0.5, 0.5)]

    def send():
        while not over.wait(0.005):
            now, (x, y) = local_clock(), places[-1]
            outlet.push_sample([1280 * x, 720 * y + 32], now)

    threading.Thread(target=send, daemon=True).start()
    try:
        outcome = calibrate(session, on_url=Player(places.append))
    finally:
        over.set()
    assert (outcome.task, outcome.error_px) == ("validate", pytest.approx(32))
    assert (stored(session).source, stored(session).data, len(places)) == ("lsl", b"", 7)
