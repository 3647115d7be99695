"""What a cell holds: a number as people write it, a missing value, or text."""

import re
from collections.abc import Sequence
from typing import Literal

import polars as pl

# A position is a whole number of bases, which may be written as 1,188,041 or 1188041.5 or 1.2e+07.
Kind = Literal["text", "number", "position"]

MISSING = frozenset({"", "na", "nan", "null", "none", "n/a", "#n/a", "#na", "<na>", ".", "-", "--", "---"})
# What a spreadsheet shows for the logarithm of zero and the like.
MISSING |= {"#num!", "#div/0!", "#nv"}
# What array designs give as the place of some probes.
MISSING |= {"unmapped", "unknown"}
OFTEN_MISSING = ("NA", "#N/A", "null", "NULL", "N/A", ".")
MAX_POSITION = 2**53

PARSED = pl.Struct({"number": pl.Float64, "bad": pl.Boolean})

_MINUS = "\N{MINUS SIGN}"
_GROUPED = r"^[1-9][0-9]{0,2}(?:(?:[,'\u2019\s][0-9]{3})+(?:\.[0-9]{1,2})?|(?:\.[0-9]{3})+(?:,[0-9]{1,2})?)$"
_NUMBER = re.compile(
    rf"[-+{_MINUS}]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)|{_GROUPED}", re.I
)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_grouped(cell: str) -> bool:
    return re.match(_GROUPED, cell) is not None


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether these are the cells of a numeric column; a few bad ones must not hide it."""
    return 2 * sum(map(is_number, cells[:20])) >= len(cells[:20])


def missing(text: pl.Expr) -> pl.Expr:
    return text.is_null() | text.str.strip_chars().str.to_lowercase().is_in(list(MISSING))


def unquoted(text: pl.Expr) -> pl.Expr:
    inner = text.str.extract(r'^"(.*)"$').str.replace_all('""', '"', literal=True)
    return pl.coalesce(inner, text)


def parsed(text: pl.Series, kind: Kind) -> pl.Series:
    """A struct of each cell's `number`, and whether the cell is `bad`: neither a number nor missing.

    Only what Polars cannot cast is looked at closely.
    """
    number = text.cast(pl.Int64 if kind == "position" else pl.Float64, strict=False)
    number = (
        number.clip(-2 * MAX_POSITION, 2 * MAX_POSITION).cast(pl.Float64) if kind == "position" else number
    )
    bad = number.is_null() & text.is_not_null()
    if len(odd := bad.arg_true()):
        cell = pl.first()
        closer = text.gather(odd).to_frame().select(number=_spelled(cell, kind), absent=missing(cell))
        number.scatter(odd, closer["number"])
        bad.scatter(odd, closer["number"].is_null() & ~closer["absent"])
    return pl.DataFrame({"number": number, "bad": bad}).to_struct()


def _spelled(text: pl.Expr, kind: Kind) -> pl.Expr:
    text = text.str.strip_chars()
    if kind == "position":
        digits = text.str.replace(r"[.,][0-9]{1,2}$", "").str.replace_all(r"[^0-9]", "")
        text = pl.when(text.str.contains(_GROUPED)).then(digits).otherwise(text)
    number = text.str.replace_many([",", _MINUS], [".", "-"]).cast(pl.Float64, strict=False)
    return pl.when(number.abs() < MAX_POSITION).then(number) if kind == "position" else number


def settled(number: pl.Expr, kind: Kind) -> pl.Expr:
    """Floats as the frames hold them: whole positions, and null for what is not finite."""
    if kind == "position":
        return number.fill_nan(None).cast(pl.Int64)
    return pl.when(number.is_finite()).then(number)


def distinct(column: pl.Series) -> list[str]:
    """A text column's values in order of appearance; quick for the long runs of samples and chromosomes."""
    if column.head(64).n_unique() < 8:
        column = column.rle().struct.field("value")
    return column.unique(maintain_order=True).drop_nulls().to_list()
