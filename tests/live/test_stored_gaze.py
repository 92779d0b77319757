"""Files as live sources, `play`, paced replays, and another recorder's copy of a session."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gazewire import GazewireError, replay_recording
from gazewire.nodes.fixations.node import Fixations
from support import data, gazecom, gazewire_json, invoke_json, wait_for
from support.labrecorder import LabRecorder
from support.live import Client, Live, gaze_sender, heard, marker_sender, recorded, write_session
from support.script import clock, lsl_source, push_gaze, push_markers, soon, trials

ON_BEACH = f'[nodes.clock]\nkind = "clock"\nstimulus = "beach"\nfps = {gazecom.FPS}\n'
SCORES = ("stimulus", "frames", "similarity", "class", "verdict")


def assert_same_scores(outcome, expected):
    assert len(outcome["results"]) == len(expected["results"]) > 0
    for result, wanted in zip(outcome["results"], expected["results"], strict=True):
        assert wanted["frames"] > 20
        for key in SCORES:
            assert result[key] == pytest.approx(wanted[key], abs=1e-9), key


def run_file(folder, name, path, nodes, speed=0, process=""):
    folder.mkdir()
    body = f'[nodes.p01]\nkind = "file"\npath = "{path.as_posix()}"\nspeed = {speed}\n{nodes}'
    if process:
        body = body.replace("\nkind =", f'\nprocess = "{process}"\nkind =')
    with Live("run", write_session(folder, name, body), wait=False) as live:
        return live.finish()


def test_one_digest_at_any_speed_and_in_one_process_or_many(tmp_path, name, scoring):
    rows = gazecom.left_out("beach", frames=45)
    file = gazecom.save(tmp_path / "gaze.csv", rows)
    outcomes = [
        run_file(tmp_path / str(speed), name, file, ON_BEACH + scoring, speed, process)
        for speed, process in ((1, ""), (20, "all"), (0, ""))
    ]
    assert len({outcome["digest"] for outcome in outcomes}) == 1
    (result,) = outcomes[0]["results"]
    assert result["similarity"] == pytest.approx(gazecom.similarity(rows, "beach"), abs=1e-9, rel=0)
    recording = tmp_path / outcomes[0]["recording"]
    assert invoke_json("replay", recording, "--check")["digest"] == outcomes[0]["digest"]

    again = run_file(tmp_path / "again", name, recording, ON_BEACH + scoring, process="all")
    assert again["results"] == outcomes[0]["results"]

    with Live("replay", recording, "--speed", 1.5, "--check", wait=False) as live:
        client = Client(f"{name}/score")
        wait_for(lambda: any(row["frame"] == 44 for row in client.rows()), "the last frame")
        assert live.finish()["digest"] == outcomes[0]["digest"]
    kept = recorded(recording)[f"{name}/score"]["mean_movie"]
    np.testing.assert_array_equal([row["mean_movie"] for row in client.rows()], kept)


def test_exports_of_other_programs_play_through_to_scores(tmp_path, name, scoring):
    files = {
        "asc": data("formats/eyelink-asc/bino500_blinks.asc"),
        "prolab": data("formats/tobii-pro-lab/300hz_decimal_comma.tsv"),
        "xdf": data("formats/xdf-gaze/tobii4c_no_labels.xdf"),
    }
    body = "".join(lsl_source(key, f"{name}-{key}", 'process = "senders"') for key in files)
    session = write_session(tmp_path, name, body + ON_BEACH + scoring)

    def play(key):
        options = ["--name", f"{name}-{key}", "--speed", 20, "--screen", "1280x720"]
        return gazewire_json("play", files[key], *options, timeout=90)["samples"]

    with Live("run", session) as live, ThreadPoolExecutor() as pool:
        sent = list(pool.map(play, files))
        outcome = live.stop()
    streams = recorded(outcome["recording"])
    for (key, file), counts, result in zip(files.items(), sent, outcome["results"], strict=True):
        samples = invoke_json("inspect", file)["samples"]
        assert counts == {f"{name}-{key}": samples}
        assert len(streams[f"{name}/gaze/{key}"]["x"]) == samples
        assert_same_scores({"results": [result]}, invoke_json("replay", file, "--session", session))


def test_labrecorders_copy_of_a_session_gives_the_same_scores(tmp_path, name, model, scoring):
    eyes, markers = gaze_sender(f"{name}-eyes"), marker_sender(f"{name}-markers")
    body = lsl_source("p01", f"{name}-eyes") + clock(f"{name}-markers", gazecom.FPS) + scoring
    session = write_session(tmp_path, name, body)
    with Live("run", session) as live:
        heard(eyes, markers)
        recorder = LabRecorder(tmp_path / "copy.xdf", name)
        assert {f"{name}-eyes", f"{name}/gaze/p01", f"{name}/score"} <= recorder.names
        start = soon()
        for at, clip in ((0, "golf"), (3, "beach")):
            script = [(0, f"participant {clip}er"), (0, f"start {clip}"), (2.5, "stop")]
            push_markers(markers, script, start + at)
            push_gaze(eyes, gazecom.left_out(clip, frames=80), start + at)
        outcome = live.stop()
    copy = recorder.save()
    replayed = invoke_json("replay", copy, "--check")
    assert (replayed["digest"], replayed["results"]) == (outcome["digest"], outcome["results"])
    assert_same_scores(invoke_json("classify", model, copy), outcome)
    assert_same_scores(invoke_json("classify", model, copy, "--stream", f"{name}-eyes"), outcome)

    # `play` sends the recording's trials as markers.
    body = lsl_source("p01", f"{name}-x") + clock(f"{name}-x-markers", gazecom.FPS) + scoring
    session = write_session(tmp_path, name, body)
    with Live("run", session) as live:
        gazewire_json("play", outcome["recording"], "--name", f"{name}-x", "--speed", 5, timeout=90)
        played = live.stop()
    assert trials(played, "participant", "partial") == [("golfer", False), ("beacher", False)]
    assert_same_scores(played, outcome)


def test_a_check_names_the_method_that_counted_gaze_before_the_onset(tmp_path, name, monkeypatch):
    file = tmp_path / "early.csv"
    file.write_text("time,x,y,duration\n-1,90,90,0.3\n0.5,400,90,0.3\n", encoding="utf-8")
    nodes = '[nodes.own]\nkind = "fixations"'
    recording = tmp_path / run_file(tmp_path / "run", name, file, nodes, process="all")["recording"]
    assert replay_recording(recording, check=True).checked
    monkeypatch.setattr(Fixations, "_in_trial", lambda self, onset, duration: duration > 0)
    with pytest.raises(GazewireError, match="The method of fixations has changed"):
        replay_recording(recording, check=True)
