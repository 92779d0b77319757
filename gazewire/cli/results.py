"""The table of trials that ends `run`, `demo` and `replay`."""

import collections
import heapq
import sys
from typing import Any

import click

from gazewire.cli.common import print_table

Result = dict[str, Any]
MOST_TRIALS = 20  # on a terminal, but at least one for each viewer
_FIRST = ("viewer", "participant", "trial", "stimulus", "coverage")
# Of the built-in nodes, and left to --json and `export`.
_DETAILS = "partial aborted frames decided_at_s reason sigma_px off_text_s error_px gaze_s"


def print_results(results: list[Result]) -> None:
    if not results:
        click.echo("No results: no trial was run with gaze, or no node gives a trial a result.")
        return
    shown = _latest(results) if sys.stdout.isatty() else results
    rows = [_cells(result) | {"note": _note(result)} for result in shown]
    used = dict.fromkeys(k for row in rows for k, value in row.items() if value not in (None, ""))
    title = None
    if "stimulus" in used and len({row["stimulus"] for row in rows}) == 1:
        title = f"Trials of {rows[0]['stimulus']}"  # which leaves a line a trial in 80 columns
        del used["stimulus"]
    first, last = [key for key in _FIRST if key in used], ["note"] * ("note" in used)
    headers = [*first, *(key for key in used if key not in first + last), *last]
    print_table(headers, [[row.get(key) for key in headers] for row in rows], title)
    if len(shown) < len(results):
        partial = sum(result["partial"] for result in results)
        click.echo(f"The latest of {len(results)} trials ({partial} partial); `export` writes all.")


def _latest(results: list[Result]) -> list[Result]:
    if len(results) <= MOST_TRIALS:
        return results
    by_viewer = collections.defaultdict(list)
    for result in results:
        by_viewer[result["viewer"]].append(result)
    each = max(1, MOST_TRIALS // len(by_viewer))
    return [result for own in by_viewer.values() for result in own[-each:]]


def _note(result: Result) -> str:
    if result["aborted"] or result["partial"]:
        return "aborted" if result["aborted"] else "partial"
    differs = "verdict" in result and result.get("class") not in (None, result["verdict"])
    return f"final class {result['class']}" if differs else ""


def _cells(result: Result) -> dict[str, object]:
    """A user's node may give any key, with a value of any type."""
    cells: dict[str, object] = {}
    for key, value in result.items():
        if key == "similarity" and isinstance(value, dict):
            cells |= {f"like\n{name}": mean for name, mean in value.items()}
        elif key == "words" and "off_text_s" in result and isinstance(value, list):
            top = heapq.nlargest(3, value, key=lambda word: word["seconds"])
            times = (f"{word['word']} {word['seconds']:.1f} s" for word in top if word["seconds"])
            cells["most read"] = ", ".join(times)
        elif key == "class" and "verdict" in result:
            continue  # noted where a whole trial's differs
        elif not isinstance(value, dict | list) and key.rpartition(".")[2] not in _DETAILS.split():
            cells[key] = value
    return cells
