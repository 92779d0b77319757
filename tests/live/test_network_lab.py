"""One session spread by hand over machines whose clocks differ by hours."""

import json
import re

import numpy as np
import pytest

from support import classes, gazewire_json, need, wait_for
from support.broker import MOSQUITTO
from support.live import recorded, write_session
from support.netns import Lab

LAB = 'network = "lab"'
CLOCKS_S = (1000, 20_000, 7_000)
FPS, RATE_HZ = 30, 120
FRAMES = """
[nodes.clock]
kind = "clock"
markers = "Experiment"
fps = 30
""" + "".join(
    f"""
[nodes.{side}]
kind = "lsl"
stream = "{side}-*"
patience_s = 30
[nodes.{side}-frames]
kind = "sync"
inputs = ["{side}", "clock"]
"""
    for side in ("left", "right")
)
SCORES = "".join(
    f'[nodes.{side}-score]\nkind = "similarity"\ninputs = ["{side}-frames"]\nmodel = "m.model"\n'
    for side in ("left", "right")
)
SIMPLE = """
[nodes.seat]
kind = "lsl"
stream = "Tracker"
[nodes.clock]
kind = "clock"
markers = "Experiment"
fps = 30
[nodes.frames]
kind = "sync"
"""


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as made:
        yield made


def start(machine, body, *nodes):
    session = write_session(machine.folder, "s", body, LAB)
    return machine.gazewire("run", session, *(f"--node={node}" for node in nodes))


def mark(experiment, text):
    """Returns the true time of the marker."""
    print(text, file=experiment.stdin, flush=True)
    return float(experiment.stdout.readline())


def passes(machine, stream, **at_least):
    assert machine.ask("reach", stream, at_least), f"{stream} never reached {at_least}"


def events(streams, node, kind):
    return [e for e in map(json.loads, streams[f"s/{node}/events"]) if e["type"] == kind]


def test_a_room_on_three_machines(lab):
    need(MOSQUITTO, "mosquitto")
    desk, left, right = (lab.machine(clock_s) for clock_s in CLOCKS_S)
    model = classes.model(beach=classes.viewers([0, 80], frames=3000))
    for machine in (desk, right):  # `left` scores nothing, and has no model
        model.write(machine.folder / "m.model")
    (right.folder / "broker.conf").write_text("user root\nlistener 1883\nallow_anonymous true\n")
    right.start(MOSQUITTO, "-c", "broker.conf")
    body = f'{FRAMES}{SCORES}[nodes.broker]\nkind = "mqtt"\nurl = "mqtt://{right.address}"\n'
    body += 'format = "json"\ninputs = ["left-score", "right-score"]\n'

    # The timekeeper starts after the others have given up holding, and one scorer in mid-trial.
    on_left = start(left, body, "left", "left-frames")
    on_right = start(right, body, "right", "right-frames", "right-score")
    on_right.says("waiting for clock")
    on_desk = start(desk, body, "clock", "broker")
    subscriber = left.program("mqtt_results", right.address, 3)
    seats = {
        ("left-1", "left-2"): left.program("seats", ["left-1", "left-2"], CLOCKS_S[1], RATE_HZ),
        ("right-1",): left.program("seats", ["right-1"], CLOCKS_S[1], RATE_HZ),  # read from afar
    }
    experiment = right.program("experiment", "Experiment", CLOCKS_S[2])
    for process in (on_left, on_right, on_desk):
        process.says(" live", timeout=60)
    for sender in seats.values():
        assert sender.stdout.readline() == "heard\n"
    onset = mark(experiment, "start beach")
    passes(desk, "s/left-frames", frame=30)
    scorer = start(desk, body, "left-score")
    passes(left, "s/left-score", frame=60)
    end = mark(experiment, "stop")
    published = json.loads(subscriber.communicate(timeout=60)[0])

    # Ctrl-C goes from the end of the chain to its beginning, while gaze still flows.
    for process in (on_desk, scorer):
        process.interrupt()
        process.says("staying for")
    sent = {names: int(sender.communicate("end\n")[0]) for names, sender in seats.items()}
    on_left.interrupt(), on_right.interrupt()
    on_left.finish(), on_right.finish(), scorer.finish()
    outcome = on_desk.finish()

    streams = recorded(outcome["recording"])
    for names, count in sent.items():
        assert [len(streams[f"s/gaze/{name}"]["x"]) for name in names] == [count] * len(names)
    for side, clock_s in zip(("left", "right"), CLOCKS_S[1:], strict=True):
        frames = streams[f"s/{side}-frames"]
        whole = frames["samples"] == RATE_HZ / FPS
        assert whole.mean() > 0.9 and abs(frames["frame"].max() - (end - onset) * FPS) < 3
        looked_at_s = (frames["x"] - 100 - onset + 500) % 1000 - 500
        off_frames = (looked_at_s * FPS - (frames["frame"] + 0.5))[whole]
        assert np.abs(off_frames).max() < 0.3  # an eighth of a frame is the samples' own phase
        notices = " ".join(notice["text"] for notice in events(streams, side, "notice"))
        offset_s, error_ms = re.search(r"clock is (\S+) s .* to (\S+) ms", notices).groups()
        assert abs(abs(float(offset_s)) - (clock_s - CLOCKS_S[0])) <= float(error_ms) / 1000 + 1e-4
    viewers = ["left-1", "left-2", "right-1"]
    assert sorted(published) == viewers == [result["viewer"] for result in outcome["results"]]
    for result in outcome["results"]:
        assert not result["partial"]
        assert published[result["viewer"]]["similarity"] == result["similarity"]
    replayed = gazewire_json("replay", outcome["recording"], "--check")
    assert (replayed["digest"], replayed["results"]) == (outcome["digest"], outcome["results"])


def two_machines(lab, *far_nodes):
    desk, far = lab.machine(CLOCKS_S[0]), lab.machine(CLOCKS_S[1])
    on_desk = start(desk, SIMPLE, *sorted({"clock", "seat", "frames"} - {*far_nodes}))
    return desk, far, on_desk, desk.program("experiment", "Experiment", CLOCKS_S[0])


@pytest.mark.parametrize("outlasts_tcp", [False, True], ids=["briefly", "beyond TCP"])
def test_a_cut_between_nodes_loses_nothing(lab, outlasts_tcp):
    desk, far, on_desk, experiment = two_machines(lab, "seat")
    if outlasts_tcp:  # TCP then gives up within seconds, and not in a quarter of an hour
        far.start("sh", "-c", "echo 1 > /proc/sys/net/ipv4/tcp_retries2").wait()
    on_far = start(far, SIMPLE, "seat")
    sender = far.program("seats", ["Tracker"], CLOCKS_S[1], RATE_HZ)
    assert sender.stdout.readline() == "heard\n"
    mark(experiment, "start beach")
    passes(desk, "s/frames", frame=10)

    lab.cable(far, "down")
    on_desk.says("cannot hear seat")
    if outlasts_tcp:
        wait_for(lambda: not far.sends_to(desk), "TCP to give up")
    lab.cable(far, "up")
    on_desk.says("hears seat again")
    mark(experiment, "stop")
    sent = int(sender.communicate("end\n")[0])
    on_far.stop()

    outcome = on_desk.finish()  # by itself, as the only gaze source has ended
    streams = recorded(outcome["recording"])
    assert len(streams["s/gaze/seat"]["x"]) == sent and not streams["s/gaze/seat"]["late"].any()
    assert np.trim_zeros(streams["s/frames"]["samples"]).min() > 0
    assert [result["partial"] for result in outcome["results"]] == [False]
    assert gazewire_json("replay", outcome["recording"], "--check")["digest"] == outcome["digest"]


@pytest.mark.parametrize("has_route", [True, False], ids=["silently", "with no route"])
def test_a_cut_between_a_sender_and_its_source_is_recorded_as_late(lab, has_route):
    desk, far, on_desk, experiment = two_machines(lab)
    sender = far.program("seats", ["Tracker"], CLOCKS_S[1], RATE_HZ)
    assert sender.stdout.readline() == "heard\n"
    mark(experiment, "start beach")
    passes(desk, "s/frames", frame=10)
    lab.cable(far, "down")
    if not has_route:  # as when Wi-Fi drops, which liblsl reports like a sender's exit
        desk.ip("route", "add", "unreachable", far.address)
    passes(desk, "s/frames", frame=120)  # only a promise can move the frames on now
    if not has_route:
        desk.ip("route", "delete", "unreachable", far.address)
    lab.cable(far, "up")
    on_desk.says("late")
    assert "exited" not in on_desk.stderr
    passes(desk, "s/frames", samples=1)
    mark(experiment, "stop")
    sent = int(sender.communicate("end\n")[0])
    outcome = on_desk.stop()
    assert [result["partial"] for result in outcome["results"]] == [True]
    gaze = recorded(outcome["recording"])["s/gaze/seat"]
    assert len(gaze["x"]) == sent and gaze["late"].any()
    assert gazewire_json("replay", outcome["recording"], "--check")["digest"] == outcome["digest"]


@pytest.mark.parametrize("node", ["frames", "seat"])
def test_a_node_is_restarted_by_hand(lab, node):
    desk, far, on_desk, experiment = two_machines(lab, node)
    first = start(far, SIMPLE, node)
    sender = far.program("seats", ["Tracker"], CLOCKS_S[1], RATE_HZ)
    assert sender.stdout.readline() == "heard\n"
    mark(experiment, "start beach")
    passes(desk, "s/frames", frame=10)
    twice, changed = start(far, SIMPLE, node), start(lab.machine(), f"{SIMPLE}window = 1", node)
    twice.says("already running"), changed.says("from a different file")
    first.process.kill()
    far.hide(desk.folder)
    second = start(far, SIMPLE, node)
    second.says(" live", timeout=60)
    assert "without the recording" not in second.stderr
    passes(desk, "s/gaze/seat", x=0)
    mark(experiment, "stop")
    mark(experiment, "start forest")
    passes(desk, "s/frames", trial=1, frame=30)
    mark(experiment, "stop")
    sent = int(sender.communicate("end\n")[0])
    on_desk.interrupt()
    second.stop()

    outcome = on_desk.finish()
    streams = recorded(outcome["recording"])
    results = [(result["stimulus"], result["partial"]) for result in outcome["results"]]
    replayed = gazewire_json("replay", outcome["recording"], "--check")
    assert results == [("beach", node == "seat"), ("forest", False)]
    if node == "seat":
        assert events(streams, "seat", "gap") and replayed["results"][-1] == outcome["results"][-1]
    else:  # it has caught up from the recording, which is on the other machine
        assert len(streams["s/gaze/seat"]["x"]) == sent
        assert replayed["digest"] == outcome["digest"]


def test_files_wait_for_a_recorder_that_starts_after_their_end(lab):
    desk, far = lab.machine(CLOCKS_S[0]), lab.machine(CLOCKS_S[1])
    body = '[nodes.v]\nkind = "simulated"\nseconds = 5\nspeed = 0\n[nodes.frames]\nkind = "sync"\n'
    assert start(desk, body, "recorder").finish(code=1) is None
    body += '[nodes.recorder]\nkind = "recorder"\n'
    source = start(far, body, "v", "frames")
    source.says("keeping the last rows for recorder")
    outcome = start(desk, body, "recorder").finish()
    assert source.finish()["digest"] == outcome["digest"]
    assert len(recorded(outcome["recording"])["s/gaze/v"]["x"]) == 600
