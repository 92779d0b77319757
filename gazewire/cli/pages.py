"""`gazewire pages` and `alignment`"""

from pathlib import Path
from typing import Any

import click

from gazewire.cli.common import (
    any_path,
    existing_file,
    json_option,
    main,
    overwrite_option,
    show,
    size,
)
from gazewire.cli.reading_options import Reading, reading_options
from gazewire.cli.text_options import language_option, layout_option


@main.command()
@click.argument("text", type=existing_file)
@click.option("-o", "--output", type=any_path, required=True, metavar="DIR", help="A folder.")
@click.option(
    "--screen", type=size, default="1920x1080", show_default=True, metavar="WxH", help="Pixels."
)
@click.option("--font", type=existing_file, help="A TrueType file.  [default: DejaVu Sans]")
@click.option("--font-px", type=int, help="[default: the screen's height / 36]")
@click.option(
    "--line-spacing",
    default=2.0,
    show_default=True,
    help="In font sizes. Use more for a coarse tracker.",
)
@click.option("--scroll", is_flag=True, help="One tall page, for a program that scrolls.")
@language_option
@overwrite_option
@json_option
def pages(
    text: Path, output: Path, screen: tuple[float, float], as_json: bool, **choices: Any
) -> None:
    """Turn a text into page pictures, each with the layout that matches it."""
    from gazewire.study.text_file import read_text
    from gazewire.study.typeset import typeset

    pixels = (round(screen[0]), round(screen[1]))
    made = typeset(read_text(text), output, name=text.stem, size=pixels, **choices)
    lines = "\n".join(f"Wrote {page.picture} and {page.layout}" for page in made)
    show(as_json, {"pages": made}, lambda: click.echo(lines))


@main.command()
@click.argument("file", type=existing_file)
@layout_option
@click.option("--picture", type=existing_file, help="The page as it was shown.")
@click.option("-o", "--output", type=any_path, required=True, help="A .png, .svg or .pdf file.")
@click.option("--viewer", metavar="NAME", help="A participant, or else a viewer.")
@click.option("--trial", type=click.IntRange(0), help="Its number, from 0.")
@click.option("--page", metavar="NAME", help="A page or stimulus.  [default: the first]")
@reading_options
@overwrite_option
@json_option
def alignment(reading: Reading, as_json: bool, **choices: Any) -> None:
    """Draw word boxes and gaze over a page, to check that they line up."""
    from gazewire.study.alignment import draw_alignment

    options, screen = reading.resolve()
    draw_alignment(options=options, screen=screen, **choices)
    show(as_json, {"output": choices["output"]}, lambda: click.echo(f"Wrote {choices['output']}"))
