"""Reads the probes of one table, as its format and the user's options say."""

import re
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import polars as pl

from parsicnv.data.repeats import hidden_sample_column
from parsicnv.errors import InputError, listed
from parsicnv.io.read import scales, signals
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.formats import Format
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.places import PLACE, Coordinates, sample_names, tidied
from parsicnv.io.read.probe_map import ProbeMap
from parsicnv.io.read.reading import Reading
from parsicnv.io.read.roles import PLACE_ROLES, assign, chosen_columns, require_place, value_columns
from parsicnv.io.table import cells
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.reader import Table
from parsicnv.io.table.source import stem

_CARRIED: dict[str, Kind] = {"weight": "number", "gene": "text", "probe": "text"}
_KINDS: dict[str, Kind] = _CARRIED | {"sample": "text", "track": "text", "control": "number"}
_LARGE = 4_000_000


@dataclass
class ProbeTable:
    path: str
    table: Table
    format: Format
    options: ReadOptions
    probe_map: ProbeMap | None = None
    stated_scale: str | None = None
    """What the file's own description says."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        table = self.table
        table.require_rows()
        usual = ROLES | {role: tuple(keys.split()) for role, keys in self.format.columns.items()}
        chosen = self.options.columns
        if self.probe_map:
            chosen = {role: name for role, name in chosen.items() if role not in PLACE_ROLES}
        self.roles = assign(table, usual, chosen)
        if self.probe_map:
            self.roles.setdefault("probe", 0)
        else:
            require_place(table, self.roles, ", or give the probes' places with --probe-map FILE")
        taken = {*self.roles.values(), *(at for role in chosen for at in chosen_columns(table, chosen, role))}
        self.signals = signals.signal_columns(table, taken)
        coverage = next((name for name in signals.COVERAGE_SIGNALS if name in self.signals), None)
        self.values = value_columns(table, self.roles, chosen, coverage is not None)
        self.roles.pop("value", None)
        self.measure = "log2"
        if coverage and not self.values:
            self.measure, self.values = coverage, {self.signals.pop(coverage): None}
        if len(self.values) > 1:
            self.signals = {name: at for name, at in self.signals.items() if name in signals.SHARED_SIGNALS}
        self.bafs = {} if "baf" in self.signals else signals.baf_columns(table, self.values)

    def read(self) -> Reading:
        wanted = {role: (self.roles[role], kind) for role, kind in _KINDS.items() if role in self.roles}
        wanted |= {str(column): (column, "number") for column in (*self.values, *self.bafs.values())}
        wanted |= {name: (column, "number") for name, column in self.signals.items()}
        if self.probe_map:
            coordinates = self.probe_map.coordinates
            frame = self.probe_map.place(self.table.read(wanted))
        else:
            coordinates = self._coordinates()
            frame = coordinates.read(wanted)
            coordinates.refuse_reversed(frame)
        names = None
        if "sample" in self.roles:
            column, names = sample_names(self.table, self.roles["sample"], frame)
            frame = frame.with_columns(column)
        elif "track" in self.roles and len(cells.distinct(frame["track"])) > 1:
            frame = frame.rename({"track": "sample"})
        elif not self.format.signs and len(self.values) == 1:
            self._refuse_hidden_samples(frame)
        height = frame.height
        frame, left_out = self._usable(frame)
        if "sample" in frame.columns and (names is None or frame.height < height):
            names = cells.distinct(frame["sample"])
        if names and len(names) == 1:
            frame = frame.drop("sample")
        _join_chunks(frame)
        self._drop_whole_numbers(frame)
        scale = self._scale(frame) if self.measure == "log2" else "log2"
        frame = frame.with_columns(
            signals.as_fraction(frame[name]) for name in signals.SHARED_SIGNALS if name in self.signals
        )
        empty = [name for name in ("weight", *self.signals) if name in frame and frame[name].count() == 0]
        frame = frame.drop(empty)
        probes, samples = self._long(_widened(frame) if self.format.windows else frame, scale, names)
        plain = "wide table" if any(self.values.values()) else "long table"
        converted = ", converted to log2" if scale != "log2" else ""
        used = {*self.roles.values(), *self.values, *self.signals.values(), *self.bafs.values()}
        return Reading(
            path=self.path,
            probes=probes,
            format=self.format.title if self.format.signs else plain,
            columns=self._columns(),
            unused=tuple(name for at, name in enumerate(self.table.names) if at not in used and name),
            scale=(scales.SCALES[scale] if self.measure == "log2" else f"read {self.measure}s")
            + converted
            + (", with signs swapped" if self.options.dye_swap else ""),
            positions=coordinates.describe(),
            samples=tuple(samples),
            left_out=left_out,
            notes=(*self.notes, *(_wild_values(probes["log2"]) if self.measure == "log2" else ())),
        )

    def _columns(self) -> dict[str, str]:
        columns = {role: self.table.label(at) for role, at in (self.roles | self.signals).items()}
        if self.probe_map:
            theirs = self.probe_map.coordinates
            columns = {role: name for role, name in columns.items() if role not in PLACE_ROLES}
            columns |= {role: f"the map's {theirs.table.label(at)}" for role, at in theirs.roles.items()}
        return columns | {"value": listed(map(self.table.label, self.values), 4)}

    def _coordinates(self) -> Coordinates:
        one_based = self.options.one_based
        if one_based is None:
            one_based = True if re.search(r"\bcoords=1", self.table.preamble) else self.format.one_based
        unit, renames = self.options.position_unit, self.options.rename_chroms
        return Coordinates(self.table, self.roles, one_based, unit, self.format.chroms, renames)

    def _usable(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
        """The rows that are probes with a place, and how many others there were."""
        values = pl.col(*map(str, self.values))
        left_out = {}
        if "control" in frame.columns:
            height = frame.height
            frame = frame.filter(pl.col("control").cast(pl.Float64).fill_null(0) == 0)
            left_out["marked as control"] = height - frame.height
        if frame["chrom"].has_nulls():
            filled = pl.any_horizontal(values.is_not_null(), pl.col("start").is_not_null())
            reason = "without a single place in the map" if self.probe_map else "without a place"
            left_out[reason] = frame.select((pl.col("chrom").is_null() & filled).sum()).item()
            frame = frame.drop_nulls("chrom")
            if left_out[reason] > frame.height:
                self.notes.append(f"most rows are left out: {left_out[reason]:,} {reason}")
        if frame.is_empty():
            raise InputError("no probe has a chromosome and a position; give them with --probe-map FILE")
        if all(frame[str(column)].null_count() == frame.height for column in self.values):
            raise InputError(f"all values are missing in {listed(map(self.table.label, self.values))}")
        if "weight" in frame.columns and (frame["weight"] < 0).any():
            raise InputError(f"column {self.table.label(self.roles['weight'])} holds negative weights")
        return frame, {reason: rows for reason, rows in left_out.items() if rows}

    def _refuse_hidden_samples(self, frame: pl.DataFrame) -> None:
        """Samples under a heading that is not known would be merged into one."""
        used = {at for role, at in self.roles.items() if role not in ("probe", "gene")} | set(self.values)
        used |= set(self.signals.values())
        free = {str(at): (at, _KINDS["sample"]) for at in range(len(self.table.names)) if at not in used}
        if not free or self.options.sample_name:
            return
        if column := hidden_sample_column(frame.select(PLACE), lambda: self.table.read(free)):
            name = self.table.label(int(column))
            raise InputError(
                f"places repeat for each value of column {name}; pass --column sample={name} if it tells"
                " samples apart, or --sample-name NAME if all rows are one sample"
            )

    def _drop_whole_numbers(self, frame: pl.DataFrame) -> None:
        """Among columns of measurements, one of whole numbers is an index, a count or a flag."""
        if len(self.values) == 1 or "value" in self.options.columns:
            return
        suspects = [
            at for at in self.values if all(re.fullmatch(r"-?\d+([.,]0)?", c) for c in self.table.top(at))
        ]
        glances = {column: scales.glance(frame[str(column)]) for column in suspects}
        whole = [
            at for at, some in glances.items() if len(some) > 9 and np.ptp(some) and not np.any(some % 1)
        ]
        if whole and len(whole) < len(self.values):
            self.values = {column: name for column, name in self.values.items() if column not in whole}
            self.notes.append(
                f"whole numbers are not taken as samples: {listed(map(self.table.label, whole))}"
            )

    def _scale(self, frame: pl.DataFrame) -> str:
        if self.options.scale:
            return self.options.scale
        looks = {column: scales.look_of(frame[str(column)]) for column in self.values}
        scale = self.format.scale or self.stated_scale or self._named_scale()
        if scale in ("linear", "copies"):
            return scale
        found = [look for look, _ in looks.values()]
        if not scale and "copies" in self.format.tolerates and "copies" in found:
            unmeasured = sum(frame[str(column)].null_count() == frame.height for column in self.values)
            if found.count("log") == unmeasured and "counts" not in found:
                return "copies"
        for column, (look, median) in looks.items():
            top = self.table.top(column)
            counted = all(re.fullmatch(r"-?[0-9]+", cell) for cell in top)
            if look == "log" and counted and self.values[column] and len(top) > 9 and set(top) != {"0"}:
                look = "codes"
            if look == "log" or (self.format.scale and look != "counts"):
                continue
            if look == "copies" or counted or look not in self.format.tolerates:
                raise InputError(
                    f"the values in column {self.table.label(column)} {scales.objection(look, median)}"
                )
            self.notes.append("hardly any value is negative, which is unusual for log-ratios")
        return scale or "log2"

    def _named_scale(self) -> str | None:
        """The logarithm that the columns of values name, or else the file's name."""
        named = {scale for column in self.values for scale in scales.named_in(self.table.names[column])}
        if len(named) > 1 and "ln" not in named:
            raise InputError("the columns name different logarithms; choose some with --column value=NAME")
        # LN is also the usual name for a sample from a lymph node.
        if "ln" in named and any(self.values.values()):
            named.remove("ln")
        if not named and scales.named_in(stem(self.path)) == ["log10"]:
            self.notes.append("the scale is taken from the file's name")
            return "log10"
        if not named and [self.table.keys[column] for column in self.values] == ["logratio"]:
            self.notes.append("the column names no base; if it is Agilent's LogRatio, pass --scale log10")
        return named.pop() if named else None

    def _long(
        self, frame: pl.DataFrame, scale: str, names: list[str] | None
    ) -> tuple[pl.DataFrame, list[str]]:
        """A row for each sample and probe. A wide table's samples share the memory of their places."""
        values = scales.to_log2(pl.col(*map(str, self.values)), scale)
        if self.measure == "log2" and (scale != "log2" or self.options.dye_swap):
            frame = frame.with_columns(-values + 0.0 if self.options.dye_swap else values)
        is_long = "sample" in frame.columns
        names = names or self._sample_names()
        if self.options.sample_name:
            if len(names) > 1:
                raise InputError(f"--sample-name is for one sample, and this file has {listed(names)}")
            names, is_long = [self.options.sample_name], False
        carried = [role for role in (*_CARRIED, *self.signals) if role in frame.columns]
        parts = [
            frame[[*PLACE, str(column), *carried]]
            .rename({str(column): self.measure})
            .hstack([frame[str(self.bafs[column])].alias("baf")] if column in self.bafs else [])
            .insert_column(
                0, frame["sample"] if is_long else pl.Series("sample", [name]).new_from_index(0, frame.height)
            )
            for column, name in zip(self.values, names, strict=False)
        ]
        return pl.concat(parts, how="diagonal", rechunk=False), names

    def _sample_names(self) -> list[str]:
        if named := [name for name in self.values.values() if name]:
            return tidied(self.table, named)
        if stated := self.format.sample and re.search(self.format.sample, self.table.preamble):
            return tidied(self.table, [stated[1]])
        return [re.sub(self.format.sample_suffix or "$", "", stem(self.path)) or stem(self.path)]


def _join_chunks(frame: pl.DataFrame) -> None:
    """Calling needs contiguous numbers. Joined here, one column at a time, they are never held twice."""
    if frame.height > _LARGE:
        for at in (at for at, dtype in enumerate(frame.dtypes) if dtype.is_numeric()):
            frame.replace_column(at, frame.to_series(at).rechunk())


def _wild_values(log2: pl.Series) -> list[str]:
    widest = max(abs(cast(float, extreme or 0.0)) for extreme in (log2.min(), log2.max()))
    return (
        [f"a value lies {widest:g} from zero; if that marks missing ones, write NA"] if widest >= 99 else []
    )


def _widened(frame: pl.DataFrame) -> pl.DataFrame:
    """Gives windows their length, if most follow each other at one distance."""
    steps = frame["start"].diff().drop_nulls()
    step = steps.sort()[len(steps) // 2] if len(steps) else 0
    regular = step > 0 and 2 * (steps == step).sum() > len(steps)
    return frame.with_columns(end=pl.col("start") + step) if regular else frame
