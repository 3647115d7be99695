"""Opens tables whose headers use the names of this field."""

from collections.abc import Collection

import polars as pl

from parsicnv.io.read.columns import KNOWN, key
from parsicnv.io.table import FilePath, Kind, Source, Table, naming_file
from parsicnv.io.table.head import Vocabulary
from parsicnv.io.table.opening import open_source


def open_table(
    source: Source, *, known: Collection[str] = KNOWN, header: bool | None = None, sheet: str | None = None
) -> Table:
    """The table in `source`. If `header` is None, the keys in `known` help to find out whether it has one."""
    return open_source(source, Vocabulary(known, key), header, sheet)


def read_table(path: FilePath, *, header: bool | None = True, known: Collection[str] = ()) -> pl.DataFrame:
    """Any small table as trimmed text, with null for empty cells and without empty rows.

    Separators, comments and titles above the table, compression, Parquet and Excel need no option. Without a
    `header` the columns are named "1", "2" and so on. With None, a line is the header if it holds two of
    the `known` names, or if it is the first and holds no number. To compare names, use
    `parsicnv.io.read.columns.key`:

        terms = read_table("terms.tsv", known=["gene", "term"]).rename(key)
    """
    with naming_file(path):
        table = open_table(Source.of(path), known={key(name) for name in known}, header=header)
        table.require_rows()
        wanted: dict[str, tuple[int, Kind]] = {}
        for column, name in enumerate(table.names):
            wanted[name if name and name not in wanted else f"{name}_{column + 1}"] = column, "text"
        text = table.read(wanted).select(pl.all().str.strip_chars().replace("", None))
        return text.filter(pl.any_horizontal(pl.all().is_not_null()))
