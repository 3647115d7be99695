"""What every table offers: a look at a few of its rows, and its columns in full."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial

import polars as pl

from parsicnv.errors import InputError, listed
from parsicnv.io.table import cells
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.source import Source

# For each column of the result, its index in the table and what it holds.
type Wanted = Mapping[str, tuple[int, Kind]]

EXAMPLE_ROWS = 50
SCATTERED_ROWS = 200


class Table(ABC):
    """A table of which only the top has been read."""

    source: Source
    names: list[str]
    """The header's names; without a header they are "1", "2" and so on."""
    rows: list[list[str]]
    """The first rows, as text."""
    key: Callable[[str], str]
    preamble = ""
    has_header = True
    has_known_names = True

    @abstractmethod
    def read(self, wanted: Wanted) -> pl.DataFrame:
        """Every row, empty ones too, so that `where` can name it."""

    @abstractmethod
    def _scattered_rows(self) -> list[list[str]]:
        """Some rows from all along the table, as text."""

    @cached_property
    def keys(self) -> list[str]:
        return [self.key(name) for name in self.names]

    def where(self, row: int) -> str:
        return f"row {row + 1}"

    def fault(self, row: int, column: int, problem: str) -> InputError:
        """The error for one bad cell."""
        return InputError(f"{self.where(row)}, column {self.label(column)}: {problem}")

    def label(self, column: int) -> str:
        """A column's name for a message."""
        return listed([self.names[column] or str(column + 1)])

    def require_rows(self) -> None:
        if not self.rows:
            raise InputError("the table is empty" + (": it has a header and no rows" if self.names else ""))

    def top(self, column: int) -> list[str]:
        """The cells of a column's first rows that are not missing."""
        if column not in self._tops:
            self._tops[column] = [row[column] for row in self.rows if not cells.is_missing(row[column])]
        return self._tops[column]

    def scattered(self, column: int) -> list[str]:
        """Like `top`, followed by cells from all along the column."""
        further = (row[column] for row in self._scattered)
        return [*self.top(column), *(cell for cell in further if not cells.is_missing(cell))]

    def examples(self, columns: Collection[int]) -> dict[int, list[str]]:
        """Like `top`, but it searches the whole column where the first rows hold too little."""
        found = {column: self.top(column) for column in columns}
        if scarce := [column for column in columns if len(found[column]) < min(3, len(self.rows))]:
            for text in self.read({str(column): (column, "text") for column in scarce}):
                present = text.to_frame().filter(~cells.missing(pl.first())).to_series()
                found[int(text.name)] = present.head(EXAMPLE_ROWS).str.strip_chars().to_list()
        return found

    @cached_property
    def _tops(self) -> dict[int, list[str]]:
        return {}

    @cached_property
    def _scattered(self) -> list[list[str]]:
        return self._scattered_rows()

    def _parse_text(self, scan: pl.LazyFrame, wanted: Wanted, *others: pl.Expr) -> pl.DataFrame:
        """Parses numbers in every spelling that `cells` knows, and names the first cell that is none."""
        text = {name: pl.nth(column).cast(pl.String) for name, (column, _) in wanted.items()}
        kinds = {name: kind for name, (_, kind) in wanted.items() if kind != "text"}
        parsed = scan.with_columns(
            text[name]
            .map_batches(partial(cells.parse_numbers, kind=kind), cells.PARSED, is_elementwise=True)
            .alias(f" {name}")
            for name, kind in kinds.items()
        )
        numbers = {name: pl.col(f" {name}").struct["number"] for name in kinds}
        bad_columns = [
            pl.when(pl.col(f" {name}").struct["bad"]).then(pl.lit(wanted[name][0], pl.Int32))
            for name in kinds
        ]
        is_comment = pl.nth(0).cast(pl.String).str.starts_with("#").fill_null(False) & pl.all_horizontal(
            True, *(number.is_null() for number in numbers.values())
        )
        columns = text | {name: cells.as_kind(number, wanted[name][1]) for name, number in numbers.items()}
        first_bad = pl.when(~is_comment).then(pl.coalesce(*bad_columns, pl.lit(None, pl.Int32)))
        frame = parsed.select(*others, **columns, _bad_column=first_bad).collect(engine="streaming")
        bad_column = frame.drop_in_place("_bad_column")
        if bad_column.count():
            row = bad_column.is_not_null().arg_true()[0]
            cell = scan.select(pl.nth(bad_column[row]).cast(pl.String)).slice(row, 1).collect().item()
            raise self.fault(row, bad_column[row], f"{cell[:60]!r} is not a number")
        return frame
