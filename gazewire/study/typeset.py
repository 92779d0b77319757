"""Lays a text out as page pictures, each with the layout that matches it."""

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from gazewire.files.output import new_file, refuse_existing, spreadsheet_text
from gazewire.nodes.summary.sentences import space_between, split_text
from gazewire.nodes.summary.terms import check_language
from gazewire.stream.errors import GazewireError
from gazewire.study.each_file import each_file
from gazewire.study.typeface import Typeface

MOST_PAGES = 2_000
MOST_PIXELS = 80_000_000
PAPER, INK = 250, 27  # greys, which encode three times as fast as colours


@dataclass(frozen=True)
class TypesetPage:
    name: str
    picture: Path
    layout: Path


class _Word(NamedTuple):
    text: str
    x: float
    width: float
    line: int
    sentence: int


def typeset(
    text: str,
    folder: str | PathLike[str],
    *,
    name: str = "page",
    size: tuple[int, int] = (1920, 1080),
    font: Path | None = None,
    font_px: int | None = None,
    line_spacing: float = 2.0,
    scroll: bool = False,
    language: str | None = None,
    overwrite: bool = False,
) -> list[TypesetPage]:
    """Write `NAME-1.png`, `NAME-1.words.csv` and so on, for a screen of `size` pixels.

    A sentence is divided between pages only if it is longer than a page. With `scroll`, there is
    one page, as tall as the text needs. `font_px` defaults to 1/36 of the screen's height.
    `overwrite` replaces all the earlier pages of that name.
    """
    folder, (width, height) = Path(folder), size
    font_px = max(round(height / 36), 8) if font_px is None else font_px
    if not (6 <= font_px <= 500 and 1 <= line_spacing <= 10):
        raise GazewireError("the font must be 6 to 500 px, and the line spacing 1 to 10")
    face = Typeface(font, font_px)
    line_px = round(font_px * line_spacing)
    left, top = round(width * 0.1), round(height * 0.07)
    lines_a_page = (height - 2 * top) // line_px
    if lines_a_page < 1:
        raise GazewireError(f"a line of {line_px} px does not fit on a page {height} px high")
    check_language(language)
    face.refuse_undrawable(text)
    pages = list(_flow(text, language, face, width - 2 * left, None if scroll else lines_a_page))
    if not pages:
        raise GazewireError("the text is empty")
    if scroll:
        height = max(height, 2 * top + (pages[0][-1].line + 1) * line_px)
    if len(pages) > MOST_PAGES or width * height > MOST_PIXELS:
        raise GazewireError(
            f"{len(pages):,} page(s) of {width} x {height} px is over the limit of "
            f"{MOST_PAGES:,} pages of {MOST_PIXELS:,} pixels each"
        )
    digits = len(str(len(pages)))
    names = [f"{name}-{number + 1:0{digits}}" for number in range(len(pages))]
    made = [TypesetPage(n, folder / f"{n}.png", folder / f"{n}.words.csv") for n in names]
    paths = [path for page in made for path in (page.picture, page.layout)]
    # A page left over from a longer text would pass for one of this text.
    left_over = [path for path in _earlier_pages(folder, name) if path not in paths]
    for path in (*paths, *left_over):
        refuse_existing(path, overwrite)

    def write(number: int) -> None:
        words, picture = pages[number], Image.new("L", (width, height), PAPER)
        rows: list[list[object]] = [["word", "left", "top", "right", "bottom", "sentence", "line"]]
        for word, (start, end) in zip(words, _spans(words, face.width_px(" ") / 2), strict=True):
            y = top + word.line * line_px
            face.draw(picture, word.text, round(left + word.x), y + line_px // 2, INK)
            box = [round(left + start), y, round(left + end), y + line_px]
            # A layout's reader drops the space, which keeps a spreadsheet from seeing a formula.
            cell = word.text if spreadsheet_text(word.text) == word.text else f" {word.text}"
            rows.append([cell, *box, word.sentence - words[0].sentence, word.line])
        with new_file(made[number].picture, overwrite) as draft:
            picture.save(draft, "PNG", compress_level=1)
        with (
            new_file(made[number].layout, overwrite) as draft,
            draft.open("w", encoding="utf-8", newline="") as file,
        ):
            csv.writer(file).writerows(rows)

    list(each_file(write, range(len(pages)), "Drawing pages"))
    for path in left_over:
        path.unlink()
    return made


def _earlier_pages(folder: Path, name: str) -> Iterator[Path]:
    """The pictures and layouts of that name. A picture with no layout is someone else's."""
    for layout in sorted(folder.glob("*.words.csv")):
        page = layout.name.removesuffix(".words.csv")
        if re.fullmatch(rf"{re.escape(name)}-\d+", page) and (folder / f"{page}.png").exists():
            yield from (folder / f"{page}.png", layout)


def _flow(
    text: str, language: str | None, face: Typeface, width: float, lines: int | None
) -> Iterator[list[_Word]]:
    def follow(last: _Word | None, words: list[str], number: int, new_line: bool) -> list[_Word]:
        placed = []
        for word in words:
            if (length := face.width_px(word)) > width:
                raise GazewireError(f"{word[:40]!r} is wider than a line; use a smaller font")
            x, line = 0.0, 0
            if last is not None:
                x = last.x + last.width + face.width_px(space_between(last.text, word))
                line = last.line
                if new_line or x + length > width:
                    x, line = 1.5 * face.size_px if new_line else 0.0, line + 1
            placed.append(last := _Word(word, x, length, line, number))
            new_line = False
        return placed

    page: list[_Word] = []
    sentences = (pair for part in split_text(text, language) for pair in enumerate(part))
    for number, (place, words) in enumerate(sentences):
        placed = follow(page[-1] if page else None, words, number, new_line=place == 0)
        if lines is not None and placed[-1].line >= lines:
            if page:
                yield page
            afresh = follow(None, words, number, new_line=False)
            parts = itertools.groupby(afresh, key=lambda word: word.line // lines)
            *full, placed = ([w._replace(line=w.line % lines) for w in part] for _, part in parts)
            yield from full
            page = []
        page += placed
    if page:
        yield page


def _spans(words: list[_Word], pad: float) -> list[tuple[float, float]]:
    """Neighbours share the space between them, so that the boxes tile each line."""
    starts = [word.x - pad for word in words]
    ends = [word.x + word.width + pad for word in words]
    for row, word in enumerate(words[1:], 1):
        if word.line == words[row - 1].line:
            starts[row] = ends[row - 1] = (starts[row] + ends[row - 1]) / 2
    return list(zip(starts, ends, strict=True))
