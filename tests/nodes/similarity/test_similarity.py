import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazewire.files.stored import stored_people
from gazewire.nodes.similarity.fit import fit_model
from gazewire.nodes.similarity.model import Model
from gazewire.nodes.similarity.node import Similarity
from gazewire.nodes.sync import Sync
from gazewire.replay.batch import run_chain
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import Accuracy, Report
from gazewire.stream.rows import Rows
from gazewire.stream.stage import Screen, Stage, Stimulus
from gazewire.testing import check_node
from support import classes
from support.classes import sitting, slow_mean, slow_similarities, track, viewers

GROUP = viewers([0, 60])
MODEL = classes.model(clip=GROUP)


def run(items, model=MODEL, stage=None, **settings):
    """The outcome, the node's rows, and its verdicts."""
    node, heard = Similarity(model=model, **settings), []

    def listen(source, output):
        heard.extend(output if source is node else [])

    outcome = run_chain([Sync(), node], [items], stage or Stage(), listen)
    rows = [item for item in heard if isinstance(item, Rows)]
    verdicts = [item for item in heard if isinstance(item, Report) and item.name == "verdict"]
    return outcome, Rows.join(rows) if rows else None, verdicts


def result(points, model=MODEL, participant="new", **settings):
    return run(sitting((participant, "clip", points)), model, **settings)[0].results[0]


def of_class(group, c, but=None):
    return [points for person, own, points in group if own == c and person != but]


@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 4), st.sampled_from([0, 0.2, 0.7]))
def test_similarities_equal_the_slow_formula(seed, count, each, lost):
    group = viewers([0, 40, 200][:count], each, seed, frames=20, lost=lost)
    probe = track(seed, frames=24, lost=lost)
    outcome, rows, _ = run(sitting(("new", "clip", probe)), classes.model(clip=group))
    assert rows["frame"].tolist() == list(range(24))
    for c, name in enumerate("abc"[:count]):
        each_frame = slow_similarities(probe, of_class(group, c))
        running = [slow_mean(each_frame[: frame + 1]) for frame in range(24)]
        for column, expected in (("similarity", each_frame), ("mean", running)):
            np.testing.assert_allclose(rows[f"{column}_{name}"], np.array(expected, float), 1e-9)
        assert outcome.results[0]["similarity"][name] == pytest.approx(running[-1], abs=1e-12)


@pytest.mark.parametrize("score", ["paper", "ratio"])
def test_the_class_is_the_score_against_the_fitted_threshold(score):
    group = viewers([0, 12], 5, frames=30)
    threshold, model = classes.slow_threshold(group, score), classes.model(score, clip=group)
    probes = [track(seed, 3 * seed, frames=30) for seed in range(20)]
    expected = ["ba"[int(classes.slow_score(("", 0, p), group, score) > threshold)] for p in probes]
    assert [result(probe, model)["class"] for probe in probes] == expected
    assert set(expected) == {"a", "b"}


@pytest.mark.parametrize("shifts", [[0], [0, 60], [0, 80, 160]])
def test_any_chunking_gives_the_same_bits(shifts):
    model = classes.model(clip=viewers(shifts), other=viewers(shifts, seed=1))
    gaze = sitting(
        ("x", "clip", track(1)), ("x", "other", track(2, lost=0.3)), ("y", "?", track(3))
    )
    node = Similarity(model=model, carry_over=True)
    check_node(node, gaze, after=[Sync()], stage=Stage(), memory=len(shifts) == 2)


@pytest.mark.parametrize("participant", ["c0v3", "another name"])
def test_a_reference_is_never_scored_against_their_own_track(participant):
    own = GROUP[3][2]
    found = result(own, participant=participant)
    expected = slow_mean(slow_similarities(own, of_class(GROUP, 0, but="c0v3")))
    assert found["without"] == ["c0v3"]
    assert found["similarity"]["a"] == pytest.approx(expected, rel=1e-9)


def test_a_person_in_both_classes_leaves_both():
    group = [(person[2:], c, points) for person, c, points in GROUP]
    found = result(track(7), classes.model(clip=group), "v2")
    for c, name in enumerate("ab"):
        expected = slow_mean(slow_similarities(track(7), of_class(group, c, but="v2")))
        assert found["similarity"][name] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("shift_px", "name"), [(0, "a"), (80, "b"), (160, "c")])
def test_a_verdict_comes_early_once_and_as_a_marker(shift_px, name):
    model = classes.model(clip=viewers([0, 80, 160]))
    outcome, rows, (verdict,) = run(sitting(("x", "clip", track(5, shift_px)), seat="s 1"), model)
    found = outcome.results[0]
    assert (found["verdict"], found["class"]) == (name, name)
    assert verdict.marker == f"@s%201 verdict {name}"
    assert 1 <= found["decided_at_s"] == pytest.approx(verdict.time - 1)
    assert found["decided_at_s"] < 3
    bar = Similarity(model=model).describe()["bounds"][1]
    assert rows[f"evidence_{name}"][rows.time == verdict.time] >= bar


def test_verdicts_keep_to_the_chosen_error_rate():
    wrong, decided = dict.fromkeys((0.05, 0.25), 0), dict.fromkeys((0.05, 0.25), 0)
    for seed in range(10):
        model = classes.model(clip=viewers([0, 28], 12, seed))
        for _, c, points in viewers([0, 28], 5, seed + 100):
            for rate in wrong:
                verdict = result(points, model, error_rate=rate)["verdict"]
                decided[rate] += verdict != "undecided"
                wrong[rate] += verdict == "ba"[c]
    assert wrong[0.05] <= 5
    assert wrong[0.25] <= 25
    assert 30 < decided[0.05] < decided[0.25]


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        (track(1, 170), "unlike"),
        (track(1, lost=0.7), "lost"),
        (track(1, frames=20), "too little"),
        (track(1, lost=1), "no frame"),
    ],
)
def test_no_verdict_for_gaze_that_cannot_bear_one(points, reason):
    outcome, _, (verdict,) = run(sitting(("x", "clip", points)))
    assert verdict.marker == "@seat verdict undecided"
    assert outcome.results[0]["decided_at_s"] is None
    assert reason in outcome.results[0]["reason"]


def test_a_close_knit_class_accepts_a_viewer_within_the_trackers_error():
    close_knit = classes.model(clip=viewers([0, 200], spread_px=1))
    assert result(track(1, 8, spread_px=1), close_knit)["verdict"] == "a"
    assert "unlike" in result(track(1, 50, spread_px=1), close_knit)["reason"]


def test_evidence_carries_over_trials_but_not_over_people():
    clips = {f"s{n}": viewers([0, 14], 20, seed=n) for n in range(4)}
    model = classes.model(**clips)

    def last_evidence(last_person, **settings):
        people = ["x", "x", "x", last_person]
        trials = [(who, f"s{n}", track(n, -10)) for n, who in enumerate(people)]
        return run(sitting(*trials), model, **settings)[1]["evidence_a"][-1]

    alone = last_evidence("x")
    assert last_evidence("x", carry_over=True) > alone + 1
    assert last_evidence("y", carry_over=True) == alone


def test_a_noisier_tracker_is_judged_by_place_alone():
    """The classes differ only in jitter, so with more of it, motion would say "b" of everyone."""

    def shaken(points, noise_px, seed):
        return points + np.random.default_rng(seed).normal(0, noise_px, points.shape)

    group = [(p, c, shaken(t, 3 * c, n)) for n, (p, c, t) in enumerate(viewers([0, 0], 12))]
    model = classes.model(clip=group)
    assert result(shaken(track(1), 3, 99), model)["verdict"] == "b"
    assert result(shaken(track(1), 8, 99), model)["verdict"] == "undecided"


def test_a_much_coarser_tracker_sets_sigma_and_gets_no_class():
    joined, *rest = sitting(("x", "clip", track(1)))
    outcome, _, _ = run([joined, Accuracy(time=0.5, viewer="seat", error_px=90), *rest])
    (found,) = outcome.results
    expected = slow_mean(slow_similarities(track(1), of_class(GROUP, 0), 90))
    assert found["similarity"]["a"] == pytest.approx(expected, rel=1e-9)
    assert (found["class"], found["verdict"], found["sigma_px"]) == (None, "undecided", 90)
    assert "tracker's error" in outcome.notices[0].text


def test_one_class_says_how_typical_a_viewer_is():
    model = classes.model(clip=viewers([0], 20))
    close, far = (result(track(1, spread_px=spread), model) for spread in (5, 90))
    assert (close["typicality"], far["typicality"]) == ({"a": 1.0}, {"a": 0.0})
    assert (close["class"], close["verdict"]) == (None, "undecided")


def test_a_class_that_never_saw_the_stimulus_is_no_rival():
    without_b = [viewer for viewer in viewers([0, 0, 80]) if viewer[1] != 1]
    model = classes.model(clip=without_b, other=viewers([0, 40, 80]))
    outcome, rows, _ = run(sitting(("x", "clip", track(1, 80))), model)
    assert outcome.results[0]["verdict"] == "c"
    assert outcome.results[0]["similarity"]["b"] is None
    assert np.isnan(rows["mean_b"]).all()
    assert rows["mean_c"][-1] == outcome.results[0]["similarity"]["c"]


def test_an_unknown_stimulus_is_reported_and_the_next_is_scored():
    outcome, rows, _ = run(sitting(("x", "practice", track(1)), ("x", "clip", track(1))))
    assert [found["class"] for found in outcome.results] == [None, "a"]
    assert "not scored" in outcome.notices[0].text
    assert set(rows["trial"]) == {1}


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (Stage(fps=25), "30 frames a second, but here it has 25"),
        (Stage(Screen((1920, 1080))), "1280x720 pixels, but here it has 1920x1080"),
        (Stage(stimuli={"clip": Stimulus(fps=29.97)}), "29.97"),
        (Stage(first_stimulus="golf"), "does not know the stimulus 'golf'"),
    ],
)
def test_a_mismatch_with_the_model_is_refused(stage, message):
    model = fit_model(["a", "b"], {"clip": classes.references(GROUP, size=(1280, 720))}, "auto", 0)
    with pytest.raises(GazewireError, match=message):
        Similarity(model=model).check(stage)


@pytest.mark.parametrize(
    ("pixels", "doubt"), [((1280, 720), ""), ((1920, 1080), "top left"), ((640, 360), "outside")]
)
def test_a_model_that_knows_no_size_doubts_one_that_its_gaze_does_not_fill(pixels, doubt, caplog):
    Similarity(model=MODEL).check(Stage(Screen(pixels)))
    assert [doubt in message for message in caplog.messages] == [True] * bool(doubt)


def test_another_window_is_refused():
    Similarity(model=MODEL).check_inputs([Sync()])
    with pytest.raises(GazewireError, match="window = 0"):
        Similarity(model=MODEL).check_inputs([Sync(window=2)])


def test_a_stored_model_scores_alike_and_lists_its_people(tmp_path):
    MODEL.write(tmp_path / "m")
    assert result(track(1), Model.read(tmp_path / "m")) == result(track(1))
    assert stored_people(tmp_path / "m") == ("model", [person for person, _, _ in GROUP])


def test_a_model_whose_parts_disagree_is_refused(tmp_path):
    fewer = {"clip": classes.references(viewers([0, 60], frames=60))}
    Model(msgspec.structs.replace(MODEL.contents, references=fewer)).write(tmp_path / "m")
    with pytest.raises(GazewireError, match="damaged"):
        Model.read(tmp_path / "m")
