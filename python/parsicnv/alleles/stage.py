"""The stage between segmenting and calling. It runs where there are alleles or a purity to estimate."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.alleles.sites import has_alleles, sites_at
from parsicnv.alleles.tables import fit_summary, fit_tables, site_table
from parsicnv.data.facts import Tumour
from parsicnv.data.frames import PROBABILITIES
from parsicnv.data.sample import Sample
from parsicnv.methods.segmentation import Columns, Segmentation, breakpoint_intervals


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the core needs beside the log-ratios and the sites."""

    starts: list[int]
    states: list[int] | None
    confidences: list[float | None]
    resegment: bool
    autosomal: list[bool]
    normal_copies: list[int]
    estimate_purity: bool
    purity: float | None
    ploidy: float | None
    compression: float | None
    sequencing: bool


def with_alleles(
    sample: Sample,
    segments: Segmentation,
    probes: pl.DataFrame,
    alleles: pl.DataFrame | None,
    runner: _core.Runner,
    *,
    resegment: bool,
) -> Segmentation:
    """Gives the segments their alleles and copy numbers, and lets the baseline and the states follow the fit.

    Args:
        sample: As `prepare` gave it.
        segments: A method's segmentation of its log-ratios.
        probes: As `prepare` gave them. Their allele columns serve if `alleles` is None.
        alleles: The sample's sites, on positions of their own.
        runner: Runs the core.
        resegment: Whether breakpoints may be added, moved and dropped.
    """
    if alleles is None and has_alleles(probes):
        alleles = probes
    if alleles is None and sample.facts.purity != "estimate":
        return segments
    observed = sample.observed
    sites = None if alleles is None else sites_at(observed, alleles)
    found = _core.analyse_alleles(observed, sites, _request(sample, segments, resegment), runner)
    if found.sites is None and sample.facts.purity != "estimate":
        return segments

    fitted = (
        _resegmented(sample, segments, found.segments) if resegment else _restated(segments, found.segments)
    )
    columns = {**fitted.segment_columns, **_copy_numbers(found.segments, found.sites is not None)}
    tables, flags, tumour = dict(segments.tables), segments.flags, None
    if sites and found.sites:
        tables["alleles"] = site_table(observed, sites, found.sites)
        flags += ("normal mismatch",) * found.sites.mismatched_normal
    if found.tumour:
        best = found.tumour.solutions[0]
        tumour = Tumour(purity=best.purity, ploidy=found.baseline, compression=best.compression)
        tables |= fit_tables(found.tumour)
        flags += ("doubtful purity",) * found.tumour.doubtful
    elif sample.facts.purity == "estimate":
        flags += ("no tumour",)
    return replace(
        fitted,
        segment_columns=columns,
        summary={**segments.summary, **fit_summary(found, sample.facts)},
        tables=tables,
        shift=found.baseline_level if tumour else segments.shift,
        tumour=tumour,
        flags=flags,
    )


def _request(sample: Sample, segments: Segmentation, resegment: bool) -> Request:
    observed, facts, starts = sample.observed, sample.facts, segments.starts
    if observed is not sample:
        starts = np.searchsorted(np.flatnonzero(sample.present), starts)
    return Request(
        starts=starts.tolist(),
        states=None if segments.states is None else segments.states.tolist(),
        confidences=pl.Series(segments.segment_columns.get("confidence", [None] * len(starts))).to_list(),
        resegment=resegment,
        autosomal=observed.autosomal.tolist(),
        normal_copies=observed.normal_copies.tolist(),
        estimate_purity=facts.purity == "estimate",
        purity=None if facts.purity == "estimate" else facts.purity,
        ploidy=facts.ploidy,
        compression=facts.compression,
        sequencing=sample.is_sequencing,
    )


def _restated(segments: Segmentation, found: _core.AlleleSegments) -> Segmentation:
    """The method's own segments. Their levels and classes are left to calling, as the baseline may move."""
    columns = {name: one for name, one in segments.segment_columns.items() if name not in ("log2", "class")}
    return replace(segments, states=np.array(found.states, dtype=np.uint8), segment_columns=columns)


def _resegmented(sample: Sample, segments: Segmentation, found: _core.AlleleSegments) -> Segmentation:
    observed, starts = sample.observed, np.array(found.starts, dtype=np.int64)
    states, probabilities = np.array(found.states, dtype=np.uint8), np.array(found.probabilities)
    sizes = np.diff(starts, append=len(observed))
    fitted = Segmentation.from_starts(
        observed,
        starts,
        states,
        segment_columns={
            "confidence": probabilities[np.arange(len(states)), states],
            **breakpoint_intervals(sample, np.array(found.earliest), np.array(found.latest)),
        },
        probe_columns={name: np.repeat(probabilities[:, at], sizes) for at, name in enumerate(PROBABILITIES)},
    ).spread(sample)
    return replace(
        fitted, probe_columns={**segments.probe_columns, **fitted.probe_columns}, model=segments.model
    )


def _copy_numbers(found: _core.AlleleSegments, has_sites: bool) -> Columns:
    columns = {"copy_number": pl.Series(found.totals, dtype=pl.Int64)}
    if has_sites:
        columns["minor_copy_number"] = pl.Series(found.minors, dtype=pl.Int64)
        columns["baf"] = pl.Series(found.minor_fractions, dtype=pl.Float64)
        columns["loh"] = pl.Series(found.loh, dtype=pl.Boolean)
    return columns | {"cell_fraction": pl.Series(found.cell_fractions, dtype=pl.Float64)}
