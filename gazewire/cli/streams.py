"""`play` and `streams`."""

from pathlib import Path
from typing import Literal

import click

from gazewire.cli.common import Between, existing_file, json_option, main, print_table, show
from gazewire.cli.reading_options import Reading, reading_options

network_option = click.option(
    "--network",
    type=click.Choice(["local", "lab"]),
    default="local",
    show_default=True,
    help="lab includes other machines.",
)


@main.command()
@click.argument("file", type=existing_file)
@click.option("--name", help="The stream's name; by default the file's.")
@click.option("--speed", type=Between(min=0), default=1.0, help="Times real time.")
@network_option
@json_option
@reading_options
def play(
    file: Path,
    name: str | None,
    speed: float,
    network: Literal["local", "lab"],
    as_json: bool,
    reading: Reading,
) -> None:
    """Send any readable file as a live LSL gaze stream."""
    from gazewire.live.play import play

    options, screen = reading.resolve()
    sent = play(file, name, speed, network=network, options=options, screen=screen)
    show(as_json, {"samples": sent}, lambda: click.echo(f"Sent {sum(sent.values())} samples."))


@main.command()
@click.option("--seconds", type=Between(0.05, 60), default=0.5, help="How long to look.")
@network_option
@json_option
def streams(seconds: float, network: Literal["local", "lab"], as_json: bool) -> None:
    """List LSL streams, and how each would be read."""
    from gazewire.live.streams import streams

    found = streams(seconds, network)

    def for_people() -> None:
        keys = ["name", "type", "channels", "host", "reading"]
        if found:
            print_table(keys, [[stream[key] for key in keys] for stream in found])
        else:
            click.echo(
                "No streams." + " Try --network lab for other machines." * (network == "local")
            )

    show(as_json, {"streams": found}, for_people)
