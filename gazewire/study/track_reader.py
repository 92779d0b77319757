"""The tracks that a manifest's rows name in one file, through the same `Sync` as live."""

import math
from dataclasses import dataclass

import msgspec

from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats
from gazewire.stream.stage import Clip, Screen, Stage
from gazewire.study.manifest import Entry
from gazewire.study.setting import Setting
from gazewire.study.trials import Trial, TrialKey, file_hash, matching_trials, sync_trials


@dataclass
class ListedTrack:
    entry: Entry
    gaze: Floats  # rows of x, y and frame
    clip: Clip
    screen: Screen | None
    error_px: float | None
    file_hash: str


@dataclass(frozen=True)
class TrackReader:
    setting: Setting
    fps: float | None
    window: int
    frames: tuple[int, int | None]
    everyone: set[str]

    def read(self, entries: list[Entry]) -> tuple[list[ListedTrack], list[str]]:
        """The tracks that one file's rows name, and the reason for each trial left out."""
        path, (first, stop) = entries[0].file, self.frames
        with self.setting.open(path) as (feed, stage):
            stage = _at_rate(stage, self.fps)
            stage = msgspec.structs.replace(stage, first_stimulus=entries[0].stimulus)
            trials = sync_trials(feed, stage, self.window)
        chosen, left_out = self._claim(entries, trials)
        shown = {key: entry.stimulus for key, entry in chosen.items()}
        if any(t.key in shown and t.start.stimulus != shown[t.key] for t in trials):
            trials = sync_trials(feed, stage, self.window, shown)  # with that clip's rate and place
        digest = file_hash(path) if len({trial.who for trial in trials}) == 1 else ""
        tracks = []
        for trial in (trial for trial in trials if trial.key in chosen):
            entry, gaze = chosen[trial.key], trial.gaze()
            gaze = gaze[(gaze[:, 2] >= first) & (gaze[:, 2] < (stop or math.inf))]
            if len(gaze):
                clip = stage.clip(entry.stimulus)
                tracks.append(ListedTrack(entry, gaze, clip, stage.screen, trial.error_px, digest))
            else:
                left_out.append(_left_out(entry, trial, "without gaze"))
        return tracks, left_out

    def _claim(
        self, entries: list[Entry], trials: list[Trial]
    ) -> tuple[dict[TrialKey, Entry], list[str]]:
        claimed: dict[TrialKey, Entry] = {}
        left_out = []
        for entry in entries:
            for trial in matching_trials(entry, trials, self.everyone):
                if trial.flaw:
                    left_out.append(_left_out(entry, trial, trial.flaw))
                elif (other := claimed.setdefault(trial.key, entry)) is not entry:
                    raise GazewireError(
                        f"{entry.where}: means the same trial of {entry.file} as {other.where}"
                    )
        return claimed, left_out


def _left_out(entry: Entry, trial: Trial, flaw: str) -> str:
    return (
        f"{entry.where}: left out trial {trial.start.trial} of {entry.person!r} on "
        f"{entry.stimulus!r}, which is {flaw}"
    )


def _at_rate(stage: Stage, fps: float | None) -> Stage:
    if fps is None:
        return stage
    stimuli = {name: msgspec.structs.replace(s, fps=None) for name, s in stage.stimuli.items()}
    return msgspec.structs.replace(stage, fps=fps, stimuli=stimuli)
