"""`gazewire heatmap`."""

from typing import Any

import click

from gazewire.cli.common import any_path, existing_file, main, show
from gazewire.cli.study_options import study_options


@main.command()
@click.option(
    "-o",
    "--output",
    required=True,
    type=any_path,
    help="A picture (.png, .jpg) or a video (.mp4, .webm, .avi).",
)
@click.option("--video", type=existing_file, help="The stimulus's video or picture, to draw on.")
@click.option(
    "--viewer", "viewers", multiple=True, help="Draw this viewer's gaze; may be repeated."
)
@study_options
def heatmap(as_json: bool, **options: Any) -> None:
    """Draw where each class looked, side by side, as a picture or a video."""
    from gazewire.study.heatmap import heatmap as draw

    output = draw(**options)
    show(as_json, {"output": output}, lambda: click.echo(f"Wrote {output}"))
