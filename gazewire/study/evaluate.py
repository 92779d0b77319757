"""Cross-validates: can these classes be told apart at all?"""

import itertools
import logging
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gazewire.files.output import refuse_existing
from gazewire.files.progress import progress
from gazewire.nodes.similarity.rule import Score, check_score
from gazewire.stream.errors import GazewireError
from gazewire.study.confounds import confounds, track_quality
from gazewire.study.contrast import Contrast
from gazewire.study.details import describe, seconds_watched
from gazewire.study.evaluation import REST, Comparison, Evaluation
from gazewire.study.leave_pair_out import leave_pair_out
from gazewire.study.significance import LEVEL, auc_interval, holm, mann_whitney_z, permutation_p
from gazewire.study.tracks import Study, load_study

log = logging.getLogger("gazewire")
FEWEST_VIEWERS = 3
MOST_PERMUTATIONS = 100_000
Families = Mapping[str | None, int]  # how many comparisons of one kind each stimulus could have


@dataclass(frozen=True)
class Question:
    """Do these classes differ, on one stimulus or (None) on all?"""

    first: int
    second: tuple[int, ...]
    stimulus: str | None

    def contrast(self, study: Study) -> Contrast | None:
        """None if a side has too few viewers."""
        stimuli = list(study.stimuli) if self.stimulus is None else [self.stimulus]
        contrast = Contrast.of(study, self.first, self.second, stimuli)
        return contrast if min(contrast.sizes) >= FEWEST_VIEWERS else None

    def names(self, study: Study) -> tuple[str, str]:
        second = study.classes[self.second[0]] if len(self.second) == 1 else REST
        return study.classes[self.first], second


def against_the_rest(study: Study) -> list[Question]:
    """For each class, pooled and then on each stimulus. Two classes make a single question."""
    present = {name: np.unique(each.class_index).tolist() for name, each in study.stimuli.items()}
    scopes: dict[str | None, list[int]] = {None: list(range(len(study.classes)))}
    return [
        Question(first, tuple(c for c in classes if c != first), stimulus)
        for stimulus, classes in (scopes | present if len(present) > 1 else present).items()
        for first in (classes if len(classes) > 2 else classes[:-1])
    ]


def evaluate(
    manifest: Path | str,
    *,
    score: Score = "auto",
    permutations: int = 999,
    seed: int = 0,
    details: bool = False,
    report: Path | str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Evaluation:
    """Leave-pair-out AUC and accuracy, with a permutation test.

    Each class meets the rest and, where that is significant, each other class: pooled by viewer
    over all stimuli, and on each alone. `report` names an HTML page to write, and `details` adds
    what such a page draws. `options` are those of `load_study`.
    """
    check_score(score)
    if not 19 <= permutations <= MOST_PERMUTATIONS or seed < 0:
        raise GazewireError(f"permutations must be 19 to {MOST_PERMUTATIONS:,}, and seed 0 or more")
    if report is not None:
        refuse_existing(Path(report), overwrite)
    study = load_study(manifest, **options)
    evaluation = Evaluation(
        manifest=str(manifest),
        classes=study.classes,
        score=score,
        window=study.window,
        permutations=permutations,
        seed=seed,
        stimuli=study.settings(),
        comparisons=[],
        quality=list(track_quality(study)),
        left_out=study.left_out,
    )
    for name, references in study.stimuli.items():
        if len(set(references.class_index)) == 1:
            evaluation.warnings.append(f"{name!r} is left out: only one class saw it")
    _compare_all(study, evaluation, score, details or report is not None)
    for warning in evaluation.warnings:
        log.warning("%s", warning)
    if report is not None:
        from gazewire.study.report import write_report

        write_report(evaluation, Path(report), overwrite)
    return evaluation


def _compare_all(study: Study, evaluation: Evaluation, score: Score, details: bool) -> None:
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits

    questions = against_the_rest(study)
    if not questions or questions[0].contrast(study) is None:
        raise GazewireError(
            f"{evaluation.manifest}: needs {FEWEST_VIEWERS} or more viewers of "
            f"{study.classes[0]!r}, and as many of other classes, on the same frames of a stimulus"
        )

    def compare(question: Question) -> tuple[Comparison | None, list[str]]:
        widest = question.stimulus == questions[0].stimulus and question in questions
        return _compare(study, question, evaluation, score, details, widest)

    def answer(asked: list[Question], family: Families) -> dict[Question, Comparison]:
        # The comparisons already fill the cores, and BLAS's own threads would fight them.
        with threadpool_limits(1 if len(asked) > 1 else None):
            jobs = Parallel(-1, prefer="threads", return_as="generator")(
                map(delayed(compare), asked)
            )
            answers = {}
            done = progress(jobs, "Comparing", len(asked))
            for question, (comparison, warnings) in zip(asked, done, strict=True):
                evaluation.warnings += warnings
                if comparison:
                    answers[question] = comparison
        evaluation.warnings += _correct(answers.values(), family, evaluation.permutations)
        return answers

    scopes = Counter(question.stimulus for question in questions)
    answers = answer(questions, scopes)
    apart = {(q.first, q.stimulus) for q, each in answers.items() if each.significant}
    follow_ups = [
        Question(a.first, (b.first,), a.stimulus)
        for stimulus, alike in itertools.groupby(questions, lambda question: question.stimulus)
        for a, b in itertools.combinations(alike, 2)
        if apart & {(a.first, stimulus), (b.first, stimulus)}
    ]
    answers |= answer(follow_ups, {scope: math.comb(size, 2) for scope, size in scopes.items()})
    order = {scope: place for place, scope in enumerate(scopes)}
    evaluation.comparisons = sorted(answers.values(), key=lambda each: order[each.stimulus])


def _correct(comparisons: Iterable[Comparison], family: Families, permutations: int) -> list[str]:
    """Applies Holm's correction on each stimulus. Warns if no p could be small enough to pass."""
    by_stimulus: dict[str | None, list[Comparison]] = {}
    for each in comparisons:
        by_stimulus.setdefault(each.stimulus, []).append(each)
    for stimulus, tested in by_stimulus.items():
        corrected = holm([each.p for each in tested], family[stimulus])
        for each, p_holm in zip(tested, corrected, strict=True):
            each.p_holm, each.significant = p_holm, p_holm < LEVEL
    largest = max((family[stimulus] for stimulus in by_stimulus), default=0)
    if permutations >= (needed := round(largest / LEVEL)):
        return []
    return [
        f"with {permutations} permutations, no comparison in a family of {largest} can be "
        f"significant; pass --permutations {5 * needed}"
    ]


def _compare(
    study: Study, question: Question, run: Evaluation, score: Score, details: bool, widest: bool
) -> tuple[Comparison | None, list[str]]:
    first, second = question.names(study)
    title = f"{first} against {second}" + (f" on {question.stimulus}" if question.stimulus else "")
    if (contrast := question.contrast(study)) is None:
        return None, [f"{title} is left out: it needs {FEWEST_VIEWERS} viewers on each side"]
    seconds = seconds_watched(contrast) if details else [math.inf]
    scores = leave_pair_out(contrast, score, run.seed, seconds)
    auc, pairs = scores.auc.item(-1), len(scores.pairs)
    n, m = scores.viewers
    p = permutation_p(contrast, score, run.permutations, run.seed)
    comparison = Comparison(
        first=first,
        second=second,
        stimulus=question.stimulus,
        viewers=contrast.sizes,
        auc=auc,
        auc_interval=auc_interval(auc, n, m),
        accuracy=scores.accuracy.item(-1),
        z=mann_whitney_z(auc, n, m),
        p=p,
        p_holm=p,
        significant=p < LEVEL,
        pairs=pairs,
        sampled=pairs < math.prod(contrast.sizes),
        details=describe(contrast, scores, seconds) if details else None,
    )
    warnings = list(confounds(contrast, first, second)) if widest else []
    if comparison.sampled:
        warnings.append(
            f"{title}: a seeded sample of {pairs} pairs, of {n + m} viewers, was scored"
        )
    return comparison, warnings
