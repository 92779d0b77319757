"""`gazewire inspect`."""

import logging
from pathlib import Path
from typing import Any

import click

from gazewire.cli.common import existing_file, json_option, main, print_table, show
from gazewire.cli.reading_options import Reading, reading_options

MOST_ROWS = 40


@main.command()
@click.argument("file", type=existing_file)
@json_option
@reading_options
def inspect(file: Path, as_json: bool, reading: Reading) -> None:
    """Describe a recording or any other gaze file."""
    from gazewire.study.inspect import inspect as describe

    found = describe(file, *reading.resolve())
    for warning in found["warnings"]:
        logging.getLogger("gazewire").warning(warning)
    show(as_json, found, lambda: _print(found))


def _print(found: dict[str, Any]) -> None:
    size = found["screen_px"]
    place = f"a {size[0]:g} x {size[1]:g} screen" if size else "a screen of unstated size"
    units = "pixels" if found["units"] == "px" else "fractions"
    place = place if found["on_screen"] else "a scene camera's image"
    click.echo(f"Format {found['format']}, with gaze in {units} of {place}")
    keys = ["viewer", "samples", "valid", "duration_s", "rate_hz", "mean_x", "mean_y", "loss"]
    keys += [key for key in ("gaps", "missing_s", "late") if found[key]]
    print_table(keys, [[viewer[key] for key in keys] for viewer in found["viewers"]])
    trials = [
        [
            viewer["viewer"],
            trial["number"],
            trial["participant"] or None,
            trial["stimulus"],
            trial["stop_s"] - trial["start_s"],
            "aborted" if trial["aborted"] else "partial" if trial["partial"] else "",
        ]
        for viewer in found["viewers"]
        for trial in viewer["trials"]
    ]
    if trials:
        headers = ["viewer", "trial", "participant", "stimulus", "seconds", ""]
        print_table(headers, trials[:MOST_ROWS])
    elif found["markers"]:
        click.echo("No trials. To make them from these, pass --marker 'THEIRS=start STIMULUS'.")
        print_table(["marker", "times"], [list(pair) for pair in found["markers"].items()][:15])
    if len(trials) > MOST_ROWS:
        click.echo(f"... and {len(trials) - MOST_ROWS} more trials; --json lists all")
