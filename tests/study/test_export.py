import csv
import json
import shutil
import time

import numpy as np
import pytest

from gazewire.nodes.attention.layout import Layout
from gazewire.nodes.attention.node import Attention
from gazewire.nodes.sync import Sync
from gazewire.replay.formats import read_gaze_file
from gazewire.sinks.recorder import Recorder
from gazewire.stream.events import Gap, Heartbeat, Joined, Left, Notice, Start, Stop
from gazewire.stream.graph import Graph
from gazewire.stream.plan import NodePlan, Plan
from gazewire.stream.rows import CLOCK, GAZE, LATE, gaze_rows
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Screen, Stage
from gazewire.stream.wire import Numbering
from gazewire.stream.world import Context, Wire
from gazewire.study import export_tables
from gazewire.study.export import export
from support import data, invoke, invoke_json


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def recording(tmp_path):
    """One seat, 5 s at 100 Hz. "=1+1" looks at one word from 1 s to 2 s, and "ben" at another."""
    stage = Stage(Screen((800, 600), (400, 300), 600), fps=10)
    layout = Layout(["NA", "-5"], np.array([[0, 0, 200, 100], [200, 0, 400, 100]], float))
    nodes = {"frames": Sync(), "words": Attention(layout=layout, kernel="box", drift="off")}
    inputs = {"seat": "gaze", "clock": "clock"}
    planned = {
        name: NodePlan("test", "source", {}, schema, [], name)
        for name, schema in (("seat", GAZE), ("clock", CLOCK))
    } | {n: NodePlan(n, "node", {}, node.schema(), [*inputs], n) for n, node in nodes.items()}
    path, recorder = tmp_path / "session.xdf", Recorder()
    wires = {name: Wire(node.kind, node.schema, (*node.inputs,)) for name, node in planned.items()}
    plan = Plan("pilot", "local", stage, planned, "session.toml").to_json()
    path.touch()
    clock = SessionClock(time.monotonic)
    clock.epoch = 0.0
    recorder.open(Context("pilot", "recorder", stage, clock, wires, recording=path, plan_json=plan))
    numberings = {name: Numbering(node.schema) for name, node in planned.items()}

    def record(name, items):
        numberings[name].apply(items)
        recorder.write(name, items)

    graph = Graph(stage, {name: (node, inputs) for name, node in nodes.items()}, record)
    stamps = np.arange(500) / 100
    gaze = gaze_rows("seat", stamps, np.where(stamps < 2.5, 100, 300), 50)
    gaze["late"][10] = LATE
    sent = {
        "seat": [
            Joined(time=0, viewer="seat", onset=0),
            gaze.cut(0, 350),
            Gap(time=3.49, viewer="seat", cause="unplugged"),
            gaze.cut(350),
            Heartbeat(time=6, viewer="seat"),
            Left(time=6, viewer="seat"),
        ],
        "clock": [
            Start(time=1, stamp=1, trial=0, stimulus="text", participant="=1+1"),
            Notice(time=1.5, text="sneezed", level="note"),
            Stop(time=2),
            Start(time=3, stamp=3, trial=1, stimulus="text", participant="ben"),
            Stop(time=4),
        ],
    }
    for name, items in sent.items():
        record(name, items)
        graph.feed(name, items)
    for name in sent:
        graph.end(name)
    recorder.close()
    return path


def test_inspect_lists_a_recordings_trials_gaps_and_late_rows(recording):
    found = invoke_json("inspect", recording)
    assert (found["format"], found["samples"], found["late"]) == ("gazewire", 499, 1)
    trials = found["viewers"][0]["trials"]
    assert [(t["participant"], t["partial"]) for t in trials] == [("=1+1", False), ("ben", True)]
    assert "seat has a gap at 3.49 s: unplugged" in found["warnings"][0]


def test_a_recording_becomes_tidy_tables(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(export_tables, "MOST_HELD_ROWS", 5)
    out = tmp_path / "out"
    assert invoke("export", recording, "-o", out).exit_code == 0
    samples = table(out / "samples.csv")
    assert [row["trial"] for row in samples] == np.repeat(["", "0", "", "1", ""], 100).tolist()
    assert [samples[350][key] for key in ("participant", "trial_time")] == ["ben", "0.5"]
    assert samples[10]["late"] == "1"
    frames = [(row["trial"], row["frame"], row["x"]) for row in table(out / "frames.csv")]
    assert frames == [
        (t, str(n), x) for t, x in (("0", "100.0"), ("1", "300.0")) for n in range(10)
    ]
    words = table(out / "words.csv")
    assert [(row["participant"], row["word"], round(float(row["seconds"]))) for row in words] == [
        ("'=1+1", "NA", 1), ("'=1+1", "'-5", 0), ("ben", "NA", 0), ("ben", "'-5", 1),
    ]  # fmt: skip
    assert "first_pass_s" in words[0]
    assert [row["partial"] for row in table(out / "results.csv")] == ["false", "true"]
    assert ("note", "sneezed") in [(r["event"], r["text"]) for r in table(out / "events.csv")]


def test_one_participant_can_be_exported_alone(recording, tmp_path):
    written = invoke_json("export", recording, "-o", tmp_path / "b.csv", "--participant", "ben")
    assert str(tmp_path / "b.words.csv") in written["files"]
    for path in tmp_path.glob("b.*"):
        assert {row["participant"] for row in table(path)} == {"ben"}


def test_files_of_different_kinds_share_one_table(recording, tmp_path):
    pupil = data("formats/pupil-core/gaze_positions.csv")
    export([pupil, recording], tmp_path / "out")
    samples = table(tmp_path / "out/samples.csv")
    assert len(samples) == 2054 + 500
    assert [(r["units"], r["late"]) for r in (samples[0], samples[-1])] == [
        ("normalized", ""),
        ("px", "0"),
    ]


def test_nothing_is_overwritten_unasked_or_left_half_written(recording, tmp_path):
    out, plain, broken = tmp_path / "out", tmp_path / "plain.csv", tmp_path / "broken.csv"
    plain.write_text("time,x,y\n0,10,20\n")
    broken.write_text("time,x,y\n0,10,wide\n")
    export(recording, out)
    (out / "words.csv").write_text("the user's own")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "already exists" in invoke("export", plain, "-o", out).stderr
    assert "line 2" in invoke("export", plain, broken, "-o", out, "--overwrite").stderr
    assert "one of the files" in invoke("export", plain, "-o", plain, "--overwrite").stderr
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    export(plain, out, overwrite=True)
    assert sorted(path.name for path in out.iterdir()) == ["samples.csv", "words.csv"]


def test_bids_is_read_back_unchanged(tmp_path):
    source = data("formats/tobii-pro-lab/eight_columns_no_units.tsv")
    written = export(source, tmp_path / "bids", bids=True, screen=Screen((1920, 1080)))
    again = read_gaze_file(next(path for path in written if path.suffix == ".gz"))
    (before,), (after,) = read_gaze_file(source).tracks, again.tracks
    np.testing.assert_array_equal([after.x, after.y], [before.x, before.y])
    np.testing.assert_array_equal(after.time, before.time - before.trials[0].start_s)
    assert [t.stimulus for t in after.trials] == [t.stimulus for t in before.trials]
    assert again.screen_px == (1920, 1080)


def test_bids_never_merges_people_who_shared_a_seat(recording, tmp_path):
    export(recording, tmp_path / "bids", bids=True, task="reading")
    stem = tmp_path / "bids/sub-ben/beh/sub-ben_task-reading_run-1"
    (track,) = read_gaze_file(f"{stem}_recording-eye1_physio.tsv.gz").tracks
    assert (len(track.x), set(track.x)) == (100, {300})
    sidecar = json.loads(stem.with_name(f"{stem.name}_events.json").read_bytes())
    assert sidecar["StimulusPresentation"]["ScreenSize"] == [0.4, 0.3]


def test_bids_asks_for_the_geometry_that_a_file_lacks(tmp_path):
    command = ["export", data("formats/eyelink-asc/bino500_blinks.asc"), "--bids", "-o"]
    assert "--distance-mm" in invoke(*command, tmp_path / "a").stderr
    done = invoke(*command, tmp_path / "b", "--screen-mm", "520x290", "--distance-mm", 650)
    sidecar = json.loads(next(tmp_path.glob("b/*/beh/*events.json")).read_bytes())
    assert (done.stderr, sidecar["StimulusPresentation"]["ScreenDistance"]) == ("", 0.65)


def test_a_folder_stands_for_its_recordings(recording, tmp_path):
    shutil.copy(recording, tmp_path / "other.xdf")
    assert invoke("export", tmp_path, "-o", tmp_path / "out").stderr.count("unplugged") == 2
    assert len(table(tmp_path / "out/samples.csv")) == 2 * 500


def test_overwriting_clears_earlier_tables_and_nothing_else(tmp_path):
    ours, out = "file,viewer,participant,trial,stimulus,time\n", tmp_path / "out"
    out.mkdir()
    for name in ("summaries", "fixations_rows", "other.fixations_rows", "my copy"):
        (out / f"{name}.csv").write_text(ours)
    (out / "trials.csv").write_text("file,viewer,class,stimulus\n")  # a manifest
    (tmp_path / "plain.csv").write_text("time,x,y\n0,10,20\n")
    export(tmp_path / "plain.csv", out, overwrite=True)
    left = sorted(path.stem for path in out.iterdir())
    assert left == ["my copy", "other.fixations_rows", "samples", "trials"]


def test_a_spreadsheets_name_is_refused(recording, tmp_path):
    assert "end in .csv" in invoke("export", recording, "-o", tmp_path / "a.xlsx").stderr


def test_exported_samples_are_read_back_by_person(tmp_path):
    for name, x in (("a", 10), ("b", 20)):
        (tmp_path / f"{name}.csv").write_text(f"time,x,y\n0,{x},5\n0.01,{x},5\n")
    (samples,) = export([tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path / "out")
    tracks = read_gaze_file(samples).tracks
    assert [(track.viewer, set(track.x)) for track in tracks] == [("a", {10}), ("b", {20})]


def test_an_unreadable_input_is_not_blamed_on_the_output(tmp_path, monkeypatch):
    (locked := tmp_path / "locked.xdf").write_bytes(b"XDF:")
    opens = type(locked).open

    def refuse(path, *args, **options):  # root may read any file
        if path == locked:
            raise PermissionError(13, "Permission denied", str(path))
        return opens(path, *args, **options)

    monkeypatch.setattr(type(locked), "open", refuse)
    assert "locked.xdf: " in invoke("export", locked, "-o", tmp_path / "out").output
