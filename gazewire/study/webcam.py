"""The webcam tracker on stored video: fit a calibration, and turn a video into gaze."""

import logging
from collections import Counter
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import msgspec
import numpy as np

from gazewire.files.error_note import write_error_px
from gazewire.files.output import new_file, refuse_existing
from gazewire.files.progress import progress
from gazewire.nodes.sources.calibration import Calibration, Validation
from gazewire.nodes.sources.validation import LEAST_SAMPLES, judge, look_at
from gazewire.nodes.sources.webcam.fitting import FEWEST_TARGETS, Visit, fit_model
from gazewire.nodes.sources.webcam.model import LOST, GazeModel
from gazewire.nodes.sources.webcam.smoothing import SMOOTHING_S
from gazewire.nodes.sources.webcam.tracker import (
    KIND,
    LIMIT_DEG,
    GazeTracker,
    error_px,
    stored_model,
)
from gazewire.nodes.sources.webcam.video import Video
from gazewire.stream.calibration import Target
from gazewire.stream.errors import GazewireError
from gazewire.stream.rows import Floats
from gazewire.stream.stage import Screen
from gazewire.study.webcam_targets import read_targets

MOST_FOLDS = 13
log = logging.getLogger("gazewire")


@dataclass(frozen=True)
class WebcamGaze:
    """One row for each frame: seconds from the first, and screen pixels, NaN when lost."""

    time: Floats
    x: Floats
    y: Floats
    faces: int  # the number of frames in which a face was found

    @property
    def valid(self) -> float:
        return float(np.isfinite(self.x).mean())


def fit_webcam(
    targets: str | PathLike[str],
    screen: Screen,
    output: str | PathLike[str] | None = None,
    *,
    person: str | None = None,
    overwrite: bool = False,
) -> Calibration:
    """Calibrate from video of someone looking at known targets.

    `targets` is a table of `file,frame,x,y`, and optionally `time` and `person`. The result's
    `validation` is the error on each target when it is left out of the fit.
    """
    if output:
        refuse_existing(Path(output), overwrite)
    try:
        screen = msgspec.convert(msgspec.to_builtins(screen), Screen)
    except msgspec.ValidationError as error:
        raise GazewireError(f"the screen cannot be used: {error}") from error
    visits, person = read_targets(Path(targets), screen, person)
    try:
        model = fit_model(visits, screen)
    except GazewireError as error:
        raise GazewireError(f"{targets}: {error}") from error
    calibration = Calibration(
        source=KIND,
        screen=screen,
        data=model.encode(),
        device="stored video",
        participant=person,
        validation=_cross_validate(visits, screen, model, Path(targets)),
    )
    if calibration.validation and calibration.validation.poor:
        log.warning("this calibration is poor: %s", calibration.validation.poor)
    if output:
        calibration.write(Path(output), overwrite)
    return calibration


def track_webcam(
    video: str | PathLike[str],
    calibration: Calibration | str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    fps: float | None = None,
    smoothing_s: float = SMOOTHING_S,
    overwrite: bool = False,
) -> WebcamGaze:
    """Gaze in every frame of a video, also written to `output` as `time,x,y`.

    The calibration's error goes beside it, where the readers of gaze find it. `fps` replaces the
    file's own times, which some recorders get wrong.
    """
    if output:
        refuse_existing(Path(output), overwrite)
    if not isinstance(calibration, Calibration):
        calibration = Calibration.read(Path(calibration))
    model, frames = stored_model(calibration), Video(Path(video), fps)
    tracker = GazeTracker(model, smoothing_s)
    times, points, faces = [], [], 0
    doubts: Counter[str] = Counter()
    for time, picture in progress(frames, "Tracking", frames.frames or None):
        times.append(time)
        points.append(tracker.gaze_px(picture, time))
        faces += tracker.sighting is not None
        doubts[tracker.doubt] += 1
    gaze = WebcamGaze(np.array(times), np.real(points), np.imag(points), faces)
    if gaze.valid < 0.5 and (cause := doubts.most_common(1)[0][0]):
        log.warning(
            "%s: %.0f%% of frames have no gaze; mostly, %s", video, 100 - 100 * gaze.valid, cause
        )
    if output:
        with new_file(Path(output), overwrite) as draft:
            rows = np.column_stack((gaze.time, gaze.x, gaze.y))
            np.savetxt(draft, rows, ["%.6f", "%.2f", "%.2f"], ",", header="time,x,y", comments="")
            write_error_px(Path(output), error_px(calibration))
    return gaze


def _cross_validate(
    visits: list[Visit], screen: Screen, whole: GazeModel, path: Path
) -> Validation | None:
    targets = list(dict.fromkeys(visit.target_px for visit in visits))
    folds = min(len(targets), MOST_FOLDS)
    measured = msgspec.structs.replace(
        screen, distance_mm=whole.geometry.focal_length / whole.scale
    )
    looks = []
    try:
        for left_out in (set(targets[fold::folds]) for fold in range(folds)):
            rest = [visit for visit in visits if visit.target_px not in left_out]
            model = fit_model(rest, screen, FEWEST_TARGETS - 1)
            for point, _, sightings in (visit for visit in visits if visit.target_px in left_out):
                gaze = [LOST if whole.doubt(seen) else model.gaze_px(seen) for seen in sightings]
                rows = np.column_stack((np.real(gaze), np.imag(gaze), np.zeros(len(gaze))))
                target = Target(x_px=point.real, y_px=point.imag, start=0, stop=0)
                looks.append(look_at(target, rows, measured))
        return judge(looks, LIMIT_DEG)
    except GazewireError as error:
        log.warning(
            "%s: the calibration's error is unknown, as that takes %d settled frames a target: %s",
            path,
            LEAST_SAMPLES,
            error,
        )
        return None
