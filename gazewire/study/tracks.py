"""From a manifest to a study: its classes, and the reference tracks of each stimulus."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gazewire.nodes.similarity.model import MOST_CLASSES, UNDECIDED, References
from gazewire.replay.formats import ReadOptions
from gazewire.stream.errors import GazewireError, suggest
from gazewire.stream.stage import Screen
from gazewire.study.each_file import each_file
from gazewire.study.evaluation import StimulusSettings
from gazewire.study.manifest import Entry, read_manifest
from gazewire.study.references import references_of
from gazewire.study.setting import Setting
from gazewire.study.sigma import Sigma
from gazewire.study.track_reader import ListedTrack, TrackReader

log = logging.getLogger("gazewire")


@dataclass
class Study:
    """The classes are in the manifest's order, or in that of `classes`."""

    classes: list[str]
    stimuli: dict[str, References]
    media: dict[str, Path | None]  # each stimulus's video or picture, if a session names it
    window: int
    left_out: list[str]  # which trials, and why

    def settings(self) -> dict[str, StimulusSettings]:
        return {
            name: StimulusSettings(
                each.fps,
                each.sigma_px,
                (each.first_frame, each.first_frame + len(each.points)),
                {label: int(sum(each.class_index == c)) for c, label in enumerate(self.classes)},
            )
            for name, each in self.stimuli.items()
        }


def load_study(
    manifest: Path | str,
    *,
    fps: float | None = None,
    sigma: float | str | None = None,
    window: int = 0,
    frames: tuple[int, int | None] = (0, None),
    stimulus: str | Sequence[str] = (),
    classes: Sequence[str] = (),
    session: Path | str | None = None,
    reading: ReadOptions | None = None,
    screen: Screen | None = None,
) -> Study:
    """Reads every track that a manifest names. Aborted, partial and empty trials are left out.

    `fps` defaults to the session's or the recording's, or else 30. `sigma` is in the files' pixels,
    or is such as "1deg" or "measured", for the trackers' median validated error; by default it is
    1 degree, or that error if larger. `frames` (A, B) keeps frames A to B - 1.
    `stimulus` and `classes` choose among the rows.
    """
    _check_numbers(fps, window, frames)
    width = Sigma.parse(sigma)
    entries = read_manifest(Path(manifest))
    everyone = {entry.person for entry in entries}
    stimuli = [stimulus] if isinstance(stimulus, str) else stimulus
    entries = _chosen(manifest, entries, "stimulus", "stimulus", stimuli)
    entries = _chosen(manifest, entries, "class", "class_name", classes)
    names = list(dict.fromkeys(classes or [entry.class_name for entry in entries]))
    if len(names) > MOST_CLASSES or UNDECIDED in names:
        raise GazewireError(
            f"{manifest}: has {len(names)} classes; there may be up to {MOST_CLASSES}, and none "
            f"may be called {UNDECIDED!r}"
        )
    by_file: dict[Path, list[Entry]] = {}
    for entry in entries:
        if not entry.file.is_file():
            raise GazewireError(f"{entry.where}: there is no file {entry.file}")
        by_file.setdefault(entry.file.resolve(), []).append(entry)
    reader = TrackReader(Setting.of(session, reading, screen), fps, window, frames, everyone)
    left_out: list[str] = []
    by_stimulus: dict[str, list[ListedTrack]] = {}
    for tracks, reasons in each_file(reader.read, list(by_file.values()), "Reading"):
        left_out += reasons
        for track in tracks:
            by_stimulus.setdefault(track.entry.stimulus, []).append(track)
    for reason in left_out:
        log.warning("%s", reason)
    kept = {track.entry.class_name for tracks in by_stimulus.values() for track in tracks}
    if empty := [name for name in names if name not in kept]:
        raise GazewireError(f"{manifest}: no trial of the class {empty[0]!r} can be used")
    media = {name: tracks[0].clip.file for name, tracks in by_stimulus.items()}
    references = {name: references_of(each, names, width) for name, each in by_stimulus.items()}
    return Study(names, references, media, window, left_out)


def _check_numbers(fps: float | None, window: int, frames: tuple[int, int | None]) -> None:
    if fps is not None and not 0 < fps <= 2000:
        raise GazewireError(f"fps is {fps:g}, but must be above 0 and at most 2000")
    if not 0 <= window <= 300:
        raise GazewireError(f"window is {window}, but must be from 0 to 300 frames")
    if frames[0] < 0 or (frames[1] is not None and frames[1] <= frames[0]):
        raise GazewireError(f"frames {frames[0]}:{frames[1]} holds no frame; A:B is A to B - 1")


def _chosen(
    manifest: Path | str, entries: list[Entry], what: str, field: str, wanted: Sequence[str]
) -> list[Entry]:
    known = {getattr(entry, field) for entry in entries}
    for name in wanted:
        if name not in known:
            raise GazewireError(
                f"{manifest}: no row has the {what} {name!r}. {suggest(name, known)}"
            )
    return [entry for entry in entries if not wanted or getattr(entry, field) in wanted]
