"""What an experiment program's markers do to a live session."""

import numpy as np
import pylsl
import pytest

from gazewire.testing import assert_replays
from support import invoke_json, wait_for
from support.live import Client, Live, gaze_sender, heard, marker_sender, recorded, write_session
from support.script import clock, lsl_source, push_gaze, push_markers, ramp, soon, trials

SYNC = '[nodes.frames]\nkind = "sync"\n'
# At 10 frames a second. Each trial's markers, and each frame that it gives with its samples.
SCRIPTS = {
    "counted": ([(0.3, "stop")], [(0, 10), (1, 10), (2, 10)]),
    "dense": (
        [(0, "frame 0"), (0.05, "frame 1"), (0.3, "frame 2"), (0.33, "stop")],
        [(0, 5), (1, 25), (2, 3)],
    ),
    "dropped": (
        [(0, "frame 0"), (0.1, "frame 1"), (0.3, "frame 3"), (0.4, "stop")],
        [(0, 10), (1, 20), (3, 10)],
    ),
    "sparse": (
        [(0, "frame 0"), (0.32, "frame 3"), (0.52, "stop")],
        [(0, 10), (1, 10), (2, 10), (3, 12), (4, 10)],
    ),
    "seek": (
        [(0.15, "frame 50"), (0.35, "frame 7"), (0.45, "stop")],
        [(0, 10), (1, 5), (50, 10), (51, 10), (7, 10)],
    ),
    "paused": (
        [(0.15, "pause"), (0.55, "resume"), (0.7, "stop")],
        [(0, 10), (1, 10), (2, 10)],
    ),
    "aborted": ([(0.2, "abort")], [(0, 10), (1, 10)]),
    "named": ([(0.1, "flip 20"), (0.15, "beep"), (0.2, "S 99")], [(0, 10), (20, 10)]),
    "placed": ([(0, "place 900 100 640 360"), (0.1, "frame two"), (0.1, "stop")], [(0, 10)]),
}


def test_frames_follow_the_markers(tmp_path, name):
    eyes, markers = gaze_sender(f"{name}-eyes"), marker_sender(f"{name}-markers")
    names = 'names = {onset = "start", flip = "frame", "S 99" = "stop"}'
    body = lsl_source("p01", f"{name}-eyes") + clock(f"{name}-markers", 10, names) + SYNC
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(eyes, markers)
        start = soon()
        for number, (stimulus, (script, _)) in enumerate(SCRIPTS.items()):
            opening = f"{'onset' if stimulus == 'named' else 'start'} {stimulus}"
            push_markers(markers, [(0, opening), *script], start + number)
        push_gaze(eyes, ramp(0, len(SCRIPTS)), start)
        assert "'frame two' needs 1 number" in live.says("frame two")
        outcome = live.stop()
    assert "map them in the clock's `names`" in live.stderr
    expected = [(stimulus, stimulus == "aborted", stimulus == "aborted") for stimulus in SCRIPTS]
    assert trials(outcome, "stimulus", "partial", "aborted") == expected
    streams = recorded(outcome["recording"])
    assert any("marker beep" in text for text in streams[f"{name}/clock/events"])
    frames = streams[f"{name}/frames"]
    for number, (stimulus, (_, shown)) in enumerate(SCRIPTS.items()):
        own = frames["trial"] == number
        assert [*zip(frames["frame"][own], frames["samples"][own], strict=True)] == shown, stimulus
    assert (frames["x"][-1], frames["y"][-1]) == pytest.approx((2 * (805 - 900), 2 * 200))
    assert_replays(outcome["recording"])

    other = tmp_path / "other"
    other.mkdir()
    session = write_session(other, name, SYNC + "window = 2\n[stimuli.counted]\nfps = 200\n")
    changed = invoke_json("replay", outcome["recording"], "--session", session)
    assert changed["digest"] != outcome["digest"]
    assert trials(changed, "stimulus") == trials(outcome, "stimulus")


def test_marker_streams_are_bound_to_viewers(tmp_path, name):
    eyes = {viewer: gaze_sender(f"{name}-{viewer}") for viewer in "abc"}
    markers = {viewer: marker_sender(f"{name}-markers-{viewer}") for viewer in ("a", "rest")}
    body = "".join(lsl_source(viewer, f"{name}-{viewer}") for viewer in eyes) + SYNC
    body += f'[nodes.clock]\nkind = "clock"\nmarkers.a = "{name}-markers-a"\n'
    body += f'markers."*" = "{name}-markers-rest"\n'
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(*eyes.values(), *markers.values())
        start, events = soon(), Client(f"{name}/clock/events")
        push_markers(markers["a"], [(0, "participant ann"), (0, "start own"), (1, "stop")], start)
        wait_for(lambda: any('"stop"' in text for (text,) in events.samples()), "a's stop")
        shared = [(1, "@b start alone"), (1.5, "@b stop"), (2, "start all"), (3, "stop")]
        push_markers(markers["rest"], shared, start)
        for sender in eyes.values():
            push_gaze(sender, ramp(0, 3), start)
        outcome = live.stop()
    assert trials(outcome, "viewer", "participant", "trial", "stimulus", "coverage") == [
        ("a", "ann", 0, "own", 1),
        ("a", "ann", 1, "all", 1),
        ("b", None, 0, "alone", 1),
        ("b", None, 1, "all", 1),
        ("c", None, 0, "all", 1),
    ]
    assert_replays(outcome["recording"])


def test_markers_sent_back_to_back_in_real_time_keep_people_apart(tmp_path, name):
    eyes, markers = gaze_sender(f"{name}-eyes"), marker_sender(f"{name}-markers")
    body = lsl_source("seat", f"{name}-eyes", "patience_s = 30") + SYNC
    body += clock(f"{name}-markers", 30, "patience_s = 30")
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(eyes, markers)
        frames = Client(f"{name}/frames")

        def look(trial):
            eyes.push_sample([100 * (trial + 1), 50])
            return sum(row["trial"] == trial for row in frames.rows()) > 6

        for trial, person in enumerate(("ann", "bo", "cy")):
            for text in ("stop", f"participant {person}", "start clip"):
                markers.push_sample([text])
            wait_for(lambda trial=trial: look(trial), f"frames of trial {trial}")
        outcome = live.stop()
    assert trials(outcome, "participant", "partial") == [
        ("ann", False),
        ("bo", False),
        ("cy", True),
    ]
    frames = recorded(outcome["recording"])[f"{name}/frames"]
    seen = frames["samples"] > 0
    theirs = frames["x"] == 100 * (frames["trial"] + 1)
    # A marker acts from the clock's last promise, which is about a frame ahead.
    tail = np.diff(frames["trial"], append=3) > 0
    tail |= np.roll(tail, -1) | np.roll(tail, -2)
    assert theirs[seen & ~tail].all()
    assert_replays(outcome["recording"])


def test_markers_that_are_late_or_on_another_clock_are_reported(tmp_path, name):
    markers = {viewer: marker_sender(f"{name}-{viewer}") for viewer in ("late", "other")}
    body = lsl_source("p01", f"{name}-eyes")
    body += f'[nodes.clock]\nkind = "clock"\nmarkers = ["{name}-late", "{name}-other"]\n'
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(*markers.values())
        events = Client(f"{name}/clock/events")
        wait_for(lambda: any("heartbeat" in text for (text,) in events.samples()), "a promise")
        markers["late"].push_sample(["start clip"], pylsl.local_clock() - 30)
        assert "the marker 'start clip' acts 2" in live.says("too late")
        markers["other"].push_sample(["stop"], pylsl.local_clock() - 600)
        assert f"'{name}-other' does not stamp" in live.says("counted from their arrival")
        live.stop()


def test_late_repeated_and_out_of_order_samples_are_kept_and_flagged(tmp_path, name):
    eyes = gaze_sender(f"{name}-eyes")
    body = lsl_source("p01", f"{name}-eyes") + SYNC
    body += '[nodes.clock]\nkind = "clock"\nstimulus = "clip"\nfps = 10\n'
    rows = ramp(0, 1)
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(eyes)
        start, gaze = pylsl.local_clock() + 30, Client(f"{name}/p01")
        push_gaze(eyes, [*rows[:20], *rows[30:50]], start)
        wait_for(lambda: len(gaze.samples()) == 40, "the first samples")
        push_gaze(eyes, [rows[49], *rows[20:30]], start)
        live.says("late or out-of-order")
        push_gaze(eyes, rows[50:].reshape(-1, 2, 3)[:, ::-1].reshape(-1, 3), start)
        outcome = live.stop()
    assert "10 late or out-of-order and 1 repeated" in live.stderr
    kept = recorded(outcome["recording"])[f"{name}/gaze/p01"]
    assert [(kept["late"] == flag).sum() for flag in range(3)] == [90, 10, 1]
    np.testing.assert_allclose(kept["x"][kept["late"] == 0], np.delete(rows[:, 1], range(20, 30)))
    assert trials(outcome, "coverage") == [(0.9,)]
    assert invoke_json("replay", outcome["recording"], "--check")["digest"] == outcome["digest"]
    assert trials(invoke_json("replay", outcome["recording"], "--late"), "coverage") == [(1,)]


def test_a_viewer_addressed_just_before_a_common_start_replays_the_same(tmp_path, name):
    eyes = {viewer: gaze_sender(f"{name}-{viewer}") for viewer in "ab"}
    markers = marker_sender(f"{name}-markers")
    body = "".join(lsl_source(viewer, f"{name}-{viewer}", 'process = "eyes"') for viewer in eyes)
    session = write_session(tmp_path, name, body + SYNC + clock(f"{name}-markers", 10))
    with Live("run", session) as live:
        heard(*eyes.values(), markers)
        start = soon()
        script = [(0, "@a participant ann"), (0, "@b stop"), (0, "start clip"), (1, "stop clip")]
        push_markers(markers, script, start)
        for sender in eyes.values():
            push_gaze(sender, ramp(0, 1), start)
        live.says("marker stop clip")
        outcome = live.stop()
    assert trials(outcome, "participant", "coverage") == [("ann", 1), (None, 1)]
    assert_replays(outcome["recording"])
