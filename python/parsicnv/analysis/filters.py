"""Leaves out calls that are too small, too doubtful, or in regions that the user distrusts."""

from dataclasses import replace
from typing import overload

import numpy as np
import polars as pl

from parsicnv.analysis.inputs import Calls, as_regions, as_segments, by_sample, on_same_chromosomes
from parsicnv.data.frames import STATE
from parsicnv.data.intervals import Axis
from parsicnv.errors import InputError
from parsicnv.options import check_number
from parsicnv.results.result import Result

# The usual rule for lists of artefacts and common variants: a call goes if half of it lies in them.
_EXCLUDED_SHARE = 0.5


@overload
def filter_calls(
    calls: Result,
    *,
    min_size: int = ...,
    min_probes: int = ...,
    min_confidence: float = ...,
    exclude: pl.DataFrame | None = ...,
) -> Result: ...
@overload
def filter_calls(
    calls: pl.DataFrame,
    *,
    min_size: int = ...,
    min_probes: int = ...,
    min_confidence: float = ...,
    exclude: pl.DataFrame | None = ...,
) -> pl.DataFrame: ...
def filter_calls(
    calls: Calls,
    *,
    min_size: int = 0,
    min_probes: int = 0,
    min_confidence: float = 0.0,
    exclude: pl.DataFrame | None = None,
) -> Calls:
    """The result or segments without the losses and gains that fail a filter. Neutral segments stay.

    What it returns goes to any export, analysis or plot. In a result, the probes of a call that is left out
    become neutral.

    Args:
        min_size: In bases.
        exclude: Regions. A call is left out if at least half of it lies in them.
    """
    check_number("min_size", min_size, 0)
    check_number("min_probes", min_probes, 0)
    check_number("min_confidence", min_confidence, 0, 1)
    segments = as_segments(calls)
    fails = segments["end"] - segments["start"] < min_size
    for column, least in (("n_probes", min_probes), ("confidence", min_confidence)):
        if least:
            fails |= _known(segments, column) < least
    if exclude is not None:
        regions = as_regions(exclude, "the regions to leave out")
        regions, axis = on_same_chromosomes(segments, regions, None), Axis()
        fails |= pl.Series(axis.place(segments).mostly_within(axis.place(regions), _EXCLUDED_SHARE))
    fails = (fails & (segments["state"] != "neutral")).fill_null(False)
    if not isinstance(calls, Result):
        return segments.filter(~fails)
    return _without(calls, fails) if fails.any() else calls


def _known(segments: pl.DataFrame, column: str) -> pl.Series:
    values = segments.get_column(column, default=pl.repeat(None, segments.height, eager=True))
    if values.filter(segments["state"] != "neutral").has_nulls():
        raise InputError(f"the calls cannot be filtered by {column}, since not all of them have that column")
    return values.cast(pl.Float64)


def _without(result: Result, fails: pl.Series) -> Result:
    kept, axis = result.segments.filter(~fails), Axis()
    probes_of = by_sample(result.probes.select("sample", "chrom", "start", end="start").with_row_index("row"))
    was_called = np.zeros(result.probes.height, dtype=bool)
    for sample, dropped in by_sample(result.segments.filter(fails)).items():
        own = probes_of[sample]
        was_called[own["row"].to_numpy()] = axis.place(own).first_overlap(axis.place(dropped)) >= 0
    state = pl.when(pl.Series(was_called)).then(pl.lit("neutral", STATE)).otherwise("state")
    is_call = pl.col("state") != "neutral"
    counts = kept.group_by("sample").agg(
        n_losses=(pl.col("state") == "loss").sum().cast(pl.Int64),
        n_gains=(pl.col("state") == "gain").sum().cast(pl.Int64),
        share_called=pl.col("n_probes").filter(is_call).sum() / pl.sum("n_probes"),
    )
    samples = result.samples.update(counts, on="sample")
    return replace(result, segments=kept, probes=result.probes.with_columns(state=state), samples=samples)
