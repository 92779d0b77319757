"""`run`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gazewire.cli.common import existing_file, json_option, main, show
from gazewire.cli.results import print_results

if TYPE_CHECKING:
    from gazewire.live.run import RunOutcome


@main.command()
@click.argument("session", type=existing_file, default="session.toml")
@click.option("--node", "nodes", multiple=True, metavar="NAME", help="Run only this node, here.")
@json_option
def run(session: Path, nodes: tuple[str, ...], as_json: bool) -> None:
    """Run a session live, until Ctrl-C or until its gaze sources end.

    SESSION is session.toml unless you name another.
    """
    from gazewire.live.run import run

    show_run(run(session, nodes), as_json)


def show_run(outcome: "RunOutcome", as_json: bool) -> None:
    def for_people() -> None:
        if outcome.results or outcome.digest:  # neither, on a machine that only has sources
            print_results(outcome.results)
        if outcome.recording:
            click.echo(f"Recording: {outcome.recording}")
        if outcome.digest:
            click.echo(f"Digest: {outcome.digest}")

    show(as_json, outcome, for_people)
    if outcome.faults:
        raise click.ClickException("\n".join(outcome.faults))
