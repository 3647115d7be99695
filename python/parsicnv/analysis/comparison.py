"""Which calls two arrays or two methods share."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from parsicnv.analysis.inputs import (
    CHANGES,
    Calls,
    as_segments,
    by_sample,
    on_same_chromosomes,
    pair_samples,
    state_codes,
)
from parsicnv.data.frames import NEUTRAL, STATE, UNNAMED_SAMPLE
from parsicnv.data.intervals import MAX_POSITION, Axis, Spans
from parsicnv.data.sample import Indices
from parsicnv.options import check_number


@dataclass(frozen=True, eq=False)
class Comparison:
    """In both frames, `side` says whose calls a row is about: `first` or `second`."""

    summary: pl.DataFrame
    """For each sample, side and state: `n_calls`, their `bases`, `n_shared` and the `share` that this is."""
    calls: pl.DataFrame
    """Every loss and gain of both sides, with whether the other side has it too (`shared`)."""


def compare(first: Calls, second: Calls, *, overlap: float = 0.0, slack: int = 0) -> Comparison:
    """Counts each side's losses and gains, and those that the other side repeats in the same state.

    Samples are paired by name, unless each side has just one. Where a side has neutral segments, each of its
    calls reaches halfway to the next probe, so that arrays whose probes interleave can share single probes.

    Args:
        overlap: The share of a call that the other side must cover; by default, any of it.
        slack: Lengthens the other side's calls by this many bases at both ends.
    """
    check_number("overlap", overlap, 0, 1)
    check_number("slack", slack, 0, MAX_POSITION, whole=True)
    first, second = as_segments(first, "the first segments"), as_segments(second, "the second segments")
    sides = first, on_same_chromosomes(first, second, "the first and the second segments")
    firsts, seconds = (
        by_sample(mine) or dict.fromkeys(by_sample(theirs) or [UNNAMED_SAMPLE], mine)
        for mine, theirs in (sides, sides[::-1])
    )
    axis, summary, calls = Axis(), [], []
    for names in pair_samples(firsts, seconds, "the first and the second segments").items():
        parts = firsts[names[0]], seconds[names[1]]
        states = [state_codes(part["state"]) for part in parts]
        placed = [axis.place(part) for part in parts]
        reach = [_reach(spans, state) for spans, state in zip(placed, states, strict=True)]
        for side, this, other in (("first", 0, 1), ("second", 1, 0)):
            shared = np.zeros(parts[this].height, dtype=bool)
            for state, code in CHANGES.items():
                own, theirs = states[this] == code, reach[other][states[other] == code]
                shared[own] = reach[this][own].mostly_within(
                    Spans(theirs.start - slack, theirs.end + slack), overlap
                )
                counts = int(own.sum()), int(placed[this].length[own].sum()), int(shared[own].sum())
                summary.append((names[this], side, state, *counts))
            marked = (
                parts[this].with_columns(side=pl.lit(side), shared=shared).filter(states[this] != NEUTRAL)
            )
            calls.append(marked.select("sample", "side", pl.exclude("sample", "side", "shared"), "shared"))
    columns = ["sample", "side", "state", "n_calls", "bases", "n_shared"]
    table = pl.DataFrame(summary, columns, schema_overrides={"state": STATE}, orient="row")
    share = (pl.col("n_shared") / pl.col("n_calls")).fill_nan(None)
    return Comparison(table.with_columns(share=share), pl.concat(calls, how="diagonal_relaxed"))


def _reach(segments: Spans, states: Indices) -> Spans:
    """Grows segments into the gaps between them, which are the gaps between probes if none is left out."""
    order = segments.order()
    ordered = segments[order]
    gaps = np.maximum(ordered.start[1:] - ordered.end[:-1], 0)
    inner = ordered.chrom[1:] == ordered.chrom[:-1]
    if not inner.any() or not (states == NEUTRAL).any():
        return segments
    # No further than the usual gap: a centromere does not join the calls on its two sides.
    usual = int(np.median(gaps[inner]))
    halves = np.where(inner, np.minimum(gaps // 2, usual), 0)
    start, end = segments.start.copy(), segments.end.copy()
    start[order[1:]] -= halves
    end[order[:-1]] += halves
    return Spans(start, end)
