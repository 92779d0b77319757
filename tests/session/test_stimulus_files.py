"""A video or picture that is not what the session takes it for."""

import logging

import msgspec
import numpy as np
import pytest
from PIL import ExifTags, Image

from gazewire.session import load_session
from gazewire.session.wiring import Wiring
from gazewire.study.media import write_video
from support import classes
from support.live import write_session

SYNC = 'frames = {kind = "sync"}\n'
AREAS = 'areas = {kind = "areas", areas = {face = {rect = [0, 0, 9, 9]%s}}}'
WORDS = 'words = {kind = "attention", layout = "words.csv"}'


@pytest.fixture
def wire(tmp_path, caplog, monkeypatch):
    """Wires a session whose screen is 1280 x 720, and returns its warnings."""
    monkeypatch.setattr(logging.getLogger("gazewire"), "handlers", [])
    write_video(tmp_path / "pal.avi", iter(np.zeros((2, 36, 64, 3), np.uint8)), 25)
    Image.new("L", (640, 360)).save(tmp_path / "small.png")
    Image.new("L", (400, 300)).save(tmp_path / "squarer.png")
    (tmp_path / "words.csv").write_text("word,left,top,right,bottom\nA,0,0,9,9\n", encoding="utf-8")

    def wire(stimulus, nodes=SYNC):
        caplog.clear()
        body = f'[stimuli.clip]\n{stimulus}\n[nodes]\np01 = {{kind = "simulated"}}\n{nodes}'
        Wiring(load_session(write_session(tmp_path, "study", body)))
        return caplog.text

    return wire


def test_a_video_that_is_counted_at_another_rate_is_remarked_on(wire):
    assert "counted at 30; set `fps = 25`" in wire('file = "pal.avi"')
    assert not wire('file = "pal.avi"\nfps = 25')
    assert not wire('file = "pal.avi"', 'clock = {kind = "clock", fps = 25}')
    assert "has 25 frames a second" in wire('file = "pal.avi"\nfps = 50')


@pytest.mark.parametrize("nodes", [AREAS % "", WORDS])
def test_positions_on_a_picture_of_another_size_need_that_size_stated(wire, nodes):
    assert "mapped to 1280x720; set `size = [640, 360]`" in wire('file = "small.png"', nodes)
    for stated in ("size = [640, 360]", "size = [1280, 720]", "rect = [5, 5, 640, 360]"):
        assert not wire(f'file = "small.png"\n{stated}', nodes)


def test_only_a_model_that_knows_no_size_needs_it_stated(wire, tmp_path):
    model = classes.model(clip=classes.viewers([0, 60], each=4))
    references = model.contents.references
    for name, size in {"sized": (1280.0, 720.0), "sizeless": None}.items():
        references["clip"] = msgspec.structs.replace(references["clip"], size=size)
        model.write(tmp_path / name)
    nodes = SYNC + 'score = {kind = "similarity", model = "%s"}'
    assert not wire('file = "small.png"', nodes % "sized")
    assert "the model's gaze" in wire('file = "small.png"', nodes % "sizeless")


def test_with_no_positions_only_another_shape_is_remarked_on(wire):
    assert not wire('file = "small.png"', AREAS % ', stimulus = "other"')
    assert "another shape; set `size = [400, 300]`" in wire('file = "squarer.png"')


def test_a_photograph_is_measured_as_it_is_shown(wire, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("L", (720, 1280)).save(tmp_path / "turned.jpg", exif=exif)
    assert not wire('file = "turned.jpg"', AREAS % "")


@pytest.mark.parametrize("file", ["absent.mp4", "damaged.mp4", "damaged.png"])
def test_a_file_that_cannot_be_read_is_left_to_whoever_shows_it(wire, tmp_path, file):
    for damaged in ("damaged.mp4", "damaged.png"):
        (tmp_path / damaged).write_bytes(b"not a picture")
    assert not wire(f'file = "{file}"', AREAS % "")
