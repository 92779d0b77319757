"""A whole live session that needs no hardware and no download."""

import datetime
import logging
import math
import os
import threading
from pathlib import Path

import numpy as np

from gazewire.files.output import new_private_folder
from gazewire.live.run import RunOutcome, run
from gazewire.nodes.sources.simulated import sampled, watching
from gazewire.starter.ball import FPS, VIDEO_S, VIDEO_SIZE, write_ball
from gazewire.starter.init import TEMPLATES, Study, render
from gazewire.starter.screen import USUAL_PIXELS, screen_geometry
from gazewire.stream.errors import GazewireError
from gazewire.stream.stage import Screen

REFERENCES = 16  # in each class
SIGMA_PX, WEBCAM_SIGMA_PX = 20, 50
ON_TARGET = {"follower": 0.75, "explorer": 0.05}  # so that each is also most like their own class
# Not a live viewer's seed. With some others, `train` finds a confound by chance and warns.
REFERENCE_SEED = 1003

logger = logging.getLogger("gazewire")


def demo(
    study: Study = "video",
    *,
    headless: bool = False,
    webcam: bool = False,
    browser: bool = True,
    screen: tuple[float, float] | None = None,
    folder: str | os.PathLike[str] = "gazewire-demo",
    stop: threading.Event | None = None,
) -> RunOutcome:
    """Make a stimulus and simulated viewers in a new folder inside `folder`, and run them.

    It opens the dashboard, where you can join in with the mouse or, after calibrating, the
    `webcam`, and runs until Ctrl-C. `headless` runs one trial in the terminal and ends.
    """
    if headless and webcam:
        raise GazewireError("a webcam is calibrated in the browser, so it cannot be headless")
    geometry = screen_geometry(screen if webcam else screen or USUAL_PIXELS)
    if webcam:
        from gazewire.nodes.sources.webcam.source import WebcamSource

        try:
            WebcamSource().probe()  # before anything is made
        except GazewireError as error:
            advice = f"`gazewire init {study} --webcam` writes a session with the source's settings"
            raise GazewireError(f"{error}. {advice}") from error
    Path(folder).mkdir(parents=True, exist_ok=True)
    prefix = f"{study}-{datetime.datetime.now():%Y%m%d-%H%M}-"
    home = new_private_folder(Path(folder), prefix)
    session = home / "session.toml"
    text = render(
        "demo",
        name=f"demo-{os.getpid()}",
        study=study,
        headless=headless,
        webcam=webcam,
        browser=browser,
        video_size=VIDEO_SIZE,
        video_s=VIDEO_S,
        fps=FPS,
        on_target=ON_TARGET,
        screen=geometry,
    )
    session.write_text(text, encoding="utf-8")
    logger.info("Making the demo's stimulus and simulated viewers in %s", home)
    if study == "video":
        _make_video_study(home, WEBCAM_SIGMA_PX if webcam else SIGMA_PX)
    else:
        _make_reading_study(home, geometry.pixels)
    if webcam:
        from gazewire.live.calibrate import calibrate, open_browser, print_address

        calibrate(session, "you", on_url=open_browser if browser else print_address)
    return run(session, stop=stop)


def _make_video_study(home: Path, sigma_px: float) -> None:
    from gazewire.study.train import train

    write_ball(home / "ball.webm")
    (home / "references").mkdir()
    manifest = ["file,viewer,class,stimulus"]
    for kind, (behaviour, on_target) in enumerate(ON_TARGET.items()):
        for number in range(REFERENCES):
            rng = np.random.default_rng([REFERENCE_SEED, kind, number])
            pieces = sampled(watching(behaviour, VIDEO_SIZE, rng, on_target), VIDEO_S, 60, rng)
            gaze = np.concatenate([np.column_stack(piece) for piece in pieces])
            file = f"references/simulated-{behaviour}-{number}.csv"
            np.savetxt(home / file, gaze, "%.4f", ",", header="time,x,y", comments="")
            manifest.append(f"{file},{Path(file).stem},{behaviour},ball")
    (home / "manifest.csv").write_text("\n".join(manifest) + "\n", encoding="utf-8")
    train(
        home / "manifest.csv",
        home / "ball.model",
        fps=FPS,
        sigma=sigma_px,
        screen=Screen(VIDEO_SIZE),
    )


def _make_reading_study(home: Path, pixels: tuple[int, int]) -> None:
    from gazewire.study.typeset import typeset

    text = (TEMPLATES / "article.txt").read_text(encoding="utf-8")
    (home / "article.txt").write_text(text, encoding="utf-8")
    font_px = round(math.sqrt(math.prod(pixels)) / 42)  # nearly fills one page, of any shape
    typeset(text, home, name="article", size=pixels, font_px=font_px)
