"""Processes killed or frozen in mid-trial. GAZEWIRE_FAULT_ROUNDS repeats each with more seeds."""

import csv

import numpy as np

from gazewire.stream.events import Gap
from gazewire.stream.rows import Rows
from gazewire.study.replay import replay_recording
from support import gazewire_json, wait_for
from support.faults import PIPELINE, Rig, partial_trials, seeds, write_assets
from support.live import Client, Live, heard, write_session

SHARED = PIPELINE.replace('"sync"', '"sync"\nprocess = "both"').replace(
    '"similarity"', '"similarity"\nprocess = "both"'
)


@seeds
def test_killed_nodes_sinks_and_recorder_lose_nothing(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, PIPELINE + '[nodes.tables]\nkind = "csv"\n') as rig:
        victims = rig.rng.permutation(
            ["frames", "score", "words", "recorder", "terminal", "tables"]
        )
        for trial in victims.reshape(2, 3):
            rig.mark("start clip")
            for victim in trial:
                rig.kill(victim)
                rig.flow()
            rig.mark("stop")
        outcome = rig.stop()
    rig.assert_undisturbed(outcome)
    assert partial_trials(outcome["results"]) == [{False}, {False}]
    assert "is being restarted: its process was killed" in rig.notices()
    with (max((tmp_path / "results").iterdir()) / "score.csv").open(encoding="utf-8") as table:
        assert len(list(csv.DictReader(table))) == sum(map(len, rig.items("score", Rows)))


@seeds
def test_kills_give_the_digest_of_a_separate_undisturbed_run(tmp_path, name, seed):
    write_assets(tmp_path)
    body = f"""{PIPELINE}
[nodes.clock]
kind = "clock"
fps = 30
[nodes.gaze]
kind = "simulated"
count = 3
seed = {seed}
stimulus = "clip"
seconds = 4
trials = 4
speed = """
    calm = gazewire_json("run", write_session(tmp_path, name, body + "0"), timeout=120)
    with Live("run", write_session(tmp_path, name, body + "8")) as live:
        [path] = set(tmp_path.glob("*/*.xdf")) - {tmp_path / calm["recording"]}
        workers = live.workers()
        wait_for(lambda: b'"result"' in path.read_bytes(), "the first trial's end")
        labels = ["frames", "score", "words", "recorder", "terminal"]
        for victim in np.random.default_rng(seed).choice(labels, 3, replace=False):
            workers[victim].kill()  # all at once
        outcome = live.finish()
    assert (outcome["digest"], outcome["results"]) == (calm["digest"], calm["results"])
    assert replay_recording(path, check=True).digest == calm["digest"]


@seeds
def test_a_killed_source_or_clock_leaves_a_gap_and_a_partial_trial(tmp_path, name, seed):
    with Rig(tmp_path, name, seed) as rig:
        rig.mark("start clip")
        rig.records("score")
        rig.kill("gaze")
        wait_for(lambda: rig.items("gaze", Gap))
        heard(*(sender.outlet for sender in rig.senders))
        rig.records("words")
        rig.kill("words")  # it had heard more of the dying source than the recorder had
        rig.mark("stop")
        rig.mark("start clip")
        rig.records("score")
        rig.kill("clock")
        wait_for(lambda: rig.items("clock", Gap))
        heard(rig.markers)
        rig.mark("participant next")
        rig.mark("start clip")
        rig.kill(rig.rng.choice(["frames", "score"]))
        rig.mark("stop")
        outcome = rig.stop()
    replayed = rig.assert_losses_are_marked()
    assert sum(bool(gap.viewer) for gap in rig.items("gaze", Gap)) == len(rig.senders)
    assert partial_trials(outcome["results"]) == [{True}, {True}, {False}]
    assert partial_trials(replayed.results) == [{True}, {True}, {False}]
    assert all("words" in result and "similarity" in result for result in outcome["results"])
    whole = [
        [r for r in results if not r["partial"]]
        for results in (outcome["results"], replayed.results)
    ]
    assert whole[0] == whole[1]


@seeds
def test_a_killed_shared_process_and_frozen_consumers_lose_nothing(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, SHARED, env={"GAZEWIRE_HUNG_AFTER_S": "4"}) as rig:
        client = Client(f"{name}/score")
        rig.mark("start clip")
        workers = rig.workers()
        workers["words"].suspend()
        workers["recorder"].suspend()
        seen = len(client.samples())
        wait_for(lambda: len(client.samples()) > seen + 60, "scores, while others are frozen")
        workers["recorder"].resume()
        rig.kill("both")
        rig.says("words is being restarted: it hung for 4 s")
        rig.mark("stop")
        outcome = rig.stop()
    rig.assert_undisturbed(outcome)


@seeds
def test_a_killed_process_of_a_source_and_its_nodes(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, SHARED, gaze='process = "both"') as rig:
        rig.mark("start clip")
        rig.records("score")
        rig.kill("both")
        wait_for(lambda: rig.items("gaze", Gap))
        heard(*(sender.outlet for sender in rig.senders))
        rig.records("words")
        rig.mark("participant next")
        rig.mark("start clip")
        rig.mark("stop")
        outcome = rig.stop()
    replayed = rig.assert_losses_are_marked()
    assert partial_trials(outcome["results"]) == [{True}, {False}]
    assert outcome["results"][1::2] == replayed.results[1::2]


@seeds
def test_with_no_recording_a_killed_node_is_whole_from_the_next_trial(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, head="record = false") as rig:
        if seed % 2:
            rig.flow(11)  # for longer than the nodes keep what they sent
        rig.mark("start clip")
        victim = rig.rng.choice(["frames", "score", "words"])
        rig.kill(victim)
        rig.says(f"{victim} is being restarted")
        client = Client(f"{name}/{victim}")
        rig.mark("start clip")
        wait_for(lambda: any(row["trial"] == 1 for row in client.rows()), "the next trial's rows")
        rig.mark("stop")
        outcome = rig.stop()
    assert outcome["recording"] is None
    assert [r["trial"] for r in outcome["results"]] == [0, 1, 0, 1]
    for result in outcome["results"][1::2]:
        assert not result["partial"] and result["frames"] and result["words"]
