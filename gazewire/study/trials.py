"""The trials of one file as tracks, and which of them a row of a manifest means."""

import hashlib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from gazewire.nodes.sync import Sync
from gazewire.replay.batch import run_chain
from gazewire.replay.feed import Feed
from gazewire.stream.errors import GazewireError
from gazewire.stream.events import FOUND_PARTIAL, Accuracy, Item, Report, Start, Stop
from gazewire.stream.node import Node
from gazewire.stream.rows import Floats, Rows
from gazewire.stream.stage import Stage
from gazewire.study.manifest import Entry

TrialKey = tuple[str, int]  # seat and number


@dataclass
class Trial:
    start: Start
    error_px: float | None
    flaw: str = ""  # "aborted" or "partial"
    parts: list[Floats] = field(default_factory=list)

    @property
    def key(self) -> TrialKey:
        return self.start.viewer, self.start.trial

    @property
    def who(self) -> str:
        return self.start.participant or self.start.viewer

    def gaze(self) -> Floats:
        """Rows of x, y and frame, for the frames with gaze."""
        rows = np.concatenate([np.empty((0, 3)), *self.parts])
        return rows.compress(np.isfinite(rows[:, 0]), 0)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sync_trials(
    feed: Feed, stage: Stage, window: int, shown: Mapping[TrialKey, str] | None = None
) -> list[Trial]:
    """`shown` overrides the stimulus that the file names for a trial."""
    trials: list[Trial] = []
    current: dict[str, Trial] = {}
    errors_px: dict[str, float] = {}

    def collect(_: Node, items: list[Item]) -> None:
        for item in items:
            if isinstance(item, Rows):
                current[item.viewer].parts.append(item.data[:, :3])
            elif isinstance(item, Accuracy):
                errors_px[item.viewer] = item.error_px
            elif isinstance(item, Start):
                current[item.viewer] = Trial(item, errors_px.get(item.viewer))
                trials.append(current[item.viewer])
            elif isinstance(item, Stop):
                current[item.viewer].flaw = "aborted" if item.aborted else "partial" * item.partial
            elif isinstance(item, Report) and item.name == FOUND_PARTIAL:
                key = (item.viewer, item.values["trial"])
                next(trial for trial in reversed(trials) if trial.key == key).flaw = "partial"

    run_chain([Sync(window=window)], renamed(feed, shown or {}), stage, collect)
    return trials


def renamed(feed: Feed, shown: Mapping[TrialKey, str]) -> Iterator[list[Item]]:
    def rename(item: Item) -> Item:
        if isinstance(item, Start) and (name := shown.get((item.viewer, item.trial))):
            return msgspec.structs.replace(item, stimulus=name)
        return item

    return (list(map(rename, items)) for items in feed.batches())


def plain_name(name: str) -> str:
    """For comparing names whatever their case, and however a system stores their accents."""
    return unicodedata.normalize("NFKC", name).casefold().strip()


def same_stimulus(in_file: str, name: str) -> bool:
    """A tracker's own software often names a stimulus by its file: "Beach.avi" is "beach"."""
    return plain_name(name) in (plain_name(in_file), plain_name(Path(in_file).stem))


def names_its_stimuli(path: Path) -> bool:
    """Whether the file's trials come from `start` markers, rather than a tracker's own labels."""
    return ".xdf" in map(str.lower, path.suffixes)


def matching_trials(entry: Entry, trials: list[Trial], everyone: Collection[str]) -> list[Trial]:
    """The trials that the row could mean, of which at most one is whole.

    The only person in a file may have another name there, unless it is one of `everyone`'s.
    """
    found = [trial for trial in trials if entry.seat in ("", trial.start.viewer)]
    if len({trial.who for trial in found}) != 1 or found[0].start.participant in everyone:
        found = [trial for trial in found if trial.who == entry.person]
    if not found:
        seats = ", ".join(sorted({f"{t.who!r} at {t.start.viewer!r}" for t in trials}))
        wanted = f"{entry.person!r}" + (f" at the seat {entry.seat!r}" if entry.seat else "")
        raise GazewireError(
            f"{entry.where}: {entry.file} has no trial of {wanted}; it has {seats or 'no gaze'}"
        )
    theirs = found
    if entry.trial is not None:
        found = [trial for trial in found if trial.start.trial == entry.trial]
    if len(found) > 1 or (names_its_stimuli(entry.file) and found and found[0].start.stimulus):
        exact = [trial for trial in found if trial.start.stimulus == entry.stimulus]
        found = exact or [t for t in found if same_stimulus(t.start.stimulus, entry.stimulus)]
    if not found:
        which = "trial" if entry.trial is None else f"trial {entry.trial}"
        raise GazewireError(
            f"{entry.where}: {entry.file} has no {which} of {entry.person!r} on "
            f"{entry.stimulus!r}; it has {_listed(theirs)}"
        )
    if len(whole := [trial for trial in found if not trial.flaw]) > 1:
        column = "trial" if len({trial.start.viewer for trial in whole}) == 1 else "seat"
        raise GazewireError(
            f"{entry.where}: could mean any of {_listed(whole)} in {entry.file}; say which in a "
            f"`{column}` column"
        )
    return found


def _listed(trials: list[Trial], most: int = 12) -> str:
    each = [f"trial {t.start.trial} ({t.start.stimulus!r} at {t.start.viewer!r})" for t in trials]
    return ", ".join(each[:most]) + ("..." if len(each) > most else "")
