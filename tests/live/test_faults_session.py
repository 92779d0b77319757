"""Harm to the session as a whole: its supervisor, its name and its clock."""

import os
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from gazewire.replay.recording import Recording
from gazewire.stream.events import Left
from gazewire.stream.rows import Rows
from support import gazewire, gazewire_json, need, wait_for
from support.faults import RATE_HZ, SIMULATED, WORDS, Rig, partial_trials, seeds
from support.live import Live, recorded, write_session

# libfaketime 0.9.10 refuses the absolute deadlines that time.sleep uses.
RELATIVE_SLEEP = "import select, time\ntime.sleep = lambda s: select.select([], [], [], s)\n"
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signal")


@posix
@seeds
def test_a_namesake_a_clock_step_and_sigterm_change_nothing(tmp_path, name, seed):
    libraries = list(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    need(libraries, "libfaketime")
    (offset := tmp_path / "offset").write_text("+0", encoding="utf-8")
    (tmp_path / "sitecustomize.py").write_text(RELATIVE_SLEEP, encoding="utf-8")
    env = {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]]),
        "LD_PRELOAD": str(libraries[0]),  # so that liblsl and timed waits see the step too
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    with Rig(tmp_path, name, seed, WORDS, env=env) as rig:
        rig.mark("start clip")
        second = gazewire("run", rig.session, check=False, timeout=60)
        for step in ("-3600", "+90000"):
            offset.write_text(step, encoding="utf-8")
            seen = subprocess.check_output(["date", "+%s"], env=os.environ | env)
            assert int(seen) == pytest.approx(time.time() + int(step), abs=60)
            rig.flow(2)
        rig.flow()
        rig.mark("stop")
        for sender in rig.senders:
            sender.stop()
        for process in (*rig.workers().values(), rig.process):  # as when the machine shuts down
            process.terminate()
        outcome = rig.finish()
        assert not rig.survivors()
    assert second.returncode == 1 and f"{name!r} is already running" in second.stderr
    assert list(rig.path.parent.glob("*.xdf")) == [rig.path]
    assert "restarted" not in rig.stderr
    rig.assert_undisturbed(outcome)


@seeds
def test_a_killed_supervisor_leaves_a_closed_recording_and_frees_its_name(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, WORDS) as rig:
        rig.mark("start clip")
        rig.workers()
        for sender in rig.senders:
            sender.stop()
        rig.process.kill()
        rig.process.wait()
        with Live("run", write_session(tmp_path, name, SIMULATED.format(0.5))) as again:
            wait_for(lambda: not rig.survivors(), "the workers to end")
            streams = recorded(again.finish()["recording"])
    assert len(streams[f"{name}/gaze/gaze"]["x"]) == 60
    assert not any("seat" in stream for stream in streams)
    assert partial_trials(rig.assert_nothing_lost().results) == [{True}]
    assert rig.path.read_bytes().endswith(b"</sample_count></info>")


@seeds
def test_killing_everything_loses_only_the_last_moment(tmp_path, name, seed, record_property):
    with Rig(tmp_path, name, seed) as rig:
        rig.mark("start clip")
        rig.mark("stop")
        rig.mark("start clip")
        rig.records_stop("score", 1)
        rig.records("score")
        rig.flow()
        processes = [rig.process, *rig.workers().values()]
        sent = rig.senders[0].count
        for process in processes:
            process.kill()
    numbers = rig.numbers()
    assert all(own == list(range(len(own))) for own in numbers)
    lost_s = (sent - len(numbers[0])) / RATE_HZ
    record_property("lost_s", lost_s)
    assert lost_s < 1.5  # half a second, and time for a busy machine
    assert partial_trials(rig.check().results) == [{False}, {True}]


@posix
@seeds
def test_a_second_ctrl_c_does_not_wait_for_a_frozen_node(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, WORDS, env={"GAZEWIRE_HUNG_AFTER_S": "600"}) as rig:
        rig.mark("start clip")
        rig.records("words")
        rig.workers()["words"].suspend()
        rig.flow()
        for sender in rig.senders:
            sender.stop()
        rig.interrupt()
        wait_for(lambda: rig.items("gaze", Left), "the source to end")
        outcome = rig.stop(code=1)
        assert not rig.survivors()
    assert outcome["faults"] == ["ended in a hurry: the results may be incomplete"]
    assert partial_trials(rig.assert_nothing_lost().results) == [{True}]


@posix
@seeds
def test_ctrl_c_during_start_up_leaves_nothing(tmp_path, name, seed):
    (tmp_path / "waits.py").write_text(
        "import time\nfrom gazewire.stream.world import Sink\n"
        "class Waits(Sink):\n    def open(self, context): time.sleep(600)\n",
        encoding="utf-8",
    )
    body = SIMULATED.format(600) + '[nodes.waits]\nkind = "waits:Waits"\n'
    with Live("run", write_session(tmp_path, name, body), wait=False) as live:
        wait_for(lambda: len(live.workers()) > seed % 4, "workers to start")
        if seed % 2 == 0:
            wait_for(lambda: any(path.stat().st_size for path in tmp_path.glob("*/*.xdf")))
        workers = live.workers().values()
        live.process.send_signal(signal.SIGINT)
        assert live.finish()["recording"] is None
        assert not any(worker.is_running() for worker in workers)
    assert not list(tmp_path.glob("*/*.xdf"))


def test_two_sources_with_one_viewer_name_are_both_recorded(tmp_path, name):
    body = '[nodes.seat]\nkind = "simulated"\ncount = 2\nseconds = 1\nspeed = 0\n'
    body += '[nodes.seat1]\nkind = "simulated"\nseconds = 2\nspeed = 0\n'
    outcome = gazewire_json("run", write_session(tmp_path, name, body), timeout=60)
    counts = Counter()
    for node, items in Recording(tmp_path / outcome["recording"]).read():
        counts[node] += sum(len(i) for i in items if isinstance(i, Rows) and i.viewer == "seat1")
    assert (counts["seat"], counts["seat1"]) == (120, 240)
