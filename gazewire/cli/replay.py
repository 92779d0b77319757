"""`replay`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gazewire.cli.common import Between, existing_file, json_option, main, show
from gazewire.cli.reading_options import Reading, reading_options
from gazewire.cli.results import print_results
from gazewire.stream.errors import GazewireError

if TYPE_CHECKING:
    from gazewire.study.replay import ReplayOutcome


@main.command()
@click.argument("recordings", type=existing_file, nargs=-1, required=True)
@click.option(
    "--speed",
    type=Between(min=0),
    help="Play at this many times real time, on LSL. By default, or at 0, as fast as possible.",
)
@click.option("--session", type=existing_file, help="Use this file's nodes and stimuli instead.")
@click.option("--check", is_flag=True, help="Fail unless the results equal the recorded ones.")
@click.option("--late", is_flag=True, help="Also count the samples that came too late.")
@click.option("--dashboard", is_flag=True, help="Watch it in the browser.")
@click.option("--port", type=click.IntRange(0, 65535), help="The dashboard's port.")
@json_option
@reading_options
def replay(
    recordings: tuple[Path, ...],
    speed: float | None,
    session: Path | None,
    check: bool,
    late: bool,
    dashboard: bool,
    port: int | None,
    as_json: bool,
    reading: Reading,
) -> None:
    """Recompute all the results of recordings.

    With --session, RECORDINGS may be any readable files of gaze.
    """
    for path in recordings:
        if path.suffix.lower() == ".toml":
            raise GazewireError(f"{path}: is a session file, not a recording; use `gazewire run`")
    if port is not None and not dashboard:
        click.echo("Warning: --port does nothing without --dashboard", err=True)
    options, screen = reading.resolve()
    choices: dict[str, Any] = {"check": check, "late": late, "options": options, "screen": screen}
    if dashboard or (speed and speed < float("inf")):
        from gazewire.live.paced_replay import watch_replay

        if len(recordings) > 1:
            raise click.UsageError("--speed and --dashboard take one recording")
        choices |= {"speed": speed or 1.0, "dashboard": dashboard, "port": port}
        outcome = watch_replay(recordings[0], session, browser=not as_json, **choices)
    else:
        from gazewire.study.replay import replay_recording

        def replay_one(path: Path) -> "ReplayOutcome":
            return replay_recording(path, session, **choices)

        if len(recordings) > 1:
            _replay_each(recordings, replay_one, as_json)
            return
        outcome = replay_one(recordings[0])
    show(as_json, outcome, lambda: _print(outcome))


def _replay_each(
    recordings: tuple[Path, ...], replay_one: "Callable[[Path], ReplayOutcome]", as_json: bool
) -> None:
    """Goes on after a failure, so that one run checks a whole study."""
    entries: list[dict[str, Any]] = []
    for path in recordings:
        click.echo(f"{click.format_filename(path)}:", err=as_json)
        try:
            outcome = replay_one(path)
        except GazewireError as error:
            click.echo(f"Error: {error}\n", err=True)
            entries.append({"recording": path, "error": str(error)})
            continue
        if as_json:
            entries.append({"recording": path, **vars(outcome)})
        else:
            _print(outcome)
            click.echo()
    show(as_json, {"recordings": entries}, lambda: None)
    if failed := [str(entry["recording"]) for entry in entries if "error" in entry]:
        raise GazewireError(f"{len(failed)} of {len(recordings)} failed: {', '.join(failed)}")


def _print(outcome: "ReplayOutcome") -> None:
    print_results(outcome.results)
    click.echo(f"Digest: {outcome.digest}")
