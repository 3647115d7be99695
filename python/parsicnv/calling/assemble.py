"""Builds a sample's result frames from a method's calls."""

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, PROBABILITIES, state_series, with_series
from parsicnv.data.genome import Genome
from parsicnv.data.sample import Floats, Indices, Sample
from parsicnv.methods.segmentation import Segmentation, segment_means, segment_sizes
from parsicnv.results.result import Result

# Columns of an earlier result, which would pass for this one's.
_STALE = ("outlier", "class", "hidden_state", "p_amplification", *PROBABILITIES)
_QUALITY_PROBES = 50_000


def assemble(
    probes: pl.DataFrame, sample: Sample, calls: Segmentation, method: str, genome: Genome
) -> Result:
    segments = _segments(sample, calls, genome)
    centered = _core.shifted(sample.values, calls.shift) if calls.shift else sample.values
    columns = {
        "centered": pl.Series(centered, nan_to_null=sample.observed is not sample),
        "state": state_series(calls.per_probe(calls.states, len(sample), NEUTRAL)),
        **{name: pl.Series(column) for name, column in calls.probe_columns.items()},
    }
    called = with_series(probes.drop(_STALE, strict=False), sample.per_row(columns))
    summary = {"sample": sample.name, "method": method, **_quality(sample, calls, segments), **calls.summary}
    return Result(
        segments,
        called,
        pl.DataFrame([summary]),
        {sample.name: calls.model} if calls.model else {},
        {name: _of_sample(table, sample) for name, table in calls.tables.items()},
    )


def _of_sample(table: pl.DataFrame, sample: Sample) -> pl.DataFrame:
    return table.select(pl.repeat(sample.name, pl.len()).alias("sample"), pl.all())


def _segments(sample: Sample, calls: Segmentation, genome: Genome) -> pl.DataFrame:
    sequences = sample.sequence_of(calls.starts)
    chromosomes = np.cumsum(np.append(0, sample.chroms[1:] != sample.chroms[:-1]))[sequences]
    start, end = _bounds(sample, calls, chromosomes)
    segments = pl.DataFrame(
        {
            "chrom": pl.Series(sample.chroms).gather(sequences),
            "start": start,
            "end": end,
            "state": state_series(calls.states),
            "n_probes": _rows_with_values(sample, calls),
            "log2": segment_means(calls.starts, sample) - calls.shift,
            **calls.segment_columns,
        }
    )
    if genome.purity is not None:
        copies = genome.copy_numbers(sample.name, segments["chrom"].to_list(), segments["log2"].to_numpy())
        segments = segments.with_columns(copy_number=pl.Series(copies))
    return _of_sample(segments, sample)


def _rows_with_values(sample: Sample, calls: Segmentation) -> Indices:
    if sample.of_row is None:
        return segment_sizes(calls.starts, sample)
    return np.add.reduceat(np.bincount(sample.of_row) * sample.present, calls.starts)


def _bounds(sample: Sample, calls: Segmentation, chromosomes: Indices) -> tuple[Indices, Indices]:
    """From each segment's first base to its last, trimmed so that none is empty or overlaps the next."""
    start = sample.starts[calls.starts]
    end = np.maximum.reduceat(sample.ends, np.column_stack([calls.starts, calls.stops]).ravel()[:-1])[::2]
    end[-1] = sample.ends[calls.starts[-1] : calls.stops[-1]].max()
    followed = np.append(chromosomes[1:] == chromosomes[:-1], False)
    if np.any(followed & (np.roll(start, -1) <= start)):
        rank = np.arange(len(start))
        slack = pl.DataFrame({"slack": start - rank, "chrom": chromosomes})
        start = slack.select(pl.col("slack").cum_max().over("chrom")).to_series().to_numpy() + rank
    return start, np.maximum(np.where(followed, np.minimum(end, np.roll(start, -1)), end), start + 1)


def _quality(sample: Sample, calls: Segmentation, segments: pl.DataFrame) -> dict[str, object]:
    sizes, rows = segments["n_probes"].to_numpy(), len(sample if sample.of_row is None else sample.of_row)
    return {
        "n_probes": rows,
        "share_missing": 1 - sizes.sum() / rows,
        "shift": sample.shift + calls.shift,
        "noise": sample.noise,
        "autocorrelation": _autocorrelation(sample, calls, segments["log2"].to_numpy() + calls.shift),
        "n_losses": np.count_nonzero(calls.states == LOSS),
        "n_gains": np.count_nonzero(calls.states == GAIN),
        "share_called": sizes[calls.states != NEUTRAL].sum() / sizes.sum(),
    }


def _autocorrelation(sample: Sample, calls: Segmentation, levels: Floats) -> float:
    """Of neighbours' distances from their segments' levels, with outliers cut back to four deviations."""
    earlier = np.arange(0, len(sample) - 1, len(sample) // _QUALITY_PROBES + 1)
    probes, limit = np.stack([earlier, earlier + 1]), 4 * sample.noise
    segments = np.searchsorted(calls.starts, probes, side="right") - 1
    pairs = (sample.values[probes] - levels[segments]).clip(-limit, limit)
    first, second = np.where(np.isnan(pairs).any(axis=0), 0, pairs)
    spread = (np.sum(first**2) * np.sum(second**2)) ** 0.5
    return float(np.sum(first * second) / spread) if spread > 1e-20 else 0.0
