import itertools

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm

from gazewire.stream.errors import GazewireError
from gazewire.study.contrast import Contrast
from gazewire.study.evaluate import evaluate
from gazewire.study.leave_pair_out import leave_pair_out
from gazewire.study.significance import auc_interval, holm, mann_whitney_z, permutation_p
from gazewire.study.tracks import load_study
from support import classes, data, invoke, invoke_json
from support.classes import slow_score, slow_threshold, track, viewers, write_manifest


def contrast(**groups):
    return Contrast.of(classes.study(**groups), 0, [1], list(groups))


def twice(group):
    """The same people in every class."""
    return [(person[2:], c, points) for person, c, points in group]


@pytest.mark.parametrize("score", ["paper", "ratio"])
@pytest.mark.parametrize("design", [list, twice])
def test_leave_pair_out_equals_refitting_for_every_pair(score, design):
    group = design(viewers([0, 15], 6, frames=18, lost=0.05))
    in_order, right = [], []
    for pair in itertools.product(group[:6], group[6:]):
        rest = [viewer for viewer in group if viewer[0] not in (pair[0][0], pair[1][0])]
        first, second = (slow_score(viewer, rest, score) for viewer in pair)
        threshold = slow_threshold(rest, score)
        in_order.append(first > second)
        right += [first > threshold, second <= threshold]
    found = leave_pair_out(contrast(clip=group), score)
    assert found.auc.item() == pytest.approx(np.mean(in_order))
    assert found.accuracy.item() == pytest.approx(np.mean(right))


@pytest.mark.parametrize(
    ("other", "table"),
    [
        ("stopmotion", [(0.783, 0.730), (0.923, 0.854), (0.962, 0.891)]),
        ("repeat", [(0.694, 0.660), (0.606, 0.549), (0.867, 0.764)]),
    ],
)
def test_gazecom_figures(other, table):
    manifest = data("video/gazecom/manifest.csv")
    study = load_study(manifest, fps=29.97, sigma=26.7, frames=(30, 594), classes=["movie", other])
    clips = [name for name, each in study.stimuli.items() if each.class_index.any()]

    def figures(score, first=0):
        each = [leave_pair_out(Contrast.of(study, first, [1 - first], [c]), score) for c in clips]
        return np.mean([(found.auc.item(), found.accuracy.item()) for found in each], 0)

    found = [figures("paper"), figures("paper", 1), figures("ratio")]
    np.testing.assert_allclose(found, table, atol=0.005)
    assert (figures("auto") >= found[2] - 0.01).all()


@pytest.mark.parametrize("design", [list, twice])
def test_classes_that_do_not_differ_give_chance(design):
    found = []
    for seed in range(100):
        same = contrast(clip=design(viewers([0, 0], 7, seed, frames=24)))
        found.append(
            (leave_pair_out(same, "auto").auc.item(), permutation_p(same, "auto", 39, seed))
        )
    auc, p = np.transpose(found)
    assert auc.mean() == pytest.approx(0.5, abs=0.06)
    assert np.mean(p <= 0.05) <= 0.1
    assert 0.35 < np.mean(p <= 0.5) < 0.65


@pytest.mark.parametrize("design", [list, twice])
def test_a_held_out_viewer_has_no_say_in_how_the_other_is_judged(design):
    group = design(viewers([0, 15], 6, frames=30))
    moved = [(person, c, points + 40 * (person == group[0][0])) for person, c, points in group]
    before, after = (leave_pair_out(contrast(clip=each), "auto") for each in (group, moved))
    with_them = (before.pairs[:, 0] == 0) & (before.pairs[:, 1] != 6)
    change = abs(after.margins - before.margins)[0, :, 1]
    assert change[with_them].max() < 1e-3 < np.median(change[~with_them])


def test_relabellings_with_their_opposites_give_what_each_gives_alone():
    both = contrast(clip=twice(viewers([0, 15], 4, frames=30, lost=0.4)))
    labels, everyone = np.random.default_rng(0).random((20, 8)) < 0.4, np.arange(8)
    (together,) = both.features(everyone, [np.vstack((labels, ~labels))])
    alone = np.hstack(both.features(everyone, [labels, ~labels]))
    np.testing.assert_allclose(together, alone, atol=1e-4)


def test_auto_finds_a_class_that_is_only_more_scattered():
    found = []
    for seed in range(8):
        wide = viewers([0, 0], 12, seed, spread_px=40)[12:]
        both = contrast(clip=viewers([0], 12, seed) + wide)
        found.append(
            [leave_pair_out(both, score).auc.item() for score in ("paper", "ratio", "auto")]
        )
    paper, ratio, auto = np.mean(found, 0)
    assert auto >= paper - 0.02 > ratio


def test_identical_viewers_tie():
    alike = contrast(clip=[(f"v{n}", n // 4, track(0)) for n in range(8)])
    for score in ("paper", "ratio", "auto"):
        assert leave_pair_out(alike, score).auc.item() == 0.5
        assert permutation_p(alike, score, 99) == 1


@pytest.mark.parametrize("score", ["paper", "ratio", "auto"])
def test_p_is_no_lower_than_the_number_of_splits_allows(score):
    splits_as_good = 1 if score == "paper" else 2
    for seed in range(5):
        far = contrast(clip=viewers([0, 400], 5, seed=seed, spread_px=1, lost=0))
        assert permutation_p(far, score, 999) > 0.75 * splits_as_good / 252


def test_many_pairs_are_sampled_evenly_and_repeatably():
    large = contrast(clip=viewers([0, 30], 70, frames=12))
    pairs = leave_pair_out(large, "ratio").pairs
    assert len(np.unique(pairs, axis=0)) == len(pairs) == 4000
    assert np.ptp(np.bincount(pairs.ravel())) <= 1
    assert (pairs == leave_pair_out(large, "ratio").pairs).all()


def test_statistics():
    first, second = np.random.default_rng(0).normal([[1], [0]], 1, (2, 12))
    test = mannwhitneyu(first, second, use_continuity=False, method="asymptotic")
    assert mann_whitney_z(test.statistic / 144, 12, 12) == pytest.approx(norm.isf(test.pvalue / 2))
    assert holm([0.04, 0.01, 0.03], 3) == pytest.approx([0.06, 0.03, 0.06])
    assert holm([0.01], 6) == pytest.approx([0.06])
    assert auc_interval(1.0, 10, 10)[0] < auc_interval(1.0, 50, 50)[0] < 1


def test_the_interval_covers_the_true_auc():
    first, second = np.random.default_rng(0).normal([[[1]], [[0]]], 1, (2, 400, 12))
    aucs = (first[:, :, None] > second[:, None]).mean((1, 2))
    covered = [low <= 0.7602 <= high for low, high in (auc_interval(a, 12, 12) for a in aucs)]
    assert 0.92 <= np.mean(covered) <= 0.98


def test_the_rest_first_and_then_each_against_each(tmp_path):
    manifest = write_manifest(tmp_path, clip=viewers([90, 0, 0], 7, frames=60))
    found = invoke_json("evaluate", manifest, "--sigma", 25, "--permutations", 199)
    by_pair = {(each["first"], each["second"]): each for each in found["comparisons"]}
    assert (found["auc"], found["p"]) == (1.0, by_pair["a", "the rest"]["p"])
    assert by_pair["a", "the rest"]["p_holm"] == pytest.approx(3 * found["p"])
    assert by_pair["a", "b"]["significant"]
    assert by_pair["a", "c"]["significant"]
    assert not by_pair.get(("b", "c"), {}).get("significant")


def test_a_person_in_two_of_three_classes_still_differs_from_the_rest():
    group = twice(viewers([60, 60], 5, frames=60)) + [
        (person, 2, points) for person, _, points in viewers([0], 14, seed=1, frames=60)
    ]
    mixed = Contrast.of(classes.study(clip=group), 0, [1, 2], ["clip"])
    assert permutation_p(mixed, "auto", 199) < 0.02


def test_pooling_by_viewer_beats_single_stimuli(tmp_path):
    clips = {f"s{n}": viewers([0, 16], 8, seed=n, frames=60) for n in range(4)}
    found = evaluate(write_manifest(tmp_path, **clips), sigma=25, permutations=19, details=True)
    pooled, *alone = found.comparisons
    assert [each.stimulus for each in found.comparisons] == [None, *clips]
    assert pooled.viewers == (8, 8)
    assert found.auc > np.mean([each.auc for each in alone]) + 0.05
    assert pooled.details.auc_by_seconds[-1] == found.auc > pooled.details.auc_by_seconds[0]


def test_seeing_stimuli_in_unequal_numbers_is_no_difference_between_classes():
    def mostly(c, **options):
        everyone = viewers([0, 0], 9, frames=60, **options)
        return [each for n, each in enumerate(everyone) if each[1] == c or n % 9 < 3]

    aucs = []
    for seed in range(20):
        tight, loose = mostly(0, seed=seed, spread_px=10), mostly(1, seed=seed + 999, spread_px=70)
        aucs.append(leave_pair_out(contrast(tight=tight, loose=loose), "auto").auc.item())
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.12)


def test_details_find_the_moment_of_difference(tmp_path):
    group = viewers([0, 0], 8, frames=180)
    for _, c, points in group:
        points[90:120, 0] += 150 * c
    manifest = write_manifest(tmp_path, clip=group)
    details = evaluate(manifest, sigma=25, permutations=19, details=True).comparisons[0].details
    assert details.moments[0].time_s == 3.5
    assert np.mean([(each.score > 0) == each.is_first for each in details.held_out]) > 0.85
    assert np.trapezoid(details.true_positive_rate, details.false_positive_rate) > 0.9


@pytest.mark.parametrize("fault", ["data loss", "first second"])
def test_a_difference_in_recording_is_pointed_out(tmp_path, fault):
    group = viewers([0, 0], 8, lost=0)
    for _, _, points in group[8:]:
        if fault == "data loss":
            points[40::7] = np.nan
        else:
            points[:20] = (640.5, 360.5)
    manifest = write_manifest(tmp_path, clip=group)
    (warning,) = evaluate(manifest, sigma=25, permutations=20).warnings
    assert fault in warning


def test_too_few_permutations_for_any_significance_are_pointed_out(tmp_path):
    manifest = write_manifest(tmp_path, clip=viewers([0, 200, 400], 8, frames=12, lost=0))
    too_few, enough = (evaluate(manifest, sigma=25, permutations=count) for count in (59, 60))
    assert "no comparison in a family of 3 can be significant" in too_few.warnings[0]
    assert (too_few.comparisons[0].significant, enough.comparisons[0].significant) == (False, True)
    assert not enough.warnings


def test_too_few_viewers_are_refused(tmp_path):
    manifest = write_manifest(tmp_path, clip=viewers([0, 50], 2))
    with pytest.raises(GazewireError, match="3 or more viewers"):
        evaluate(manifest, sigma=25)
    assert invoke("evaluate", manifest, "--classes", "a").exit_code == 1
