"""From counts, depths or biased log-ratios to log-ratios with weights."""

from dataclasses import dataclass
from typing import Final

import polars as pl

from parsicnv._core import Runner
from parsicnv.counts.bins import PLACE, signal_of
from parsicnv.counts.reference import Reference
from parsicnv.data.frames import UNNAMED_SAMPLE, Probes
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_frame, sample_name, split_samples
from parsicnv.runtime.threads import runner_for

SUMMARY_SCHEMA: Final[dict[str, pl.DataType]] = {
    "normalization": pl.String(),
    "n_normals": pl.Int64(),
    "n_masked": pl.Int64(),
    "noise_before": pl.Float64(),
    "noise_after": pl.Float64(),
}
BIAS_SCHEMA: Final[dict[str, pl.DataType]] = {
    "sample": pl.String(),
    "bins": pl.String(),
    "covariate": pl.String(),
    "value": pl.Float64(),
    "n_bins": pl.Int64(),
    "before": pl.Float64(),
    "after": pl.Float64(),
}


@dataclass(frozen=True, eq=False)
class Normalized:
    """One sample's log-ratios, and the record of how they were made."""

    probes: pl.DataFrame
    summary: pl.DataFrame
    bias: pl.DataFrame


def as_bins(counts: Probes) -> pl.DataFrame:
    """A checked frame of counts, depths or log-ratios, with `sample`, `chrom`, `start` and `end`."""
    frame = as_frame(counts)
    signal_of(frame)
    return frame if "sample" in frame.columns else frame.with_columns(sample=pl.lit(UNNAMED_SAMPLE))


def needs_normalizing(frame: pl.DataFrame, reference: Reference | None) -> bool:
    """Whether the frame holds counts or depths, or log-ratios with something to correct them by."""
    columns = set(frame.columns)
    if "log2" in columns:
        return reference is not None or "gc" in columns
    return bool(columns & {"count", "depth"})


def normalize_sample(
    frame: pl.DataFrame, reference: Reference | None, runner: Runner, genome: Genome | None = None
) -> Normalized:
    signal = signal_of(frame)
    log2 = pl.col("log2") if signal == "log2" else pl.when(pl.col(signal) > 0).then(pl.col(signal).log(2))
    if reference is not None:
        levels = reference.bins.with_columns(level=reference.levels)
        log2 -= frame.join(levels, on=PLACE, how="left", maintain_order="left")["level"].fill_nan(None)
    probes = frame.with_columns(log2=log2 - log2.median(), weight=pl.lit(1.0))
    summary = pl.DataFrame(
        [("depth", 0, probes["log2"].null_count(), None, None)], SUMMARY_SCHEMA, orient="row"
    )
    bias = pl.DataFrame([(sample_name(frame), "all", "gc", 0.5, 0, 0.0, 0.0)], BIAS_SCHEMA, orient="row")
    return Normalized(probes, summary, bias.clear())


def normalize(
    counts: Probes, reference: Reference | None = None, *, threads: int | None = None
) -> pl.DataFrame:
    runner = runner_for(threads)
    return pl.concat(
        normalize_sample(part, reference, runner).probes for part in split_samples(as_bins(counts))
    )
