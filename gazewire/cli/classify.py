from pathlib import Path
from typing import Any

import click

from gazewire.cli.common import existing_file, json_option, main, print_table, show
from gazewire.cli.reading_options import Reading, reading_options


@main.command()
@click.argument("model", type=existing_file)
@click.argument("files", type=existing_file, nargs=-1, required=True)
@click.option("--stimulus", help="What files without trials show, if the model knows several.")
@click.option("--error-rate", default=0.05, show_default=True, help="Allowed for a verdict.")
@click.option("--carry-over", is_flag=True, help="Count a participant's earlier trials too.")
@click.option("--session", type=existing_file, help="For geometry, markers and stream.")
@json_option
@reading_options
def classify(
    model: Path, files: tuple[Path, ...], as_json: bool, reading: Reading, **options: Any
) -> None:
    """Score recordings (FILES) against the classes of a MODEL from `train`."""
    from gazewire.study.classify import classify

    read_options, screen = reading.resolve()
    results = classify(model, files, reading=read_options, screen=screen, **options)

    def for_people() -> None:
        classes = list(results[0]["similarity"])
        last = "typicality" if len(classes) == 1 else "class"
        print_table(
            ["viewer", "trial", "stimulus", "coverage", *classes, last, "verdict"],
            [
                [
                    result["participant"] or result["viewer"],
                    result["trial"],
                    result["stimulus"],
                    result["coverage"],
                    *result["similarity"].values(),
                    result["typicality"][classes[0]] if len(classes) == 1 else result["class"],
                    _verdict(result),
                ]
                for result in results
            ],
        )
        if known := sorted({person for result in results for person in result.get("without", ())}):
            names = ", ".join(known[:10]) + ("..." if known[10:] else "")
            click.echo(f"In the model, and so scored without their own tracks: {names}")

    show(as_json, {"results": results}, for_people)


def _verdict(result: dict[str, Any]) -> str:
    if result["decided_at_s"] is None:
        return f"{result['verdict']}: {result['reason']}"
    return f"{result['verdict']} at {result['decided_at_s']:.1f} s"
