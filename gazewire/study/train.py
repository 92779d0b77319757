"""Builds a model from a manifest."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from gazewire.files.output import refuse_existing
from gazewire.files.progress import progress
from gazewire.nodes.similarity.fit import FEWEST_FOR_VERDICT, fit_model
from gazewire.nodes.similarity.model import Figure
from gazewire.nodes.similarity.rule import Score, check_score
from gazewire.study.confounds import confounds
from gazewire.study.evaluate import against_the_rest
from gazewire.study.leave_pair_out import leave_pair_out
from gazewire.study.significance import auc_interval
from gazewire.study.tracks import Study, load_study

log = logging.getLogger("gazewire")


def train(
    manifest: Path | str,
    output: Path | str,
    *,
    score: Score = "auto",
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Writes the model, and returns a summary with its cross-validated figures.

    `options` are those of `load_study`.
    """
    check_score(score)
    refuse_existing(Path(output), overwrite)
    study = load_study(manifest, **options)
    for name, settings in study.settings().items():
        sizes = [count for count in settings.viewers.values() if count]
        if len(sizes) > 1 and min(sizes) < FEWEST_FOR_VERDICT:
            log.warning("%r: verdicts need %d viewers in each class", name, FEWEST_FOR_VERDICT)
    if sizeless := [name for name, each in study.stimuli.items() if not each.size]:
        log.warning(
            "the files do not say in how many pixels %r was shown, so the model cannot refuse "
            "gaze in others; pass --screen WxH or a --session",
            sizeless[0],
        )
    model = fit_model(study.classes, study.stimuli, score, study.window)
    model.contents.figures = list(_figures(study, score))
    model.write(Path(output), overwrite)
    summary = {
        "model": str(output),
        "score": score,
        "classes": study.classes,
        "stimuli": study.settings(),
        "figures": model.contents.figures,
        "left_out": study.left_out,
    }
    return dict(msgspec.to_builtins(summary))


def _figures(study: Study, score: Score) -> Iterator[Figure]:
    questions = against_the_rest(study)
    for question in progress(questions, "Cross-validating"):
        if (contrast := question.contrast(study)) is None:
            continue
        first, second = question.names(study)
        if question.stimulus == questions[0].stimulus:
            for warning in confounds(contrast, first, second):
                log.warning("%s", warning)
        if question.stimulus is not None:  # a model judges one stimulus at a time
            scores = leave_pair_out(contrast, score)
            auc = scores.auc.item()
            interval = auc_interval(auc, *scores.viewers)
            yield Figure(first, second, question.stimulus, auc, scores.accuracy.item(), interval)
