import functools
import os

import numpy as np
import pytest

from gazewire.nodes.sources.calibration import Calibration
from gazewire.nodes.sources.webcam.tracker import GazeTracker, stored_model
from gazewire.nodes.sources.webcam.video import Video
from gazewire.stream.errors import GazewireError
from gazewire.study.webcam import fit_webcam, track_webcam
from support import data, falch, invoke, invoke_json, sitting
from support.face import angle_deg

SCREEN = ("--screen", "1920x1080", "--screen-mm", "527x296")


@functools.cache
def real():
    recording = falch.Falch(data(falch.FOLDER))
    calibration = fit_webcam(recording.table, falch.FIT_SCREEN)
    return recording, calibration, track_webcam(recording.video, calibration)


def test_a_real_face_is_always_found_and_its_blink_is_lost():
    recording, _, gaze = real()
    assert gaze.faces == len(gaze.x) == 74
    assert np.isnan(gaze.x[falch.BLINK]) and np.isfinite(gaze.x[recording.settled]).all()


def test_a_real_target_left_out_of_the_fit(tmp_path):
    recording, errors = real()[0], []
    for left_out in range(4):
        table = recording.write_table(tmp_path / "targets.csv", recording.visit != left_out)
        gaze = track_webcam(recording.video, fit_webcam(table, falch.FIT_SCREEN))
        misses = angle_deg(np.c_[gaze.x, gaze.y], recording.targets, falch.SCREEN)
        errors += [*misses[recording.settled & (recording.visit == left_out)]]
    assert len(errors) == 40 and np.mean(errors) <= 4.5


@pytest.mark.parametrize("change", falch.CHANGES)
def test_a_worse_real_video_gives_similar_gaze_or_none(change):
    recording, calibration, gaze = real()
    tracker = GazeTracker(stored_model(calibration))
    changed = np.array(
        [
            tracker.gaze_px(falch.CHANGES[change](picture), t)
            for t, picture in Video(recording.video)
        ]
    )
    apart = angle_deg(np.c_[changed.real, changed.imag], np.c_[gaze.x, gaze.y], falch.SCREEN)
    if change == "mirrored":
        assert np.isnan(apart).all() and "mirrored" in tracker.doubt
    else:
        assert np.isfinite(apart).mean() > 0.8 and np.nanmean(apart[recording.settled]) < 4


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Nine targets. In the first half of each stay, the eyes are still on the one before."""
    person = sitting.calibrated()[0]
    script = sitting.calibration_script(frames=6, head_frames=0)
    pictures = (person.frame(*script[max(at - 3, 0)]) for at in range(len(script)))
    video = sitting.write_video(tmp_path_factory.mktemp("sitting") / "face.avi", pictures, fps=4)
    return sitting.write_table(video, script)


def test_fit_then_track(table, tmp_path):
    calibration, output = tmp_path / "me.cal", tmp_path / "gaze.csv"
    fitted = invoke_json("webcam", "fit", table, *SCREEN, "-o", calibration)
    assert 0.3 < fitted["accuracy_deg"] < 3.5
    assert Calibration.read(calibration).validation.error_px == fitted["error_px"]
    assert calibration.stat().st_size < 4000  # no room for a picture
    assert os.name == "nt" or calibration.stat().st_mode & 0o077 == 0

    track = ("webcam", "track", table.with_name("face.avi"), "--calibration", calibration)
    assert invoke_json(*track, "-o", output)["frames"] == 54
    rows = np.genfromtxt(output, delimiter=",", names=True)
    assert rows.dtype.names == ("time", "x", "y") and np.allclose(rows["time"], np.arange(54) / 4)
    assert np.abs(np.c_[rows["x"], rows["y"]][5::6] - sitting.NINE).mean() < 50
    assert "already exists" in invoke(*track, "-o", output).output
    invoke_json(*track, "-o", output, "--overwrite", "--fps", 10)
    assert np.allclose(np.genfromtxt(output, delimiter=",", names=True)["time"], np.arange(54) / 10)


GOOD = "file,frame,x,y\nV,5,192,108\nV,17,1728,108\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD, "has 2 targets, and needs at least 3"),
        (GOOD + "V,54,192,972", "line 4: there is no frame 54"),
        (GOOD + "V,4.5,192,972", "line 4: frame is not a whole number"),
        (GOOD + "V,41,192,1972", "line 4: the target is off the screen"),
        (GOOD + "V,5,192,972", "line 4: frame 5 has another target on line 2"),
        (GOOD + "gone.mp4,41,192,972", "gone.mp4: there is no such video"),
        (GOOD + "bad.csv,41,192,972", "bad.csv: is not a video"),
        ("file,frame,x,y\nV,5,.1,.1\nV,17,.9,.1\nV,41,.1,.9", "are x and y in pixels?"),
        ("file,frame,x,y,person\nV,5,1,1,ann\nV,6,1,1,bo", "choose with --person"),
    ],
)
def test_a_bad_table_gets_one_message(table, tmp_path, text, message):
    bad = tmp_path / "bad.csv"
    bad.write_text(text.replace("V,", f"{table.with_name('face.avi')},"), encoding="utf-8")
    done = invoke("webcam", "fit", bad, *SCREEN, "-o", tmp_path / "me.cal")
    assert done.exit_code == 1 and message in done.output
    assert not (tmp_path / "me.cal").exists()


def test_frames_past_the_limit_are_refused_unread(tmp_path):
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W8000 H4400 F30:1 Cmono\nFRAME\n")
    with pytest.raises(GazewireError, match="over the limit of 7680 x 4320"):
        Video(tmp_path / "huge.y4m")


def test_a_video_that_breaks_off_is_tracked_with_a_warning(table, tmp_path, caplog):
    whole = table.with_name("face.avi").read_bytes()
    (tmp_path / "cut.avi").write_bytes(whole[: len(whole) // 4])
    assert 5 < len(track_webcam(tmp_path / "cut.avi", sitting.calibration()).time) < 20
    assert "of the 54 frames" in caplog.text
