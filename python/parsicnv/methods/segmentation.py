"""What every method returns for a sample, in terms of probe indices."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv.data.frames import GAIN, LOSS, NEUTRAL
from parsicnv.data.sample import Floats, Indices, Sample

if TYPE_CHECKING:
    from parsicnv.methods.base import Model

Codes = NDArray[np.uint8]
Columns = Mapping[str, NDArray[Any] | pl.Series]


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segment i is the probes `starts[i]:stops[i]`. Segments cover every sequence that has a value."""

    starts: Indices
    stops: Indices
    states: Codes
    """Each segment's index into `STATES`."""
    segment_columns: Columns = field(default_factory=dict)
    """Further columns of `result.segments`. One named `log2` replaces the weighted mean."""
    probe_columns: Columns = field(default_factory=dict)
    """Further columns of `result.probes`."""
    summary: Mapping[str, object] = field(default_factory=dict)
    """Further columns of `result.samples`."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Further frames of the result, without their `sample` column."""
    model: "Model | None" = None
    shift: float = 0.0
    """Where the method found the neutral level, if not at the sample's 0."""

    @classmethod
    def from_starts(cls, sample: Sample, starts: Indices, states: Codes, **details: Any) -> Self:
        """`starts` holds each segment's first probe, and so each sequence's."""
        return cls(starts, np.append(starts[1:], len(sample)), states, **details)

    @classmethod
    def from_path(cls, sample: Sample, path: Codes, **details: Any) -> Self:
        """Segments are the runs of one state among the observed probes."""
        observed = sample.observed
        path = path if observed is sample else path[sample.present]
        begins = np.ones(len(path), dtype=np.bool_)
        np.not_equal(path[1:], path[:-1], out=begins[1:])
        begins[observed.offsets[:-1]] = True
        starts = np.flatnonzero(begins)
        return replace(cls.from_starts(observed, starts, path[starts]).spread(sample), **details)

    def spread(self, sample: Sample) -> Self:
        """Turns calls on `sample.observed` into calls on `sample`.

        Missing probes between two segments join the neutral one, or else the first. They copy the
        probe columns of the nearest observed probe of their segment, except that flags are false.
        """
        if sample.observed is sample:
            return self
        rows = np.flatnonzero(sample.present)
        firsts, lasts = rows[self.starts], rows[self.stops - 1]
        sequences = sample.sequence_of(firsts)
        opens = np.append(True, sequences[1:] != sequences[:-1])
        reaches_back = (self.states == NEUTRAL) & (np.roll(self.states, 1) != NEUTRAL)
        starts = np.where(
            opens, sample.offsets[sequences], np.where(reaches_back, np.roll(lasts, 1) + 1, firsts)
        )
        stops = np.where(np.roll(opens, -1), sample.offsets[sequences + 1], np.roll(starts, -1))
        spread = replace(self, starts=starts, stops=stops)
        if not self.probe_columns:
            return spread
        source = np.maximum(np.cumsum(sample.present) - 1, spread.per_probe(self.starts, len(sample), 0))
        covered = spread.per_probe(np.ones(len(starts), dtype=np.bool_), len(sample), False)
        source_or_null = pl.Series(source).set(pl.Series(~covered), None)
        columns = {
            name: pl.Series(column).gather(source_or_null) for name, column in self.probe_columns.items()
        }
        flags = {name: c & pl.Series(sample.present) for name, c in columns.items() if c.dtype == pl.Boolean}
        return replace(spread, probe_columns=columns | flags)

    def per_probe(self, per_segment: NDArray[Any], probes: int, outside: object) -> NDArray[Any]:
        """Each probe's entry of `per_segment`, or `outside` in a sequence without any value."""
        entries = np.full(2 * len(per_segment) + 1, outside, dtype=per_segment.dtype)
        entries[1::2] = per_segment
        edges = np.column_stack([self.starts, self.stops]).ravel()
        return np.repeat(entries, np.diff(edges, prepend=0, append=probes))


def segment_sums(per_probe: Floats, starts: Indices, sample: Sample) -> Floats:
    """Sums over each segment's observed probes."""
    return np.add.reduceat(
        per_probe if sample.observed is sample else np.where(sample.present, per_probe, 0), starts
    )


def segment_means(starts: Indices, sample: Sample) -> Floats:
    """Each segment's weighted mean log-ratio."""
    if sample.weights is None:
        return segment_sums(sample.values, starts, sample) / segment_sizes(starts, sample)
    return segment_sums(sample.values * sample.weights, starts, sample) / segment_sums(
        sample.weights, starts, sample
    )


def segment_sizes(starts: Indices, sample: Sample) -> Indices:
    """Each segment's number of observed probes."""
    if sample.observed is sample:
        return np.diff(starts, append=len(sample))
    return np.add.reduceat(sample.present, starts, dtype=np.int64)


def states_beyond(levels: Floats, threshold: float) -> Codes:
    """Loss or gain where a level is at least `threshold` from 0."""
    changed = (np.abs(levels) >= threshold) & (levels != 0)
    return np.where(changed, np.where(levels < 0, LOSS, GAIN), NEUTRAL).astype(np.uint8)
