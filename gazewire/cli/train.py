from pathlib import Path
from typing import Any

import click

from gazewire.cli.common import any_path, main, print_table, show
from gazewire.cli.study_options import score_option, study_options


@main.command()
@click.option("-o", "--output", type=any_path, required=True, help="The model to write.")
@score_option
@study_options
def train(output: Path, as_json: bool, **options: Any) -> None:
    """Build reference classes from a manifest of file,viewer,class,stimulus."""
    from gazewire.study.train import train

    summary = train(output=output, **options)

    def for_people() -> None:
        print_table(
            ["stimulus", *summary["classes"], "frames", "fps", "σ px"],
            [
                [
                    name,
                    *each["viewers"].values(),
                    "{}:{}".format(*each["frames"]),
                    f"{each['fps']:g}",
                    f"{each['sigma_px']:.3g}",
                ]
                for name, each in summary["stimuli"].items()
            ],
            "Viewers",
        )
        if figures := summary["figures"]:
            print_table(
                ["classes", "stimulus", "AUC", "accuracy"],
                [
                    [f"{f['first']} v {f['second']}", f["stimulus"], f["auc"], f["accuracy"]]
                    for f in figures
                ],
                "Cross-validated",
            )
        click.echo(f"Wrote {output}")

    show(as_json, summary, for_people)
