"""Scores stored gaze with the same nodes as a live session."""

import functools
import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from gazewire.nodes.similarity.model import Model
from gazewire.nodes.similarity.node import Similarity
from gazewire.nodes.sync import Sync
from gazewire.replay.batch import Outcome, run_chain
from gazewire.replay.feed import Feed
from gazewire.replay.formats import ReadOptions
from gazewire.replay.results import Result
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.events import Joined, Start
from gazewire.stream.stage import Screen, Stage, Stimulus
from gazewire.study.each_file import each_file
from gazewire.study.setting import Setting
from gazewire.study.trials import TrialKey, file_hash, names_its_stimuli, renamed, same_stimulus

log = logging.getLogger("gazewire")


def classify(
    model: Model | Path | str,
    files: Sequence[Path | str] | Path | str,
    *,
    stimulus: str | None = None,
    error_rate: float = 0.05,
    carry_over: bool = False,
    session: Path | str | None = None,
    reading: ReadOptions | None = None,
    screen: Screen | None = None,
) -> list[Result]:
    """One result for each viewer and trial of each file.

    `stimulus` says what a file without trials shows. It is not needed if the model knows only one,
    or if the file's folder is named after it. A viewer who is among the references, by name or by
    file, is taken out of them. `carry_over` joins a participant's trials within one file.
    """
    model = model if isinstance(model, Model) else Model.read(Path(model))
    known = model.contents.references
    if stimulus is not None and stimulus not in known:
        raise GazewireError(f"the model has no stimulus {stimulus!r}. {suggest(stimulus, known)}")
    if not 0 < error_rate < 0.5:
        raise GazewireError(f"the error rate is {error_rate:g}, but must be between 0 and 0.5")
    setting = Setting.of(session, reading, screen)
    owners: dict[str, set[str]] = {}
    for references in known.values():
        for digest, person in zip(references.file_hashes, references.people, strict=True):
            owners.setdefault(digest, set()).add(person)

    def score(path: Path) -> Outcome:
        with setting.open(path) as (feed, stage):
            first, shown = _stimuli(path, feed, model, stimulus or stage.first_stimulus)
        if setting.stage is None and stage == Stage(stage.screen):
            stage = _as_trained(model, stage.screen)
        if first is None and known.keys().isdisjoint(shown.values()):
            # Nothing will be scored, so the set-up is beside the point.
            stage = Stage(None, stage.stimuli | _as_trained(model, None).stimuli, stage.fps)
        owner = owners.get(file_hash(path), set())
        node = Similarity(
            model=model,
            error_rate=error_rate,
            carry_over=carry_over,
            without=list(owner) if len(owner) == 1 else [],
        )
        stage = msgspec.structs.replace(stage, first_stimulus=first)
        chain = [Sync(window=model.contents.window), node]
        try:
            outcome = run_chain(chain, renamed(feed, shown), stage)
        except GazewireError as error:
            raise GazewireError(f"{path}: {error}") from error
        if not outcome.results:
            raise GazewireError(f"{path}: holds no trial with gaze")
        return outcome

    results = []
    paths = [Path(files)] if isinstance(files, Path | str) else list(map(Path, files))
    for path, outcome in zip(paths, each_file(score, paths, "Classifying"), strict=True):
        for notice in outcome.notices:
            log.warning("%s: %s: %s", path, notice.viewer, notice.text)
        results += [result | {"file": str(path)} for result in outcome.results]
    return results


def _stimuli(
    path: Path, feed: Feed, model: Model, given: str | None
) -> tuple[str | None, dict[TrialKey, str]]:
    """The stimulus of gaze without trials, and that of each trial, as the model names it."""
    known = list(model.contents.references)
    events = [i for items in feed.batches() for i in items if isinstance(i, Joined | Start)]
    starts = [event for event in events if isinstance(event, Start)]

    def unnamed() -> str:
        folder = path.resolve().parent.name
        if name := given or (known[0] if len(known) == 1 else folder if folder in known else None):
            return name
        raise GazewireError(
            f"{path}: does not say which stimulus it shows; pass --stimulus, one of "
            + ", ".join(known)
        )

    @functools.cache
    def in_model(stimulus: str) -> str:
        if stimulus in known:
            return stimulus
        alike = [name for name in known if same_stimulus(stimulus, name)]
        if len(alike) == 1:
            return alike[0]
        only_a_label = not alike and len(starts) == 1 and not names_its_stimuli(path)
        return unnamed() if not stimulus or (given and only_a_label) else stimulus

    shown = {(start.viewer, start.trial): in_model(start.stimulus) for start in starts}
    has_trials = all(event.own_trials for event in events if isinstance(event, Joined))
    return None if has_trials else unnamed(), shown


def _as_trained(model: Model, screen: Screen | None) -> Stage:
    """For a file that says nothing of its set-up, or only its screen's size."""
    stimuli = {}
    for name, each in model.contents.references.items():
        # One that was the whole screen still is, so that another screen is refused as it is live.
        placed = each.size is not None and each.rect != (0, 0, *each.size)
        stimuli[name] = Stimulus(each.fps, each.size, each.rect) if placed else Stimulus(each.fps)
    return Stage(screen, stimuli)
