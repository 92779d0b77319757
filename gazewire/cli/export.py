"""`gazewire export`."""

from pathlib import Path

import click

from gazewire.cli.common import (
    any_path,
    json_option,
    main,
    overwrite_option,
    show,
    size,
)
from gazewire.cli.reading_options import Reading, reading_options


@main.command()
@click.argument("files", type=click.Path(exists=True, path_type=Path), nargs=-1, required=True)
@click.option("-o", "--output", type=any_path, required=True, help="A folder, or NAME.csv.")
@click.option("--bids", is_flag=True, help="Write a BIDS eye-tracking dataset instead.")
@click.option("--task", default="gaze", show_default=True, help="The BIDS task's name.")
@click.option("--screen-mm", type=size, metavar="WxH", help="The screen's size, for BIDS.")
@click.option("--distance-mm", type=click.FloatRange(1, 1e6), help="To the screen, for BIDS.")
@overwrite_option
@json_option
@reading_options
def export(
    files: tuple[Path, ...],
    output: Path,
    bids: bool,
    task: str,
    screen_mm: tuple[float, float] | None,
    distance_mm: float | None,
    overwrite: bool,
    as_json: bool,
    reading: Reading,
) -> None:
    """Write samples, frames and results as tidy CSV tables. FILES may be folders of recordings."""
    from gazewire.study.export import export as write

    options, screen = reading.resolve()
    written = write(
        files,
        output,
        bids=bids,
        task=task,
        options=options,
        screen=screen,
        screen_mm=screen_mm,
        distance_mm=distance_mm,
        overwrite=overwrite,
    )
    listing = f"{len(written)} files in {output}" if bids else ", ".join(map(str, written))
    show(as_json, {"files": written}, lambda: click.echo(f"Wrote {listing}"))
