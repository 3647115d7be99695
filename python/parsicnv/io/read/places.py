"""Turns a table's coordinates into `chrom`, `start` and `end`, 0-based and half-open."""

import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import chrom_key
from parsicnv.errors import InputError
from parsicnv.files.tsv import from_text
from parsicnv.io.read.columns import UNITS, unit_of
from parsicnv.io.read.roles import LOCATION, PLACE_ROLES, Roles
from parsicnv.io.table import Kind, NeedsOptionError, Table, Wanted, cells
from parsicnv.io.table.text import TextTable

PLACE = ("chrom", "start", "end")

Bounds = np.ndarray[tuple[int], np.dtype[np.int64]]
# From the starts and ends as a file writes them: whether they are 1-based, or None if they do not tell.
type BaseEvidence = Callable[[Bounds, Bounds], bool | None]

_SUMMARY = re.compile(r"\s*((grand )?totals?|sum|mean|average):?\s*", re.IGNORECASE)
_SUMMARY_ROWS = 3
_ROWS_FOR_EVIDENCE = 2_000


def closed_intervals(starts: Bounds, ends: Bounds) -> bool | None:
    """True for bins such as 1-1000 and 1001-2000, and for single bases that start where they end."""
    if 2 * np.count_nonzero((starts == ends) & (starts > 0)) > len(starts):
        return True
    wide = ends - starts > 1
    if not wide.any():
        return None
    length = int(np.sort(ends - starts)[len(starts) // 2]) + 1
    # Bins of one length lie on a grid, which still shows where most of them were filtered out.
    offsets = starts[starts > 1] % max(length, 1)
    if length >= 100 and len(offsets) > 2 and np.mean(offsets == 1) > 0.9:
        return True
    if len(offsets) and np.mean(offsets == 0) > 0.9:
        return None
    ordered = np.sort(starts)
    gaps = ordered[np.searchsorted(ordered, ends[wide]).clip(max=len(ordered) - 1)] - ends[wide]
    one_apart, touching = np.count_nonzero(gaps == 1), np.count_nonzero(gaps == 0)
    return True if 4 * one_apart >= len(starts) and one_apart > 4 * touching else None


@dataclass
class Coordinates:
    """How a table states places."""

    table: Table
    roles: Roles
    one_based: bool | None = None
    """None is the rule for plain tables: a start is 0-based, and a lone position or a location is 1-based."""
    unit: str | None = None
    chrom_codes: Mapping[str, str | None] = field(default_factory=dict)
    """The format's numbers for chromosomes."""
    renames: Mapping[str, str] = field(default_factory=dict)
    may_be_reversed: bool = False
    """Whether a start may lie after its end, as for probes on the reverse strand."""
    chrom_pattern: str | None = None
    """Finds the chromosome in a column that holds more."""
    evidence: BaseEvidence | None = None
    """Lets the starts and ends overrule `one_based` when they are read."""
    needs_end: bool = False
    """Whether a row without an end has no place. Otherwise it is one base long."""

    def describe(self) -> str:
        if self._unit() != "bp":
            return f"in {self._unit()}"
        return "1-based, closed" if self._counts_from_one() else "0-based, half-open"

    def read(self, others: Wanted) -> pl.DataFrame:
        """Every row's place, with a null `chrom` where it has none, and the `others`."""
        self._check_unit()
        number: Kind = "position" if self._unit() == "bp" else "number"
        wanted: Wanted = {
            role: (self.roles[role], "text" if role in ("chrom", "location") else number)
            for role in PLACE_ROLES
            if role in self.roles
        }
        frame = self.table.read({**wanted, **others}).rename({"position": "start"}, strict=False)
        if "location" in wanted:
            frame = _split_location(frame)
        chrom = frame["chrom"].str.extract(self.chrom_pattern) if self.chrom_pattern else frame["chrom"]
        frame = _without_totals(frame.with_columns(self._chromosomes(chrom)))
        if number != "position":
            in_bases = (pl.col("^(start|end)$") * UNITS[self._unit()]).round()
            frame = frame.with_columns(in_bases.clip(-1, cells.MAX_POSITION).cast(pl.Int64))
        for bound in ("start", "end") if self.needs_end else ("start",):
            if frame[bound].has_nulls():
                frame = frame.with_columns(pl.when(pl.col(bound).is_not_null()).then("chrom"))
        self._weigh_evidence(frame)
        return self._half_open(frame)

    def refuse_reversed(self, frame: pl.DataFrame) -> None:
        column = self.roles.get("end", self._start_column())
        self._refuse(frame, frame["end"] < frame["start"], column, "the end lies before the start")

    def _weigh_evidence(self, frame: pl.DataFrame) -> None:
        if self.evidence and "start" in self.roles and "end" in self.roles:
            starts, ends = frame.head(_ROWS_FOR_EVIDENCE)[list(PLACE)].drop_nulls().get_columns()[1:]
            if len(starts) and (one_based := self.evidence(starts.to_numpy(), ends.to_numpy())) is not None:
                self.one_based = one_based

    def _half_open(self, frame: pl.DataFrame) -> pl.DataFrame:
        start, end = pl.col("start"), pl.col("end")
        if "end" in frame.columns and (self.may_be_reversed or "location" in self.roles):
            frame = frame.with_columns(start=pl.min_horizontal(start, end), end=pl.max_horizontal(start, end))
        column = self._start_column()
        self._refuse(frame, frame["start"] < 0, column, "the position is negative")
        self._refuse(frame, frame["start"] > cells.MAX_POSITION, column, "the position is too large")
        if self._counts_from_one():
            start = (start - 1).clip(0)
        if "end" not in frame.columns:
            return frame.with_columns(start, end=start + 1)
        if frame["end"].has_nulls() or (frame["end"] <= frame["start"]).any():
            end = pl.when(end != start).then(end).otherwise(start + 1)
        return frame.with_columns(start, end=end)

    def _refuse(self, frame: pl.DataFrame, wrong: pl.Series, column: int, problem: str) -> None:
        if wrong.any() and len(rows := (wrong & frame["chrom"].is_not_null()).arg_true()):
            raise self.table.fault(rows[0], column, problem)

    def _chromosomes(self, column: pl.Series) -> pl.Series:
        """Names without padding, with one spelling for each chromosome, and null for none."""
        names = cells.distinct(column)
        # In a file that has a 23, that is X, whatever the format's habit.
        codes = {} if "23" in names and self.chrom_codes.get("24") == "X" else self.chrom_codes
        meanings = {chrom_key(old): new for old, new in (*codes.items(), *self.renames.items())}
        spellings: dict[str, str] = {}
        changes: dict[str, str | None] = {}
        for name, tidy in zip(names, tidy_names(self.table, names), strict=True):
            if re.match(r"track\s.*=", tidy):
                row = (column == name).arg_true()[0]
                raise InputError(f"{self.table.where(row)} starts a second track; save each in its own file")
            clean = _as_whole_number(tidy)
            final = None
            if not (cells.is_missing(clean) or clean.startswith("#")):
                final = meanings.get(chrom_key(clean), spellings.setdefault(chrom_key(clean), clean))
            if final != name:
                changes[name] = final
        return column.replace(changes) if changes else column

    def _start_column(self) -> int:
        return next(self.roles[role] for role in ("start", "position", "location") if role in self.roles)

    def _unit(self) -> str:
        return self.unit or unit_of(self.table.names[self._start_column()])

    def _counts_from_one(self) -> bool:
        if self._unit() != "bp":
            return False
        return "start" not in self.roles if self.one_based is None else self.one_based

    def _check_unit(self) -> None:
        """Midpoints end in .5, and any other fraction of a base suggests a larger unit."""
        if self.unit or self._unit() != "bp":
            return
        top = self.table.top(self._start_column())
        fraction = r"[0-9]+[.,](?![05]0*$)[0-9]+|[0-9]{1,3}[.,][0-9]{3}"
        unclear = [cell for cell in top if re.fullmatch(fraction, cell)]
        if unclear and not any(re.fullmatch(r"-?0,[0-9]+", cell) for row in self.table.rows for cell in row):
            # The file has no decimal commas, so its commas mark thousands.
            unclear = [cell for cell in unclear if not ("," in cell and cells.has_thousands_marks(cell))]
        has_millions = any(cells.has_thousands_marks(cell) and len(cell) > len("999,999") for cell in top)
        if 2 * len(unclear) > len(top) and not has_millions:
            raise NeedsOptionError(
                f"column {self.table.label(self._start_column())} holds positions such as {unclear[0]}, which"
                " may not be in bases",
                "position_unit",
                mend="write whole bases, or put the unit in the header, as in 'start (kb)'",
            )


def drop_unplaced(frame: pl.DataFrame, path: object, what: str) -> pl.DataFrame:
    """The rows that have a place. Others are left out with a warning, and if all are, that is an error."""
    placed = frame.drop_nulls("chrom")
    if placed.height < frame.height:
        has_content = pl.any_horizontal(pl.selectors.numeric().exclude("row").is_not_null())
        count = frame.select((pl.col("chrom").is_null() & has_content).sum()).item()
        if placed.is_empty():
            raise InputError(f"no {what} has a chromosome, a start and an end")
        if count:
            warnings.warn(f"{path}: left out {count:,} rows without a chromosome or a position", stacklevel=4)
    return placed


def tidy_names(table: Table, names: list[str]) -> list[str]:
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
    tidy = tidy_names(table, names)
    changes = {old: new or None for old, new in zip(names, tidy, strict=True) if new != old or not new}
    samples = frame["sample"].replace(changes) if changes else frame["sample"]
    if samples.has_nulls() and len(rows := (samples.is_null() & frame["chrom"].is_not_null()).arg_true()):
        raise table.fault(rows[0], column, "the sample has no name")
    return samples, list(dict.fromkeys(filter(None, tidy)))


def _as_whole_number(name: str) -> str:
    """Spreadsheets and data frames turn chromosome 1 into 1.0 or 1.00E+00."""
    if not re.fullmatch(r"[0-9]{1,3}([.,][0-9]+([eE][+-]?0*[0-2])?|[eE]\+0*[0-2])", name):
        return name
    number = float(name.replace(",", "."))
    return str(int(number)) if number.is_integer() else name


def _without_totals(frame: pl.DataFrame) -> pl.DataFrame:
    """Takes the place from a spreadsheet's row of totals, which has numbers where the place would be."""
    labels = [name for name in ("chrom", "sample", "probe", "gene", "name") if name in frame.columns]
    last = frame[labels].tail(_SUMMARY_ROWS)
    labelled = [
        row
        for row, texts in enumerate(last.rows())
        if any(text and _SUMMARY.fullmatch(text) for text in texts)
    ]
    # A sample or gene may be called Mean, but then it lies on a chromosome that other rows have too.
    totals = [
        row for row in labelled if last["chrom"][row] and (frame["chrom"] == last["chrom"][row]).sum() == 1
    ]
    if not totals or len(labelled) == last.height:
        return frame
    first = frame.height - last.height
    return frame.with_columns(frame["chrom"].scatter([first + row for row in totals], None))


def _split_location(frame: pl.DataFrame) -> pl.DataFrame:
    parts = frame.drop_in_place("location").str.extract_groups(LOCATION).struct.rename_fields(PLACE)
    digits = pl.col("start", "end").str.replace_all(",", "", literal=True).cast(pl.Int64, strict=False)
    return frame.hstack(parts.struct.unnest().with_columns(digits))
