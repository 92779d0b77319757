import importlib.machinery
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pylsl import local_clock

from gazewire.nodes.sources.calibration import Calibration, Validation
from gazewire.nodes.sources.tobii.source import TobiiSource
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy, Gap, Joined, Left, Notice
from gazewire.stream.rows import Rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Screen, Stage
from gazewire.stream.world import Context
from support import NO_TRACKER, need, tobii, wait_for

SCREEN = Screen((1920, 1080))


@pytest.fixture
def device(monkeypatch, tmp_path):
    device = tobii.Device(tobii.Eyes(tmp_path))
    tobii.install(monkeypatch, [device])
    return device


class Running:
    def __init__(self, **settings):
        self.clock = SessionClock(local_clock, epoch=local_clock())
        self.source = TobiiSource(**settings)
        self.source.open(Context("s", "p01", Stage(SCREEN), self.clock))
        self.items = []

    def until(self, condition):
        wait_for(lambda: self.items.extend(self.source.read(0.01)) or condition())
        return self

    def of(self, kind):
        return [item for item in self.items if isinstance(item, kind)]

    def samples(self, count):
        count += sum(map(len, self.of(Rows)))
        return Rows.join(self.until(lambda: sum(map(len, self.of(Rows))) >= count).of(Rows))


def stored(**changes):
    fields = {"source": "tobii", "screen": SCREEN, "device": "Tobii Pro Spectrum TPSP1-01"}
    validation = Validation(error_px=20, accuracy_deg=0.4)
    return Calibration(**fields | changes, data=b"ann's", participant="ann", validation=validation)


def test_a_slow_consumer_at_1200_hz_gets_every_sample_at_its_capture_time(device):
    running = Running(rate_hz=1200, patience_s=0.2)
    for _ in range(3):
        running.samples(1)
        away_until = local_clock() + 0.3
        wait_for(lambda: local_clock() > away_until)  # noqa: B023
    running.items += running.source.close()
    rows = Rows.join(running.of(Rows))
    assert len(rows) == len(device.stamps) > 1000
    assert rows.time + running.clock.epoch == pytest.approx(device.stamps, abs=2e-4)
    assert not rows["late"].any() and not running.of(Gap)
    assert isinstance(running.items[0], Joined) and isinstance(running.items[-1], Left)


@pytest.mark.parametrize("eye", ["both", "left", "right"])
def test_rows_hold_the_dump_in_pixels(device, eye):
    rows = Running(eye=eye).samples(60).cut(0, 60)
    dump = {key: values[:60].astype(float) for key, values in tobii.dump().items()}
    x = {side: 1920 * dump[f"{side}_gaze_point_on_display_area_x"] for side in tobii.SIDES}
    x["both"] = np.ma.masked_invalid([x["left"], x["right"]]).mean(axis=0).filled(np.nan)
    assert np.isnan(x["both"]).any() and (np.isnan(x["left"]) != np.isnan(x["right"])).any()
    np.testing.assert_allclose(rows["x"], x[eye])
    np.testing.assert_allclose(rows["right_y"], 1080 * dump["right_gaze_point_on_display_area_y"])
    np.testing.assert_array_equal(rows["left_valid"], dump["left_gaze_point_valid"])
    np.testing.assert_array_equal(rows["left_pupil"], dump["left_pupil_diameter"])
    assert (rows["left_openness"] == 11).all()


def test_a_tracker_without_eye_openness_works(device):
    device.has_openness = False
    rows = Running().samples(20)
    assert np.isnan(rows["left_openness"]).all() and np.isfinite(rows["x"]).any()


def test_rate_and_calibration_are_left_alone(device):
    running = Running()
    running.samples(1)
    running.source.close()
    assert (device.frequency, device.calibration) == (600, b"factory")


def test_an_empty_first_search_is_repeated_and_the_older_sdk_is_tried(device, monkeypatch):
    tobii.install(monkeypatch, old=[device])
    device.empty_searches = 1
    assert len(Running().samples(1))


def test_one_of_several_trackers_must_be_named(device, monkeypatch):
    other = tobii.Device(device.eyes)
    other.serial, other.address = "TPFC2-02", "tobii-prp://other"
    tobii.install(monkeypatch, [device, other])
    with pytest.raises(GazewireError, match=r"TPSP1-01.*TPFC2-02.*`serial`"):
        TobiiSource().probe()
    assert Running(serial="tpfc2-02").source.connection.serial == other.serial
    assert Running(address=other.address).source.connection.serial == other.serial


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serial": "X", "search_s": 0.01}, "no Tobii tracker X answered .found .* TPSP1-01"),
        ({"address": "tet-tcp://x", "search_s": 0.01}, "at tet-tcp://x answered"),
        ({"rate_hz": 250}, "runs at 60, 600, 1200 Hz"),
        ({"calibration": stored(device="Nano 7")}, "made with Nano 7"),
        ({"calibration": stored(source="webcam")}, "made with a webcam source"),
        ({"calibration": stored(screen=Screen((800, 600)))}, "screen of 800 x 600"),
    ],
)
def test_refusals_name_the_cause(device, settings, message):
    with pytest.raises(GazewireError, match=message):
        Running(**settings)
    assert device.calibration == b"factory"


@pytest.mark.parametrize("settings", [{"rate_hz": 250}, {"calibration": stored(device="Nano 7")}])
def test_a_probe_refuses_what_a_session_would(device, settings):
    with pytest.raises(GazewireError, match="TPSP1-01"):
        TobiiSource(**settings).probe()


def test_a_missing_package_names_the_extra(monkeypatch):
    for name in ("TittaPy_v1", "TittaPy_v2"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(GazewireError, match=r"gazewire\[tobii\]"):
        TobiiSource().probe()


def test_a_stored_calibration_is_applied_and_announced(device):
    device.calibrating = True  # as a crash left it
    running = Running(calibration=stored())
    running.samples(1)
    assert (device.calibration, device.calibrating) == (b"ann's", False)
    joined, accuracy, notice = running.items[:3]
    assert isinstance(accuracy, Accuracy) and accuracy.time == joined.time
    assert (accuracy.error_px, accuracy.values["participant"]) == (20, "ann")
    assert "'ann'" in notice.text


@pytest.mark.parametrize(("notify", "restore"), [(True, True), (True, False), (False, False)])
def test_unplugging_is_a_recorded_gap_and_the_settings_come_back(device, notify, restore):
    running = Running(calibration=stored(), rate_hz=1200, patience_s=0.2)
    running.samples(10)
    device.unplug(notify)
    running.until(lambda: running.of(Gap))
    assert running.of(Notice)[-1].level == "error"
    device.address = "tet-tcp://moved"
    device.plug(restore)
    running.until(lambda: "01 is back" in running.of(Notice)[-1].text)
    rows = running.samples(10)
    assert (device.frequency, device.calibration) == (1200, b"ann's")
    assert len(rows) == len(device.stamps) and (np.diff(rows.time) > 0).all()
    assert len(running.of(Joined)) == 1
    went, came_back = running.of(Gap)[:2]  # so a trial that began meanwhile is partial too
    assert came_back.time >= rows.time[rows.time > went.time][0]


def test_samples_that_the_sdk_dropped_are_a_gap(device):
    running = Running()
    running.samples(1)
    device.connections[-1]._news.append(tobii.News.stream_buffer_overflow)
    assert "dropped" in running.until(lambda: running.of(Gap)).of(Gap)[0].cause


def test_no_test_can_reach_the_real_sdk_by_forgetting_the_fake():
    probe = "from gazewire.nodes.sources.tobii.sdk import _generations; _generations()"
    child = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    assert "the tests never load" in child.stderr
    with pytest.raises(ImportError, match="the tests never load"):
        importlib.import_module("TittaPy_v1")


@pytest.mark.parametrize("generation", ["TittaPy_v1", "TittaPy_v2"])
def test_the_fake_has_the_names_and_keys_of_the_real_package(generation, tmp_path):
    folders = [folder for folder in sys.path if folder != NO_TRACKER]
    spec = importlib.machinery.PathFinder.find_spec(generation, folders)
    need(spec, "the tobii extra")
    # Loading SDK 1 is enough to start its search for trackers, so only its file is read.
    binary = Path(spec.origin).read_bytes()
    names = {*vars(tobii.sdk()), *(name for name in vars(tobii.EyeTracker) if name[0] != "_")}
    for members in (tobii.Action, tobii.Status, tobii.News):
        names |= {members.__name__, *(member.name for member in members)}
    if generation == "TittaPy_v1":
        names.remove("stream_buffer_overflow")  # new in SDK 2
    assert not [name for name in names if name.encode() + b"\0" not in binary]

    # TittaPy joins each key from a side, a group, a field and an axis.
    tracker = tobii.EyeTracker(tobii.Device(tobii.Eyes(tmp_path)))
    tracker.enter_calibration_mode(False)
    tracker.calibration_compute_and_apply()
    tracker.calibration_get_data()
    keys = {key for s in ("gaze", "positioning", "notification") for key in tracker.consume_N(s)}
    keys |= {key for result in tracker._results for key in result}
    for key in keys:
        stem = re.sub(r"_[xyz]$", "", key)
        joined = re.fullmatch(
            r"(left|right)(_(?:gaze_point|gaze_origin|pupil|eye_openness)_)(.+)", stem
        )
        for part in joined.groups() if joined else [stem]:
            assert part.encode() + b"\0" in binary, key
