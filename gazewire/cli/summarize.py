"""`gazewire summarize`"""

import logging
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from gazewire.cli.common import (
    any_path,
    existing_file,
    json_option,
    main,
    overwrite_option,
    show,
)
from gazewire.cli.reading_options import Reading
from gazewire.cli.text_options import (
    Pages,
    gaze_options,
    how_to_read,
    layout_option,
    page_option,
    share,
    stimulus_option,
    summary_options,
)


@main.command()
@click.argument("file", type=existing_file, required=False)
@layout_option
@click.option("--text", type=existing_file, help="A text, Markdown or HTML file, in place of FILE.")
@click.option("--ratio", type=share, help="The share of sentences to keep.  [default: 0.3]")
@summary_options
@click.option("--html", type=any_path, help="Also write the text, shaded by attention.")
@page_option
@stimulus_option
@gaze_options
@overwrite_option
@json_option
def summarize(
    file: Path | None,
    text: Path | None,
    html: Path | None,
    pages: Pages,
    reading: Reading,
    overwrite: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """The sentences that this reader would have chosen, from their gaze or their profile."""
    if (file is None) == (text is None):
        raise click.UsageError("give either a FILE of gaze or --text, and not both")
    from gazewire.files.output import refuse_existing
    from gazewire.study import summaries
    from gazewire.study.text_file import MARKED_UP, read_text

    if file and file.suffix.lower() in MARKED_UP:
        raise click.UsageError(f"FILE is for gaze; give a text as --text {file}")
    if html:
        refuse_existing(html, overwrite)
    if file:
        found = summaries.summarize(file, layouts=dict(pages), **how_to_read(reading), **choices)
    else:
        assert text is not None
        if pages:
            raise click.UsageError("--page needs a FILE of gaze")
        context = click.get_current_context()
        for name in ("layout", "stimulus", "kernel", "drift", "error_px"):
            if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
                raise click.UsageError(f"--{name.replace('_', '-')} needs a FILE of gaze")
            del choices[name]
        found = [summaries.summarize_text(read_text(text), **choices)]
    for page in found:
        summary = page.summary
        expected_more = choices["kappa"] != 0 and (file or choices["profile"])
        if expected_more and summary["source"] != ("gaze" if file else "profile"):
            basis = "the profile" if summary["used_gaze"] else "the text alone"
            logging.getLogger("gazewire").warning(
                "%s: summarised by %s, because %s", page.title or text, basis, summary["reason"]
            )
    if html:
        from gazewire.study.summary_view import write_summary_html

        write_summary_html(found, html, overwrite)
        logging.getLogger("gazewire").info("Wrote %s", html)

    def for_people() -> None:
        for page in found:
            lines = [page.title] if len(found) > 1 else []
            places = page.document.numbers.searchsorted(page.summary["sentences"]).tolist()
            lines += [f"[{page.document.numbers[at]}] {page.document.text([at])}" for at in places]
            for line in lines:
                click.echo("".join(sign if sign.isprintable() else " " for sign in line))

    entries = [page.summary for page in found]
    show(as_json, entries[0] if len(entries) == 1 else {"results": entries}, for_people)
