"""`withdraw`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gazewire.cli.common import json_option, main, print_table, show

if TYPE_CHECKING:
    from gazewire.study.withdraw import Withdrawal

MOST_NAMES_SHOWN = 4
_ADVICE = {
    "recording": "delete it; first keep any others' data with `gazewire export --participant`",
    "manifest": "remove the lines listed",
    "gaze file": "delete it, or their part of it",
    "model": "train it again without them; search the folder of its manifest too",
    "table": "remove their rows, or export again",
    "file": "look at it",
}


@main.command()
@click.argument("participant")
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
def withdraw(participant: str, folders: tuple[Path, ...], as_json: bool) -> None:
    """List the files that hold a participant's data, here or in FOLDERS. It deletes nothing."""
    from gazewire.study.withdraw import find_participant

    found = find_participant(participant, folders or ["."])
    show(as_json, found, lambda: _print(found))
    if found.unread:
        raise click.ClickException("\n".join(["these could not be searched:", *found.unread]))


def _print(found: "Withdrawal") -> None:
    if found.files:
        rows: list[list[object]] = [
            [_short(file.path), file.kind, _some(file.others) or None, file.note or None]
            for file in found.files
        ]
        print_table(["file", "kind", "also holds", "note"], rows)
        for kind in dict.fromkeys(file.kind for file in found.files):
            click.echo(f"For each {kind}: {_ADVICE.get(kind, 'delete it')}.")
        click.echo("Nothing was deleted.")
    else:
        click.echo(f"Found nothing of {found.participant!r}. Is that the name that they had?")
    if found.similar:
        click.echo(f"Similar names, not searched for: {', '.join(map(repr, found.similar))}")
    for path in found.unopened:
        click.echo(f"Not opened, so look in it yourself: {_short(path)}")


def _some(names: list[str]) -> str:
    more = len(names) - MOST_NAMES_SHOWN
    return ", ".join(names[:MOST_NAMES_SHOWN]) + f" and {more} more" * (more > 0)


def _short(path: Path) -> Path:
    here = Path.cwd().resolve()
    return path.relative_to(here) if path.is_relative_to(here) else path
