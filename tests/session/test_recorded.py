"""Whose code a replay runs."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from gazewire import GazewireError, replay_recording
from gazewire.replay.recording import Recording
from gazewire.session.recorded import recorded_part
from support import gazewire_json
from support.live import write_session

CODE = "from gazewire import Node\nclass Mine(Node):\n    def update(self, gaze): pass\n"
MODULE = "node_of_this_study"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study").resolve()
    (folder / f"{MODULE}.py").write_text(CODE, encoding="utf-8")
    (folder / "gaze.csv").write_text("time,x,y\n0,10,10\n0.01,20,20\n", encoding="utf-8")
    body = '[nodes.p01]\nkind = "file"\npath = "gaze.csv"\nspeed = 0\n'
    body += f'[nodes.mine]\nkind = "{MODULE}:Mine"\n'
    return gazewire_json("run", write_session(folder, f"own{os.getpid()}", body), timeout=90)


@pytest.fixture
def recording(made, monkeypatch):
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    yield Path(made["recording"])
    sys.modules.pop(MODULE, None)


@pytest.fixture
def download(recording, tmp_path, monkeypatch):
    """The whole study in another place, from which the user works."""
    monkeypatch.chdir(folder := shutil.copytree(recording.parents[1], tmp_path / "download"))
    return folder / "recordings" / recording.name


def test_a_recording_finds_its_node_also_when_copied_out_of_its_study(made, recording, tmp_path):
    copy = shutil.copy(recording, tmp_path)
    assert replay_recording(copy, check=True).digest == made["digest"]


def test_it_finds_it_after_the_session_file_has_gone(recording):
    plan = Recording(recording).plan
    plan.path = str(Path(plan.path).with_name("renamed.toml"))
    assert type(recorded_part(recording, plan, "mine")).__name__ == "Mine"


@pytest.mark.parametrize("path", ["session.toml", "/proc/self/cwd/session.toml", "{above}/s.toml"])
def test_code_that_came_with_a_recording_runs_only_when_asked(made, download, path):
    plan = Recording(download).plan
    plan.path = path.format(above=download.parents[2])
    with pytest.raises(GazewireError, match=r"If you trust the module.*PYTHONPATH"):
        recorded_part(download, plan, "mine")
    assert MODULE not in sys.modules
    assert replay_recording(download, "session.toml", check=True).digest == made["digest"]


def test_a_studys_package_may_have_the_name_of_one_of_pythons(recording):
    plan = Recording(recording).plan
    (package := Path(plan.path).with_name("tabnanny")).mkdir()
    (package / "__init__.py").write_text(CODE, encoding="utf-8")
    plan.nodes["mine"].kind = "tabnanny:Mine"
    assert type(recorded_part(recording, plan, "mine")).__name__ == "Mine"


def test_an_installed_node_needs_no_study(download, monkeypatch):
    monkeypatch.syspath_prepend(download.parents[1])
    plan = Recording(download).plan
    plan.path = "/far/session.toml"
    assert type(recorded_part(download, plan, "mine")).__name__ == "Mine"


@pytest.mark.parametrize("module", ["this", "pytest.__main__"])
def test_a_program_is_not_imported(recording, module):
    plan = Recording(recording).plan
    plan.nodes["mine"].kind = f"{module}:Mine"
    with pytest.raises(GazewireError, match="is not imported"):
        recorded_part(recording, plan, "mine")
    assert module not in sys.modules
