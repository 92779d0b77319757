"""What the simulated person of `support.face` does: a calibration, and then tests of it."""

import functools
import threading
import time

import cv2
import numpy as np

from gazewire.nodes.sources.calibration import Calibration, Validation
from gazewire.nodes.sources.webcam.face import FaceTracker
from gazewire.nodes.sources.webcam.fitting import Visit, fit_model
from support.face import SCREEN, STILL, Person, Pose

NINE = [
    (x * SCREEN.pixels[0], y * SCREEN.pixels[1]) for y in (0.1, 0.5, 0.9) for x in (0.1, 0.5, 0.9)
]
CENTRE = NINE[4]
POSES = {
    "still": [STILL],
    "moved 5 cm": [Pose(**{axis: mm}) for axis in ("x_mm", "y_mm", "z_mm") for mm in (-50, 50)],
    "turned 10°": [
        Pose(**{axis: deg}) for axis in ("yaw_deg", "pitch_deg", "roll_deg") for deg in (-10, 10)
    ],
}


def head_movement(frames):
    """Turning from side to side, and then nodding, with a little sway."""
    for phase in np.linspace(0, 4 * np.pi, frames, endpoint=False):
        wave, turning = np.sin(phase), phase < 2 * np.pi
        yield Pose(10 * wave, 0, 0, 9 * wave * turning, 7 * wave * (not turning))


def new_targets(seed, count):
    """Anywhere but the outer twentieth of the screen."""
    return np.random.default_rng(seed).uniform(0.05, 0.95, (count, 2)) * SCREEN.pixels


def calibration_script(frames=6, head_frames=24):
    """(target, pose) for each frame of nine targets and the step with head movement."""
    still = [(target, STILL) for target in NINE for _ in range(frames)]
    return still + [(CENTRE, pose) for pose in head_movement(head_frames)]


def visits(face, person, frames=6, head_frames=24):
    """What a FaceTracker sees of that calibration."""
    seen = [face.see(person.frame(*step)) for step in calibration_script(frames, head_frames)]
    still = [
        Visit(complex(*target), 1.0, seen[at * frames : (at + 1) * frames])
        for at, target in enumerate(NINE)
    ]
    return [*still, Visit(complex(*CENTRE), 8.0, seen[9 * frames :])]


def write_video(path, pictures, fps=30):
    writer = None
    for picture in pictures:
        size = picture.shape[1::-1]
        writer = writer or cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, size)
        writer.write(picture)
    writer.release()
    return path


def write_table(video, script, fps=4):
    """The table for `webcam fit`, beside the video. `fps` spreads the few frames over real time."""
    rows = [f"{video.name},{at},{x:g},{y:g},{at / fps}" for at, ((x, y), _) in enumerate(script)]
    table = video.with_name("targets.csv")
    table.write_text("\n".join(["file,frame,x,y,time", *rows, ""]), encoding="utf-8")
    return table


def calibrated():
    """A person, what was seen of their calibration, and its model."""
    person, looks, model = _calibrated()
    return person.afresh(), looks, model


@functools.cache
def _calibrated():
    person = Person()
    looks = visits(FaceTracker(), person, frames=4, head_frames=16)
    return person, looks, fit_model(looks, SCREEN)


def calibration():
    """As `gazewire calibrate` would store it, with a made-up validation."""
    validation = Validation(error_px=60.0, accuracy_deg=1.6)
    data = calibrated()[2].encode()
    return Calibration(source="webcam", screen=SCREEN, data=data, validation=validation)


class Camera:
    """Stands in for cv2.VideoCapture(0). It shows `picture`, and None unplugs it."""

    def __init__(self, monkeypatch, picture, fps=60):
        self.picture, self.opened, self.grabbed, self.age_s = picture, 0, 0, None
        self._frame_s, self._hang = 1 / fps, None
        monkeypatch.setattr(cv2, "VideoCapture", self._open)

    def _open(self, index):
        self.opened += 1
        return self

    def set(self, name, value):
        return True

    def get(self, name):
        return 0 if self.age_s is None else (time.monotonic() - self.age_s) * 1000

    def hang(self):
        """The next read does not return until the event that this gives is set."""
        self._hang = freed = threading.Event()
        return freed

    def grab(self):
        if freed := self._hang:
            self._hang = None
            freed.wait()
        time.sleep(self._frame_s)  # the exposure
        self._taken = self.picture
        self.grabbed += 1
        return self._taken is not None

    def retrieve(self):
        return True, self._taken

    def release(self):
        self.opened -= 1


def write_session(folder, name, source="", more=""):
    """A webcam named p01, whose calibration is webcam.cal."""
    path = folder / "session.toml"
    path.write_text(
        f'name = "{name}"\n'
        "[screen]\npixels = [1920, 1080]\nmm = [527, 296]\ndistance_mm = 600\n"
        f'[nodes.p01]\nkind = "webcam"\ncalibration = "webcam.cal"\n{source}\n{more}',
        encoding="utf-8",
    )
    return path
