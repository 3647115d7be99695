"""Tests which categories of features the calls hit more, or less, than chance would."""

from functools import cache
from typing import Literal, cast, get_args

import numpy as np
import polars as pl

from parsicnv.analysis.annotation import checked_features
from parsicnv.analysis.categories import Categories, by_column, by_terms
from parsicnv.analysis.inputs import CHANGES, CalledProbes, Calls, Measured
from parsicnv.analysis.permutation import check_permutations, circular_shifts, westfall_young
from parsicnv.data.frames import GAIN, LOSS, STATE, Probes
from parsicnv.data.intervals import Axis, Spans, runs
from parsicnv.data.sample import Floats, Indices, Mask
from parsicnv.errors import InputError
from parsicnv.options import check_choice

UNITS = ("probes", "features")
NULLS = ("rotation", "hypergeometric")
Alternative = Literal["two-sided", "greater", "less"]
ALTERNATIVES = get_args(Alternative)
MAX_COUNTS = 50_000_000

type Columns = dict[str, Floats]


def enrich(
    calls: Calls,
    features: pl.DataFrame,
    terms: pl.DataFrame | None = None,
    *,
    probes: Probes | None = None,
    by: str | None = None,
    unit: str | None = None,
    null: str = "rotation",
    alternative: str = "two-sided",
    rotations: int = 1000,
    seed: int = 0,
) -> pl.DataFrame:
    """One row for each sample, state and category, the most significant first.

    A row gives the category's `size`, how much of that is `observed` and `expected` in calls, their ratio as
    `fold`, then `z`, `p`, and `q`, which is corrected for the number of categories. `total_size` and
    `total_observed` count over all probes or features.

    Args:
        calls: A result; or any tool's segments, with their `probes`.
        terms: A frame of `gene` and `term`, as from `read_terms`. The terms are then the categories.
        by: Else this column of the features is: by default `superfamily` if all have one, or `type`.
        unit: Count called `probes` (the default for `type`), or affected `features`.
        null: `rotation` turns the calls along each chromosome's probes, and keeps their runs.
            `hypergeometric` is the paper's random set of as many probes or features: too generous for runs.
        alternative: `two-sided`; `greater` for over-representation alone; or `less`.
    """
    check_choice("unit", unit, (*UNITS, None))
    check_choice("null", null, NULLS)
    check_choice("alternative", alternative, ALTERNATIVES)
    check_permutations("rotations", rotations, seed)
    measured = Measured(calls, probes)
    features = checked_features(features, measured.probes)
    if terms is None:
        all_transposons = "superfamily" in features.columns and not features["superfamily"].has_nulls()
        by = by or ("superfamily" if all_transposons else "type")
    elif by is not None:
        raise InputError("sort the features by a column or by terms, not both")
    categories = by_column(features, str(by)) if terms is None else by_terms(features, terms)
    unit = unit or ("probes" if by == "type" else "features")
    if null == "rotation" and rotations * categories.table.height > MAX_COUNTS:
        most = MAX_COUNTS // categories.table.height
        raise InputError(f"{categories.table.height:,} categories allow at most {most:,} rotations")
    axis, tables = Axis(), []
    for sample in measured.samples:
        called = measured.called_probes(sample, axis)
        counter = _CategoryCounter(called, axis.place(categories.features), categories, unit)
        counts = counter.counts(rotations if null == "rotation" else 0, seed)
        for state, found in zip(CHANGES, counts, strict=True):
            observed, total = found[0, :-1], int(found[0, -1])
            tests = (
                _rotation_test(found, alternative)
                if null == "rotation"
                else _exact_test(observed, counter.sizes, total, counter.total, alternative)
            )
            table = categories.table[counter.present].with_columns(
                size=counter.sizes, observed=observed, **tests
            )
            fold = (pl.col("observed") / pl.col("expected")).fill_nan(None)
            table = table.select(
                pl.lit(sample).alias("sample"),
                pl.lit(state, STATE).alias("state"),
                *categories.table.columns,
                pl.lit(unit).alias("unit"),
                *("size", "observed", "expected", fold.alias("fold"), "z", "p", "q"),
                total_size=pl.lit(counter.total, pl.Int64),
                total_observed=pl.lit(total, pl.Int64),
            )
            tables.append(table.sort("q", "p", -pl.col("z"), "category"))
    return pl.concat(tables)


class _CategoryCounter:
    """Counts what one sample's calls hit in each category, under any circular shift.

    Features become ranges of probes, and running sums give the called probes in any range. The sums go twice
    around each chromosome, so a rotation only moves the ranges. Losses and gains share the two halves of one
    64-bit number, which counts both at the price of one.
    """

    def __init__(self, called: CalledProbes, features: Spans, categories: Categories, unit: str) -> None:
        self._by_probes, self._chroms = unit == "probes", runs(called.spans.chrom)
        ranges, chrom, measurable = _probe_ranges(called.spans, features)
        if self._by_probes:
            measurable &= ranges.length > 0
        kept = measurable[categories.feature]
        feature, category = categories.feature[kept], categories.category[kept]
        if not len(feature):
            raise InputError(f"sample {called.sample}: no feature lies where the probes are")
        if self._by_probes:
            # One range for each stretch of probes in a category, so that none counts twice.
            offset = (category * len(self._chroms) + chrom[feature]) * (len(called.spans) + 1)
            union = Spans(ranges.start[feature] + offset, ranges.end[feature] + offset).merged()
            group, start = np.divmod(union.start, len(called.spans) + 1)
            category, chrom = np.divmod(group, len(self._chroms))
            ranges, self.total = Spans(start, start + union.length), len(called.spans)
        else:
            used = np.flatnonzero(np.bincount(feature))
            used = used[ranges[used].order()]
            rank = np.empty(len(features), dtype=np.int64)
            rank[used] = np.arange(len(used))
            ranges, chrom, self._member, self.total = ranges[used], chrom[used], rank[feature], len(used)
            # A feature between two probes is affected if both are called.
            between = ranges.length == 0
            ranges = Spans(ranges.start - between, ranges.end + between)
            self._needed = np.repeat(1 + between, 2).astype(np.int32)
        groups = runs(category)
        self._firsts, self.present = groups.start, category[groups.start]
        self.sizes = np.add.reduceat(ranges.length, groups.start) if self._by_probes else groups.length
        offset = self._chroms.start[chrom]
        self._ranges, self._chrom = Spans(ranges.start + offset, ranges.end + offset), chrom
        self._flags = np.column_stack([called.state == LOSS, called.state == GAIN]).astype(np.int32)
        self._sums = np.append(0, np.cumsum(_twice_around(self._flags.view(np.int64).ravel(), self._chroms)))

    def counts(self, rotations: int, seed: int) -> Indices:
        """By state; then as observed and in each rotation; then by category, with the total last."""
        counts = np.empty((1 + rotations, len(self.present) + 1), dtype=np.int64)
        self._count(np.zeros(len(self._chroms), dtype=np.int64), counts[0])
        for row, shifts in zip(
            counts[1:], circular_shifts(self._chroms.length, rotations, seed), strict=True
        ):
            self._count(shifts, row)
        return counts.view(np.int32).reshape(*counts.shape, 2).transpose(2, 0, 1).astype(np.int64)

    def _count(self, shifts: Indices, out: Indices) -> None:
        moved = shifts.take(self._chrom)
        within = self._sums.take(self._ranges.end + moved) - self._sums.take(self._ranges.start + moved)
        if self._by_probes:
            out[:-1], out[-1] = np.add.reduceat(within, self._firsts), self._sums[-1] // 2
        else:
            affected = (within.view(np.int32) >= self._needed).astype(np.int32).view(np.int64)
            out[:-1], out[-1] = np.add.reduceat(affected.take(self._member), self._firsts), affected.sum()


def _probe_ranges(probes: Spans, features: Spans) -> tuple[Spans, Indices, Mask]:
    """The probes that each feature overlaps, its chromosome's rank, and whether probes reach it at all."""
    chroms = runs(probes.chrom)
    # A probe that encloses another is cut to that one's end, which keeps the ends in order.
    ends = np.minimum.accumulate(probes.end[::-1])[::-1]
    ranges = Spans(
        np.searchsorted(ends, features.start, "right"), np.searchsorted(probes.start, features.end)
    )
    extents = Spans(probes.start[chroms.start], ends[chroms.end - 1])
    chrom = features.first_overlap(extents)
    return ranges, chrom, chrom >= 0


def _twice_around(values: Indices, chroms: Spans) -> Indices:
    doubled = np.empty(2 * len(values), dtype=np.int64)
    for offset in (chroms.start, chroms.end):
        doubled[np.arange(len(values)) + np.repeat(offset, chroms.length)] = values
    return doubled


def _rotation_test(found: Indices, alternative: str) -> Columns:
    """Compares shares, not counts: calls that favour transposons do not favour every superfamily for that."""
    counts, totals = found[:, :-1], found[:, -1:]
    expected = totals * (counts.sum(axis=0) / max(int(totals.sum()), 1))
    # Rotations that hit more features scatter more, so each is brought to the scale of the average one.
    excess = (counts - expected) * np.sqrt((totals.mean() + 1) / (totals + 1))
    # Without the 1, a single hit in a tiny category would set the highest z of most rotations.
    z = excess / np.sqrt(np.mean(excess**2, axis=0) + 1)
    statistics = {"two-sided": np.abs, "greater": np.positive, "less": np.negative}[alternative](z)
    p, q = westfall_young(statistics[0], statistics[1:])
    return {"expected": expected[0], "z": z[0], "p": p, "q": q}


def _exact_test(observed: Indices, sizes: Indices, drawn: int, total: int, alternative: str) -> Columns:
    """The paper's null hypothesis, a random set of as many probes or features, by Fisher's exact test."""
    from scipy.stats import false_discovery_control, fisher_exact

    @cache
    def exact_p(hits: int, size: int) -> float:
        table = np.array([[hits, size - hits], [drawn - hits, total - size - drawn + hits]])
        return float(fisher_exact(table, cast(Alternative, alternative)).pvalue)

    p = np.array(list(map(exact_p, observed.tolist(), sizes.tolist(), strict=True)))
    expected = sizes * drawn / total
    spread = np.sqrt(expected * (1 - sizes / total) * (total - drawn) / max(total - 1, 1))
    z = (observed - expected) / np.where(spread > 0, spread, 1)
    return {"expected": expected, "z": z, "p": p, "q": false_discovery_control(p)}
