"""Turns a table's coordinates into `chrom`, `start` and `end`, 0-based and half-open."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from parsicnv.data.chromosomes import chrom_key
from parsicnv.errors import InputError
from parsicnv.files.tsv import from_text
from parsicnv.io.read.columns import UNITS, unit_of
from parsicnv.io.read.roles import LOCATION, PLACE_ROLES, Roles
from parsicnv.io.table import cells
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.reader import Table, TextTable, Wanted

PLACE = ("chrom", "start", "end")

_SUMMARY = re.compile(r"\s*((grand )?totals?|sum|mean|average):?\s*", re.IGNORECASE)
_SUMMARY_ROWS = 3


@dataclass(frozen=True)
class Coordinates:
    """How a table states places. `one_based` None is the rule for plain tables: only a lone position is."""

    table: Table
    roles: Roles
    one_based: bool | None = None
    unit: str | None = None
    codes: Mapping[str, str | None] = field(default_factory=dict)
    """The format's numbers for chromosomes."""
    renames: Mapping[str, str] = field(default_factory=dict)
    backwards: bool = False
    """Whether a start may lie after its end, as for probes on the reverse strand."""
    chrom_pattern: str | None = None
    """Finds the chromosome in a column that holds more."""

    def describe(self) -> str:
        unit = self._unit()
        return f"in {unit}" if unit != "bp" else "1-based, closed" if self._shift() else "0-based, half-open"

    def read(self, others: Wanted) -> pl.DataFrame:
        """Every row's place, with a null `chrom` where it has none, and the `others`."""
        self._check_unit()
        number: Kind = "position" if self._unit() == "bp" else "number"
        kinds: dict[str, Kind] = {"chrom": "text", "location": "text"}
        wanted = {
            role: (self.roles[role], kinds.get(role, number)) for role in PLACE_ROLES if role in self.roles
        }
        frame = self.table.read({**wanted, **others}).rename({"position": "start"}, strict=False)
        if "location" in wanted:
            frame = _split_location(frame)
        chrom = frame["chrom"].str.extract(self.chrom_pattern) if self.chrom_pattern else frame["chrom"]
        frame = _without_summary(frame.with_columns(self._chromosomes(chrom)))
        bounds = [name for name in ("start", "end") if name in frame.columns]
        if number != "position":
            scaled = (pl.col(bounds) * UNITS[self._unit()]).round()
            frame = frame.with_columns(scaled.clip(-1, cells.MAX_POSITION).cast(pl.Int64))
        if frame["start"].has_nulls():
            frame = frame.with_columns(pl.when(pl.col("start").is_not_null()).then("chrom"))
        return self._half_open(frame)

    def _half_open(self, frame: pl.DataFrame) -> pl.DataFrame:
        start, end = pl.col("start"), pl.col("end")
        if "end" in frame.columns and (self.backwards or "location" in self.roles):
            frame = frame.with_columns(start=pl.min_horizontal(start, end), end=pl.max_horizontal(start, end))
        self._refuse(frame, frame["start"] < 0, self._first(), "the position is negative")
        self._refuse(frame, frame["start"] > cells.MAX_POSITION, self._first(), "the position is too large")
        if self._shift():
            start = (start - 1).clip(0)
        if "end" not in frame.columns:
            return frame.with_columns(start, end=start + 1)
        if frame["end"].has_nulls() or (frame["end"] <= frame["start"]).any():
            end = pl.when((end > start) | (end < start)).then(end).otherwise(start + 1)
        return frame.with_columns(start, end=end)

    def refuse_reversed(self, frame: pl.DataFrame) -> None:
        column = self.roles.get("end", self._first())
        self._refuse(frame, frame["end"] < frame["start"], column, "the end lies before the start")

    def _refuse(self, frame: pl.DataFrame, wrong: pl.Series, column: int, problem: str) -> None:
        if wrong.any() and len(rows := (wrong & frame["chrom"].is_not_null()).arg_true()):
            raise self.table.fault(rows[0], column, problem)

    def _chromosomes(self, column: pl.Series) -> pl.Series:
        """Names without padding, one spelling for each chromosome, and null for none."""
        names = cells.distinct(column)
        # In a file that has a 23, that is X, whatever the format's habit.
        codes = {} if "23" in names and "X" in self.codes.values() else self.codes
        meanings = {chrom_key(old): new for old, new in (*codes.items(), *self.renames.items())}
        spellings: dict[str, str] = {}
        changes: dict[str, str | None] = {}
        for name, tidy in zip(names, tidied(self.table, names), strict=True):
            if re.match(r"track\s.*=", tidy):
                row = (column == name).arg_true()[0]
                raise InputError(f"{self.table.where(row)} starts a second track; save each in its own file")
            clean = _whole_number(tidy)
            nowhere = cells.is_missing(clean) or clean.startswith("#")
            key = chrom_key(clean)
            if (final := None if nowhere else meanings.get(key, spellings.setdefault(key, clean))) != name:
                changes[name] = final
        return column.replace(changes) if changes else column

    def _first(self) -> int:
        return next(self.roles[role] for role in ("start", "position", "location") if role in self.roles)

    def _unit(self) -> str:
        return self.unit or unit_of(self.table.names[self._first()])

    def _shift(self) -> bool:
        if self._unit() != "bp":
            return False
        return "start" not in self.roles if self.one_based is None else self.one_based

    def _check_unit(self) -> None:
        """Midpoints end in .5; other fractions of a base mean a larger unit."""
        if self.unit or self._unit() != "bp":
            return
        top = self.table.top(self._first())
        decimal_commas = any(re.fullmatch(r"-?0,[0-9]+", cell) for row in self.table.rows for cell in row)
        fraction = r"[0-9]+[.,](?![05]0*$)[0-9]+|[0-9]{1,3}[.,][0-9]{3}"
        unclear = [cell for cell in top if re.fullmatch(fraction, cell)]
        if not decimal_commas:
            unclear = [cell for cell in unclear if not ("," in cell and cells.is_grouped(cell))]
        millions = any(cells.is_grouped(cell) and len(cell) > len("999,999") for cell in top)
        if 2 * len(unclear) > len(top) and not millions:
            raise InputError(
                f"column {self.table.label(self._first())} holds positions such as {unclear[0]}, which may"
                " not be in bases; give their unit with --position-unit bp, kb or mb"
            )


def warn_of_unplaced(frame: pl.DataFrame, path: object) -> None:
    if count := frame.select((pl.col("chrom").is_null() & pl.col("end").is_not_null()).sum()).item():
        warnings.warn(f"{path}: left out {count} rows without a chromosome or a start", stacklevel=4)


def tidied(table: Table, names: list[str]) -> list[str]:
    """Names without padding, and without the apostrophe that keeps a spreadsheet from running them."""
    if broken := [name for name in names if "\N{REPLACEMENT CHARACTER}" in name]:
        raise InputError(f"the name {broken[0][:60]!r} is not UTF-8 text; save the file as UTF-8")
    if not isinstance(table, TextTable):
        return names
    names = [
        re.sub(r'^"([^"]*)"$', r"\1", name.strip()) if name[:1] == " " else name.strip() for name in names
    ]
    if any(name.startswith("'") for name in names):
        return pl.select(from_text(pl.lit(pl.Series(names)))).to_series().to_list()
    return names


def sample_names(table: Table, column: int, frame: pl.DataFrame) -> tuple[pl.Series, list[str]]:
    """The `sample` column, tidied, and the names in it. Every row with a place must have one."""
    names = cells.distinct(frame["sample"])
    tidy = tidied(table, names)
    changes = {old: new or None for old, new in zip(names, tidy, strict=True) if new != old or not new}
    samples = frame["sample"].replace(changes) if changes else frame["sample"]
    if samples.has_nulls() and len(rows := (samples.is_null() & frame["chrom"].is_not_null()).arg_true()):
        raise table.fault(rows[0], column, "the sample has no name")
    return samples, list(dict.fromkeys(filter(None, tidy)))


def _whole_number(name: str) -> str:
    """Spreadsheets and data frames turn chromosome 1 into 1.0 or 1.00E+00."""
    if not re.fullmatch(r"[0-9]{1,3}([.,][0-9]+([eE][+-]?0*[0-2])?|[eE]\+0*[0-2])", name):
        return name
    number = float(name.replace(",", "."))
    return str(int(number)) if number.is_integer() else name


def _without_summary(frame: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet's row of totals has numbers where the place would be."""
    labels = [name for name in ("chrom", "sample", "probe", "gene", "name") if name in frame.columns]
    last = frame[labels].tail(_SUMMARY_ROWS)
    marked = [
        at for at, row in enumerate(last.rows()) if any(cell and _SUMMARY.fullmatch(cell) for cell in row)
    ]
    # A sample or gene may be called Mean, but then it lies on a chromosome that others have too.
    alone = [at for at in marked if last["chrom"][at] and (frame["chrom"] == last["chrom"][at]).sum() == 1]
    if not alone or len(marked) == last.height:
        return frame
    return frame.with_columns(frame["chrom"].scatter([frame.height - last.height + at for at in alone], None))


def _split_location(frame: pl.DataFrame) -> pl.DataFrame:
    parts = frame.drop_in_place("location").str.extract_groups(LOCATION).struct.rename_fields(PLACE)
    digits = pl.col("start", "end").str.replace_all(",", "", literal=True).cast(pl.Int64, strict=False)
    return frame.hstack(parts.struct.unnest().with_columns(digits))
