"""How often a cohort gains or loses each place, and where that is more often than chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from parsicnv.analysis.annotation import checked_features
from parsicnv.analysis.inputs import CHANGES, Calls, as_segments, by_sample, state_codes
from parsicnv.analysis.rotation import check_rotations, share_as_high, turns
from parsicnv.data.chromosomes import natural_order
from parsicnv.data.frames import STATE
from parsicnv.data.intervals import Axis, Spans, runs
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError
from parsicnv.options import check_number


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
        overlap: The share of a feature that a sample's calls must cover; by default, any of it.
        max_q: Stretches up to this q are recurrent.
    """
    check_number("overlap", overlap, 0, 1)
    check_number("max_q", max_q, 0, 1)
    check_rotations(rotations, seed)
    segments = as_segments(calls)
    if segments.is_empty():
        raise InputError("there are no segments: the table is empty")
    axis = Axis()
    extents = segments.group_by("chrom").agg(
        pl.min("start"), end=pl.max_horizontal("end", pl.col("start") + 1).max()
    )
    order = pl.col("chrom").cast(pl.Enum(natural_order(extents["chrom"])))
    genome = _whole_chromosomes(axis.place(extents.sort(order)))
    samples = [_Sample(part, axis) for part in by_sample(segments).values()]
    unions = {state: [sample.calls(state) for sample in samples] for state in CHANGES}
    steps = _steps(genome, _joined([spans for union in unions.values() for spans in union]))
    counts = {state: _depth(_joined(union), steps.start) for state, union in unions.items()}
    q = {
        state: share_as_high(_chance_peaks(samples, state, genome, rotations, seed), counts[state])
        for state in CHANGES
    }
    track = _with_counts(axis.frame(steps), counts, len(samples))
    regions = pl.concat(_regions(track, state, q[state], max_q) for state in CHANGES)
    if features is not None:
        features = checked_features(features, segments)
        spans = axis.place(features)
        hits: dict[str, Any] = {
            state: sum((spans.mostly_within(own, overlap) for own in union), np.zeros(len(spans), np.int64))
            for state, union in unions.items()
        }
        features = _with_counts(features, hits, len(samples))
    track = track.with_columns(**{f"q_{state}": q[state] for state in CHANGES})
    regions = regions.sort("q", -pl.col("n_samples"), maintain_order=True)
    return Frequency(track, regions, features, len(samples))


class _Sample:
    def __init__(self, segments: pl.DataFrame, axis: Axis) -> None:
        self._spans, self._states = axis.place(segments), state_codes(segments["state"])
        probes = segments.get_column("n_probes", default=pl.zeros(segments.height, eager=True))
        self._probes = probes.cast(pl.Float64, strict=False).fill_nan(0).fill_null(0).to_numpy()

    def calls(self, state: str) -> Spans:
        return self._spans[self._states == CHANGES[state]].merged()

    def calls_to_turn(self, state: str, genome: Spans) -> Spans:
        """The calls on the genome laid end to end, each at least as long as its probes' share of the genome.

        Calls can only lie on probes, so short ones meet far more often than their bases alone would.
        """
        own = self._states == CHANGES[state]
        spans, size = self._spans[own], int(genome.length.sum())
        start = spans.start + (np.cumsum(genome.length) - genome.end)[spans.chrom]
        share = self._probes[own] / max(self._probes.sum(), 1)
        end = start + np.maximum(spans.length, (share * size).astype(np.int64))
        return Spans(start, np.minimum(end, size)).merged()


def _chance_peaks(samples: list[_Sample], state: str, genome: Spans, rotations: int, seed: int) -> Indices:
    """The most samples that meet anywhere, in each rotation."""
    parts = [sample.calls_to_turn(state, genome) for sample in samples]
    calls, sizes, size = _joined(parts), [len(part) for part in parts], int(genome.length.sum())
    # An edge is twice its position, plus one for a start, so an end sorts before the start that it touches.
    edges, circle = np.array([2 * calls.start + 1, 2 * calls.end]), 2 * size
    peaks = []
    for turn in turns(np.full(len(samples), size), rotations, seed):
        moved = edges + np.repeat(2 * turn, sizes)
        past = moved >= circle
        moved -= past * circle
        at_origin = np.count_nonzero(past[1]) - np.count_nonzero(past[0])
        steps = 2 * (np.sort(moved, axis=None) & 1) - 1
        peaks.append(at_origin + np.cumsum(steps).max(initial=0))
    return np.array(peaks)


def _whole_chromosomes(extents: Spans) -> Spans:
    """One span a chromosome, also where the samples spell it differently."""
    ordered = extents[extents.order()]
    firsts = runs(ordered.chrom).start
    return Spans(ordered.start[firsts], np.maximum.reduceat(ordered.end, firsts))


def _steps(genome: Spans, calls: Spans) -> Spans:
    edges = np.sort(np.concatenate([genome.start, genome.end, calls.start, calls.end]))
    steps = Spans(edges[:-1], edges[1:])
    return steps[(steps.length > 0) & (steps.end <= genome.end[steps.chrom])]


def _depth(spans: Spans, positions: Indices) -> Indices:
    begun, ended = (np.searchsorted(np.sort(edges), positions, "right") for edges in (spans.start, spans.end))
    return np.asarray(begun - ended)


def _joined(parts: list[Spans]) -> Spans:
    return Spans(np.concatenate([part.start for part in parts]), np.concatenate([part.end for part in parts]))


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
