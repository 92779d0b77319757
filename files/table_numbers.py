"""Cells of text as numbers, with decimal commas and thousands marks told apart."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from gazewire.stream.rows import Floats

if TYPE_CHECKING:
    import polars as pl

_MISSING = ["", ".", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"]
_MISSING += ["-nan(ind)", "-1.#ind", "1.#qnan"]  # as C on Windows prints NaN
_SPACE = "[ '’\u00a0\u202f]"
_GROUPED = {
    ",": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
    ".": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}


@dataclass
class Notation:
    """How one file writes numbers, as far as its rows have shown."""

    separator: str
    decimal_marks: set[str] = field(default_factory=set)


class BadCell(Exception):
    def __init__(self, rows: "pl.Series", cause: str) -> None:
        self.row = int(rows.arg_true()[0])
        self.cause = cause


def to_numbers(
    cells: "pl.Series", table: Iterable["pl.Series"], notation: Notation, missing_ok: bool
) -> Floats:
    """The table's other columns, or else its earlier rows, settle a cell such as `1,234`."""
    import polars as pl

    numbers = cells.cast(pl.Float64, strict=False)
    values: Floats = numbers.to_numpy(writable=True)
    doubt_points = notation.separator == ";" or _like_thousands(values)
    if numbers.null_count() > cells.null_count() or doubt_points:
        cells = _tidy(cells)
        numbers = _with_points(cells, table, notation, doubt_points).cast(pl.Float64, strict=False)
        wrong = numbers.is_null() & ~cells.fill_null("").str.to_lowercase().is_in(_MISSING)
        if wrong.any():
            raise BadCell(wrong, "not a number")
        values = numbers.to_numpy(writable=True)
    unknown = ~np.isfinite(values)
    if not missing_ok and unknown.any():
        raise BadCell(pl.Series(unknown), "not a number")
    values[unknown] = np.nan
    return values


def _like_thousands(values: Floats) -> bool:
    """As in 987, 1.003, 1.020: whole hundreds among small numbers that are not whole."""
    whole = values == np.floor(values)
    small = values[~whole & (values == values)]
    return bool(small.size and np.abs(small).max() < 10 and (values[whole] >= 100).any())


def _tidy(cells: "pl.Series") -> "pl.Series":
    cells = cells.str.strip_chars().str.replace("−", "-", literal=True)
    grouped = cells.str.contains(rf"^[-+]?\d{{1,3}}({_SPACE}\d{{3}})+([.,]\d*)?$").fill_null(False)
    return cells.str.replace_all(_SPACE, "").zip_with(grouped, cells) if grouped.any() else cells


def _with_points(
    cells: "pl.Series", table: Iterable["pl.Series"], notation: Notation, doubt_points: bool
) -> "pl.Series":
    marks = _decimal_marks(cells) or set().union(*(_decimal_marks(_tidy(c)) for c in table))
    marks = notation.decimal_marks = marks or notation.decimal_marks
    if len(marks) != 1:
        unsure = cells.str.contains(_GROUPED[","]) & ~cells.str.contains(".", literal=True)
        if doubt_points and not marks:
            unsure |= cells.str.contains(_GROUPED["."])
        if unsure.any():
            raise BadCell(unsure, "which may have a decimal or a thousands mark; save without them")
        return cells.str.replace(",", ".", literal=True)
    thousands = "." if marks == {","} else ","
    ungrouped = cells.str.replace_all(thousands, "", literal=True)
    cells = ungrouped.zip_with(cells.str.contains(_GROUPED[thousands]).fill_null(False), cells)
    return cells.str.replace(",", ".", literal=True) if thousands == "." else cells


def _decimal_marks(cells: "pl.Series") -> set[str]:
    """The marks that can only be decimal ones, in a column that holds no words."""
    if cells.str.contains(r"\pL{5}").any():
        return set()
    return {
        mark
        for mark, grouped in _GROUPED.items()
        if (
            cells.str.contains(rf"^[-+]?[\d.,]*[{mark}]\d+([eE][-+]?\d+)?$")
            & ~cells.str.contains(grouped)
        ).any()
        or cells.str.contains(rf"^[-+]?\d+([^\d{mark}]\d{{3}}){{2,}}$").any()
    }
