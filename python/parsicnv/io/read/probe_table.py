"""Reads the probes of one table, as its format and the user's options say."""

import re
from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from parsicnv.data.repeats import hidden_sample_column
from parsicnv.errors import InputError, listed
from parsicnv.io.read import scales
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.formats.arrays import AGILENT_FLAGS
from parsicnv.io.read.formats.base import Format, Traits, chromosome_lengths
from parsicnv.io.read.formats.registry import TABLE
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.places import PLACE, Coordinates, closed_intervals, sample_names, tidy_names
from parsicnv.io.read.probe_map import ProbeMap
from parsicnv.io.read.reading import Reading
from parsicnv.io.read.roles import PLACE_ROLES, assign, require_place
from parsicnv.io.read.tracks import as_fractions
from parsicnv.io.read.value_scale import settle_scale
from parsicnv.io.read.values import SHARED_SIGNALS, find_values, number_kind
from parsicnv.io.table import Kind, Table, cells

_KEPT_ROLES: dict[str, Kind] = {"weight": "number", "gene": "text", "probe": "text", "target": "text"}
_ROLE_KINDS: dict[str, Kind] = _KEPT_ROLES | {"sample": "text", "track": "text", "control": "number"}
_MANY_ROWS = 4_000_000
_IMPLAUSIBLE_LOG2 = 99


@dataclass
class ProbeTable:
    """While it is read, a column of values is named by its index in the table, and any other by its role."""

    path: str
    table: Table
    format: Format
    options: ReadOptions
    probe_map: ProbeMap | None = None
    stated_scale: str | None = None
    """What the file's own description says."""

    def __post_init__(self) -> None:
        table, chosen = self.table, self.options.columns
        table.require_rows()
        # The values come first, so that a format's column of values is not taken for something else.
        usual = (
            {"value": ()} | ROLES | {role: tuple(keys.split()) for role, keys in self.format.columns.items()}
        )
        if self.probe_map:
            chosen = {role: name for role, name in chosen.items() if role not in PLACE_ROLES}
        self.roles = assign(table, usual, chosen)
        if self.probe_map:
            self.roles.setdefault("probe", 0)
        else:
            require_place(table, self.roles, ", or give the probes' places with --probe-map FILE")
        if "target" in table.keys and _are_booleans(table.top(table.keys.index("target"))):
            self.roles["target"] = table.keys.index("target")
        self.values = find_values(table, self.roles, self.format, self.options)
        self.values.scale = self.values.scale or self.stated_scale
        self.roles.pop("value", None)
        self.flags = [table.keys.index(flag) for flag in AGILENT_FLAGS if flag in table.keys]

    def read(self) -> Reading:
        coordinates = self.probe_map.coordinates if self.probe_map else self._coordinates()
        frame = self._read_rows(coordinates)
        frame, samples = self._with_samples(frame)
        self._drop_whole_number_columns(frame)
        scale = self.options.scale or settle_scale(
            Traits(self.table, self.path),
            self.format,
            self.values,
            {column: frame[str(column)] for column in self.values.samples},
        )
        self._refuse_negative(frame, scale)

        height = frame.height
        frame, left_out = self._usable_rows(frame)
        if "sample" in frame.columns and frame.height < height:
            samples = cells.distinct(frame["sample"])
        _join_chunks(frame)
        frame = self._tidy_signals(self._without_flagged_values(frame))
        if scale not in scales.COVERAGE_COLUMNS:
            frame = self._as_log2(frame, scale)
        probes, samples = self._as_long(frame, scales.COVERAGE_COLUMNS.get(scale, "log2"), samples)

        used = {*self.roles.values(), *self.values.all_columns(), *self.flags}
        plain_title = "wide table" if any(self.values.samples.values()) else "long table"
        return Reading(
            path=self.path,
            probes=self.format.complete(probes),
            format=plain_title if self.format is TABLE else self.format.title,
            columns=self._describe_columns(),
            unused=tuple(name for column, name in enumerate(self.table.names) if column not in used and name),
            scale=self._describe_scale(scale),
            positions=coordinates.describe(),
            samples=tuple(samples),
            left_out=left_out,
            notes=tuple(self.values.notes),
            chromosome_lengths=chromosome_lengths(self.table),
        )

    def _coordinates(self) -> Coordinates:
        options = self.options
        stated = True if re.search(r"\bcoords=1", self.table.preamble) else self.format.one_based
        return Coordinates(
            self.table,
            self.roles,
            one_based=stated if options.one_based is None else options.one_based,
            unit=options.position_unit,
            chrom_codes=self.format.chrom_codes,
            renames=options.rename_chroms,
            evidence=closed_intervals if options.one_based is None and not stated else None,
        )

    def _read_rows(self, coordinates: Coordinates) -> pl.DataFrame:
        wanted = {role: (self.roles[role], kind) for role, kind in _ROLE_KINDS.items() if role in self.roles}
        measure = scales.COVERAGE_COLUMNS.get(
            self.options.scale or self.values.scale or self.format.scale or ""
        )
        for column in self.values.samples:
            wanted[str(column)] = column, number_kind(self.table, column, measure) if measure else "logarithm"
        for signals in (self.values.signals, *self.values.own_signals.values()):
            for signal, column in signals.items():
                wanted[str(column)] = column, number_kind(self.table, column, signal)
        wanted |= {f"flag {column}": (column, "text") for column in self.flags}
        if self.probe_map:
            frame = self.probe_map.place(self.table.read(wanted))
        else:
            frame = coordinates.read(wanted)
            coordinates.refuse_reversed(frame)
        return frame.rename({str(column): signal for signal, column in self.values.signals.items()})

    def _with_samples(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        """The frame with a tidy `sample` column, if the table has one, and the names in that."""
        if "sample" in self.roles:
            column, names = sample_names(self.table, self.roles["sample"], frame)
            return frame.with_columns(column), names
        if "track" in self.roles and len(names := cells.distinct(frame["track"])) > 1:
            return frame.rename({"track": "sample"}), names
        if self.format is TABLE and len(self.values.samples) == 1 and not self.options.sample_name:
            self._refuse_hidden_samples(frame)
        return frame, []

    def _refuse_hidden_samples(self, frame: pl.DataFrame) -> None:
        """Samples under a heading that is not known would be merged into one."""
        used = {column for role, column in self.roles.items() if role not in ("probe", "gene")}
        free = sorted(set(range(len(self.table.names))) - used - self.values.all_columns())
        wanted: dict[str, tuple[int, Kind]] = {str(column): (column, "text") for column in free}
        if free and (column := hidden_sample_column(frame.select(PLACE), lambda: self.table.read(wanted))):
            name = self.table.label(int(column))
            raise InputError(
                f"places repeat for each value of column {name};"
                f" pass --column sample={name} if it tells samples apart, or --sample-name NAME if all rows"
                " are one sample"
            )

    def _drop_whole_number_columns(self, frame: pl.DataFrame) -> None:
        """Among columns of ratios, one of whole numbers is an index, a count or a flag."""
        samples = self.values.samples
        is_coverage = (self.options.scale or self.values.scale) in scales.COVERAGE_COLUMNS
        if len(samples) == 1 or is_coverage or "value" in self.options.columns:
            return
        whole = []
        for column in samples:
            if all(re.fullmatch(r"-?\d+([.,]0)?", cell) for cell in self.table.top(column)):
                some = scales.subsample(frame[str(column)])
                if len(some) > 9 and np.ptp(some) and not np.any(some % 1):
                    whole.append(column)
        if whole and len(whole) < len(samples):
            self.values.samples = {column: name for column, name in samples.items() if column not in whole}
            self.values.notes.append(
                f"whole numbers are not taken as samples: {listed(map(self.table.label, whole))}"
            )

    def _refuse_negative(self, frame: pl.DataFrame, scale: str) -> None:
        names = {"weight": self.roles["weight"]} if "weight" in self.roles else {}
        if scale in scales.COVERAGE_COLUMNS:
            names |= {str(column): column for column in self.values.samples}
        for name, column in names.items():
            if (cast(float | None, frame[name].min()) or 0) < 0:
                what = "weights" if name == "weight" else scales.DESCRIPTIONS[scale]
                raise self.table.fault((frame[name] < 0).arg_true()[0], column, f"{what} cannot be negative")

    def _usable_rows(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
        """The rows that are probes with a place, and how many others there were, by reason."""
        names = [str(column) for column in self.values.samples]
        left_out = {}
        if "control" in frame.columns:
            height = frame.height
            frame = frame.filter(pl.col("control").cast(pl.Float64).fill_null(0) == 0)
            left_out["marked as control"] = height - frame.height
        if frame["chrom"].has_nulls():
            has_content = pl.any_horizontal(pl.col("start", *names).is_not_null())
            reason = "without a single place in the map" if self.probe_map else "without a place"
            left_out[reason] = frame.select((pl.col("chrom").is_null() & has_content).sum()).item()
            frame = frame.drop_nulls("chrom")
            if left_out[reason] > frame.height:
                self.values.notes.append(f"most rows are left out: {left_out[reason]:,} {reason}")
        if frame.is_empty():
            raise InputError("no probe has a chromosome and a position; give them with --probe-map FILE")
        if not any(frame[name].count() for name in names):
            raise InputError(
                f"all values are missing in {listed(map(self.table.label, self.values.samples))}"
            )
        return frame, {reason: rows for reason, rows in left_out.items() if rows}

    def _without_flagged_values(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self.flags:
            return frame
        is_flagged = pl.any_horizontal(cells.is_true(pl.col("^flag .*$")).fill_null(False))
        if count := frame.select(is_flagged.sum()).item():
            self.values.notes.append(
                f"the values of {count:,} saturated or non-uniform features are left out"
            )
        return frame.with_columns(pl.when(~is_flagged).then(str(column)) for column in self.values.samples)

    def _tidy_signals(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Gives the further columns their standard form, and drops those that hold nothing."""
        for name in [name for name in SHARED_SIGNALS if name in self.values.signals]:
            if (fractions := as_fractions(frame[name])) is not None:
                frame = frame.with_columns(fractions)
            else:
                label = self.table.label(self.values.signals.pop(name))
                self.values.notes.append(
                    f"column {label} holds neither fractions nor percentages and is not used"
                )
        for name in [name for name in ("gene", "probe") if name in self.roles]:
            if (frame[name].head() != frame[name].head().str.strip_chars()).any():
                frame = frame.with_columns(pl.col(name).str.strip_chars())
        if "target" in self.roles:
            frame = frame.with_columns(cells.is_true(pl.col("target")).alias("target"))
        if "gene" in self.roles and not self.table.top(self.roles["gene"]):
            frame = frame.with_columns(pl.when(~cells.missing(pl.col("gene"))).then("gene"))
        if "weight" in self.roles and frame["weight"].max() == 0:
            self.values.notes.append("the weights are all zero and are not used")
            frame = frame.drop("weight")
        optional = [name for name in ("weight", "gene", *self.values.signals) if name in frame.columns]
        return frame.drop([name for name in optional if not frame[name].count()])

    def _as_log2(self, frame: pl.DataFrame, scale: str) -> pl.DataFrame:
        """Minus infinity stays, as the sign of no reads. Plus infinity means that the reference has none."""
        names = [str(column) for column in self.values.samples]
        values = pl.col(*names)
        if scale != "log2" or self.options.dye_swap:
            log2 = scales.to_log2(values, scale)
            frame = frame.with_columns(-log2 + 0.0 if self.options.dye_swap else log2)
        if _widest(frame, names) < _IMPLAUSIBLE_LOG2:
            return frame
        measured = values.replace({scales.LOG2_OF_SMALLEST_FLOAT: scales.LOG2_OF_ZERO, np.inf: None})
        frame = frame.with_columns(measured)
        if (widest := _widest(frame.select(values.replace(-np.inf, None)), names)) >= _IMPLAUSIBLE_LOG2:
            self.values.notes.append(
                f"a value lies {widest:g} from zero; if that marks missing ones, write NA"
            )
        return frame

    def _as_long(self, frame: pl.DataFrame, measure: str, names: list[str]) -> tuple[pl.DataFrame, list[str]]:
        """A row for each sample and probe. A wide table's samples share the memory of their places."""
        has_sample_column = len(names) > 1
        names = names or self._headed_samples()
        if self.options.sample_name:
            if len(names) > 1:
                raise InputError(
                    f"the name that was given is for one sample, and this file has {listed(names)}"
                )
            names = [self.options.sample_name]
        places = [frame[name] for name in PLACE]
        shared = [
            frame[name] for name in (*_KEPT_ROLES, *self.values.signals) if name in frame and name != measure
        ]
        parts = []
        for column, name in zip(self.values.samples, names, strict=False):
            own = {measure: column, **dict(sorted(self.values.own_signals.get(column, {}).items()))}
            values, *signals = (frame[str(index)].alias(signal) for signal, index in own.items())
            part = pl.DataFrame([*places, values, *shared, *signals])
            # A literal column takes no memory for its rows.
            sample = frame["sample"] if has_sample_column else pl.lit(name, pl.String).alias("sample")
            parts.append(part.select_seq(sample, pl.all()))
        return pl.concat(parts, how="diagonal", rechunk=False), names

    def _headed_samples(self) -> list[str]:
        headed = [name for name in self.values.samples.values() if name]
        return tidy_names(self.table, headed) if headed else [self.format.sample_of(self.table, self.path)]

    def _describe_columns(self) -> dict[str, str]:
        columns = {role: self.table.label(column) for role, column in self.roles.items()}
        if self.probe_map:
            mapped = self.probe_map.coordinates
            columns = {role: name for role, name in columns.items() if role not in PLACE_ROLES}
            columns |= {
                role: f"the map's {mapped.table.label(column)}" for role, column in mapped.roles.items()
            }
        columns["value"] = listed(map(self.table.label, self.values.samples), 4)
        columns |= {signal: self.table.label(column) for signal, column in self.values.signals.items()}
        for own in list(self.values.own_signals.values())[:1]:
            columns |= dict.fromkeys(sorted(own), "each sample's own")
        return columns

    def _describe_scale(self, scale: str) -> str:
        described = scales.DESCRIPTIONS[scale] + (
            f" of {self.format.direction}" if self.format.direction else ""
        )
        if scale in scales.COVERAGE_COLUMNS:
            return described
        converted = ", converted to log2" if scale != "log2" else ""
        return described + converted + (", with signs swapped" if self.options.dye_swap else "")


def _are_booleans(top: list[str]) -> bool:
    return bool(top) and all(cell.lower() in ("true", "false") for cell in top)


def _widest(frame: pl.DataFrame, names: list[str]) -> float:
    """The largest distance from zero in these columns."""
    extremes = (extreme for name in names for extreme in (frame[name].min(), frame[name].max()))
    return max(abs(cast(float, extreme or 0.0)) for extreme in extremes)


def _join_chunks(frame: pl.DataFrame) -> None:
    """Calling needs contiguous numbers. Joined here, one column at a time, they are never held twice."""
    if frame.height > _MANY_ROWS:
        for index, dtype in enumerate(frame.dtypes):
            if dtype.is_numeric():
                frame.replace_column(index, frame.to_series(index).rechunk())
