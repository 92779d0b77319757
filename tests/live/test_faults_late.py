"""Senders that are held up or frozen for longer than their source's patience."""

import contextlib
import csv
import subprocess
import sys
from pathlib import Path

import psutil
import pylsl
import pytest

from gazewire.testing import assert_replays
from support import classes, invoke, invoke_json, lsl_programs, wait_for
from support.live import Client, Live, gaze_sender, heard, marker_sender, write_session
from support.script import clock, lsl_source, push_gaze, push_markers, ramp, trials

SYNC = '[nodes.frames]\nkind = "sync"\n'


def csv_column(path, column):
    with path.open(encoding="utf-8", newline="") as file:
        return [row[column] for row in csv.DictReader(file)]


def test_gaze_that_comes_after_its_trial_was_scored_makes_it_partial_everywhere(tmp_path, name):
    eyes, markers = gaze_sender(f"{name}-eyes"), marker_sender(f"{name}-markers")
    body = lsl_source("p01", f"{name}-eyes", "patience_s = 0.3") + clock(f"{name}-markers", 30)
    body += f'{SYNC}[nodes.tables]\nkind = "csv"\n'
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(eyes, markers)
        events = Client(f"{name}/frames/events")
        start = pylsl.local_clock() + 1
        push_markers(markers, [(0, "start one"), (0.5, "start Two.mp4"), (1.2, "stop")], start)
        push_gaze(eyes, ramp(0, 0.8), start)
        wait_for(lambda: str(events.samples()).count('"stop"') == 2, "both results")
        push_gaze(eyes, ramp(0.8, 1.2), start)
        assert "p01: trial 1 (Two.mp4) is partial" in live.says("after all")
        outcome = live.stop()
    path = Path(outcome["recording"])
    assert trials(outcome, "partial", "coverage") == [
        (False, 1),
        (True, pytest.approx(3 / 7, abs=0.05)),
    ]
    assert invoke_json("replay", path, "--check")["results"] == outcome["results"]
    assert trials(invoke_json("replay", path, "--late"), "partial", "coverage") == [(False, 1)] * 2
    listed = invoke_json("inspect", path)["viewers"][0]["trials"]
    assert [trial["partial"] for trial in listed] == [False, True]
    references = classes.viewers([0, 60], each=4, frames=60)
    classes.model(one=references, two=references).write(tmp_path / "m.model")
    classified = invoke_json("classify", tmp_path / "m.model", path)
    assert trials(classified, "stimulus", "partial") == [("one", False), ("two", True)]
    (manifest := tmp_path / "m.csv").write_text(f"file,viewer,class,stimulus\n{path},p01,a,two\n")
    assert "partial" in invoke("train", manifest, "-o", tmp_path / "new.model").output
    invoke_json("export", path, "-o", out := tmp_path / "out")
    tables = [out / "trials.csv", out / "results.csv", *tmp_path.glob("results/*/*.results.csv")]
    assert [csv_column(table, "partial") for table in tables] == [["false", "true"]] * 3

    with Live("play", path, "--name", f"{name}-again", "--speed", 0, wait=False) as player:
        _gaze, sent = Client(f"{name}-again"), Client(f"{name}-again-markers")
        wait_for(lambda: len(sent.samples()) == 4, "both trials")
        player.finish()
    assert sent.samples() == [["start one"], ["stop"], ["start Two.mp4"], ["abort"]]


@contextlib.contextmanager
def sender_process(name):
    command = [sys.executable, lsl_programs.__file__, "seats", f'[["{name}"], 0, 100]']
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as sender:
        try:
            yield sender
        finally:
            sender.kill()


@pytest.mark.parametrize("wakes", [True, False])
def test_a_sender_that_freezes_just_before_a_stop_makes_that_trial_partial(tmp_path, name, wakes):
    markers = marker_sender(f"{name}-markers")
    body = lsl_source("p01", f"{name}-eyes", "patience_s = 1") + clock(f"{name}-markers", 10) + SYNC
    session = write_session(tmp_path, name, body)
    with sender_process(f"{name}-eyes") as sender, Live("run", session) as live:
        heard(markers)
        frames, events = Client(f"{name}/frames"), Client(f"{name}/frames/events")
        markers.push_sample(["start clip"])
        wait_for(lambda: len(frames.samples()) > 3, "the trial's gaze")
        sender.suspend()
        push_markers(markers, [(1.4, "stop")], pylsl.local_clock())
        wait_for(lambda: '"stop"' in str(events.samples()), "the result")
        if wakes:
            sender.resume()
            live.says("late or out-of-order")
        outcome = live.stop()
    assert trials(outcome, "partial") == [(True,)]
    assert_replays(outcome["recording"])
    assert trials(invoke_json("replay", outcome["recording"], "--late"), "partial") == [
        (not wakes,)
    ]


def test_a_sender_that_stays_frozen_makes_a_trial_without_markers_partial(tmp_path, name):
    session = write_session(tmp_path, name, lsl_source("p01", f"{name}-eyes") + SYNC)
    with sender_process(f"{name}-eyes") as sender, Live("run", session) as live:
        frames, events = Client(f"{name}/frames"), Client(f"{name}/p01/events")
        wait_for(frames.samples, "gaze")
        sender.suspend()
        wait_for(lambda: str(events.samples()).count("heartbeat") > 16, "a probe to time out")
        outcome = live.stop()
    assert trials(outcome, "partial") == [(True,)] and "frozen at the end" in live.stderr
    assert_replays(outcome["recording"])
