"""The options that say how a manifest becomes tracks, shared by every command that takes one."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

from gazewire.cli.common import existing_file, json_option, overwrite_option
from gazewire.cli.reading_options import Reading, reading_options


def _frames(text: str) -> tuple[int, int | None]:
    if not (match := re.fullmatch(r"(\d*):(\d*)", text.strip())):
        raise ValueError(f"{text!r} is not A:B, such as 30:600 or 30:")
    return int(match[1] or 0), int(match[2]) if match[2] else None


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


_OPTIONS: dict[str, dict[str, Any]] = {
    "fps": {"type": float, "help": "Frames a second.  [default: the session's, or 30]"},
    "sigma": {"help": "The kernel's width: pixels (26.7), degrees or `measured`.  [default: 1deg]"},
    "window": {"default": 0, "help": "Frames to either side in each point.  [default: 0]"},
    "frames": {
        "type": _frames,
        "default": ":",
        "metavar": "A:B",
        "help": "Use only frames A to B-1.",
    },
    "stimulus": {"multiple": True, "help": "Use only this stimulus; may be repeated."},
    "classes": {
        "type": _names,
        "default": "",
        "metavar": "A,B",
        "help": "Use only these, in this order.",
    },
    "session": {"type": existing_file, "help": "A session file, for geometry, markers and stream."},
}
score_option = click.option(
    "--score",
    type=click.Choice(["paper", "ratio", "auto"]),
    default="auto",
    show_default=True,
    help="How similarities become a decision.",
)


def study_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `manifest`, `overwrite`, `as_json`, and the keywords of `load_study`."""

    @reading_options
    @functools.wraps(command)
    def with_options(reading: Reading, **arguments: Any) -> None:
        arguments["reading"], arguments["screen"] = reading.resolve()
        command(**arguments)

    for name, settings in reversed(_OPTIONS.items()):
        click.option(f"--{name}", **settings)(with_options)
    manifest = click.argument("manifest", type=existing_file)
    return manifest(overwrite_option(json_option(with_options)))
