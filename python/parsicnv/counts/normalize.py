"""From counts, depths or biased log-ratios to log-ratios with weights."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.counts.bias import bias_table
from parsicnv.counts.bins import (
    COVARIATES,
    SIGNAL_NOUNS,
    Layout,
    as_bins,
    given_weights,
    has_values,
    pseudoautosomal_bins,
    require_same_bins,
    signal_of,
    signal_values,
    sorted_bins,
)
from parsicnv.counts.reference import Reference
from parsicnv.data.frames import Probes
from parsicnv.data.genome import Genome
from parsicnv.data.probes import sample_name, split_samples
from parsicnv.data.sample import Floats
from parsicnv.errors import InputError
from parsicnv.preprocess.prepare import naming
from parsicnv.runtime.threads import Progress, run_each, runner_for

SUMMARY_SCHEMA: Final[dict[str, pl.DataType]] = {
    "normalization": pl.String(),
    "n_normals": pl.Int64(),
    "n_masked": pl.Int64(),
    "noise_before": pl.Float64(),
    "noise_after": pl.Float64(),
}


@dataclass(frozen=True, eq=False)
class Normalized:
    """One sample's log-ratios, and the record of how they were made."""

    probes: pl.DataFrame
    summary: pl.DataFrame
    """One row of `SUMMARY_SCHEMA`."""
    bias: pl.DataFrame
    """Rows of `BIAS_SCHEMA`."""


def normalize(
    counts: Probes,
    reference: Reference | None = None,
    *,
    genome: Genome | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Each sample's rows in genome order, with a corrected `log2` and a `weight`.

    A masked bin has no `log2` and the weight 0. `call` does all this by itself.

    Args:
        counts: A frame with `chrom`, `start`, `end` and `count`, `depth` or `log2`; and perhaps `sample`,
            `gc`, `mappability` and `target`.
        reference: Made from normal samples on the same bins. A sample that is one of them is left out of it.
        genome: Names the sex chromosomes and their pseudoautosomal regions.
        threads: By default all cores. The result does not depend on it.
        progress: Called now and then with the share of the work that is done.
    """
    if reference is not None and not isinstance(reference, Reference):
        raise InputError("reference must be a Reference, from Reference.fit(normals) or load_reference(path)")
    parts = split_samples(as_bins(counts))

    def job(part: pl.DataFrame, progress: Progress) -> pl.DataFrame:
        with naming(sample_name(part)):
            return normalize_sample(part, reference, runner_for(threads, progress), genome).probes

    return pl.concat(run_each(job, parts, max(map(len, parts)), threads, progress))


def needs_normalizing(frame: pl.DataFrame, reference: Reference | None) -> bool:
    """Whether the frame holds counts or depths, or log-ratios with something to correct them by."""
    if "log2" in frame.columns:
        return reference is not None or any(has_values(frame, name) for name in COVARIATES)
    return "count" in frame.columns or "depth" in frame.columns


def normalize_sample(
    frame: pl.DataFrame, reference: Reference | None, runner: _core.Runner, genome: Genome | None = None
) -> Normalized:
    """Normalises the rows of one sample, which have passed `as_bins`."""
    frame = sorted_bins(frame)
    signal = signal_of(frame) if reference is None else _signal_for(frame, reference)
    layout = Layout.of(frame if reference is None else _described_by(reference, frame), signal, genome)
    values = signal_values(frame, signal)
    is_given = ~np.isnan(values)
    weights = given_weights(frame) if signal == "log2" else None
    left_out = None if reference is None else reference.member_like(values)
    if signal != "log2":
        # A man has between one and two copies of a bin across the edge of a pseudoautosomal region.
        in_region, on_edge = pseudoautosomal_bins(frame, genome)
        is_misjudged = reference is not None and reference.doubles_all_of_x
        values = np.where(on_edge | in_region if is_misjudged else on_edge, np.nan, values)
    result = _core.normalize_bins(
        layout, values, weights, None if reference is None else reference.tables, left_out, runner
    )

    if signal == "log2" and reference is None:
        # Nothing new is known of the probes' noise, and those that could not be fitted keep their values.
        log2 = np.where(np.isnan(result.log2), values, result.log2)
        weights = np.ones(len(values)) if weights is None else weights
    else:
        log2 = np.where(np.isneginf(values), values, result.log2)
        weights = np.where(np.isneginf(values), np.median(result.weights), result.weights)
    covariates = _covariates(layout, reference)
    normals = 0 if reference is None else len(reference) - (left_out is not None)
    steps = [
        *([] if signal == "log2" else ["depth"]),
        *([] if reference is None else ["reference" if left_out is None else "reference without itself"]),
        *([f"{result.patterns} pattern{'s' * (result.patterns > 1)}"] if result.patterns else []),
        *(name for name in covariates if name != "depth"),
    ]
    masked = int((np.isnan(log2) & is_given).sum())
    summary = (", ".join(steps), normals, masked, result.noise_before, result.noise_after)
    return Normalized(
        frame.with_columns(
            pl.Series("log2", log2, nan_to_null=True), pl.Series("weight", weights, nan_to_null=True)
        ),
        pl.DataFrame([summary], SUMMARY_SCHEMA, orient="row"),
        bias_table(sample_name(frame), result, layout.off_target, covariates),
    )


def _signal_for(frame: pl.DataFrame, reference: Reference) -> str:
    if reference.signal not in frame.columns:
        own, other = SIGNAL_NOUNS[signal_of(frame)], SIGNAL_NOUNS[reference.signal]
        raise InputError(f"it has {own}, but the reference was made from {other}")
    return reference.signal


def _described_by(reference: Reference, frame: pl.DataFrame) -> pl.DataFrame:
    """The reference's bins, with the covariates that only the sample has."""
    require_same_bins(frame, reference.bins, "the reference")
    own = [frame[name] for name in COVARIATES if name in frame.columns and name not in reference.bins.columns]
    if "target" not in reference.bins.columns:
        own.append(pl.Series("target", np.ones(frame.height, dtype=np.bool_)))
    return reference.bins.hstack(own)


def _covariates(layout: Layout, reference: Reference | None) -> dict[str, Floats]:
    """What the bias is shown against, of all that varies from bin to bin."""
    covariates = {"gc": layout.gc, "mappability": layout.mappability}
    if layout.signal != _core.BinSignal.LogRatio:
        covariates["size"] = layout.sizes if np.ptp(layout.sizes) else None
        if reference is not None:
            covariates["depth"] = reference.tables.level.astype(np.float64)
    return {name: values for name, values in covariates.items() if values is not None}
