"""`init --webcam` and `demo --webcam`, up to where a camera is needed."""

import pytest

from gazewire.live.run import RunOutcome
from gazewire.session import load_session
from support import invoke, sitting


@pytest.mark.parametrize("study", ["video", "reading"])
def test_init_goes_on_to_calibrate_and_run_with_something_to_show(study, tmp_path, monkeypatch):
    steps, path = [], tmp_path / "session.toml"

    def run(session):
        steps.append(load_session(session))
        return RunOutcome(None, "", [])

    monkeypatch.setattr("gazewire.cli.starter._wants_to_begin", lambda _: True)
    monkeypatch.setattr("gazewire.live.calibrate.calibrate", steps.append)
    monkeypatch.setattr("gazewire.live.run.run", run)
    assert invoke("init", study, "--webcam", "-o", path).exit_code == 0
    calibrated, session = steps
    (stimulus,) = session.stage.stimuli.values()
    assert calibrated == path
    assert stimulus.file.stat().st_size > 500
    assert session.nodes["dashboard"].build().self_paced == "p01"


def test_a_demo_without_a_camera_makes_nothing(tmp_path, monkeypatch):
    sitting.Camera(monkeypatch, None)
    monkeypatch.chdir(tmp_path)
    said = invoke("demo", "--webcam").stderr
    assert "gives no picture" in said
    assert "gazewire init video --webcam" in said
    assert not list(tmp_path.iterdir())
