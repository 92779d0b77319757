"""What a new user runs first."""

import shlex
import sys
from types import SimpleNamespace

import pytest
import screeninfo

from gazewire.live.doctor import doctor
from gazewire.session import load_session
from gazewire.session.wiring import Wiring
from gazewire.starter import screen
from support import invoke, invoke_json
from support.live import Live


def demo(study, folder):
    with Live("demo", study, "--headless", wait=False, cwd=folder) as live:
        outcome = live.finish(timeout=120)
    assert "Warning" not in live.stderr.partition(" is live")[0]
    replayed = invoke_json("replay", folder / outcome["recording"], "--check")
    assert replayed["digest"] == outcome["digest"]
    assert not any(result["partial"] for result in outcome["results"])
    return outcome["results"]


def test_the_video_demo_tells_its_simulated_viewers_apart(tmp_path):
    results = demo("video", tmp_path)
    assert [result["class"] for result in results] == ["explorer"] * 2 + ["follower"] * 2
    assert all(result["class"] in result["viewer"] for result in results)
    for result in results:
        assert max(result["similarity"], key=result["similarity"].get) == result["class"]


def test_the_reading_demo_gives_word_times_and_summaries(tmp_path):
    results = demo("reading", tmp_path)
    assert len(results) == 3
    for result in results:
        assert sum(word["seconds"] for word in result["words"]) > 30
        assert result["summary"]["sentences"]


@pytest.mark.parametrize(("study", "node"), [("video", "frames"), ("reading", "summary")])
def test_init_writes_a_session_that_holds_together(tmp_path, study, node):
    path = tmp_path / "session.toml"
    assert invoke("init", study, "-o", path).exit_code == 0
    assert {"p01", "clock", node, "recorder"} <= Wiring(load_session(path)).plan().nodes.keys()
    path.write_text("mine", encoding="utf-8")
    assert invoke("init", study, "-o", path).exit_code != 0
    assert path.read_text(encoding="utf-8") == "mine"


@pytest.mark.parametrize(("study", "node"), [("video", "frames"), ("reading", "words")])
def test_a_second_seat_is_analysed_without_further_edits(tmp_path, study, node):
    path = tmp_path / "session.toml"
    invoke("init", study, "-o", path)
    text = path.read_text(encoding="utf-8").replace("nodes.p01", "nodes.left")
    path.write_text(f'{text}\n[nodes.right]\nkind = "mouse"', encoding="utf-8")
    assert Wiring(load_session(path)).plan().nodes[node].inputs == ["left", "right", "clock"]


def test_a_mouse_session_is_ready_and_the_next_step_can_be_pasted(tmp_path):
    path = tmp_path / "mon étude" / "session.toml"
    next_step = invoke("init", "reading", "--mouse", "-o", path).stdout.splitlines()[1]
    assert shlex.split(next_step) == ["gazewire", "doctor", str(path)]
    found = {check.subject: check.status for check in doctor(path)}
    assert found["stimuli"] == found["session"] == "ok"


@pytest.fixture
def two_displays(monkeypatch):
    side = screeninfo.Monitor(1440, 0, 1920, 1080, 527, 296, is_primary=False)
    main = screeninfo.Monitor(0, 0, 1440, 900, 286, 179, is_primary=True)
    monkeypatch.setattr(screeninfo, "get_monitors", lambda: [side, main])
    monkeypatch.setattr(screen, "sys", SimpleNamespace(platform="linux"))


@pytest.mark.parametrize(
    ("options", "pixels", "width_mm"),
    [
        ((), (1440, 900), 286),
        (("--screen", "1920x1080"), (1920, 1080), 527),
        (("--screen", "1280x1024"), (1280, 1024), None),
    ],
)
def test_millimetres_are_those_of_the_chosen_display(
    tmp_path, two_displays, options, pixels, width_mm
):
    path = tmp_path / "session.toml"
    invoke("init", "-o", path, *options)
    written = load_session(path).stage.screen
    assert (written.pixels, written.mm[0]) == (pixels, width_mm or screen.USUAL_WIDTH_MM)
    assert ("correct these figures" in path.read_text(encoding="utf-8")) == (width_mm is None)


def test_a_retina_display_is_counted_in_device_pixels(two_displays, monkeypatch):
    screens = [SimpleNamespace(backingScaleFactor=lambda scale=scale: scale) for scale in (1, 2)]
    appkit = SimpleNamespace(NSScreen=SimpleNamespace(screens=lambda: screens))
    monkeypatch.setitem(sys.modules, "AppKit", appkit)
    monkeypatch.setattr(screen, "sys", SimpleNamespace(platform="darwin"))
    assert screen.screen_geometry().pixels == (2880, 1800)


@pytest.mark.parametrize("command", ["init", "demo"])
def test_a_screen_that_cannot_be_in_pixels_makes_nothing(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert "too small" in invoke(command, "--screen", "0.4x0.22").stderr
    assert not list(tmp_path.iterdir())
