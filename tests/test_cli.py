"""What the commands share, and how `run` and `replay` meet a new user."""

import json
import shutil
import sys

import pytest
from rich.cells import cell_len

from gazewire.cli import main
from gazewire.cli.common import MOST_WRAPPED_ROWS, print_table
from gazewire.cli.results import print_results
from support import ROOT, invoke, invoke_json

STORED = ROOT / "tests" / "stored" / "0.1"


def test_help_lists_every_command_with_its_whole_summary():
    text = " ".join(invoke("--help").stdout.split())
    for name, command in main.commands.items():
        first_sentence = " ".join(command.help.split()).split(". ")[0]
        assert f"{name} {first_sentence}" in text


@pytest.mark.parametrize("count", [2, MOST_WRAPPED_ROWS + 1])
def test_a_table_of_any_length_is_aligned_plain_text(capsys, count):
    rows = [["日本語", 0.5], *[["[b]\x1b[2J", None]] * (count - 1)]
    print_table(["word", "s"], rows, "p\x1b[2J")
    printed = capsys.readouterr().out
    _, head, _, wide, *others = (line.rstrip() for line in printed.splitlines() if line.strip())
    assert "\x1b" not in printed
    assert (wide.split(), set(others)) == (["日本語", "0.500"], {" [b] [2J  -"})
    assert cell_len(wide.removesuffix("0.500")) == head.index("s") == others[0].index("-")
    assert len(others) == count - 1


def result(viewer="p01", trial=0, **values):
    return {"viewer": viewer, "trial": trial, "partial": False, "aborted": False} | values


def test_the_end_table_shows_what_a_users_node_returns(capsys):
    print_results([result(n=3, words=12, similarity=0.25, path=[1, 2], frames=90)])
    head, _, row = (line.split() for line in capsys.readouterr().out.strip().splitlines())
    assert head == ["viewer", "trial", "n", "words", "similarity"]
    assert row == ["p01", "0", "3", "12", "0.250"]


@pytest.mark.parametrize(("terminal", "shown"), [(True, 20), (False, 200)])
def test_a_terminal_gets_each_viewers_latest_trials(capsys, monkeypatch, terminal, shown):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    print_results([result(f"seat{v}", t, partial=t == 0) for v in (1, 2) for t in range(100)])
    printed = capsys.readouterr().out
    rows = [line.split()[:2] for line in printed.splitlines() if "seat" in line]
    assert len(rows) == shown
    assert all([seat, "99"] in rows for seat in ("seat1", "seat2"))
    assert ("latest of 200 trials (2 partial)" in printed) == terminal


def test_names_stay_whole_in_80_columns(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    scores = {"class": "follower", "similarity": {"follower": 0.4, "explorer": 0.1}}
    trial = result("simulated-follower1", stimulus="ball", coverage=1.0, **scores)
    print_results([trial | {"verdict": "follower"}, trial | {"verdict": "undecided"}])
    printed = capsys.readouterr().out
    assert printed.count("simulated-follower1") == 2
    assert printed.count("final") == printed.count("ball") == 1


def test_an_end_with_no_results_says_why(capsys):
    print_results([])
    assert "no trial was run" in capsys.readouterr().out


def test_a_study_is_checked_past_a_bad_recording(tmp_path):
    good, bad = STORED / "simulated.xdf", tmp_path / "bad.xdf"
    bad.write_bytes(b"lost")
    done = invoke("replay", bad, good, "--json")
    first, second = json.loads(done.stdout)["recordings"]
    assert done.exit_code == 1
    assert f"1 of 2 failed: {bad}" in done.stderr
    assert first.keys() == {"recording", "error"}
    assert second == {"recording": str(good), **invoke_json("replay", good)}
    assert "take one recording" in invoke("replay", good, good, "--speed", "1").stderr


@pytest.mark.parametrize("command", ["play", "replay"])
def test_a_speed_must_be_a_number(command):
    assert "not a number" in invoke(command, STORED / "simulated.xdf", "--speed", "nan").stderr


def test_run_and_replay_point_at_each_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED / "simulated.xdf", tmp_path)
    (tmp_path / "session.toml").touch()
    assert "`gazewire replay`" in invoke("run", "simulated.xdf").stderr
    assert "`gazewire run`" in invoke("replay", "session.toml").stderr
    assert "session.toml: needs the key 'screen'" in invoke("run").stderr
