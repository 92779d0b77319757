"""`demo` and `init`."""

import sys
from pathlib import Path
from typing import Literal

import click

from gazewire.cli.common import any_path, json_option, main, overwrite_option, show, size
from gazewire.cli.run import show_run

Study = Literal["video", "reading"]
Size = tuple[float, float] | None
study_argument = click.argument("study", type=click.Choice(["video", "reading"]), default="video")
webcam_option = click.option("--webcam", is_flag=True, help="Take gaze from the webcam.")
screen_option = click.option(
    "--screen", type=size, metavar="WxH", help="The participant's screen, in pixels."
)


@main.command()
@study_argument
@click.option("--headless", is_flag=True, help="Run one trial in the terminal, with no browser.")
@webcam_option
@screen_option
@json_option
def demo(study: Study, headless: bool, webcam: bool, screen: Size, as_json: bool) -> None:
    """Run a whole live session with simulated viewers.

    It needs no hardware, and keeps its files in the folder gazewire-demo.
    """
    from gazewire.starter.demo import demo

    outcome = demo(study, headless=headless, webcam=webcam, browser=not as_json, screen=screen)
    show_run(outcome, as_json)
    if not as_json:
        click.echo(f"To start a study of your own: gazewire init {study} --mouse")


@main.command()
@study_argument
@click.option("-o", "--output", type=any_path, default="session.toml", show_default=True)
@webcam_option
@click.option("--mouse", is_flag=True, help="Let the pointer stand in for gaze.")
@screen_option
@overwrite_option
@json_option
def init(
    study: Study,
    output: Path,
    webcam: bool,
    mouse: bool,
    screen: Size,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Write a commented session file.

    With --mouse or --webcam, it comes with a sample stimulus and is ready to try. With --webcam,
    it offers to calibrate and run it.
    """
    from gazewire.starter.init import as_argument, init

    path = init(study, output, webcam=webcam, mouse=mouse, screen=screen, overwrite=overwrite)
    if webcam and not as_json and _wants_to_begin(path):
        from gazewire.live.calibrate import calibrate
        from gazewire.live.run import run

        calibrate(path)
        show_run(run(path), as_json)
        return
    steps = ("calibrate" if webcam else "doctor", "run")
    commands = "".join(f"\n  gazewire {step} {as_argument(path)}" for step in steps)
    text = f"Wrote {path}. Look it over, and then:{commands}"
    show(as_json, {"session": path}, lambda: click.echo(text))


def _wants_to_begin(path: Path) -> bool:
    return sys.stdin.isatty() and click.confirm(f"Wrote {path}. Calibrate and run it now?", True)
