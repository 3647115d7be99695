"""Tables of delimited text."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.table import cells
from parsicnv.io.table.base import SCATTERED_ROWS, Table, Wanted
from parsicnv.io.table.head import Vocabulary, read_head, split_line
from parsicnv.io.table.source import Source

# These columns tell which lines have more fields than the header, and which have text in quotes.
_OVERFLOW, _QUOTED = " overflow", " quoted"
_PADDING = re.compile(rb'("[^"\n]*")|(?<![^\n])[ \t]+|[ \t]+(?=[ \r\n])')


class TextTable(Table):
    def __init__(self, source: Source, vocabulary: Vocabulary, has_header: bool | None = None) -> None:
        self.source, self.key = source, vocabulary.key
        self.head = head = read_head(source.lines(), vocabulary, has_header)
        self.preamble, self.rows = head.preamble, head.rows
        self.has_header, self.has_known_names = head.header is not None, head.has_known_names
        self.names = head.header or [
            str(column + 1) for column in range(len(head.rows[0]) if head.rows else 0)
        ]
        if head.quote and source.last_bytes().endswith((f'{head.separator}"'.encode(), b'\n"')):
            raise InputError("it is cut off: its last field has only an opening quote")
        if head.separator == " " and self._is_aligned():
            self.source = replace(source, content=_PADDING.sub(rb"\1", source.read()))

    def where(self, row: int) -> str:
        return f"line {self.source.lines_before + self.head.lines_above + row + 1}"

    def read(self, wanted: Wanted) -> pl.DataFrame:
        frame = self._read_fastest(wanted)
        overflow = frame.drop_in_place(_OVERFLOW)
        if overflow.any():
            line = self.where(overflow.arg_true()[0])
            raise InputError(f"{line} has more fields than the table's {len(self.names)} columns")
        if not frame.drop_in_place(_QUOTED).any():
            return frame
        return frame.with_columns(
            cells.unquoted(pl.col(name)) for name in wanted if wanted[name][1] == "text"
        )

    def _scattered_rows(self) -> list[list[str]]:
        above = set(islice(self.source.lines(), self.head.lines_above))
        lines = (line for line in self.source.scattered_lines(SCATTERED_ROWS) if line not in above)
        rows = (split_line(line, self.head.separator) for line in lines)
        return [row for row in rows if len(row) >= len(self.names)]

    def _read_fastest(self, wanted: Wanted) -> pl.DataFrame:
        """Polars' own parsing of numbers is much the fastest, but it knows fewer spellings."""
        numeric = {column: kind for column, kind in wanted.values() if kind != "text"}
        positions = [cell for column in numeric if numeric[column] == "position" for cell in self.top(column)]
        wanted_both_ways = any(kind == "text" and column in numeric for column, kind in wanted.values())
        if not wanted_both_ways and not any(map(cells.has_thousands_marks, positions)):
            seen = {row[column] for row in self.rows for column in numeric}
            seen_missing = sorted(cell for cell in seen - {"", "NaN"} if cells.is_missing(cell))
            decimal_comma = any("," in cell for cell in seen)
            # The first attempt expects only what the first rows show, and the second allows for more.
            attempts = (
                (pl.Int64 if all(map(str.isdigit, positions)) else pl.Float64, seen_missing),
                (pl.Float64, [*seen_missing, *cells.OFTEN_MISSING]),
            )
            for position_type, missing in attempts:
                with suppress(pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
                    return self._read_typed(wanted, position_type, missing, decimal_comma)
        if self.head.quote:
            with suppress(pl.exceptions.ComputeError):
                return self._read_as_text(wanted)
            # Quotes that do not pair up are text, as in 5" or in a description that was cut short.
            self.head = replace(self.head, quote=None)
        return self._read_as_text(wanted)

    def _read_typed(
        self, wanted: Wanted, position_type: type[pl.DataType], missing: list[str], decimal_comma: bool
    ) -> pl.DataFrame:
        types = {
            column: position_type if kind == "position" else pl.Int64 if kind == "count" else pl.Float64
            for column, kind in wanted.values()
            if kind != "text"
        }
        null_values = {f"column_{column}": missing[0] for column in types} if len(missing) == 1 else missing
        scan = self._scan(
            types | {len(self.names): pl.Boolean},
            null_values=null_values or None,
            decimal_comma=decimal_comma,
        )
        columns = {name: pl.nth(column) for name, (column, _) in wanted.items()}
        columns |= {name: columns[name].cast(pl.Float64) for name in wanted if wanted[name][1] == "count"}
        checks = pl.last().is_not_null().alias(_OVERFLOW), self._has_quoted_text(wanted)
        frame = scan.select(*checks, **columns).collect(engine="streaming")
        # A finite sum shows at little cost that a column holds neither NaN nor infinity.
        floats = [name for name, (column, _) in wanted.items() if types.get(column) is pl.Float64]
        if to_convert := [
            n for n in floats if wanted[n][1] == "position" or not math.isfinite(frame[n].sum())
        ]:
            frame = frame.with_columns(cells.as_kind(pl.col(name), wanted[name][1]) for name in to_convert)
        # Polars applies several words for missing to all columns, but a sample may be called NA.
        texts = {name: column for name, column in columns.items() if wanted[name][1] == "text"}
        if len(missing) > 1 and (lost := {name: texts[name] for name in texts if frame[name].has_nulls()}):
            return frame.with_columns(self._scan({}).select(**lost).collect(engine="streaming"))
        return frame

    def _read_as_text(self, wanted: Wanted) -> pl.DataFrame:
        scan = self._scan({})
        if not self.head.quote:
            numeric = {column for column, kind in wanted.values() if kind != "text"}
            scan = scan.with_columns(pl.nth(column).str.strip_chars(' "') for column in numeric)
        is_comment = pl.first().str.starts_with("#").fill_null(False)
        overflow = (pl.nth(len(self.names)).str.strip_chars() != "") & ~is_comment
        return self._parse_text(scan, wanted, overflow.alias(_OVERFLOW), self._has_quoted_text(wanted))

    def _has_quoted_text(self, wanted: Wanted) -> pl.Expr:
        """Where the first rows had no quotes, Polars leaves those of later rows in the text."""
        texts = [] if self.head.quote else [column for column, kind in wanted.values() if kind == "text"]
        quoted = (pl.nth(column).str.starts_with('"') for column in texts)
        return pl.any_horizontal(False, *quoted).alias(_QUOTED)

    def _scan(self, types: Mapping[int, type[pl.DataType]], **options: Any) -> pl.LazyFrame:
        """The rows with one column more than the header has, which catches the lines that are too long."""
        return pl.scan_csv(
            self.source.content,
            has_header=False,
            separator=self.head.separator,
            quote_char=self.head.quote,
            eol_char=self.head.line_end,
            skip_lines=self.head.lines_above,
            schema={
                f"column_{column}": types.get(column, pl.String) for column in range(len(self.names) + 1)
            },
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            encoding="utf8-lossy",
            glob=False,
            **options,
        )

    def _is_aligned(self) -> bool:
        """Whether the columns are padded with runs of spaces."""
        first = self.head.lines_above
        lines = islice(self.source.lines(), first, first + len(self.rows))
        return any("  " in line or line.startswith(" ") for line in lines)
