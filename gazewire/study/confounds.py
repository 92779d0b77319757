"""Differences between classes that come from the recording, and not from how people looked."""

import math
from collections.abc import Iterator

import numpy as np

from gazewire.study.contrast import Contrast
from gazewire.study.evaluation import TrackQuality
from gazewire.study.leave_pair_out import leave_pair_out
from gazewire.study.significance import Z_95, mann_whitney_z
from gazewire.study.tracks import Study

TELLING_AUC = 0.7


def confounds(contrast: Contrast, first: str, second: str) -> Iterator[str]:
    def telling(auc: float) -> bool:
        return auc > TELLING_AUC and mann_whitney_z(auc, *contrast.sizes) > Z_95

    seen, shown = np.zeros((2, len(contrast.person)))
    for showing in contrast.showings:
        np.add.at(seen, showing.viewer, np.isfinite(showing.views[:, 0]).sum(0))
        np.add.at(shown, showing.viewer, len(showing.views))
    ours, theirs = (1 - (seen / shown)[side] for side in (contrast.is_first, ~contrast.is_first))
    auc = 0.5 + abs(float(np.sign(ours[:, None] - theirs).mean())) / 2
    if telling(auc):
        yield (
            f"data loss alone separates {first} from {second} (AUC {auc:.2f}; {ours.mean():.1%} "
            f"against {theirs.mean():.1%} of frames lost). Lost frames are skipped, but check "
            "that the classes were recorded alike"
        )
    openings = [
        showing.cut(slice(0, frames))
        for showing in contrast.showings
        if 0 < (frames := round(showing.fps) - showing.first_frame) < len(showing.views) / 2
    ]
    if openings and telling(auc := leave_pair_out(contrast.over(openings), "ratio").auc.item()):
        yield (
            f"the first second alone separates {first} from {second} (AUC {auc:.2f}). If they "
            "began from different places, leave it out with "
            f"`--frames {math.ceil(openings[0].fps)}:`"
        )


def track_quality(study: Study) -> Iterator[TrackQuality]:
    for name, references in study.stimuli.items():
        for track, person in enumerate(references.people):
            gaze = references.points[:, track]
            seen = gaze[np.isfinite(gaze[:, 0])]
            size = references.size
            outside = float(((seen < 0) | (seen >= size)).any(1).mean()) if size else None
            class_name = study.classes[references.class_index[track]]
            yield TrackQuality(person, class_name, name, len(seen) / len(gaze), outside)
