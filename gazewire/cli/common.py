"""What all commands share: errors, `--json`, `--overwrite` and argument types."""

import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gazewire.live.log import log_to_stderr, write_any_letter
from gazewire.stream.errors import GazewireError

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)
any_path = click.Path(path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an existing output.")

SECTIONS = {
    "Start": "demo init doctor",
    "Live sessions": "run calibrate streams play replay",
    "Classifying viewers": "evaluate train classify observers heatmap",
    "Reading": "pages alignment attention summarize profile score-summaries",
    "Files": "inspect export webcam withdraw",
}
MOST_WRAPPED_ROWS = 200  # rich takes 0.4 ms to lay out a row


class _Commands(click.Group):
    group_class = type

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """By task, and with each summary whole; click would cut it at the end of the line."""
        sections = SECTIONS if ctx.parent is None else {"Commands": " ".join(self.commands)}
        width = max(map(len, self.commands))
        for heading, names in sections.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(width), self.commands[name].get_short_help_str(sys.maxsize))
                        for name in names.split()
                    ]
                )

    def main(self, *args: Any, **options: Any) -> Any:
        write_any_letter(sys.stdout)
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GazewireError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("there is not enough memory for this input") from error
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gazewire")
def main() -> None:
    """Live gaze analysis for eye-tracking labs. To see it work, run `gazewire demo`."""
    log_to_stderr()


def show(as_json: bool, data: object, for_people: Callable[[], None]) -> None:
    """Print `data` (dicts, lists, dataclasses, arrays, paths) as JSON, or call `for_people`."""
    if not as_json:
        for_people()
        return
    import msgspec

    def plain(value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value.tolist()

    click.echo(msgspec.json.encode(data, enc_hook=plain))


def print_table(headers: list[str], rows: list[list[object]], title: str | None = None) -> None:
    """Cells are shown as text, never as markup."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    title = title and _cell(title)
    heads, texts = list(map(_cell, headers)), [list(map(_cell, row)) for row in rows]
    if len(rows) > MOST_WRAPPED_ROWS:
        click.echo("\n".join([title or "", *_aligned(heads, texts), ""]))
        return
    table = Table(
        box=box.SIMPLE_HEAD,
        title=Text(title) if title else None,
        pad_edge=False,
        collapse_padding=True,
    )
    console = Console()
    if not console.is_terminal:
        console.width = 200
    # rich narrows the widest column first, and would split a name before it wraps a sentence.
    columns = list(zip(heads, *texts, strict=True))
    words = [max(map(cell_len, " ".join(column).split()), default=0) for column in columns]
    words_fit = sum(words) + 2 * len(words) <= console.width
    for column in columns:
        whole = words_fit and not any(" " in cell for cell in column)
        table.add_column(Text(column[0]), overflow="fold", no_wrap=whole)
    for row in texts:
        table.add_row(*map(Text, row))
    console.print(table)


def _aligned(heads: list[str], rows: list[list[str]]) -> list[str]:
    from rich.cells import cell_len, set_cell_size

    heads = [head.replace("\n", " ") for head in heads]
    widths = [max(map(cell_len, column)) for column in zip(heads, *rows, strict=True)]
    lines = [f" {'  '.join(map(set_cell_size, row, widths))}".rstrip() for row in (heads, *rows)]
    return [lines[0], " " + "─" * (sum(widths) + 2 * len(widths) - 2), *lines[1:]]


def _cell(value: object) -> str:
    if value is None:
        return "-"
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)  # a terminal would obey these


class Between(click.FloatRange):
    """A FloatRange lets "nan" through, as it is neither too small nor too large."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


def size(text: str) -> tuple[float, float]:
    """The type of an option such as `--screen 1920x1080`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)[x×,](\d+(?:\.\d+)?)", text.strip().lower())
    if not match or not float(match[1]) or not float(match[2]):
        raise ValueError(f"{text!r} is not WIDTHxHEIGHT, such as 1920x1080")
    return float(match[1]), float(match[2])
