"""Writes a session file to start from."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any, Literal

import jinja2

from gazewire.files.output import new_file
from gazewire.starter.ball import VIDEO_SIZE, write_ball
from gazewire.starter.screen import screen_geometry
from gazewire.stream.errors import GazewireError

Study = Literal["video", "reading"]
TEMPLATES = Path(__file__).parent / "templates"


def init(
    study: Study = "video",
    output: str | os.PathLike[str] = "session.toml",
    *,
    webcam: bool = False,
    mouse: bool = False,
    screen: tuple[float, float] | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a commented session file, for this machine's screen or one of `screen` pixels.

    With `webcam` or `mouse`, you are the viewer, and a sample video or article is put beside it.
    """
    if webcam and mouse:
        raise GazewireError("choose the webcam or the mouse, not both")
    path, source = Path(output), "webcam" if webcam else "mouse" if mouse else "lsl"
    if path.is_dir():
        raise GazewireError(f"{path}: is a folder; name a file, such as {path / 'session.toml'}")
    text = render(
        "init",
        study=study,
        source=source,
        file=as_argument(path.name),
        screen=screen_geometry(screen),
        video_size=VIDEO_SIZE,
    )
    with new_file(path, overwrite) as draft:
        draft.write_text(text, encoding="utf-8")
    sample = path.with_name("ball.webm" if study == "video" else "article.txt")
    if source != "lsl" and not sample.exists():
        if study == "video":
            write_ball(sample)
        else:
            shutil.copyfile(TEMPLATES / sample.name, sample)
    return path


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.toml.j2").render(values)


def as_argument(path: str | Path) -> str:
    """A path as one would type it in this system's shell."""
    return subprocess.list2cmdline([path]) if os.name == "nt" else shlex.quote(str(path))
