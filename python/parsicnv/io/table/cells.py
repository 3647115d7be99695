"""What a cell holds: a number as people write it, a missing value, or text."""

import re
from collections.abc import Sequence
from typing import Literal

import polars as pl

# A number is finite or missing, whereas a logarithm may also be infinite.
# A position is a whole number, which may be written as 1,188,041 or 1188041.5 or 1.2e+07.
# A count is a number in which 1,107 and 1.107 both mean a thousand and more.
Kind = Literal["text", "number", "logarithm", "position", "count"]

MISSING = frozenset({"", "na", "nan", "null", "none", "n/a", "#n/a", "#na", "<na>", ".", "-", "--", "---"})
# A spreadsheet shows these where a formula has failed.
MISSING |= {"#num!", "#div/0!", "#nv"}
# Array designs give these as the place of some probes.
MISSING |= {"unmapped", "unknown"}
OFTEN_MISSING = ("NA", "#N/A", "null", "NULL", "N/A", ".")
MAX_POSITION = 2**53

PARSED = pl.Struct({"number": pl.Float64, "bad": pl.Boolean})

_MINUS = "\N{MINUS SIGN}"
_THOUSANDS = (
    r"^[1-9][0-9]{0,2}(?:(?:[,'\u2019\s][0-9]{3})+(?:\.[0-9]{1,2})?|(?:\.[0-9]{3})+(?:,[0-9]{1,2})?)$"
)
_DECIMAL = rf"[-+{_MINUS}]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)"
_NUMBER = re.compile(f"{_DECIMAL}|{_THOUSANDS}", re.IGNORECASE)


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def has_thousands_marks(cell: str) -> bool:
    return re.match(_THOUSANDS, cell) is not None


def mostly_numbers(cells: Sequence[str]) -> bool:
    """Whether these are the cells of a numeric column. A few bad cells must not hide it."""
    return 2 * sum(map(is_number, cells[:20])) >= len(cells[:20])


def numbers_among(cells: Sequence[str]) -> list[float]:
    """The values of those cells that are plain numbers."""
    plain = (cell for cell in cells if re.fullmatch(_DECIMAL, cell, re.IGNORECASE))
    return [float(cell.replace(",", ".").replace(_MINUS, "-")) for cell in plain]


def missing(text: pl.Expr) -> pl.Expr:
    return text.is_null() | text.str.strip_chars().str.to_lowercase().is_in(list(MISSING))


def is_true(text: pl.Expr) -> pl.Expr:
    """Whether a flag is set, as R, Python or a spreadsheet writes it; null where it is missing."""
    return pl.when(~missing(text)).then(text.str.contains(r"(?i)^\s*(1([.,]0+)?|true|t|yes)\s*$"))


def unquoted(text: pl.Expr) -> pl.Expr:
    inner = text.str.extract(r'^"(.*)"$').str.replace_all('""', '"', literal=True)
    return pl.coalesce(inner, text)


def parse_numbers(text: pl.Series, kind: Kind) -> pl.Series:
    """A struct of each cell's `number`, and whether the cell is `bad`: neither a number nor missing."""
    if kind == "count":
        number = text.cast(pl.Int64, strict=False).cast(pl.Float64)
    elif kind == "position":
        whole = text.cast(pl.Int64, strict=False)
        number = whole.clip(-2 * MAX_POSITION, 2 * MAX_POSITION).cast(pl.Float64)
    else:
        number = text.cast(pl.Float64, strict=False)
    bad = number.is_null() & text.is_not_null()
    # Only the cells that Polars cannot cast get the slow look at other spellings.
    if len(rows := bad.arg_true()):
        cell = pl.first()
        retried = text.gather(rows).to_frame().select(number=_any_spelling(cell, kind), absent=missing(cell))
        number.scatter(rows, retried["number"])
        bad.scatter(rows, retried["number"].is_null() & ~retried["absent"])
    return pl.DataFrame({"number": number, "bad": bad}).to_struct()


def _any_spelling(text: pl.Expr, kind: Kind) -> pl.Expr:
    text = text.str.strip_chars()
    if kind in ("position", "count"):
        digits = text.str.replace(r"[.,][0-9]{1,2}$", "").str.replace_all(r"[^0-9]", "")
        text = pl.when(text.str.contains(_THOUSANDS)).then(digits).otherwise(text)
    number = text.str.replace_many([",", _MINUS], [".", "-"]).cast(pl.Float64, strict=False)
    return pl.when(number.abs() < MAX_POSITION).then(number) if kind == "position" else number


def as_kind(number: pl.Expr, kind: Kind) -> pl.Expr:
    """Floats as the frames hold this kind, with null in place of NaN."""
    if kind in ("number", "count"):
        return pl.when(number.is_finite()).then(number)
    return number.fill_nan(None).cast(pl.Int64) if kind == "position" else number.fill_nan(None)


def distinct(column: pl.Series) -> list[str]:
    """A text column's values in order of appearance. It is quick on the long runs of samples' names."""
    if column.head(64).n_unique() < 8:
        column = column.rle().struct.field("value")
    return column.unique(maintain_order=True).drop_nulls().to_list()
