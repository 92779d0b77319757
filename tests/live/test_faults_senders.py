"""Trackers and experiment programs that exit, return and stall."""

import json

import psutil
import pylsl
import pytest

from gazewire.stream.events import Gap, Notice, Report, Start
from gazewire.stream.rows import Rows
from gazewire.testing import assert_replays
from support import wait_for
from support.faults import ROUNDS, Rig, partial_trials, seeds
from support.live import Client, Live, gaze_sender, heard, marker_sender, recorded, write_session
from support.script import clock, lsl_source, push_gaze, push_markers, ramp, soon, trials

SYNC = '[nodes.frames]\nkind = "sync"\n'
RESTARTS = 20 if ROUNDS > 1 else 4


def exit_sender(sender):
    sender.stop()
    sender.outlet = None


def restart_sender(sender, source_id=None):
    sender.outlet = gaze_sender(sender.name, source_id=source_id)
    sender.start()
    sent = sender.count
    wait_for(lambda: sender.count > sent + 20)


def settles_at(process, threads):
    """An inlet that is kept for a sender that has gone has threads, and searches without rest."""
    wait_for(lambda: psutil.Process(process.pid).num_threads() <= threads + 1, "inlets to close")


@seeds
def test_a_sender_that_keeps_restarting_stays_one_viewer(tmp_path, name, seed):
    with Rig(tmp_path, name, seed) as rig:
        fickle, source = rig.senders[1], rig.workers()["gaze"]
        rig.mark("start clip")
        threads = source.num_threads()
        for _ in range(RESTARTS):
            fickle.stop()
            rig.flow()
            exit_sender(fickle)
            restart_sender(fickle, rig.rng.choice([fickle.name, f"{name}-{fickle.count}"]))
        settles_at(source, threads)
        rig.mark("stop")
        outcome = rig.stop()
    assert rig.numbers() == [list(range(sender.count)) for sender in rig.senders]
    assert [gap.viewer for gap in rig.items("gaze", Gap)] == [fickle.name] * RESTARTS
    assert [result["partial"] for result in outcome["results"]] == [False, True]
    assert rig.check().digest == outcome["digest"]


@seeds
def test_an_experiment_program_run_for_each_participant_is_always_heard(tmp_path, name, seed):
    answer = json.dumps({"answer": "yes " * 100, "rt": 0.5})
    with Rig(tmp_path, name, seed, SYNC) as rig:
        listener = rig.workers()["clock"]
        threads = listener.num_threads()
        for run in range(RESTARTS):
            rig.markers.push_sample([f"participant p{run}"])
            for marker in ("start clip", answer, "stop"):  # before the last run's exit is known
                rig.mark(marker)
            rig.markers = None
            source_id = rig.rng.choice([name, f"{name}-{run}"])
            info = pylsl.StreamInfo(f"{name}-markers", "Markers", 1, 0, "string", source_id)
            heard(outlet := pylsl.StreamOutlet(info))
            rig.markers, outlet = outlet, None
        settles_at(listener, threads)
        outcome = rig.stop()
    starts = [(start.trial, start.participant) for start in rig.items("clock", Start)]
    assert starts == [(run, f"p{run}") for run in range(RESTARTS)]
    texts = [notice.text for notice in rig.items("clock", Notice)]
    assert texts.count(f"marker {answer}") == RESTARTS
    rig.assert_undisturbed(outcome)
    assert "mid-trial" not in rig.stderr


def test_an_experiment_program_that_exits_in_mid_trial_is_reported(tmp_path, name):
    with Rig(tmp_path, name, nodes=SYNC) as rig:
        rig.mark("start clip")
        rig.records("frames")
        rig.markers = None
        rig.markers = marker_sender(f"{name}-markers")
        rig.says("has exited in mid-trial")


@seeds
def test_every_trial_that_lacks_its_sender_is_partial(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, SYNC, patience_s=2) as rig:
        fickle = rig.senders[1]
        rig.mark("start clip")
        exit_sender(fickle)
        wait_for(lambda: rig.items("gaze", Report), "the exit to be recorded")
        for marker in ("stop", "start clip", "stop"):
            rig.flow(0.7)
            rig.mark(marker)
        rig.records_stop("frames", 2)
        restart_sender(fickle)
        rig.mark("start clip")
        rig.mark("stop")
        exit_sender(fickle)
        outcome = rig.stop()
    assert trials(outcome, "partial") == [(False,)] * 3 + [(True,), (True,), (False,)]
    assert rig.check().digest == outcome["digest"]


@seeds
def test_a_source_that_is_down_across_a_start_makes_that_trial_partial(tmp_path, name, seed):
    with Rig(tmp_path, name, seed, SYNC) as rig:
        rig.records("gaze")
        rig.kill("gaze")
        (newborn := rig.workers()["gaze"]).suspend()
        rig.mark("start clip")
        rig.flow(0.7)
        newborn.resume()
        for sender in rig.senders:
            wait_for(lambda sender=sender: rig.hears_again(sender), "the source to reconnect")
        for marker in ("stop", "start clip", "stop"):
            rig.mark(marker)
        outcome = rig.stop()
    assert partial_trials(outcome["results"]) == [{True}, {False}]
    rig.assert_losses_are_marked()


@seeds
def test_a_source_and_clock_frozen_for_longer_than_their_patience_lose_nothing(
    tmp_path, name, seed
):
    with Rig(tmp_path, name, seed, SYNC, patience_s=1) as rig:
        frozen = [rig.workers()[label] for label in ("gaze", "clock")]
        for process in frozen:
            process.suspend()
        rig.mark("start clip")
        rig.flow(3)
        for process in frozen:
            process.resume()
        rig.records("frames")
        rig.mark("stop")
        outcome = rig.stop()
    assert not any(rows["late"].any() for rows in rig.items("gaze", Rows))
    assert [start.time for start in rig.items("clock", Start)] == [
        start.stamp for start in rig.items("clock", Start)
    ]
    rig.assert_undisturbed(outcome)


@pytest.mark.parametrize("labels", [("x", "y"), ("x", "y", "duration")])
def test_a_sender_that_is_opened_for_each_trial_leaves_them_whole(tmp_path, name, labels):
    markers = marker_sender(f"{name}-markers")
    body = lsl_source("p01", f"{name}-eyes") + clock(f"{name}-markers", 10) + SYNC
    rows = ramp(0, 1) if len(labels) == 2 else [[0.005, 300, 300, 0.99]]
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(markers)
        start = soon() + 20
        for trial in range(3):
            heard(eyes := gaze_sender(f"{name}-eyes", labels, source_id=f"{name}-{trial}"))
            push_markers(markers, [(0, "start clip"), (1, "stop")], start + 1.1 * trial)
            gaze = Client(f"{name}/p01")
            push_gaze(eyes, rows, start + 1.1 * trial)
            wait_for(lambda gaze=gaze: len(gaze.samples()) == len(rows), "the trial's gaze")
            del eyes
            wait_for(lambda trial=trial: live.stderr.count("has exited") > trial, "the exit")
        outcome = live.stop()
    assert trials(outcome, "partial", "coverage") == [(False, 1)] * 3
    assert_replays(outcome["recording"])


@pytest.mark.parametrize("lag_s", [0.9, 5])
def test_ctrl_c_waits_for_gaze_that_is_still_on_its_way_or_says_so(tmp_path, name, lag_s):
    outlet, stamps = gaze_sender(f"{name}-seat"), []

    def send_until(condition):
        def push():
            stamps.append(pylsl.local_clock() - lag_s)
            outlet.push_sample([len(stamps), 300], stamps[-1])
            return condition()

        wait_for(push)

    body = f'[nodes.gaze]\nkind = "lsl"\nstream = "{name}-seat"\npatience_s = 10\n'
    with Live("run", write_session(tmp_path, name, body)) as live:
        heard(outlet)
        client = Client(f"{name}/gaze")
        send_until(client.samples)
        interrupted_at = pylsl.local_clock()
        live.interrupt()
        send_until(lambda: live.process.poll() is not None)
        numbers = recorded(live.finish()["recording"])[f"{name}/gaze/gaze"]["x"].tolist()
    captured = sum(stamp < interrupted_at for stamp in stamps)
    is_whole = numbers[:captured] == list(range(1, captured + 1))
    assert is_whole == (lag_s < 2) == ("its last gaze is not recorded" not in live.stderr)
