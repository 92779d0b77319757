import cv2
import numpy as np
import pytest
from PIL import Image

from gazewire.stream.errors import GazewireError
from gazewire.study.manifest import read_manifest
from gazewire.study.media import open_media, write_video
from gazewire.study.observers import make_observers
from support import data, invoke, invoke_json
from support.popout import search_display


@pytest.fixture
def still(tmp_path):
    (picture,), target = search_display("colour", seed=1)
    Image.fromarray(picture[..., ::-1]).save(tmp_path / "bärs.png")
    return tmp_path / "bärs.png", target


def gaze(made):
    return np.array([np.loadtxt(f, delimiter=",", skiprows=1) for f in made.stimuli[0].files])


def test_observers_of_a_picture_look_first_at_what_pops_out(still, tmp_path):
    picture, target = still
    made = make_observers(picture, tmp_path / "out", 10, seconds=2)
    tracks = gaze(made)
    assert np.floor(tracks[0, :, 0] * 30).tolist() == list(range(60))
    assert np.median(np.hypot(*(tracks[:, 0, 1:] - target).T)) < 25
    entries = read_manifest(made.manifest)
    assert [entry.file for entry in entries] == made.stimuli[0].files
    assert {(entry.class_name, entry.stimulus) for entry in entries} == {("saliency", "bärs")}


def test_an_observer_depends_on_the_seed_and_not_on_how_many_there_are(still, tmp_path):
    two, three, other = (
        gaze(make_observers(still[0], tmp_path / f"{count}-{seed}", count, seed=seed))
        for count, seed in ((2, 0), (3, 0), (2, 1))
    )
    assert np.array_equal(two, three[:2])
    assert not np.array_equal(two[0], two[1])
    assert not np.array_equal(two[0], other[0])


def test_observers_of_a_video_find_what_moves(tmp_path):
    frames, target = search_display("motion", seed=2, frames=15)
    write_video(tmp_path / "bars.mp4", iter(frames), 25)
    made = make_observers(tmp_path / "bars.mp4", tmp_path / "out")
    assert (made.stimuli[0].fps, gaze(made).shape) == (25, (27, 15, 3))
    near = np.hypot(*(gaze(made)[..., 1:] - target).T) < 50
    assert near.any(axis=0).mean() > 0.7


def test_with_a_session_gaze_is_on_the_screen(still, tmp_path):
    (tmp_path / "s.toml").write_text(
        'name = "s"\n[screen]\npixels = [1920, 1080]\n[nodes.p]\nkind = "mouse"\n'
        '[nodes.d]\nkind = "dashboard"\n'
        '[stimuli.search]\nfile = "bärs.png"\nrect = [300, 60, 1280, 960]\n',
        encoding="utf-8",
    )
    own = make_observers(still[0], tmp_path / "own", 1)
    placed = make_observers(still[0], tmp_path / "placed", 1, session=tmp_path / "s.toml")
    assert placed.stimuli[0].stimulus == "search"
    assert gaze(placed)[..., 1:] == pytest.approx((300, 60) + 2 * gaze(own)[..., 1:], abs=0.2)


def test_observers_are_never_in_other_pixels_than_the_people(still, tmp_path):
    people = tmp_path / "people.csv"
    (tmp_path / "a.csv").write_text("time,x,y\n0,960,540\n0.1,900,500\n")
    people.write_text("file,viewer,class,stimulus\na.csv,a,human,bärs\n", encoding="utf-8")
    with pytest.raises(GazewireError, match="100% of the gaze is outside its 640 x 480"):
        make_observers(still[0], tmp_path / "out", 1, people=people)
    (tmp_path / "a.asc").write_text(
        "MSG\t1 DISPLAY_COORDS 0 0 1279 959\nSTART\t10 \tLEFT\tSAMPLES\tEVENTS\n"
        "SAMPLES\tGAZE\tLEFT\tRATE\t500.00\n10\t960.0\t540.0\t900.0\n12\t960.0\t540.0\t900.0\n"
        "END\t14 \tSAMPLES\tEVENTS\n"
    )
    people.write_text("file,viewer,class,stimulus\na.asc,a,human,bärs\n", encoding="utf-8")
    own = make_observers(still[0], tmp_path / "own", 1)
    scaled = make_observers(still[0], tmp_path / "scaled", 1, people=people)
    assert gaze(scaled)[..., 1:] == pytest.approx(2 * gaze(own)[..., 1:], abs=0.2)


def test_people_are_told_from_27_observers(tmp_path):
    lund = data("video/lund")
    made = invoke_json(
        "observers", lund / "triple_jump.avi", "-o", tmp_path, "--people", lund / "manifest.csv"
    )
    found = invoke_json("evaluate", made["manifest"], "--fps", 25, "--sigma", 31.5)
    assert found["comparisons"][0]["viewers"] == [6, 27]
    assert found["auc"] > 0.95


def test_nothing_is_overwritten_unasked_and_the_peoples_manifest_never(still, tmp_path):
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("file,viewer,class,stimulus\na.csv,a,human,bars\n")
    before = sorted(tmp_path.iterdir()), manifest.read_bytes()
    command = ("observers", still[0], "-o")
    assert "already exists" in invoke(*command, tmp_path).output
    assert "own manifest" in invoke(*command, tmp_path, "--people", manifest, "--overwrite").output
    assert "Did you mean 'bars'" in invoke(*command, tmp_path / "x", "--people", manifest).output
    assert "1 to 1000" in invoke(*command, tmp_path / "x", "-n", 0).output
    too_long = invoke(*command, tmp_path / "x", "-n", 1000, "--seconds", 3600)
    assert "100,000,000 gaze points" in too_long.output
    assert (sorted(tmp_path.iterdir()), manifest.read_bytes()) == before


@pytest.mark.parametrize("name", ["cut.avi", "cut.png", "empty.mp4", "notes.txt"])
def test_a_damaged_stimulus_is_refused_and_leaves_nothing(name, still, tmp_path):
    write_video(tmp_path / "whole.avi", iter(search_display("motion", 0, frames=12)[0]), 25)
    content = {
        "cut.avi": (tmp_path / "whole.avi").read_bytes(),
        "cut.png": still[0].read_bytes(),
        "empty.mp4": b"",
        "notes.txt": b"These are only some notes.\n" * 500,
    }[name]
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(GazewireError, match=name):
        make_observers([still[0], tmp_path / name], tmp_path / "out", 2)
    assert not (tmp_path / "out").exists()


def test_a_picture_is_read_as_it_is_shown(tmp_path):
    turned = Image.new("RGB", (40, 20), "red")
    exif = turned.getexif()
    exif[0x0112] = 6  # a quarter turn
    turned.save(tmp_path / "phone.jpg", exif=exif)
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    cv2.imwrite(str(tmp_path / "deep.png"), np.full((8, 8), 0x8000, np.uint16))
    assert open_media(tmp_path / "phone.jpg").size == (20, 40)
    assert (open_media(tmp_path / "clear.png").picture == 255).all()
    assert (open_media(tmp_path / "deep.png").picture == 128).all()
