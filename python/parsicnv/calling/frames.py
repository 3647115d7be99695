"""Builds a sample's result frames from its called segments."""

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.frames import NEUTRAL, PROBABILITIES, state_series, with_series
from parsicnv.data.sample import Floats, Indices, Sample
from parsicnv.methods.segmentation import Codes, Segmentation, segment_sizes

# Columns of an earlier result, which would pass for this one's.
_STALE = ("outlier", "class", "hidden_state", "p_amplification", *PROBABILITIES)


def segment_frame(sample: Sample, segments: Segmentation, states: Codes, levels: Floats) -> pl.DataFrame:
    sequences = sample.sequence_of(segments.starts)
    chromosomes = np.cumsum(np.append(0, sample.chroms[1:] != sample.chroms[:-1]))[sequences]
    start, end = _bounds(sample, segments, chromosomes)
    columns = {
        "chrom": pl.Series(sample.chroms).gather(sequences),
        "start": start,
        "end": end,
        "state": state_series(states),
        "n_probes": _rows_with_values(sample, segments),
        "log2": levels,
    }
    further = {name: column for name, column in segments.segment_columns.items() if name not in columns}
    return named_after(sample, pl.DataFrame(columns | further))


def probe_frame(probes: pl.DataFrame, sample: Sample, segments: Segmentation, states: Codes) -> pl.DataFrame:
    centered = _core.shifted(sample.values, segments.shift) if segments.shift else sample.values
    columns = {
        "centered": pl.Series(centered, nan_to_null=not sample.is_complete),
        "state": state_series(segments.per_probe(states, len(sample), NEUTRAL)),
        **{name: pl.Series(column) for name, column in segments.probe_columns.items()},
    }
    if "outlier" in columns and sample.failed_bins is not None:
        columns["outlier"] = columns["outlier"].clone().scatter(sample.failed_bins, True)
    return with_series(probes.drop(_STALE, strict=False), sample.per_row(columns))


def sample_frame(summary: dict[str, object]) -> pl.DataFrame:
    """A sample's row. Its unknown values have types too, so that the rows of a cohort fit together."""
    types = {
        name: pl.String if name == "sex" else pl.Float64 for name, value in summary.items() if value is None
    }
    return pl.DataFrame([summary], schema_overrides=types)


def named_after(sample: Sample, table: pl.DataFrame) -> pl.DataFrame:
    """The table with the column `sample` first."""
    return table.select(pl.repeat(sample.name, pl.len()).alias("sample"), pl.all())


def _rows_with_values(sample: Sample, segments: Segmentation) -> Indices:
    if sample.of_row is None:
        return segment_sizes(segments.starts, sample)
    return np.add.reduceat(np.bincount(sample.of_row) * sample.present, segments.starts)


def _bounds(sample: Sample, segments: Segmentation, chromosomes: Indices) -> tuple[Indices, Indices]:
    """From each segment's first base to its last, trimmed so that none is empty or overlaps the next."""
    start = sample.starts[segments.starts]
    end = np.maximum.reduceat(sample.ends, np.column_stack([segments.starts, segments.stops]).ravel()[:-1])[
        ::2
    ]
    end[-1] = sample.ends[segments.starts[-1] : segments.stops[-1]].max()
    followed = np.append(chromosomes[1:] == chromosomes[:-1], False)
    if np.any(followed & (np.roll(start, -1) <= start)):
        rank = np.arange(len(start))
        slack = pl.DataFrame({"slack": start - rank, "chrom": chromosomes})
        start = slack.select(pl.col("slack").cum_max().over("chrom")).to_series().to_numpy() + rank
    return start, np.maximum(np.where(followed, np.minimum(end, np.roll(start, -1)), end), start + 1)
