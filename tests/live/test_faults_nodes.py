"""Users' nodes that raise, hang or are slow."""

import os
from pathlib import Path

import numpy as np
import pytest

from gazewire.replay.recording import Recording
from gazewire.stream.rows import Rows
from support import wait_for
from support.faults import ROUNDS, WORDS, Rig, partial_trials, seeds
from support.live import Client, Live, gaze_sender, heard, write_session
from support.script import lsl_source, push_gaze, soon

NODES = """import os, time
from gazewire import Node

class Raises(Node):
    def update(self, gaze):
        gaze["pupil"]

class Hangs(Node):
    def update(self, gaze):
        while True:
            time.sleep(1)

class Slow(Node):
    columns = ("x",)

    def update(self, gaze):
        time.sleep(0.006 * len(gaze) * os.path.exists(os.environ.get("SLOW_WHILE", "")))
        self.emit(gaze.time, gaze["x"])

class Aborts(Node):
    def update(self, gaze):
        os.abort()
"""
STICKS = """import os, threading
from gazewire import GazewireError
from gazewire.nodes.sources.lsl import LslSource

class Sticks(LslSource):
    def open(self, context):
        if os.path.exists("busy"):
            raise GazewireError("the device is busy")
        super().open(context)

    def read(self, timeout_s):
        if os.path.exists("stick"):
            os.remove("stick")
            threading.Event().wait()
        return super().read(timeout_s)
"""


@pytest.fixture
def rig_with(tmp_path, name, seed):
    def make(*kinds, **env):
        (tmp_path / f"{name}.py").write_text(NODES, encoding="utf-8")
        nodes = "".join(f'[nodes.{kind.lower()}]\nkind = "{name}:{kind}"\n' for kind in kinds)
        return Rig(tmp_path, name, seed, WORDS + nodes, env=env, cwd=tmp_path)

    return make


@seeds
def test_nodes_that_keep_failing_are_stopped_and_recording_goes_on(rig_with, name, seed):
    with rig_with("Raises", "Hangs", "Aborts", GAZEWIRE_HUNG_AFTER_S="2") as rig:
        rig.mark("start clip")
        raised, hung, aborted = (
            rig.says(f"{node} is stopped for good", 90) for node in ("raises", "hangs", "aborts")
        )
        rig.mark("stop")
        outcome = rig.stop(code=1)
    assert "KeyError" in raised and f"({name}.py, line 6)" in raised
    assert f"it hung for 2 s ({name}.py, line 11)" in hung
    assert rig.stderr.count("raises is being restarted") == 2
    assert len(outcome["faults"]) == 3
    assert rig.notices().count("is stopped for good") == 3 and "killed" not in aborted
    assert rig.assert_nothing_lost().results == outcome["results"] != []


@seeds
def test_a_slow_node_is_named_and_is_not_taken_for_a_hung_one(rig_with, tmp_path, name, seed):
    (slow_while := tmp_path / "slow").touch()
    with rig_with("Slow", GAZEWIRE_HUNG_AFTER_S="3", SLOW_WHILE=str(slow_while)) as rig:
        rig.mark("start clip")
        assert f"({name}.py, line 17)" in rig.says("slow is too slow", 60)
        rig.flow(4)
        slow_while.unlink()
        rig.mark("stop")
        outcome = rig.stop()
    assert "slow is being restarted" not in rig.stderr
    assert sum(map(len, rig.items("slow", Rows))) > 1600
    rig.assert_undisturbed(outcome)


@seeds
def test_a_source_that_hangs_is_restarted_and_waits_for_its_device(tmp_path, name, seed):
    (tmp_path / f"{name}.py").write_text(STICKS, encoding="utf-8")
    env = {"GAZEWIRE_HUNG_AFTER_S": "7"}
    with Rig(tmp_path, name, seed, WORDS, kind=f"{name}:Sticks", env=env, cwd=tmp_path) as rig:
        rig.mark("start clip")
        rig.records("gaze")
        (tmp_path / "stick").touch()
        (tmp_path / "busy").touch()
        rig.session.write_text("being edited for the next study", encoding="utf-8")
        rig.says("gaze is stuck, and gives no gaze", 60)
        rig.says("gaze is being restarted: it hung for 7 s", 60)
        rig.says("gaze is down, and is being tried again: the device is busy", 60)
        (tmp_path / "busy").unlink()
        for sender in rig.senders:
            wait_for(lambda sender=sender: rig.hears_again(sender), "the source to reconnect")
        for marker in ("stop", "start clip", "stop"):
            rig.mark(marker)
        outcome = rig.stop()
    assert partial_trials(outcome["results"]) == [{True}, {False}]
    rig.assert_losses_are_marked()


def flood(name, eyes, count):
    """Sends as fast as the source takes it."""
    heard(eyes)
    eyes.push_sample([0, 0], start := soon())
    taken = Client(f"{name}/gaze/p01").inlet
    for times in np.arange(1, count + 1).reshape(-1, 10_000) / 1e4:
        push_gaze(eyes, np.column_stack((times, 9 + times, 9 + times)), start)
        while taken.pull_sample(30)[1] < start + times[-1] - 1e-5:
            if (all_but_one := taken.samples_available() - 1) > 0:
                taken.pull_chunk(0.0, all_but_one, as_numpy=True)
    return count + 1


def recorded_rows(outcome):
    items = Recording(Path(outcome["recording"])).read(["p01"])
    return sum(len(item) for _, batch in items for item in batch if isinstance(item, Rows))


def test_a_recorder_that_misses_far_more_than_lsl_buffers_gets_it_all(tmp_path, name):
    eyes = gaze_sender(f"{name}-eyes")
    with Live("run", write_session(tmp_path, name, lsl_source("p01", f"{name}-eyes"))) as live:
        (recorder := live.workers()["recorder"]).suspend()
        count = flood(name, eyes, 900_000)
        recorder.kill()
        outcome = live.stop()
    assert recorded_rows(outcome) == count


@pytest.mark.skipif(ROUNDS == 1, reason="part of the long fault suite: set GAZEWIRE_FAULT_ROUNDS")
def test_a_node_so_slow_that_it_loses_input_is_stopped(tmp_path, name):
    (tmp_path / f"{name}.py").write_text(NODES, encoding="utf-8")
    eyes = gaze_sender(f"{name}-eyes")
    body = lsl_source("p01", f"{name}-eyes") + f'[nodes.slow]\nkind = "{name}:Slow"\n'
    (slow_while := tmp_path / "slow").touch()
    env = os.environ | {"SLOW_WHILE": str(slow_while)}
    with Live("run", write_session(tmp_path, name, body), env=env) as live:
        count = flood(name, eyes, 1_500_000)
        slow_while.unlink()
        live.says("slow is stopped for good, and the rest go on: it fell too far behind p01", 120)
        outcome = live.stop(code=1)
    assert recorded_rows(outcome) == count
