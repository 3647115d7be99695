"""Scores calls against a truth: by probe, by segment and by breakpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from parsicnv.analysis.inputs import (
    CHANGES,
    CalledProbes,
    Calls,
    Measured,
    as_segments,
    by_sample,
    state_codes,
)
from parsicnv.analysis.ranking import roc
from parsicnv.analysis.truth import label, regions_by_sample
from parsicnv.data.frames import NEUTRAL, UNNAMED_SAMPLE, Probes
from parsicnv.data.intervals import MAX_POSITION, STRIDE, Axis, Spans, runs
from parsicnv.data.sample import Floats, Indices, Mask
from parsicnv.errors import InputError
from parsicnv.options import check_choice, check_number
from parsicnv.results.result import Result

DELTAS = np.arange(5, 41) / 10
TOLERANCE_PROBES, TOLERANCE_BASES = 2, 10_000

type Row = dict[str, object]
_KEYS = {"sample": pl.String, "state": pl.String}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each frame starts with `sample` and `state`, which is `loss`, `gain` or `any` for either."""

    summary: pl.DataFrame
    """One row a sample and state, with the figures for probes, segments and breakpoints. Needs a truth."""
    roc: pl.DataFrame
    """The ROC curves: `threshold`, `fpr`, `tpr`. Needs a truth and probes."""
    thresholds: pl.DataFrame
    """`tpr`, `fpr` and `precision` where true means a log-ratio of at least `delta` in size. Needs probes."""


class _Segments(NamedTuple):
    spans: Spans
    state: Indices


def evaluate(
    calls: Calls,
    truth: pl.DataFrame | None = None,
    *,
    probes: Probes | None = None,
    state: str | None = None,
    coverage: float = 0.75,
    overlap: float = 0.5,
    tolerance: int | None = None,
    fpr: Sequence[float] = (0.01, 0.025),
    tpr: Sequence[float] = (0.8,),
) -> Evaluation:
    """Scores each sample's calls. A rate that would divide by zero is null.

    Args:
        calls: A result, or any tool's segments.
        truth: Reference regions, as for `label_probes`; samples that they do not name are left out.
            By default the probes' `truth` column, which simulated and labelled probes have.
        probes: The probes behind segments. Without any, segments and breakpoints are scored in bases.
        state: Score only `loss` or only `gain`. Regions without a state then have this one.
        coverage: The share of a probe that regions must cover to make it true.
        overlap: The share of a segment that the other side's segments of its state must cover.
        tolerance: How far a breakpoint may be off: 2 probes by default or, without probes, 10,000 bases.
        fpr: The false-positive rates at which to give the true-positive rate.
        tpr: The reverse.
    """
    check_choice("state", state, (*CHANGES, None))
    for name, shares in {"coverage": [coverage], "overlap": [overlap], "fpr": fpr, "tpr": tpr}.items():
        for share in np.ravel(shares).tolist():
            check_number(name, share, 0, 1)
    has_probes = probes is not None or isinstance(calls, Result)
    if tolerance is None:
        tolerance = TOLERANCE_PROBES if has_probes else TOLERANCE_BASES
    check_number("tolerance", tolerance, 0, MAX_POSITION, whole=True)
    states = [state] if state else [*CHANGES, "any"]
    scorer = _Scorer(states, overlap, tolerance, np.ravel(fpr).tolist(), np.ravel(tpr).tolist())
    if has_probes:
        _score_probes(scorer, Measured(calls, probes), truth, state, coverage)
    elif truth is None:
        raise InputError("to evaluate segments, give reference regions, their probes or both")
    else:
        segments, axis = as_segments(calls), Axis()
        parts = by_sample(segments) or {UNNAMED_SAMPLE: segments}
        for sample, regions in regions_by_sample(truth, segments, parts, state).items():
            scorer.add_bases(sample, _changes(parts[sample], axis), _changes(regions, axis))
    return scorer.finish()


def _score_probes(
    scorer: _Scorer, measured: Measured, truth: pl.DataFrame | None, state: str | None, coverage: float
) -> None:
    axis = Axis()
    regions = {} if truth is None else regions_by_sample(truth, measured.probes, measured.samples, state)
    for sample in regions or measured.samples:
        called = measured.called_probes(sample, axis)
        scorer.add_thresholds(called)
        if regions:
            true = _changes(regions[sample], axis)
            labels = label(called.spans, true.spans, true.state, coverage)
            region = np.where(labels == NEUTRAL, -1, called.spans.first_overlap(true.spans))
            scorer.add_probes(called, labels, region)
        elif "truth" in called.frame.columns and called.frame["truth"].count():
            own = called.frame["truth"]
            levels = called.frame.get_column("level", default=own).rle_id().to_numpy()
            scorer.add_probes(called, state_codes(own, "the probes"), levels.astype(np.int64))


class _Scorer:
    """Gathers the rows of an `Evaluation`."""

    def __init__(
        self, states: list[str], overlap: float, tolerance: int, fpr: list[float], tpr: list[float]
    ) -> None:
        self.states, self.overlap, self.tolerance, self.fpr, self.tpr = states, overlap, tolerance, fpr, tpr
        self.summary: list[Row] = []
        self.curves = [pl.DataFrame(schema=_KEYS | dict.fromkeys(["threshold", "fpr", "tpr"], pl.Float64))]
        self.thresholds: list[Row] = []

    def add_thresholds(self, called: CalledProbes) -> None:
        log2 = called.frame["log2"].to_numpy()
        for state in self.states:
            size, found = _signed_for(log2, state), _has_state(called.state, state)
            true, hits = (len(part) - np.searchsorted(np.sort(part), DELTAS) for part in (size, size[found]))
            keys, n_called = {"sample": called.sample, "state": state}, np.count_nonzero(found)
            self.thresholds += [
                keys | {"delta": delta} | _rates(len(size), int(n_true), int(n_called), int(n_hits))
                for delta, n_true, n_hits in zip(DELTAS, true, hits, strict=True)
            ]

    def add_probes(self, called: CalledProbes, labels: Indices, region: Indices) -> None:
        """Segments and breakpoints are then measured in probes, not in bases."""
        chrom = called.spans.chrom
        found, true = (
            _segments_in_probe_indices(chrom, called.state, _same_state_splits(called)),
            _segments_in_probe_indices(chrom, labels, region),
        )
        whole = _segments_in_probe_indices(chrom, chrom, chrom).spans
        for state in self.states:
            keys = {"sample": called.sample, "state": state}
            positive, flagged = _has_state(labels, state), _has_state(called.state, state)
            counts = (int(np.count_nonzero(flags)) for flags in (positive, flagged, positive & flagged))
            self.summary.append(
                keys
                | _rates(len(labels), *counts)
                | self._ranking(called, positive, keys)
                | self._segments(found, true, state, np.append(whole.start, whole.end))
            )

    def add_bases(self, sample: str, found: _Segments, true: _Segments) -> None:
        for state in self.states:
            self.summary.append({"sample": sample, "state": state} | self._segments(found, true, state, []))

    def finish(self) -> Evaluation:
        return Evaluation(_table(self.summary), pl.concat(self.curves), _table(self.thresholds))

    def _ranking(self, called: CalledProbes, positive: Mask, keys: dict[str, str]) -> Row:
        name, scores = _scores(called, keys["state"])
        known = positive[~np.isnan(scores)]
        curve = roc(scores, positive) if known.any() and not known.all() else None
        if curve:
            labels = (pl.lit(value).alias(key) for key, value in keys.items())
            self.curves.append(curve.curve.select(*labels, pl.all()))
        return {
            "score": name,
            "auc": curve and curve.auc,
            **{f"tpr_at_fpr_{rate:g}": curve and curve.tpr_at(rate) for rate in self.fpr},
            **{f"fpr_at_tpr_{rate:g}": curve and curve.fpr_at(rate) for rate in self.tpr},
        }

    def _segments(self, found: _Segments, true: _Segments, state: str, chromosome_ends: ArrayLike) -> Row:
        calls, regions = (side.spans[_has_state(side.state, state)] for side in (found, true))
        # Between two neutral segments lies a breakpoint too, though of neither a loss nor a gain.
        broken = (found.spans, true.spans) if state == "any" else (calls, regions)
        breaks, true_breaks = (np.setdiff1d([side.start, side.end], chromosome_ends) for side in broken)
        matched = _count_matches(true_breaks, breaks, self.tolerance)
        return {
            "n_true_segments": len(regions),
            "n_called_segments": len(calls),
            "segment_precision": _share(int(calls.mostly_within(regions, self.overlap).sum()), len(calls)),
            "segment_recall": _share(int(regions.mostly_within(calls, self.overlap).sum()), len(regions)),
            "n_true_breakpoints": len(true_breaks),
            "n_called_breakpoints": len(breaks),
            "breakpoint_precision": _share(matched, len(breaks)),
            "breakpoint_recall": _share(matched, len(true_breaks)),
        }


def _changes(segments: pl.DataFrame, axis: Axis) -> _Segments:
    changed = segments.filter(pl.col("state") != "neutral")
    return _Segments(axis.place(changed), state_codes(changed["state"]))


def _same_state_splits(called: CalledProbes) -> Indices:
    """A number for each probe that rises where one segment follows another of the same state."""
    state = np.append(state_codes(called.segments["state"]), -1)[called.segment]
    return np.append(0, np.cumsum((np.diff(called.segment) != 0) & (np.diff(state) == 0)))


def _segments_in_probe_indices(chrom: Indices, state: Indices, part: Indices) -> _Segments:
    rows = runs(chrom, state, part)
    offset = chrom[rows.start] * STRIDE
    return _Segments(Spans(rows.start + offset, rows.end + offset), state[rows.start])


def _has_state(states: Indices, state: str) -> Mask:
    return np.asarray(states != NEUTRAL if state == "any" else states == CHANGES[state])


def _signed_for(log2: Floats, state: str) -> Floats:
    """The log-ratios with the sign that makes higher values speak for the state."""
    return np.abs(log2) if state == "any" else log2 if state == "gain" else -log2


def _scores(called: CalledProbes, state: str) -> tuple[str, Floats]:
    """What ranks the probes, and its name: the best that the method gives."""
    columns = ["p_loss", "p_gain"] if state == "any" else [f"p_{state}"]
    if all(name in called.frame.columns and called.frame[name].count() for name in columns):
        return "probability", np.sum([called.frame[name].to_numpy() for name in columns], axis=0)
    if "log2" in called.segments.columns and called.segments["log2"].count():
        means = called.segments["log2"].cast(pl.Float64, strict=False).fill_nan(None).fill_null(0)
        return "segment mean", _signed_for(np.append(means.to_numpy(), 0)[called.segment], state)
    return "state", _has_state(called.state, state).astype(np.float64)


def _count_matches(first: Indices, second: Indices, tolerance: int) -> int:
    """The most pairs, each position in at most one: from the left, each takes the first that is free."""
    low, high = (
        np.searchsorted(second, first - tolerance),
        np.searchsorted(second, first + tolerance, "right"),
    )
    matched = free = 0
    for begin, end in zip(low[low < high].tolist(), high[low < high].tolist(), strict=True):
        if free < end:
            matched, free = matched + 1, max(free, begin) + 1
    return matched


def _rates(probes: int, true: int, called: int, hits: int) -> Row:
    return {
        "n_true": true,
        "n_called": called,
        "tpr": _share(hits, true),
        "fpr": _share(called - hits, probes - true),
        "precision": _share(hits, called),
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _table(rows: list[Row]) -> pl.DataFrame:
    table = pl.DataFrame(rows, infer_schema_length=None) if rows else pl.DataFrame(schema=_KEYS)
    return table.cast({pl.Null: pl.Float64})
