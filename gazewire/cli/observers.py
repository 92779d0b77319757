"""`gazewire observers`."""

from pathlib import Path
from typing import Any

import click

from gazewire.cli.common import any_path, existing_file, json_option, main, overwrite_option, show


@main.command()
@click.argument("videos", metavar="VIDEO...", nargs=-1, required=True, type=existing_file)
@click.option("-n", "--count", default=27, show_default=True, help="How many observers.")
@click.option("-o", "--output", required=True, type=any_path, metavar="DIR", help="Their folder.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same gaze.")
@click.option(
    "--people",
    type=existing_file,
    metavar="MANIFEST",
    help="List these people in the new manifest too, ready for `evaluate`.",
)
@click.option("--stimulus", "name", metavar="NAME", help="The stimulus's name, if not the file's.")
@click.option("--seconds", default=5.0, show_default=True, help="How long a picture is watched.")
@click.option("--session", type=existing_file, help="Give gaze on this session's screen.")
@overwrite_option
@json_option
def observers(videos: tuple[Path, ...], output: Path, as_json: bool, **options: Any) -> None:
    """Make artificial observers who follow the saliency of videos or pictures."""
    from gazewire.study.observers import make_observers

    made = make_observers(videos, output, **options)
    count, session = options["count"], options["session"]

    def for_people() -> None:
        for one in made.stimuli:
            click.echo(f"{one.stimulus}: {count} observers, {one.frames} frames at {one.fps:g} fps")
        click.echo(f"Wrote {made.manifest}")
        if options["people"]:
            clock = f'--session "{session}"' if session else f"--fps {made.stimuli[0].fps:g}"
            click.echo(f'Next: gazewire evaluate "{made.manifest}" {clock}')

    show(as_json, made, for_people)
