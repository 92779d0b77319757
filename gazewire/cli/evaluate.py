from pathlib import Path
from typing import Any

import click

from gazewire.cli.common import any_path, main, print_table, show
from gazewire.cli.study_options import score_option, study_options


@main.command()
@score_option
@click.option("--report", type=any_path, metavar="HTML", help="Write a page with the figures.")
@click.option("--permutations", default=999, show_default=True, help="For the p value.")
@click.option("--seed", default=0, show_default=True, help="For permutations and samples.")
@study_options
def evaluate(report: Path | None, as_json: bool, **options: Any) -> None:
    """Cross-validate: can the classes of a manifest be told apart?"""
    from gazewire.study.evaluate import evaluate

    evaluation = evaluate(report=report, **options)

    def for_people() -> None:
        print_table(
            ["classes", "stimulus", "n", "AUC (95%)", "accuracy", "z", "p", "Holm p"],
            [
                [
                    f"{each.first} v {each.second}",
                    each.stimulus or "all",
                    "{} v {}".format(*each.viewers),
                    "{:.3f} ({:.2f}-{:.2f})".format(each.auc, *each.auc_interval),
                    each.accuracy,
                    f"{each.z:.1f}",
                    f"{each.p:.2g}",
                    f"{each.p_holm:.2g}" + "*" * each.significant,
                ]
                for each in evaluation.comparisons
            ],
            f"Leave-pair-out with the {evaluation.score} score (* significant)",
        )
        if report:
            click.echo(f"Wrote {report}")

    show(as_json, evaluation.summary(), for_people)
