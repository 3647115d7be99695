"""Opens a table, whether it is delimited text, Parquet or a sheet of a workbook."""

import polars as pl

from parsicnv.errors import listed
from parsicnv.io.table.base import Table
from parsicnv.io.table.errors import NeedsOptionError
from parsicnv.io.table.head import Vocabulary
from parsicnv.io.table.source import Source
from parsicnv.io.table.text import TextTable
from parsicnv.io.table.typed import TypedTable


def open_source(source: Source, vocabulary: Vocabulary, has_header: bool | None, sheet: str | None) -> Table:
    if source.is_parquet:
        scan = pl.scan_parquet(source.content, glob=False, hive_partitioning=False)
        return TypedTable(source, scan, vocabulary.key)
    if not source.is_workbook:
        return TextTable(source, vocabulary, has_header)
    tables = {name: TextTable(text, vocabulary, has_header) for name, text in source.sheets(sheet).items()}
    likely = [name for name, table in tables.items() if table.has_known_names] or list(tables)
    if len(likely) > 1:
        raise NeedsOptionError(
            f"several sheets hold a table: {listed(likely)}",
            "sheet",
            mend="save the one to read as a file of its own",
        )
    return tables[likely[0]] if likely else TextTable(Source(b""), vocabulary, has_header)
