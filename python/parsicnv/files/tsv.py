"""Tables for people: TSV files that a spreadsheet opens safely."""

from os import PathLike
from typing import IO

import polars as pl
import polars.selectors as cs

from parsicnv.files.atomic import replacing

# A spreadsheet runs text that starts like this as a formula, unless an apostrophe stands before it.
_FORMULA = r"^('*(?:[=@\t\r]|[+-].))"


def as_text(column: pl.Expr) -> pl.Expr:
    """Keeps a spreadsheet from running the column's text."""
    return column.str.replace(_FORMULA, "'$1")


def from_text(column: pl.Expr) -> pl.Expr:
    """The reverse of `as_text`."""
    return column.str.replace(_FORMULA.replace("^", "^'"), "$1")


def dump_tsv(table: pl.DataFrame, file: IO[bytes], *, header: bool = True) -> None:
    texts = table.select(cs.string().as_expr().unique().str.contains(_FORMULA).any())
    guarded = [as_text(pl.col(name)) for name in texts.columns if texts[name].any()]
    shown = table.with_columns(*guarded, cs.float().round_sig_figs(6))
    shown.write_csv(file, separator="\t", include_header=header)


def write_tsv(table: pl.DataFrame, path: str | PathLike[str]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        dump_tsv(table, file)
