"""Calls of whole chromosome arms."""

import polars as pl

from parsicnv.analysis.annotation import checked_features
from parsicnv.analysis.inputs import CHANGES, Calls, as_segments, in_genome_order, with_class
from parsicnv.data.frames import STATE
from parsicnv.data.intervals import Axis
from parsicnv.errors import InputError
from parsicnv.options import check_number

# A few genes of a panel say nothing of their whole arm.
_LEAST_COVERED = 0.25


def arms(calls: Calls, bands: pl.DataFrame, *, overlap: float = 0.5) -> pl.DataFrame:
    """One row for each sample and chromosome arm that its segments reach.

    `covered` is the share of the arm within segments. `loss` and `gain` are shares of that part, and `log2`
    is its mean level.
    An arm of which less than a quarter is covered has no state. The centromere belongs to neither arm.

    Args:
        calls: A result, or any tool's segments with the neutral ones.
        bands: UCSC's cytobands, from `read_features`.
        overlap: An arm's `state` is a loss or gain where that share is above this one.
    """
    check_number("overlap", overlap, 0.5, 0.999)
    segments = with_class(as_segments(calls))
    table, axis = arm_table(checked_features(bands, segments)), Axis()
    segment_spans, arm_spans = axis.place(segments), axis.place(table)
    segment, arm = segment_spans.overlaps(arm_spans)
    pairs = segments.select("sample", "state", "log2")[segment].hstack(table[arm])
    pairs = pairs.with_columns(bases=segment_spans[segment].shared_bases(arm_spans[arm]))
    bases = pl.col("bases")
    shares = {state: bases.filter(pl.col("state") == state).sum() / bases.sum() for state in CHANGES}
    summed = pairs.group_by("sample", *table.columns, maintain_order=True).agg(
        log2=(pl.col("log2") * bases).sum() / bases.filter(pl.col("log2").is_not_null()).sum(),
        **shares,
        covered=bases.sum() / (pl.first("end") - pl.first("start")),
    )
    changed = [pl.when(pl.col(state) > overlap).then(pl.lit(state)) for state in CHANGES]
    called = pl.coalesce(*changed, pl.lit("neutral"))
    state = pl.when(pl.col("covered") >= _LEAST_COVERED).then(called).cast(STATE).alias("state")
    return summed.select("sample", *table.columns, pl.col("log2").fill_nan(None), state, *CHANGES, "covered")


def arm_table(bands: pl.DataFrame) -> pl.DataFrame:
    """`arm`, such as 8q, with `chrom`, `start` and `end`."""
    if not {"name", "stain"} <= set(bands.columns):
        raise InputError("arms need cytobands, such as UCSC's cytoBand.txt; these features have no stains")
    side = pl.col("name").str.extract(r"([pq])[0-9.]*$")
    outside_centromere = bands.filter(pl.col("stain") != "acen", side.is_not_null())
    merged = outside_centromere.group_by("chrom", side).agg(pl.min("start"), pl.max("end"))
    name = pl.col("chrom").str.replace(r"(?i)^chr", "") + pl.col("name")
    return in_genome_order(merged.select(name.alias("arm"), "chrom", "start", "end"))
