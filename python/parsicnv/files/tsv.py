"""Tables for people: TSV files that a spreadsheet opens safely."""

from collections.abc import Iterable
from os import PathLike
from typing import IO

import polars as pl
import polars.selectors as cs

from parsicnv.files.atomic import replacing

# A spreadsheet runs text that starts like this as a formula, unless an apostrophe stands before it.
FORMULA = r"^('*(?:[=@\t\r]|[+-].))"


def as_text(column: pl.Expr) -> pl.Expr:
    """Keeps a spreadsheet from running the column's text."""
    return column.str.replace(FORMULA, "'$1")


def from_text(column: pl.Expr) -> pl.Expr:
    """The reverse of `as_text`."""
    return column.str.replace(FORMULA.replace("^", "^'"), "$1")


def dump_tsv(table: pl.DataFrame | Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Writes a table, which may come in parts with the same columns. Numbers get six significant digits."""
    for number, part in enumerate([table] if isinstance(table, pl.DataFrame) else table):
        if not number:
            # A column may be named after a sample, so the header is text of the user's too.
            header = pl.DataFrame({"name": part.columns}).select(as_text(pl.col("name"))).transpose()
            header.write_csv(file, separator="\t", include_header=False)
        part = part.rename(dict(zip(part.columns, map(str, range(part.width)), strict=True)))
        has_formula = part.select(cs.string().as_expr().unique().str.contains(FORMULA).any())
        guarded = [as_text(pl.col(name)) for name in has_formula.columns if has_formula[name].any()]
        shown = part.with_columns(*guarded, cs.float().round_sig_figs(6))
        shown.write_csv(file, separator="\t", include_header=False)


def write_tsv(table: pl.DataFrame | Iterable[pl.DataFrame], path: str | PathLike[str]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        dump_tsv(table, file)
