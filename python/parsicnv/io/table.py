"""The one table reader: delimited text, plain or gzipped, Parquet and Excel."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io import cells
from parsicnv.io.cells import Kind
from parsicnv.io.columns import KNOWN, key, listed
from parsicnv.io.head import read_head
from parsicnv.io.source import FilePath, Source, naming_file

# For each column of the result: its number in the table, and what it holds.
Wanted = Mapping[str, tuple[int, Kind]]

_EXAMPLES = 50
_OVERFLOW = " overflow"


def read_table(path: FilePath, *, header: bool | None = True, known: Collection[str] = ()) -> pl.DataFrame:
    """Any small table as trimmed text, with null for empty cells and without empty rows.

    Separators, comments and titles above the table, gzip, Parquet and Excel need no option. Without a `header`
    the columns are named "1", "2" and so on. With None, a line is the header if it holds two of the `known`
    names, or if it is the first and holds no number. Compare names by `parsicnv.io.columns.key`:

        terms = read_table("terms.tsv", known=["gene", "term"]).rename(key)
    """
    with naming_file(path):
        table = open_table(Source.of(path), known={key(name) for name in known}, header=header)
        table.require_rows()
        wanted: dict[str, tuple[int, Kind]] = {}
        for at, name in enumerate(table.names):
            wanted[name if name and name not in wanted else f"{name}_{at + 1}"] = at, "text"
        text = table.read(wanted).select(pl.all().str.strip_chars().replace("", None))
        return text.filter(pl.any_horizontal(pl.all().is_not_null()))


def open_table(
    source: Source, *, known: Collection[str] = KNOWN, header: bool | None = None, sheet: str | None = None
) -> "Table":
    if source.is_parquet:
        return ParquetTable(source)
    if not source.is_workbook:
        return TextTable(source, known, header)
    tables = {name: TextTable(text, known, header) for name, text in source.sheets(sheet).items()}
    likely = [name for name, table in tables.items() if table.head.recognised] or list(tables)
    if len(likely) > 1:
        raise InputError(f"several sheets hold a table: {listed(likely)}; choose one with --sheet")
    return tables[likely[0]] if likely else TextTable(Source(b""), known, header)


class Table:
    """A table of which only the top has been read."""

    source: Source
    names: list[str]
    rows: list[list[str]]
    preamble = ""
    has_header = True

    @cached_property
    def keys(self) -> list[str]:
        return [key(name) for name in self.names]

    def read(self, wanted: Wanted) -> pl.DataFrame:
        """Every row, empty ones too, so that `where` can name it."""
        raise NotImplementedError

    def where(self, row: int) -> str:
        return f"row {row + 1}"

    def fault(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.where(row)}, column {self.label(column)}: {problem}")

    def label(self, column: int) -> str:
        return listed([self.names[column] or str(column + 1)])

    def require_rows(self) -> None:
        if not self.rows:
            raise InputError("the table is empty" + (": it has a header and no rows" if self.names else ""))

    def top(self, column: int) -> list[str]:
        """The cells of a column's first rows that are not missing."""
        return [row[column] for row in self.rows if not cells.is_missing(row[column])]

    def examples(self, columns: Collection[int]) -> dict[int, list[str]]:
        """Like `top`, but looks further down where the first rows hold too little."""
        found = {column: self.top(column) for column in columns}
        if scarce := [column for column in columns if len(found[column]) < min(3, len(self.rows))]:
            for text in self.read({str(column): (column, "text") for column in scarce}):
                present = text.to_frame().filter(~cells.missing(pl.first())).to_series()
                found[int(text.name)] = present.head(_EXAMPLES).str.strip_chars().to_list()
        return found

    def _from_text(self, scan: pl.LazyFrame, wanted: Wanted, *others: pl.Expr) -> pl.DataFrame:
        """Parses text in every spelling that `cells` knows, and names the first cell that is no number."""
        text = {name: pl.nth(at).cast(pl.String) for name, (at, _) in wanted.items()}
        numbers = {
            name: cells.parsed(text[name], kind) for name, (_, kind) in wanted.items() if kind != "text"
        }
        faults = [
            pl.when(number.is_null() & ~cells.missing(text[name])).then(pl.lit(wanted[name][0], pl.Int32))
            for name, number in numbers.items()
        ]
        comment = pl.nth(0).cast(pl.String).str.starts_with("#").fill_null(False) & pl.all_horizontal(
            True, *(number.is_null() for number in numbers.values())
        )
        columns = text | {name: cells.settled(number, wanted[name][1]) for name, number in numbers.items()}
        fault = pl.when(~comment).then(pl.coalesce(*faults, pl.lit(None, pl.Int32)))
        frame = scan.select(*others, **columns, _fault=fault).collect(engine="streaming")
        faulty = frame.drop_in_place("_fault")
        if faulty.null_count() < len(faulty):
            row = faulty.is_not_null().arg_true()[0]
            cell = scan.select(pl.nth(faulty[row]).cast(pl.String)).slice(row, 1).collect().item()
            raise self.fault(row, faulty[row], f"{cell[:60]!r} is not a number")
        return frame


class ParquetTable(Table):
    def __init__(self, source: Source) -> None:
        self.source = source
        self._scan = pl.scan_parquet(source.content, glob=False, hive_partitioning=False)
        top = self._scan.head(_EXAMPLES).collect()
        self._types = top.dtypes
        self.names = top.columns
        self.rows = [["" if cell is None else str(cell) for cell in row] for row in top.rows()]

    def read(self, wanted: Wanted) -> pl.DataFrame:
        if not all(kind == "text" or self._types[at].is_numeric() for at, kind in wanted.values()):
            return self._from_text(self._scan, wanted)
        columns = {
            name: pl.nth(at).cast(pl.String)
            if kind == "text"
            else cells.settled(pl.nth(at).cast(float), kind)
            for name, (at, kind) in wanted.items()
        }
        return self._scan.select(**columns).collect(engine="streaming")


class TextTable(Table):
    def __init__(self, source: Source, known: Collection[str] = KNOWN, header: bool | None = None) -> None:
        self.source = source
        self.head = head = read_head(source.lines(), known, header)
        self.preamble, self.rows, self.has_header = head.preamble, head.rows, head.header is not None
        self.names = head.header or [str(at + 1) for at in range(len(head.rows[0]) if head.rows else 0)]
        if head.separator == " " and self._is_aligned():
            single = re.sub(rb'("[^"\n]*")|(?<![^\n])[ \t]+|[ \t]+(?=[ \r\n])', rb"\1", source.read())
            self.source = replace(source, content=single)

    def where(self, row: int) -> str:
        return f"line {self.source.lines_before + self.head.skip + row + 1}"

    def read(self, wanted: Wanted) -> pl.DataFrame:
        frame = self._read_typed(wanted)
        if frame is None:
            try:
                frame = self._read_text(wanted, '"')
            except pl.exceptions.ComputeError:
                # Quotes that do not pair up are text, as in 5" or a cut description.
                frame = self._read_text(wanted, None)
        overflow = frame.drop_in_place(_OVERFLOW)
        if overflow.any():
            raise InputError(
                f"{self.where(overflow.arg_true()[0])} has more fields than the table's {len(self.names)} columns"
            )
        return frame

    def _read_typed(self, wanted: Wanted) -> pl.DataFrame | None:
        """Lets Polars parse the numbers, which is fastest; None if some are written in a way that it rejects."""
        numeric = {at: kind for at, kind in wanted.values() if kind != "text"}
        if any(kind == "text" and at in numeric for at, kind in wanted.values()):
            return None
        top = {at: [row[at] for row in self.rows] for at in numeric}
        if any(cells.is_grouped(cell) for at in top if numeric[at] == "position" for cell in top[at]):
            return None
        words = (cell for column in top.values() for cell in column if cell and cells.is_missing(cell))
        missing = next((word for word in words if word != "NaN"), "NA")
        scan = self._scan(
            dict.fromkeys(numeric, pl.Float64) | {len(self.names): pl.Boolean},
            null_values={f"column_{at}": missing for at in numeric},
            decimal_comma=any("," in cell for column in top.values() for cell in column),
        )
        columns = {
            name: pl.nth(at) if kind == "text" else cells.settled(pl.nth(at), kind)
            for name, (at, kind) in wanted.items()
        }
        try:
            return scan.select(pl.last().is_not_null().alias(_OVERFLOW), **columns).collect(
                engine="streaming"
            )
        except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
            return None

    def _read_text(self, wanted: Wanted, quote: str | None) -> pl.DataFrame:
        scan = self._scan({}, quote_char=quote)
        if not quote:
            scan = scan.select(pl.all().str.strip_chars(' "'))
        overflow = (pl.last().str.strip_chars() != "") & ~pl.first().str.starts_with("#").fill_null(False)
        return self._from_text(scan, wanted, overflow.alias(_OVERFLOW))

    def _scan(self, types: Mapping[int, type[pl.DataType]], **options: Any) -> pl.LazyFrame:
        """With one column more than the header has, which catches the lines that are too long."""
        return pl.scan_csv(
            self.source.content,
            has_header=False,
            separator=self.head.separator,
            eol_char=self.head.line_end,
            skip_lines=self.head.skip,
            schema={f"column_{at}": types.get(at, pl.String) for at in range(len(self.names) + 1)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            encoding="utf8-lossy",
            glob=False,
            **options,
        )

    def _is_aligned(self) -> bool:
        """Whether the columns are padded with runs of spaces."""
        top = zip(range(self.head.skip + len(self.rows)), self.source.lines(), strict=False)
        return any("  " in line or line.startswith(" ") for at, line in top if at >= self.head.skip)
