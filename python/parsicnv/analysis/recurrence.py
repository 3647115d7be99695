"""How often a cohort gains or loses each place, and where that is more often than chance."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from parsicnv.analysis.annotation import checked_features
from parsicnv.analysis.inputs import (
    CHANGES,
    Calls,
    as_segments,
    by_sample,
    in_genome_order,
    only_extreme,
    state_codes,
)
from parsicnv.analysis.permutation import check_permutations, circular_shifts, empirical_p
from parsicnv.data.frames import STATE
from parsicnv.data.intervals import Axis, Spans
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError
from parsicnv.options import check_number
from parsicnv.results.result import Result


@dataclass(frozen=True, eq=False)
class Frequency:
    """Shares are of all `n_samples`."""

    track: pl.DataFrame
    """Steps along each chromosome: `n_loss`, `n_gain`, their shares `loss` and `gain`, `q_loss`, `q_gain`."""
    regions: pl.DataFrame
    """The recurrent stretches, each with its `state`, and the `n_samples`, `share` and `q` of its peak."""
    features: pl.DataFrame | None
    """Each feature, if any were given, with `n_loss`, `n_gain`, `loss` and `gain`."""
    n_samples: int


def frequency(
    calls: Calls,
    features: pl.DataFrame | None = None,
    *,
    extreme: bool = False,
    n_samples: int | None = None,
    overlap: float = 0.0,
    max_q: float = 0.05,
    rotations: int = 1000,
    seed: int = 0,
) -> Frequency:
    """Counts the samples with a loss, and with a gain, along the genome.

    A place's q is the chance that as many samples meet anywhere when each sample's calls are turned around
    the whole genome by a distance of their own.

    Args:
        calls: A result or segments. Keep the neutral ones: they tell which samples and places were measured.
        features: Bands, genes or other features to count the samples for.
        extreme: Count deep losses and amplifications alone.
        n_samples: The size of the cohort, for a list of calls that leaves out the samples without any.
        overlap: The share of a feature that a sample's calls must cover; by default, any of it.
        max_q: Stretches up to this q are recurrent.
    """
    check_number("overlap", overlap, 0, 1)
    check_number("max_q", max_q, 0, 1)
    check_permutations("rotations", rotations, seed)
    segments = as_segments(calls)
    if segments.is_empty():
        raise InputError("there are no segments: the table is empty")
    axis = Axis()
    n_samples = _cohort_size(calls, segments, n_samples)
    segments = only_extreme(segments) if extreme else segments
    genome = axis.place(in_genome_order(segments)).extents()
    samples = [_Sample(part, axis) for part in by_sample(segments).values()]
    unions = {state: [sample.calls(state) for sample in samples] for state in CHANGES}
    steps = Spans.concat([genome, *(spans for union in unions.values() for spans in union)]).pieces()
    counts = {state: _depth(Spans.concat(union), steps.start) for state, union in unions.items()}
    q = {
        state: empirical_p(_null_peaks(samples, state, genome, rotations, seed), counts[state])
        for state in CHANGES
    }
    track = _with_counts(axis.frame(steps), counts, n_samples)
    regions = pl.concat(_regions(track, state, q[state], max_q) for state in CHANGES)
    if features is not None:
        features = checked_features(features, segments)
        spans = axis.place(features)
        hits: dict[str, Any] = {
            state: sum((spans.mostly_within(own, overlap) for own in union), np.zeros(len(spans), np.int64))
            for state, union in unions.items()
        }
        features = _with_counts(features, hits, n_samples)
    track = track.with_columns(**{f"q_{state}": q[state] for state in CHANGES})
    regions = regions.sort("q", -pl.col("n_samples"), maintain_order=True)
    return Frequency(track, regions, features, n_samples)


def _cohort_size(calls: Calls, segments: pl.DataFrame, stated: int | None) -> int:
    """A sample without calls has only neutral segments, so a table without those cannot show it."""
    seen = calls.samples.height if isinstance(calls, Result) else segments["sample"].n_unique()
    if stated is not None:
        check_number("n_samples", stated, seen, whole=True)
        return stated
    if not isinstance(calls, Result) and not (segments["state"] == "neutral").any():
        advice = "state the size of the cohort as n_samples, or with `parsicnv frequency --n-samples N`"
        if "n_probes" in segments.columns:
            raise InputError(
                "these are calls without their neutral segments, so samples without calls would not be "
                f"counted; give the whole result or all its segments, or {advice}"
            )
        warnings.warn(f"shares are of the {seen:,} samples that have a call; or {advice}", stacklevel=3)
    return seen


class _Sample:
    """One sample's calls on the axis."""

    def __init__(self, segments: pl.DataFrame, axis: Axis) -> None:
        self._spans, self._states = axis.place(segments), state_codes(segments["state"])
        probes = segments.get_column("n_probes", default=pl.zeros(segments.height, eager=True))
        self._probes = probes.cast(pl.Float64, strict=False).fill_nan(0).fill_null(0).to_numpy()

    def calls(self, state: str) -> Spans:
        return self._spans[self._states == CHANGES[state]].merged()

    def calls_on_circle(self, state: str, genome: Spans) -> Spans:
        """The calls on the genome laid end to end, each at least as long as its probes' share of the genome.

        Calls can only lie on probes, so short ones meet far more often than their bases alone would.
        """
        own = self._states == CHANGES[state]
        spans, size = self._spans[own], int(genome.length.sum())
        start = spans.start + (np.cumsum(genome.length) - genome.end)[spans.chrom]
        share = self._probes[own] / max(self._probes.sum(), 1)
        end = start + np.maximum(spans.length, (share * size).astype(np.int64))
        return Spans(start, np.minimum(end, size)).merged()


def _null_peaks(samples: list[_Sample], state: str, genome: Spans, rotations: int, seed: int) -> Indices:
    """The most samples that meet anywhere, in each rotation."""
    parts = [sample.calls_on_circle(state, genome) for sample in samples]
    calls, sizes, size = Spans.concat(parts), [len(part) for part in parts], int(genome.length.sum())
    # An edge is twice its position, plus one for a start, so an end sorts before the start that it touches.
    edges, circle = np.array([2 * calls.start + 1, 2 * calls.end]), 2 * size
    peaks = []
    for shifts in circular_shifts(np.full(len(samples), size), rotations, seed):
        moved = edges + np.repeat(2 * shifts, sizes)
        past = moved >= circle
        moved -= past * circle
        at_origin = np.count_nonzero(past[1]) - np.count_nonzero(past[0])
        steps = 2 * (np.sort(moved, axis=None) & 1) - 1
        peaks.append(at_origin + np.cumsum(steps).max(initial=0))
    return np.array(peaks)


def _depth(spans: Spans, positions: Indices) -> Indices:
    """How many of the spans hold each position."""
    begun, ended = (np.searchsorted(np.sort(edges), positions, "right") for edges in (spans.start, spans.end))
    return np.asarray(begun - ended)


def _with_counts(frame: pl.DataFrame, counts: dict[str, Indices], samples: int) -> pl.DataFrame:
    shares = {state: count / samples for state, count in counts.items()}
    return frame.with_columns(**{f"n_{state}": count for state, count in counts.items()}, **shares)


def _regions(track: pl.DataFrame, state: str, q: Floats, max_q: float) -> pl.DataFrame:
    count = pl.col(f"n_{state}")
    steps = track.with_columns(q=q).with_columns(recurrent=(pl.col("q") <= max_q) & (count > 0))
    steps = steps.with_columns(region=pl.struct("chrom", "recurrent").rle_id()).filter("recurrent")
    peak = count == count.max()
    return (
        steps.group_by("region", maintain_order=True)
        .agg(
            pl.first("chrom"),
            pl.first("start"),
            pl.last("end"),
            state=pl.lit(state, STATE),
            peak_start=pl.col("start").filter(peak).first(),
            peak_end=pl.col("end").filter(peak).last(),
            n_samples=count.max(),
            share=pl.max(state),
            q=pl.min("q"),
        )
        .drop("region")
    )
