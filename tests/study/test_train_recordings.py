"""Training and classifying straight from gazewire's own recordings."""

import numpy as np
import pytest

from gazewire.sinks.recorder import Recorder
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy
from gazewire.stream.plan import NodePlan, Plan
from gazewire.stream.rows import GAZE
from gazewire.stream.session_clock import SessionClock
from gazewire.stream.stage import Screen, Stage
from gazewire.stream.wire import Numbering
from gazewire.stream.world import Context, Wire
from gazewire.study.classify import classify
from gazewire.study.tracks import load_study
from gazewire.study.train import train
from support import invoke_json
from support.classes import sitting, track, viewers, write_gaze, write_manifest
from support.gaze_files import xdf

STAGE = Stage(Screen((1280, 720), (400, 225), 450))
ABORTED, PARTIAL = {"partial": True, "aborted": True}, {"partial": True}


def record(path, *seats):
    nodes = {"gaze": NodePlan("lsl", "source", {}, GAZE, [], "gaze")}
    plan = Plan("lab", "local", STAGE, nodes, "lab.toml")
    context = Context("lab", "recorder", STAGE, SessionClock(lambda: 0.0), recording=path)
    context.wires, context.plan_json = {"gaze": Wire("lsl", GAZE, ())}, plan.to_json()
    path.touch()
    recorder = Recorder()
    recorder.open(context)
    for items in seats:
        Numbering(GAZE).apply(items)
        recorder.write("gaze", items)
    recorder.input_ended("gaze")
    recorder.close()
    return path


def manifest_of(folder, *rows):
    path = folder / "manifest.csv"
    path.write_text("\n".join(["file,viewer,class,stimulus,trial,seat", *rows]), encoding="utf-8")
    return path


def test_each_person_sees_each_clip_freely_and_then_with_a_task(tmp_path):
    showings = [
        ("free", "beach", 0),
        ("free", "golf", 0),
        ("task", "beach", 70),
        ("task", "golf", 70),
    ]
    seats, rows = {"left": [], "right": []}, []
    for person in range(6):
        trials = seats["left" if person < 3 else "right"]
        for label, clip, shift_px in showings:
            rows.append(f"group.xdf,p{person},{label},{clip},{len(trials)},")
            trials.append((f"p{person}", clip, track((person, len(trials)), shift_px)))
    record(tmp_path / "group.xdf", *(sitting(*trials, seat=s) for s, trials in seats.items()))
    summary = train(manifest_of(tmp_path, *rows), tmp_path / "m")
    assert summary["stimuli"]["golf"]["viewers"] == {"free": 6, "task": 6}
    assert summary["stimuli"]["golf"]["sigma_px"] == pytest.approx(26.7, abs=0.05)
    assert [figure["auc"] for figure in summary["figures"]] == [1, 1]
    trials = [
        ("new", "practice", track(1)),
        ("new", "golf", track(2)),
        ("p1", "golf", track(3, 70)),
    ]
    results = classify(tmp_path / "m", record(tmp_path / "next.xdf", sitting(*trials)))
    assert [result["verdict"] for result in results] == ["undecided", "free", "task"]
    assert results[2]["without"] == ["p1"]


def test_aborted_and_partial_trials_are_left_out_and_named(tmp_path):
    trials = [
        ("x", "clip", track(1), ABORTED),
        ("x", "clip", track(2)),
        ("y", "clip", track(3), PARTIAL),
    ]
    record(tmp_path / "r.xdf", sitting(*trials))
    study = load_study(manifest_of(tmp_path, "r.xdf,x,a,clip,,", "r.xdf,y,a,clip,,"))
    np.testing.assert_allclose(study.stimuli["clip"].points[:, 0], track(2))
    assert study.stimuli["clip"].people == ["x"]
    assert [reason.split(": ")[1] for reason in study.left_out] == [
        "left out trial 0 of 'x' on 'clip', which is aborted",
        "left out trial 2 of 'y' on 'clip', which is partial",
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,a,clip,,", "could mean any of trial 0 .* trial 1 .* `trial` column"),
        ("y,a,golf,2,", "`seat` column"),
        ("x,a,golf,,", "no trial of 'x' on 'golf'"),
        ("x,a,clip,2,", "no trial 2 of 'x'"),
        ("z,a,clip,,", "no trial of 'z'; it has 'w' at 'right'"),
        ("x,a,clip,0.5,", "trials count 0, 1, 2"),
    ],
)
def test_an_ambiguous_or_wrong_row_is_refused(tmp_path, row, message):
    left = [("x", "clip", track(1)), ("x", "clip", track(2)), ("y", "golf", track(3))]
    right = [("w", "clip", track(4)), ("w", "clip", track(5)), ("y", "golf", track(6))]
    record(tmp_path / "r.xdf", sitting(*left, seat="left"), sitting(*right, seat="right"))
    with pytest.raises(GazewireError, match=f"line 2: .*{message}"):
        load_study(manifest_of(tmp_path, f"r.xdf,{row}"))
    points = load_study(manifest_of(tmp_path, "r.xdf,y,a,golf,,right")).stimuli["golf"].points
    np.testing.assert_allclose(points[:, 0], track(6))


def test_two_files_under_each_others_names_are_refused(tmp_path):
    for seed, person in enumerate("xy"):
        record(tmp_path / f"{person}.xdf", sitting((person, "clip", track(seed))))
    with pytest.raises(GazewireError, match="no trial of 'y'; it has 'x'"):
        load_study(manifest_of(tmp_path, "x.xdf,y,a,clip,,", "y.xdf,x,b,clip,,"))
    pseudonyms = manifest_of(tmp_path, "x.xdf,p1,a,clip,,", "y.xdf,p2,b,clip,,")
    assert load_study(pseudonyms).stimuli["clip"].people == ["p1", "p2"]


def test_a_measured_error_sets_sigma_and_admits_that_tracker(tmp_path):
    joined, *rest = sitting(*[(f"p{n}", "clip", track(n, n % 2 * 300)) for n in range(8)])
    record(tmp_path / "r.xdf", [joined, Accuracy(time=0.5, viewer="seat", error_px=90), *rest])
    manifest = manifest_of(tmp_path, *(f"r.xdf,p{n},{'ab'[n % 2]},clip,," for n in range(8)))
    for sigma, expected_px in ((None, 90), ("measured", 90), ("1deg", 26.7)):
        model = tmp_path / f"{sigma}.model"
        found_px = train(manifest, model, sigma=sigma)["stimuli"]["clip"]["sigma_px"]
        assert found_px == pytest.approx(expected_px, abs=0.05)
        assert classify(model, tmp_path / "r.xdf")[0]["class"] == "a"


def test_a_session_gives_the_geometry_and_the_model_remembers_it(tmp_path):
    session = tmp_path / "lab.toml"
    session.write_text(
        "[screen]\npixels = [1280, 720]\nmm = [400, 225]\ndistance_mm = 450\n"
        "[stimuli.clip]\nfps = 15\nsize = [500, 300]\nrect = [100, 60, 1000, 600]\n"
    )
    manifest, model = write_manifest(tmp_path, clip=viewers([0, 60])), tmp_path / "m"
    found = invoke_json("train", manifest, "-o", model, "--session", session)["stimuli"]["clip"]
    assert (found["frames"], round(found["sigma_px"], 1)) == ([0, 60], 13.4)
    new = write_gaze(tmp_path / "new.csv", track(1, 60))
    assert classify(model, new) == classify(model, new, session=session)
    assert classify(model, new)[0]["class"] == "b"


def test_a_session_says_how_to_read_another_recorders_file(tmp_path):
    (tmp_path / "lab.toml").write_text(
        "[screen]\npixels = [1280, 720]\n"
        '[nodes.eye]\nkind = "lsl"\nstream = "*"\nunits = "pixels"\norigin = "centre"\n'
        '[nodes.clock]\nkind = "clock"\nmarkers = "M"\nnames = { GO = "start", END = "stop" }\n'
    )
    points = track(1, lost=0)
    time = 100 + (np.arange(120) + 0.5) / 30
    from_centre = (points - (640, 360)) * (1, -1)
    (tmp_path / "r.xdf").write_bytes(xdf(time, from_centre, [(100, "GO clip"), (104, "END")]))
    manifest = manifest_of(tmp_path, "r.xdf,x,a,clip,,")
    study = load_study(manifest, sigma=25, session=tmp_path / "lab.toml")
    np.testing.assert_allclose(study.stimuli["clip"].points[:, 0], points)


@pytest.mark.parametrize("screen", [None, Screen((1920, 1080))])
def test_a_recording_without_the_models_stimulus_is_not_scored(tmp_path, screen):
    model = tmp_path / "m"
    train(write_manifest(tmp_path, clip=viewers([0, 60], 2)), model, fps=25, screen=screen)
    session = tmp_path / "lab.toml"
    session.write_text("[screen]\npixels = [1280, 720]\n[stimuli.clip]\nfps = 50\n")
    recording = record(tmp_path / "r.xdf", sitting(("x", "golf", track(1))))
    (found,) = classify(model, recording, session=session)
    assert (found["class"], found["frames"]) == (None, 0)
    assert "does not know the stimulus 'golf'" in found["reason"]
    shown = record(tmp_path / "shown.xdf", sitting(("x", "clip", track(1))))
    with pytest.raises(GazewireError, match="25 frames a second, but here it has 50"):
        classify(model, shown, session=session)
