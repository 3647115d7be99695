"""The one table reader: delimited text, plain or gzipped, Parquet and Excel."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import polars as pl

from parsicnv.errors import InputError, listed
from parsicnv.io.read.columns import KNOWN, key
from parsicnv.io.table import cells
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.head import read_head
from parsicnv.io.table.source import FilePath, Source, naming_file

# For each column of the result: its number in the table, and what it holds.
Wanted = Mapping[str, tuple[int, Kind]]

_EXAMPLES = 50
_OVERFLOW = " overflow"


def read_table(path: FilePath, *, header: bool | None = True, known: Collection[str] = ()) -> pl.DataFrame:
    """Any small table as trimmed text, with null for empty cells and without empty rows.

    Separators, comments and titles above the table, gzip, Parquet and Excel need no option. Without a
    `header` the columns are named "1", "2" and so on. With None, a line is the header if it holds two of
    the `known` names, or if it is the first and holds no number. To compare names, use
    `parsicnv.io.read.columns.key`:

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
        return self._tops[column]

    @cached_property
    def _tops(self) -> list[list[str]]:
        return [
            [row[at] for row in self.rows if not cells.is_missing(row[at])] for at in range(len(self.names))
        ]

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
        kinds = {name: kind for name, (_, kind) in wanted.items() if kind != "text"}
        scan_parsed = scan.with_columns(
            text[name]
            .map_batches(partial(cells.parsed, kind=kind), cells.PARSED, is_elementwise=True)
            .alias(f" {name}")
            for name, kind in kinds.items()
        )
        numbers = {name: pl.col(f" {name}").struct["number"] for name in kinds}
        faults = [
            pl.when(pl.col(f" {name}").struct["bad"]).then(pl.lit(wanted[name][0], pl.Int32))
            for name in kinds
        ]
        comment = pl.nth(0).cast(pl.String).str.starts_with("#").fill_null(False) & pl.all_horizontal(
            True, *(number.is_null() for number in numbers.values())
        )
        columns = text | {name: cells.settled(number, wanted[name][1]) for name, number in numbers.items()}
        fault = pl.when(~comment).then(pl.coalesce(*faults, pl.lit(None, pl.Int32)))
        frame = scan_parsed.select(*others, **columns, _fault=fault).collect(engine="streaming")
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
        if head.quote and re.search(rb'[\t,;| \n]"\Z', source.ending()):
            raise InputError("it is cut off: its last field has only an opening quote")
        if head.separator == " " and self._is_aligned():
            single = re.sub(rb'("[^"\n]*")|(?<![^\n])[ \t]+|[ \t]+(?=[ \r\n])', rb"\1", source.read())
            self.source = replace(source, content=single)

    def where(self, row: int) -> str:
        return f"line {self.source.lines_before + self.head.skip + row + 1}"

    def read(self, wanted: Wanted) -> pl.DataFrame:
        frame = self._read_fastest(wanted)
        overflow = frame.drop_in_place(_OVERFLOW)
        if overflow.any():
            line = self.where(overflow.arg_true()[0])
            raise InputError(f"{line} has more fields than the table's {len(self.names)} columns")
        if self.head.quote:
            return frame
        flags = frame.select(pl.col(pl.String).str.starts_with('"').any())
        quoted = [flag.name for flag in flags if flag.any()]
        return frame.with_columns(cells.unquoted(pl.col(name)) for name in quoted) if quoted else frame

    def _read_fastest(self, wanted: Wanted) -> pl.DataFrame:
        """Polars' own parsing of numbers is much the fastest, but knows fewer spellings."""
        numeric = {at: kind for at, kind in wanted.values() if kind != "text"}
        places = [cell for at, kind in numeric.items() if kind == "position" for cell in self.top(at)]
        twice = any(kind == "text" and at in numeric for at, kind in wanted.values())
        if not twice and not any(map(cells.is_grouped, places)):
            seen = {row[at] for row in self.rows for at in numeric}
            words = sorted(cell for cell in seen - {"", "NaN"} if cells.is_missing(cell))
            comma = any("," in cell for cell in seen)
            position = pl.Int64 if all(map(str.isdigit, places)) else pl.Float64
            for types, missing in ((position, words), (pl.Float64, [*words, *cells.OFTEN_MISSING])):
                with suppress(pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
                    return self._read_typed(wanted, types, missing, comma)
        if self.head.quote:
            with suppress(pl.exceptions.ComputeError):
                return self._read_text(wanted)
            # Quotes that do not pair up are text, as in 5" or in a description that was cut short.
            self.head = replace(self.head, quote=None)
        return self._read_text(wanted)

    def _read_typed(
        self, wanted: Wanted, position: type[pl.DataType], missing: list[str], decimal_comma: bool
    ) -> pl.DataFrame:
        types = {
            at: position if kind == "position" else pl.Float64
            for at, kind in wanted.values()
            if kind != "text"
        }
        scan = self._scan(
            types | {len(self.names): pl.Boolean},
            null_values={f"column_{at}": missing[0] for at in types}
            if len(missing) == 1
            else missing or None,
            decimal_comma=decimal_comma,
        )
        columns = {
            name: cells.settled(pl.nth(at), kind) if types.get(at) is pl.Float64 else pl.nth(at)
            for name, (at, kind) in wanted.items()
        }
        frame = scan.select(pl.last().is_not_null().alias(_OVERFLOW), **columns).collect(engine="streaming")
        # Several words for missing apply to all columns, but a sample may be called NA.
        texts = {name: column for name, column in columns.items() if wanted[name][1] == "text"}
        if len(missing) > 1 and (lost := {name: texts[name] for name in texts if frame[name].has_nulls()}):
            return frame.with_columns(self._scan({}).select(**lost).collect(engine="streaming"))
        return frame

    def _read_text(self, wanted: Wanted) -> pl.DataFrame:
        scan = self._scan({})
        if not self.head.quote:
            numeric = {at for at, kind in wanted.values() if kind != "text"}
            scan = scan.with_columns(pl.nth(at).str.strip_chars(' "') for at in numeric)
        overflow = (pl.nth(len(self.names)).str.strip_chars() != "") & ~pl.first().str.starts_with(
            "#"
        ).fill_null(False)
        return self._from_text(scan, wanted, overflow.alias(_OVERFLOW))

    def _scan(self, types: Mapping[int, type[pl.DataType]], **options: Any) -> pl.LazyFrame:
        """With one column more than the header has, which catches the lines that are too long."""
        return pl.scan_csv(
            self.source.content,
            has_header=False,
            separator=self.head.separator,
            quote_char=self.head.quote,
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
