"""Tables whose columns have types already, as in a Parquet file."""

from collections.abc import Callable

import polars as pl

from parsicnv.io.table import cells
from parsicnv.io.table.base import EXAMPLE_ROWS, SCATTERED_ROWS, Table, Wanted
from parsicnv.io.table.source import Source


class TypedTable(Table):
    def __init__(self, source: Source, scan: pl.LazyFrame, key: Callable[[str], str]) -> None:
        self.source, self.key, self._scan = source, key, scan
        top = scan.head(EXAMPLE_ROWS).collect()
        self._types = top.dtypes
        self.names = top.columns
        self.rows = _as_text(top)

    def read(self, wanted: Wanted) -> pl.DataFrame:
        if not all(kind == "text" or self._types[column].is_numeric() for column, kind in wanted.values()):
            return self._parse_text(self._scan, wanted)
        columns = {
            name: pl.nth(column).cast(pl.String)
            if kind == "text"
            else cells.as_kind(pl.nth(column).cast(pl.Float64), kind)
            for name, (column, kind) in wanted.items()
        }
        return self._scan.select(**columns).collect(engine="streaming")

    def _scattered_rows(self) -> list[list[str]]:
        height = self._scan.select(pl.len()).collect().item()
        return _as_text(self._scan.gather_every(height // SCATTERED_ROWS + 1).collect(engine="streaming"))


def _as_text(frame: pl.DataFrame) -> list[list[str]]:
    return [["" if cell is None else str(cell) for cell in row] for row in frame.rows()]
