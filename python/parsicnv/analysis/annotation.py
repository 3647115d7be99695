"""What segments hit: genes, transposons, cytobands or any other features."""

import warnings

import numpy as np
import polars as pl

from parsicnv.analysis.inputs import Calls, as_regions, as_segments, on_same_chromosomes
from parsicnv.data.intervals import Axis, Spans, runs
from parsicnv.data.sample import Indices
from parsicnv.errors import listed
from parsicnv.options import check_choice
from parsicnv.results.result import Result

VIEWS = ("pair", "segment", "feature")

# With this many separate features on a chromosome, they are taken to run along all of it.
_MIN_FEATURES_FOR_AN_END = 200


class BuildWarning(UserWarning):
    """The probes and the annotation seem to be on different genome builds."""


def annotate(
    segments: Calls, features: pl.DataFrame, *, per: str = "pair", neutral: bool | None = None
) -> pl.DataFrame:
    """Joins segments to the features that they overlap by at least one base.

    Args:
        segments: Any regions, or a result for its segments.
        per: What a row stands for.
            `pair`: a segment's columns, then a feature's, and their `overlap` in bases. Where both have
            a column, such as `start` and `end`, the feature's name starts with `feature_`.
            `segment`: every segment, with `n_features` and their names as `features`; for cytobands, `bands`.
            `feature`: each feature that a sample's losses or gains affect, with the share that is `covered`.
        neutral: Whether to annotate neutral segments too. By default they are, except `per` feature.
    """
    check_choice("per", per, VIEWS)
    regions = segments.segments if isinstance(segments, Result) else segments
    regions = as_segments(regions) if per == "feature" else as_regions(regions, "the segments")
    features, axis = checked_features(features, regions), Axis()
    if not (per != "feature" if neutral is None else neutral) and "state" in regions.columns:
        regions = regions.filter(pl.col("state").cast(pl.String).ne_missing("neutral"))
    segment_spans, feature_spans = axis.place(regions), axis.place(features)
    rows, hits = segment_spans.overlaps(feature_spans)
    if per == "segment":
        return _per_segment(regions, features, rows, hits)
    overlap = segment_spans[rows].shared_bases(feature_spans[hits])
    if per == "feature":
        pairs = regions.select("sample", "state")[rows].with_columns(row=hits, overlap=overlap)
        affected = pairs.group_by("sample", "state", "row", maintain_order=True).sum()
        covered = np.minimum(
            affected["overlap"].to_numpy() / feature_spans.length[affected["row"].to_numpy()], 1
        )
        described = _with_feature_columns(affected.select("sample", "state"), features[affected["row"]])
        return _with_feature_columns(described, pl.DataFrame({"covered": covered}))
    pairs = _with_feature_columns(regions[rows], features.drop("chrom")[hits])
    return _with_feature_columns(pairs, pl.DataFrame({"overlap": overlap}))


def checked_features(features: pl.DataFrame, measured: pl.DataFrame) -> pl.DataFrame:
    """The features, once they are known to share chromosomes with the probes or segments."""
    features = as_regions(features, "the features")
    features = on_same_chromosomes(measured, features, "the calls and the features")
    axis = Axis()
    reach = measured.group_by("chrom", maintain_order=True).agg(pl.max("start"), pl.max("end"))
    ours, theirs = axis.place(reach), axis.place(features)
    limits = np.full(len(axis.names), np.iinfo(np.int64).max)
    for ends in (_likely_ends(theirs), theirs[_reach_the_end(features)].merged()):
        last = ends[runs(ends.chrom).end - 1]
        limits[last.chrom] = last.end
    if beyond := reach["chrom"].filter(ours.end > limits[ours.chrom]).to_list():
        warnings.warn(
            f"probes lie beyond the end that the annotation gives to chromosome {listed(beyond)}: "
            "they are probably on another genome build, and the features named would then be wrong",
            BuildWarning,
            stacklevel=3,
        )
    return features


def _reach_the_end(features: pl.DataFrame) -> Indices:
    """The rows that state how long a chromosome is: its cytobands, or itself."""
    # NCBI's row for a chromosome is a region with an id such as NC_000007.13:1..159138663.
    is_sequence = (_text(features, "type") == "chromosome") | _text(features, "id").str.contains(
        ":1..", literal=True
    )
    whole = is_sequence & (pl.col("start") == 0)
    return features.select((whole | _is_band(features)).arg_true()).to_series().to_numpy()


def _likely_ends(features: Spans) -> Spans:
    """The last feature of each densely annotated chromosome, with the room that may follow it."""
    union = features.merged()
    chroms = runs(union.chrom)
    gaps = union.start - np.roll(union.end, 1)
    gaps[chroms.start] = union.position[chroms.start]
    last = union[chroms.end - 1]
    room = 2 * np.maximum.reduceat(gaps, chroms.start) + last.position // 50
    return Spans(last.start, last.end + room)[chroms.length >= _MIN_FEATURES_FOR_AN_END]


def _per_segment(
    segments: pl.DataFrame, features: pl.DataFrame, rows: Indices, hits: Indices
) -> pl.DataFrame:
    name = pl.coalesce(_text(features, "name"), _text(features, "id"))
    kinds = features.select("chrom", name=name, is_band=_is_band(features))
    chrom = pl.col("chrom").str.replace(r"(?i)^chr", "")
    band = pl.col("name").str.strip_prefix(chrom)
    names = kinds.select("is_band", name=pl.when("is_band").then(band).otherwise("name"))
    pairs = names[hits].with_columns(row=rows)
    added = pl.DataFrame({"row": np.arange(segments.height), "chrom": segments["chrom"]})
    if kinds["is_band"].any():
        ends = pairs.filter("is_band").group_by("row").agg(first=pl.first("name"), last=pl.last("name"))
        upto = pl.when(pl.col("first") != pl.col("last")).then("-" + pl.col("last")).otherwise(pl.lit(""))
        added = added.join(ends, on="row", how="left", maintain_order="left")
        added = added.select("row", "chrom", bands=chrom + pl.col("first") + upto)
    if kinds.is_empty() or not kinds["is_band"].all():
        joined = pl.col("name").drop_nulls().unique(maintain_order=True).str.join(",")
        lists = pairs.filter(~pl.col("is_band")).group_by("row").agg(n_features=pl.len(), features=joined)
        added = added.join(lists, on="row", how="left", maintain_order="left")
        added = added.with_columns(pl.col("n_features").fill_null(0).cast(pl.Int64))
    return _with_feature_columns(segments, added.drop("row", "chrom"))


def _is_band(features: pl.DataFrame) -> pl.Expr:
    return _text(features, "stain").is_not_null()


def _text(features: pl.DataFrame, column: str) -> pl.Expr:
    present = column in features.columns
    return pl.col(column).cast(pl.String) if present else pl.repeat(None, pl.len(), dtype=pl.String)


def _with_feature_columns(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """The two frames side by side. A name that both have gets the prefix `feature_` on the right."""
    for column in right:
        name = column.name
        while name in left.columns:
            name = f"feature_{name}"
        left = left.with_columns(column.alias(name))
    return left
