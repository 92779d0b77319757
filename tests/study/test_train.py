import contextlib
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazewire.nodes.similarity.model import Model
from gazewire.stream.errors import GazewireError
from gazewire.study.classify import classify
from gazewire.study.evaluate import evaluate
from gazewire.study.tracks import load_study
from gazewire.study.train import train
from support import invoke, invoke_json
from support.classes import (
    slow_mean,
    slow_similarities,
    track,
    viewers,
    write_gaze,
    write_manifest,
)

GROUP = viewers([0, 60], 6, frames=90)


@pytest.fixture
def manifest(tmp_path):
    return write_manifest(tmp_path, clip=GROUP)


def test_train_then_classify(manifest, tmp_path):
    model = tmp_path / "clip.model"
    summary = invoke_json("train", manifest, "-o", model, "--sigma", 25, "--frames", "6:80")
    assert summary["stimuli"]["clip"]["viewers"] == {"a": 6, "b": 6}
    assert summary["figures"][0]["auc"] == Model.read(model).contents.figures[0].auc == 1
    probe = track(1, 60, frames=90)
    (found,) = invoke_json("classify", model, write_gaze(tmp_path / "new.csv", probe))["results"]
    expected = slow_similarities(probe, [points for _, c, points in GROUP if c == 1])[6:80]
    assert found["similarity"]["b"] == pytest.approx(slow_mean(expected), rel=1e-9)
    assert found["frames"] == sum(value is not None for value in expected)
    assert (found["viewer"], found["class"], found["verdict"]) == ("new", "b", "b")
    assert "b at " in invoke("classify", model, tmp_path / "new.csv").stdout


def test_a_model_is_not_overwritten_unasked(manifest, tmp_path):
    (tmp_path / "m").write_text("kept")
    assert invoke("train", manifest, "-o", tmp_path / "m").exit_code == 1
    assert (tmp_path / "m").read_text() == "kept"
    assert "Wrote" in invoke("train", manifest, "-o", tmp_path / "m", "--overwrite").stdout


def test_a_copy_of_a_training_file_is_not_scored_against_itself(tmp_path):
    whole_pixels = [(person, c, points.round()) for person, c, points in GROUP]
    train(write_manifest(tmp_path, clip=whole_pixels), tmp_path / "m", sigma=25)
    shutil.copy(tmp_path / "clip" / "c1v2-1.csv", tmp_path / "copy.csv")
    assert classify(tmp_path / "m", tmp_path / "copy.csv")[0]["without"] == ["c1v2"]
    assert "own tracks: c1v2" in invoke("classify", tmp_path / "m", tmp_path / "copy.csv").stdout


def test_the_window_and_rate_come_from_the_model(manifest, tmp_path):
    train(manifest, tmp_path / "m", sigma=25, fps=10, window=1)
    tracks = load_study(manifest, sigma=25, fps=10, window=1).stimuli["clip"].points
    np.testing.assert_allclose(tracks[4, 0], np.nanmean(GROUP[0][2][9:18], 0))
    (found,) = classify(tmp_path / "m", [tmp_path / "clip" / "c0v0-0.csv"])
    expected = slow_mean(slow_similarities(tracks[:, 0], tracks[:, 6:].swapaxes(0, 1)))
    assert found["similarity"]["b"] == pytest.approx(expected, rel=1e-9)


def test_fixations_on_a_still_picture(tmp_path):
    lines = ["file,viewer,class,stimulus"]
    for person, c, points in viewers([0, 70], 5, lost=0):
        rows = [f"{n / 5},{x},{y},0.2" for n, (x, y) in enumerate(points[::6])]
        (tmp_path / f"{person}.csv").write_text("\n".join(["time,x,y,duration", *rows]))
        lines.append(f"{person}.csv,{person},{'ab'[c]},picture")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    summary = train(tmp_path / "manifest.csv", tmp_path / "m", sigma=25, fps=10)
    assert list(summary["stimuli"]["picture"]["frames"]) == [0, 40]
    (found,) = classify(tmp_path / "m", tmp_path / "c1v0.csv")
    assert (found["class"], found["coverage"]) == ("b", 1)


def test_with_several_stimuli_a_plain_file_must_say_which(tmp_path):
    train(
        write_manifest(tmp_path, clip=GROUP, golf=viewers([0, 60], 4, 1)), tmp_path / "m", sigma=25
    )
    new = write_gaze(tmp_path / "new.csv", track(1))
    with pytest.raises(GazewireError, match="pass --stimulus"):
        classify(tmp_path / "m", new)
    assert classify(tmp_path / "m", new, stimulus="golf")[0]["stimulus"] == "golf"
    assert classify(tmp_path / "m", tmp_path / "golf" / "c0v0-0.csv")[0]["stimulus"] == "golf"


def test_another_screen_is_refused(manifest, tmp_path):
    assert "pass --screen" in invoke("train", manifest, "-o", tmp_path / "any", "--sigma", 9).stderr
    invoke_json("train", manifest, "-o", tmp_path / "m", "--screen", "1280x720")
    new = write_gaze(tmp_path / "new.csv", track(1))
    assert invoke("classify", tmp_path / "m", new, "--screen", "1280x720").exit_code == 0
    assert "1920x1080" in invoke("classify", tmp_path / "m", new, "--screen", "1920x1080").stderr


def test_a_file_without_gaze_is_left_out_and_named(manifest, tmp_path):
    write_gaze(tmp_path / "clip" / "c0v1-0.csv", track(1, lost=1))
    (reason,) = train(manifest, tmp_path / "m", sigma=25)["left_out"]
    assert "line 3" in reason
    assert "'c0v1'" in reason


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("nowhere.csv,x,a,clip", "line 14: there is no file"),
        ("clip/c0v0-0.csv,x,,clip", "line 14: class is empty"),
        ("clip/c0v0-0.csv,x,A,clip", "line 14: the class 'A' is spelled 'a' above"),
        ("clip/c0v0-0.csv,x,b,clip", "line 14: means the same trial"),
        ("copy.csv,x,a,clip", "line 14: .* the very same gaze"),
        ("copy.csv,x,undecided,clip", "none may be called 'undecided'"),
    ],
)
def test_a_bad_row_is_refused_by_line(manifest, tmp_path, row, message):
    shutil.copy(tmp_path / "clip" / "c0v0-0.csv", tmp_path / "copy.csv")
    manifest.write_text(manifest.read_text() + row)
    with pytest.raises(GazewireError, match=message):
        train(manifest, tmp_path / "m", sigma=25)
    assert not (tmp_path / "m").exists()


def test_an_accent_typed_in_two_ways_is_one_name(manifest):
    text = manifest.read_text().replace(",a,", ",caf\u00e9,", 3).replace(",a,", ",cafe\u0301,")
    manifest.write_text(text, encoding="utf-8")
    assert load_study(manifest, sigma=25).classes == ["caf\u00e9", "b"]


def test_too_many_classes_or_permutations_are_refused_before_any_file_is_read(tmp_path):
    rows = [f"{n}.csv,p{n},c{n},clip" for n in range(17)]
    (tmp_path / "m.csv").write_text("\n".join(["file,viewer,class,stimulus", *rows]))
    assert "up to 16" in invoke("evaluate", tmp_path / "m.csv").stderr
    assert "100,000" in invoke("evaluate", tmp_path / "m.csv", "--permutations", 100_001).stderr


def test_a_copy_in_whole_pixels_is_refused_too(tmp_path):
    group = [(person, c, points.round()) for person, c, points in GROUP]
    manifest = write_manifest(tmp_path, clip=[*group, ("copy", *group[0][1:])])
    with pytest.raises(GazewireError, match="the very same gaze"):
        load_study(manifest, sigma=25)


def test_classes_of_ideal_viewers_are_no_copies(tmp_path):
    ideal = [(f"v{n}", n // 3, track(0, 200 * (n // 3))) for n in range(6)]
    assert evaluate(write_manifest(tmp_path, clip=ideal), sigma=25).auc == 1


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (["--classes", "a,c"], "no row has the class 'c'"),
        (["--stimulus", "clop"], "Did you mean 'clip'"),
        (["--sigma", "1deg"], "needs a --session"),
        (["--sigma", "measured"], "no measured accuracy"),
        (["--sigma", "-3"], "give pixels"),
        (["--frames", "9:9"], "holds no frame"),
        (["--frames", "500:"], "no trial of the class 'a' can be used"),
        (["--fps", "nan"], "must be above 0"),
    ],
)
def test_a_bad_option_gets_one_message(manifest, tmp_path, option, message):
    done = invoke("train", manifest, "-o", tmp_path / "m", *option)
    assert done.exit_code == 1
    assert message in done.stderr


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    sizes=st.lists(st.integers(1, 5), min_size=1, max_size=3),
    frames=st.sampled_from([1, 2, 5, 40]),
    lost=st.sampled_from([0, 0.5, 0.9]),
    score=st.sampled_from(["paper", "ratio", "auto"]),
    shared=st.booleans(),
    fps=st.sampled_from([0.5, 30, 250]),
)
def test_any_small_study_gives_numbers_or_a_message(
    tmp_path_factory, sizes, frames, lost, score, shared, fps
):
    folder = tmp_path_factory.mktemp("study")
    group = [
        (f"v{v}" if shared else f"v{v}c{c}", c, track((c, v), 40 * c, frames=frames + v, lost=lost))
        for c, size in enumerate(sizes)
        for v in range(size)
    ]
    manifest = write_manifest(folder, clip=group, few=group[1::2])
    options = {"score": score, "sigma": 25, "fps": fps}
    with contextlib.suppress(GazewireError):
        train(manifest, folder / "m", **options)
        (found,) = classify(folder / "m", folder / "clip" / f"{group[0][0]}-0.csv")
        assert all(value is None or 0 <= value <= 1 for value in found["similarity"].values())
        for each in evaluate(manifest, permutations=19, details=True, **options).comparisons:
            assert all(0 <= value <= 1 for value in (each.auc, each.accuracy, each.p_holm))
