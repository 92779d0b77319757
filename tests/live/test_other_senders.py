"""Other programs' LSL streams, with their own layouts and their clocks' faults."""

import subprocess
import sys
import time

import numpy as np
import pylsl
import pytest

from support import wait_for
from support.live import Client, Live, gaze_sender, heard, marker_sender, recorded, write_session
from support.script import clock, lsl_source, push_gaze, soon, trials
from support.senders import SENDERS

SYNC = '[nodes.frames]\nkind = "sync"\n'
HASTY = """
import sys, time, pylsl
info = pylsl.StreamInfo(sys.argv[1], "Gaze", 2, 0, "double64", sys.argv[1])
eyes = pylsl.StreamOutlet(info)
markers = pylsl.StreamOutlet(pylsl.StreamInfo(sys.argv[2], "Markers", 1, 0, "string", sys.argv[2]))
assert eyes.wait_for_consumers(60) and markers.wait_for_consumers(60)
print(flush=True)
input()
start = pylsl.local_clock() + 30
markers.push_sample(["start clip"], start)
for n in range(500):
    eyes.push_sample([n, n], start + n / 500)
markers.push_sample(["stop"], start + 1)
time.sleep(0.3)  # an outlet that goes drops what its own threads have not sent
"""


def test_every_known_sender_is_read_with_no_settings(tmp_path, name):
    # Some are known by their name alone, so they keep it.
    by_name = {"tobii-4c", "pupil-capture", "pupil-labs"}
    names = {key: s.name if key in by_name else f"{name}-{s.name}" for key, s in SENDERS.items()}
    outlets = {key: pylsl.StreamOutlet(s.stream_info(names[key])) for key, s in SENDERS.items()}
    shared = 'process = "senders"'
    body = lsl_source("many", f"{name}-*", shared) + lsl_source("pupil", "pupil_*", shared)
    body += lsl_source("4c", "Tobii4*", shared)
    on_screen = {key: sender for key, sender in SENDERS.items() if sender.units}
    with Live("run", write_session(tmp_path, name, body)) as live:
        for key, sender in SENDERS.items():
            live.says(f"reading {names[key]!r}" if sender.units else f"{names[key]!r} gives gaze")
        for key, sender in on_screen.items():
            push_gaze(outlets[key], [[n / 100, *row] for n, row in enumerate(sender.rows)], soon())
        outcome = live.stop()
    assert live.stderr.count("head-worn scene camera") == len(SENDERS) - len(on_screen)
    streams = recorded(outcome["recording"])
    for key, sender in on_screen.items():
        kept = streams[f"{name}/gaze/{names[key]}"]
        scale = (1280, 720) if sender.units == "normalized" else (1, 1)
        got = np.column_stack((kept["x"], kept["y"]))
        np.testing.assert_array_equal(got, np.multiply(sender.gaze, scale), key)


def test_a_sender_without_units_is_refused_with_the_setting_to_add(tmp_path, name):
    eyes = gaze_sender(f"{name}-eyes", unit=None)
    session = write_session(tmp_path, name, lsl_source("p01", eyes.get_info().name()))
    with Live("run", session, wait=False) as live:
        live.finish(code=1)
    assert live.stderr.count("set `units`") == 1


def test_faulty_clocks_are_put_right_or_reported(tmp_path, name):
    kinds = ("unix", "zero", "ahead", "back", "bunched", "twin")
    senders = {kind: gaze_sender(f"{name}-eyes-{kind}") for kind in kinds}
    twin = gaze_sender(f"{name}-eyes-twin", source_id=f"{name}-another")
    markers = marker_sender(f"{name}-markers")
    body = lsl_source("seats", f"{name}-eyes-*", "patience_s = 30") + SYNC
    body += clock(f"{name}-markers", 10, "patience_s = 30")
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(*senders.values(), twin, markers)
        wait_for(lambda: live.stderr.count(": reading ") >= len(kinds), "the senders")
        gaze = Client(f"{name}/seats")
        markers.push_sample(["start clip"], time.time())
        live.says("converted from Unix time")
        began, sent = pylsl.local_clock(), []

        def send():
            now, jump = pylsl.local_clock(), 500 * (len(sent) >= 20)
            stamps = {"unix": time.time(), "zero": now - began + 1e-3, "twin": now}
            for kind, stamp in (stamps | {"ahead": now + jump, "back": now - jump}).items():
                senders[kind].push_sample([len(sent), 1], stamp)
            twin.push_sample([len(sent), 2], now)
            for step in range(5):
                senders["bunched"].push_sample([len(sent), step], now + step * 1e-6)
            sent.append(now)
            return len(sent) == 60

        wait_for(send, "all to be sent")
        wait_for(lambda: len(gaze.samples()) == 60 * 11, "all to arrive")
        live.says("in bunches")
        outcome = live.stop()
    for kind, said in {
        "unix": "stamps with Unix time",
        "zero": "does not stamp with the LSL clock",
        "ahead": "jumped ahead by 500 s",
        "back": "jumped back by 500 s",
        "bunched": "stamps its samples in bunches",
    }.items():
        assert f"'{name}-eyes-{kind}' {said}" in live.stderr
    assert "two senders are named" in live.stderr
    streams = recorded(outcome["recording"])
    kept = {kind: streams[f"{name}/gaze/{name}-eyes-{kind}"] for kind in (*kinds, "twin-2")}
    assert {(*{*kept[kind]["y"]},) for kind in ("twin", "twin-2")} == {(1,), (2,)}
    for kind in ("unix", "zero", "ahead", "back"):
        assert kept[kind]["x"].tolist() == [*range(60)]
        assert not kept[kind]["late"].any(), kind
        error_s = 0.05 if kind == "unix" else 1.0  # the others count from an arrival
        assert kept[kind]["time"] == pytest.approx(kept["twin"]["time"], abs=error_s), kind
    assert len(outcome["results"]) == len(kept)
    assert all(result["coverage"] > 0 for result in outcome["results"])


def test_a_sender_may_exit_before_any_of_its_pushes_is_read(tmp_path, name):
    body = lsl_source("p01", f"{name}-eyes", 'units = "pixels"')
    body += clock(f"{name}-markers", 10) + SYNC
    with Live("run", write_session(tmp_path, name, body)) as live:
        command = [sys.executable, "-c", HASTY, f"{name}-eyes", f"{name}-markers"]
        frames, readers = Client(f"{name}/frames"), [live.workers()[n] for n in ("p01", "clock")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sender:
            sender.stdout.readline()
            for reader in readers:
                reader.suspend()
            sender.communicate(b"\n", timeout=60)
        for reader in readers:
            reader.resume()
        wait_for(lambda: len(frames.samples()) >= 9, "the trial's frames")
        outcome = live.stop()
    assert recorded(outcome["recording"])[f"{name}/gaze/p01"]["x"].tolist() == [*range(500)]
    assert trials(outcome, "coverage", "partial") == [(1, False)]


def test_one_wild_stamp_in_a_chunk_costs_only_its_own_moment(tmp_path, name):
    eyes = gaze_sender(f"{name}-eyes")
    with Live("run", write_session(tmp_path, name, lsl_source("p01", f"{name}-eyes"))) as live:
        heard(eyes)
        source, gaze = live.workers()["p01"], Client(f"{name}/p01")
        source.suspend()  # so that all come in one pull
        start = pylsl.local_clock()
        times = start + np.arange(20) / 1000 + 3600 * (np.arange(20) == 10)
        eyes.push_chunk([[n, 1] for n in range(20)], times.tolist())
        source.resume()
        wait_for(lambda: len(gaze.samples()) >= 19, "the chunk")
        eyes.push_sample([20, 1], later := pylsl.local_clock() + 0.5)
        outcome = live.stop()
    kept = recorded(outcome["recording"])[f"{name}/gaze/p01"]
    assert (kept["x"][-1], kept["late"][-1]) == (20, 0)
    assert kept["time"][-1] - kept["time"][0] == pytest.approx(later - start, abs=1e-6)
