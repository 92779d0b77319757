import time

import cv2
import numpy as np
import pytest

from gazewire.nodes.sources.webcam import capture
from gazewire.nodes.sources.webcam.source import WebcamSource
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy, Gap, Joined, Left, Notice
from gazewire.stream.rows import Rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Screen, Stage
from gazewire.stream.world import Context
from support import wait_for
from support.face import SCREEN, Pose
from support.sitting import CENTRE, Camera, calibrated, calibration, write_video


class Running:
    def __init__(self, **settings):
        self.clock = SessionClock(time.perf_counter, time.perf_counter())
        self.source = WebcamSource(**{"calibration": calibration(), **settings})
        self.source.open(Context("study", "p01", Stage(SCREEN), self.clock))
        self.items = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.items += self.source.close()

    def until(self, condition):
        wait_for(lambda: self.items.extend(self.source.read(0.05)) or condition())

    def of(self, kind):
        return [item for item in self.items if isinstance(item, kind)]

    def told(self, words):
        return [notice for notice in self.of(Notice) if words in notice.text]

    def next_row(self):
        """Of a frame taken from now on."""
        now = self.clock.now() + 0.04
        self.until(lambda: self.of(Rows) and self.of(Rows)[-1].time[0] > now)
        return self.of(Rows)[-1]


@pytest.fixture
def camera(monkeypatch):
    return Camera(monkeypatch, calibrated()[0].frame(CENTRE))


def test_gaze_follows_the_measured_error_and_the_camera_is_let_go(camera):
    with Running() as run:
        row = run.next_row()
    assert np.hypot(row["x"] - CENTRE[0], row["y"] - CENTRE[1]) < 120
    assert isinstance(run.items[0], Joined) and isinstance(run.items[-1], Left)
    assert isinstance(run.items[1], Accuracy) and run.items[1].error_px == 60
    assert camera.opened == 0


def test_a_slow_reader_gets_the_newest_frame(camera):
    with Running() as run:
        run.next_row()
        camera.picture, grabbed = calibrated()[0].frame((1700, 540)), camera.grabbed
        wait_for(lambda: camera.grabbed > grabbed + 5)
        assert run.source.read(1)[0]["x"] > 1500


def test_a_frame_is_stamped_when_it_was_taken(camera):
    camera.age_s = 0.4
    with Running(delay_s=0.2) as run:
        run.until(lambda: run.of(Rows))
        assert run.clock.now() - run.of(Rows)[0].time[0] >= 0.6


def test_an_unplugged_camera_is_reported_and_taken_up_again(camera):
    with Running() as run:
        run.next_row()
        picture, camera.picture = camera.picture, None
        run.until(lambda: run.told("camera 0 stopped sending pictures"))
        camera.picture = picture
        run.until(lambda: run.told("camera 0 is back"))
        assert np.isfinite(run.next_row()["x"])
    assert len(run.told("stopped")) == 1
    went, came_back = run.of(Gap)  # so a trial that began meanwhile is partial too
    assert came_back.time == min(t for t in Rows.join(run.of(Rows)).time if t > went.time)
    assert camera.opened == 0


def test_a_camera_whose_driver_never_returns_is_opened_afresh(camera, monkeypatch):
    with Running() as run:
        run.next_row()
        monkeypatch.setattr(capture, "RETRY_S", 0.01)
        monkeypatch.setattr(capture, "HUNG_AFTER_S", 0.3)
        freed = camera.hang()
        run.until(lambda: camera.opened >= 2)
        assert np.isfinite(run.next_row()["x"])
        freed.set()
        run.until(lambda: camera.opened == 1)
        assert np.isfinite(run.next_row()["x"])
    wait_for(lambda: camera.opened == 0)


def test_a_frame_that_cannot_be_decoded_does_not_end_the_source(camera):
    def damaged():
        del camera.retrieve
        return True, cv2.imdecode(np.empty(0, np.uint8), cv2.IMREAD_COLOR)

    camera.retrieve = damaged
    with Running() as run:
        assert np.isfinite(run.next_row()["x"])


def test_a_busy_camera_is_refused_with_advice(camera):
    WebcamSource().probe()
    camera.picture = None
    for attempt in (WebcamSource().probe, Running):
        with pytest.raises(GazewireError, match=r"camera 0 gives no picture.*other program"):
            attempt()
    assert camera.opened == 0


def test_the_experimenter_hears_once_why_gaze_stays_away(camera):
    camera.picture = calibrated()[0].frame(CENTRE, Pose(yaw_deg=35))
    with Running() as run:
        for _ in range(3):
            assert np.isnan(run.next_row()["x"])
            run.clock.epoch -= 4
    assert len(run.told("no gaze for 3 s: the head is turned away")) == 1


def test_a_video_keeps_its_own_times_and_ends(tmp_path):
    video = write_video(tmp_path / "face.avi", [calibrated()[0].frame(CENTRE)] * 5, fps=20)
    with Running(video=video) as run:
        while (items := run.source.read(0.05)) is not None:
            run.items += items
    assert run.source.finite and not WebcamSource().finite
    frames = np.diff(Rows.join(run.of(Rows)).time) * 20
    assert len(frames) and np.allclose(frames, frames.round()) and frames.min() > 0.5


def test_a_session_needs_a_calibration_of_this_screen():
    with pytest.raises(GazewireError, match="gazewire calibrate"):
        WebcamSource().check(Stage(SCREEN))
    with pytest.raises(GazewireError, match="1920 x 1080 pixels, not 800 x 600"):
        WebcamSource(calibration=calibration()).check(Stage(Screen((800, 600))))


def side_lit(picture):
    return cv2.convertScaleAbs(picture * np.interp(np.arange(1280), [620, 660], [0.3, 1])[:, None])


@pytest.mark.parametrize(
    ("pose", "change", "advice"),
    [
        (Pose(), np.copy, ""),
        (Pose(), np.zeros_like, "Uncover the camera"),
        (Pose(), lambda picture: picture // 5, "more light"),
        (Pose(), side_lit, "from the front"),
        (Pose(x_mm=220), np.copy, "in the middle"),
        (Pose(), lambda picture: cv2.resize(picture, (480, 270)), "closer"),
    ],
)
def test_the_guide_helps_with_position_and_light(camera, pose, change, advice):
    camera.picture = change(calibrated()[0].frame(CENTRE, pose))
    with Running(calibration=None) as run:
        calibrator = run.source.calibrator()
        assert np.isnan(run.next_row()["x"])
        guide = calibrator.guide()
    assert advice in guide.advice and bool(advice) == bool(guide.advice)
    if pose.x_mm:
        assert len(guide.landmarks) == 468 and all(x < 0.3 for x, _ in guide.eyes)  # as a mirror


def test_a_drift_check_shifts_gaze_until_it_is_undone(camera):
    with Running() as run:
        calibrator = run.source.calibrator()
        before = run.next_row()["x"]
        assert calibrator.shift(300, 0)
        assert run.next_row()["x"] - before == pytest.approx(300, abs=60)
        calibrator.restore()
        assert run.next_row()["x"] == pytest.approx(before, abs=60)
