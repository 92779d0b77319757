"""Scores summaries against the sentences that people chose, beside the usual baselines."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from gazewire.files.progress import progress
from gazewire.files.table import read_table
from gazewire.nodes.attention.layout import Layout
from gazewire.nodes.summary.blend import Summarizer
from gazewire.nodes.summary.document import best, summary_length
from gazewire.nodes.summary.lexrank import lexrank
from gazewire.nodes.summary.mead import mead
from gazewire.nodes.summary.node import Summary
from gazewire.stream.errors import GazewireError, suggest
from gazewire.study.attention import attention
from gazewire.study.summaries import pages_read, summary_node

RATIOS = (0.1, 0.2, 0.3)
KAPPAS = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0)
TRIALS_WORTH_WORKERS = 100


class Agreement(NamedTuple):
    precision: float
    recall: float
    f: float


@dataclass(frozen=True)
class Score:
    """Means over trials. `f_error` is the standard error of F, taking trials as independent."""

    method: str
    ratio: float
    precision: float
    recall: float
    f: float
    f_error: float | None


@dataclass(frozen=True)
class SummaryScores:
    trials: int
    used_gaze: int  # in the rest, "summary" fell back
    left_out: int  # with no chosen sentence, or too short a text
    scores: list[Score]

    def f(self, method: str, ratio: float = 0.3) -> float:
        return next(s.f for s in self.scores if (s.method, s.ratio) == (method, ratio))


class _Trial(NamedTuple):
    gaze: Path
    layout: Layout
    wanted: frozenset[int]


def agreement(chosen: Collection[int], wanted: Collection[int]) -> Agreement:
    """Precision, recall and F of one summary's sentences against a person's."""
    return _agreement(len(set(chosen) & set(wanted)), len(set(chosen)), len(set(wanted)))


def score_summaries(
    manifest: str | PathLike[str],
    *,
    where: Mapping[str, Collection[str]] | None = None,
    ratios: Sequence[float] = RATIOS,
    least_sentences: int = 3,
    **options: Any,
) -> SummaryScores:
    """`manifest` has a row a trial: the files `gaze` and `words`, and `key_sentences`, as `0 4`.

    `where` keeps the rows whose columns have one of the given values. `options` are those of
    `summarize`; the method "summary" is what it would give with them.
    """
    node = summary_node(options)
    if not all(0 < ratio <= 1 for ratio in ratios):
        raise GazewireError("each ratio must be above 0 and at most 1")
    listed = _read_trials(Path(manifest), where or {})
    trials = [t for t in listed if t.wanted and len(set(t.layout.sentences)) >= least_sentences]
    if not trials:
        raise GazewireError(
            f"{manifest}: none of the {len(listed)} rows asked for has key_sentences and a text "
            f"of {least_sentences} or more sentences"
        )
    run = joblib.Parallel(-1 if len(trials) >= TRIALS_WORTH_WORKERS else 1, return_as="generator")
    jobs = run(joblib.delayed(_score)(trial, node, ratios, options) for trial in trials)
    used, tables, warnings = zip(*progress(jobs, "Scoring", len(trials)), strict=True)
    _warn_once_for_each_cause(trials, warnings)
    scores = []
    for method, ratio in tables[0]:
        values = np.array([table[method, ratio] for table in tables])
        precision, recall, f = values.mean(axis=0).tolist()
        error = float(values[:, 2].std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else None
        scores.append(Score(method, ratio, precision, recall, f, error))
    return SummaryScores(len(trials), sum(used), len(listed) - len(trials), scores)


def _warn_once_for_each_cause(trials: list[_Trial], warnings: Sequence[list[str]]) -> None:
    alike: dict[str, list[str]] = defaultdict(list)
    for trial, texts in zip(trials, warnings, strict=True):
        for text in texts:
            alike[re.sub(r"\d+", "", text.removeprefix(str(trial.gaze)))].append(text)
    for texts in alike.values():
        count = f"in {len(texts)} of {len(trials)} trials, such as " if len(texts) > 1 else ""
        logging.getLogger("gazewire").warning("%s%s", count, texts[0])


def _read_trials(manifest: Path, where: Mapping[str, Collection[str]]) -> list[_Trial]:
    table = read_table(manifest, ("gaze", "words", "key_sentences", *where))
    if not len(table):
        raise GazewireError(f"{manifest}: has no rows")
    kept = np.ones(len(table), bool)
    for column, values in where.items():
        cells = table.text(column)
        labels, asked = [_label(cell) for cell in cells], {_label(v): v for v in values}
        for label in asked.keys() - labels:
            hint = suggest(asked[label], set(cells))
            raise GazewireError(f"{manifest}: no row has the {column} {asked[label]!r}. {hint}")
        kept &= [label in asked for label in labels]
    layouts: dict[Path, Layout] = {}
    trials = []
    columns = map(table.text, ("gaze", "words", "key_sentences"))
    for row, (*names, key) in enumerate(zip(*columns, strict=True)):
        if not kept[row]:
            continue
        place = f"{manifest}, line {table.line(row)}"
        gaze, words = (manifest.parent / name.replace("\\", "/") for name in names)
        for name, path in zip(names, (gaze, words), strict=True):
            if not path.is_file():
                raise GazewireError(f"{place}: there is no file {name!r}")
        if words not in layouts:
            layouts[words] = Layout.read(words)
        # A spreadsheet may turn 3 into 3.0, or into 3,0: so a comma needs a space after it.
        numbers = re.split(r"[,;]?\s+|;", re.sub(r"^(\d+)\.0+$", r"\1", key)) if key else []
        if not all(re.fullmatch("[0-9]{1,15}", number) for number in numbers):
            raise GazewireError(
                f"{place}: key_sentences is {key[:40]!r}, not whole numbers with spaces between"
            )
        wanted = frozenset(map(int, numbers))
        if absent := wanted - set(layouts[words].sentences.tolist()):
            raise GazewireError(f"{place}: {names[1]} has no sentence {min(absent)}")
        trials.append(_Trial(gaze, layouts[words], wanted))
    return trials


def _label(text: str) -> str:
    """The same, however it was typed."""
    return unicodedata.normalize("NFKC", text).casefold().strip().rstrip(".")


def _score(
    trial: _Trial, node: Summary, ratios: Sequence[float], options: dict[str, Any]
) -> tuple[bool, dict[tuple[str, float], Agreement], list[str]]:
    """Whether the gaze was used, each method's agreement at each ratio, and any warnings."""
    warnings: list[str] = []
    results = attention(trial.gaze, trial.layout, on_warning=warnings.append, **options)
    pages = [page for result in results for page in pages_read(result, node.language)]
    if len(pages) != 1:
        raise GazewireError(f"{trial.gaze}: holds {len(pages)} readings, where a row needs one")
    document, reading = pages[0]
    summarizer = Summarizer(document, node)
    sizes = trial.layout.boxes[:, 2:] - trial.layout.boxes[:, :2]
    baselines = {
        "lead": np.zeros(len(document)),
        "longest": document.by_sentence(sizes.prod(axis=1)),
        "mead": mead(document),
        "lexrank": lexrank(document),
    }
    kappas = {f"kappa {kappa:g}": kappa for kappa in KAPPAS} | {"summary": node.kappa}
    evidence = {name: summarizer.evidence(reading, kappa) for name, kappa in kappas.items()}
    table = {}
    for ratio in ratios:
        count, wanted = summary_length(len(document), ratio), len(trial.wanted)
        table["random", ratio] = _agreement(count * wanted / len(document), count, wanted)
        choices = {name: best(scores, count) for name, scores in baselines.items()}
        for name, kappa in kappas.items():
            choices[name] = summarizer.choose(evidence[name].attention, ratio, kappa)
        for name, chosen in choices.items():
            table[name, ratio] = agreement(document.numbers[chosen].tolist(), trial.wanted)
    return evidence["summary"].source == "gaze", table, warnings


def _agreement(shared: float, chosen: int, wanted: int) -> Agreement:
    if not shared:
        return Agreement(0.0, 0.0, 0.0)
    return Agreement(shared / chosen, shared / wanted, 2 * shared / (chosen + wanted))
