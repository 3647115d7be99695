"""What every method returns for a sample: where the level changes, in terms of probe indices."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv.data.facts import Tumour
from parsicnv.data.frames import NEUTRAL
from parsicnv.data.sample import Floats, Indices, Sample

type Codes = NDArray[np.uint8]
type Columns = Mapping[str, NDArray[Any] | pl.Series]


class Fitted(Protocol):
    """What a method has learnt: a `methods.base.Model`."""

    def to_json(self) -> str: ...


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Segment i is the probes `starts[i]:stops[i]`. Every probe that has a value is in a segment.

    What the levels mean is left to the calling stage, but for what a method's own model says of them.
    """

    starts: Indices
    stops: Indices
    states: Codes | None = None
    """Each segment's index into `STATES`, from a model that has states. Otherwise the levels decide."""
    segment_columns: Columns = field(default_factory=dict)
    """Further columns of `result.segments`. `log2`, `class` and `copy_number` replace calling's own."""
    probe_columns: Columns = field(default_factory=dict)
    """Further columns of `result.probes`, such as the states' probabilities."""
    summary: Mapping[str, object] = field(default_factory=dict)
    """Further columns of `result.samples`."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Further frames of the result, without their `sample` column."""
    model: Fitted | None = None
    shift: float = 0.0
    """Where a fit of purity and ploidy puts the baseline, if not at the sample's 0."""
    threshold: float | None = None
    """The distance from the baseline at which a level is a change, if the user has stated one."""
    tumour: Tumour | None = None
    """A fit of purity and ploidy, which copy numbers then follow."""
    flags: tuple[str, ...] = ()
    """Names of quality flags that segmenting or fitting has raised."""

    @classmethod
    def from_starts(
        cls, sample: Sample, starts: Indices, states: Codes | None = None, **details: Any
    ) -> Self:
        """`starts` holds each segment's first probe, and so each sequence's."""
        return cls(starts, np.append(starts[1:], len(sample)), states, **details)

    @classmethod
    def from_path(cls, sample: Sample, path: Codes, **details: Any) -> Self:
        """Segments are the runs of one state among the observed probes."""
        observed = sample.observed
        path = path if sample.is_complete else path[sample.present]
        begins = np.ones(len(path), dtype=np.bool_)
        np.not_equal(path[1:], path[:-1], out=begins[1:])
        begins[observed.offsets[:-1]] = True
        starts = np.flatnonzero(begins)
        return replace(cls.from_starts(observed, starts, path[starts]).spread(sample), **details)

    def spread(self, sample: Sample) -> Self:
        """Turns a segmentation of `sample.observed` into one of `sample`.

        A missing probe copies the probe columns of the nearest measured probe of its segment, except that
        flags are false. Outside all segments it has none. This segmentation gives up its probe columns, so
        that only one at a time is held twice.
        """
        if sample.is_complete:
            return self
        spread = replace(self, starts=sample.probe_at(self.starts), stops=sample.probe_at(self.stops - 1) + 1)
        spread, missing = spread.widened(sample), sample.missing
        segment = np.searchsorted(spread.starts, missing, side="right") - 1
        outside = missing[(segment < 0) | (missing >= spread.stops[segment])]
        ranks = sample.rank_of(missing)
        source = np.maximum(ranks - 1, self.starts[segment])

        def with_missing(column: NDArray[Any]) -> NDArray[Any] | pl.Series:
            if column.dtype == np.bool_:
                return np.insert(column, ranks, False)
            filled = np.insert(column, ranks, column[source])
            return pl.Series(filled).scatter(outside, None) if len(outside) else filled

        own = cast(dict[str, NDArray[Any]], self.probe_columns)
        columns = {name: with_missing(np.asarray(own.pop(name))) for name in list(own)}
        return replace(spread, probe_columns=columns)

    def trimmed(self, sample: Sample) -> Self:
        """With each segment ending at its outermost measured probes."""
        firsts, lasts = sample.rank_of(self.starts), sample.rank_of(self.stops) - 1
        return replace(self, starts=sample.probe_at(firsts), stops=sample.probe_at(lasts) + 1)

    def widened(self, sample: Sample) -> Self:
        """With the missing probes beside each neutral segment joined to it. A call claims none of them."""
        if self.states is None or sample.is_complete:
            return self
        sequences, neutral = sample.sequence_of(self.starts), self.states == NEUTRAL
        next_start = np.minimum(np.append(self.starts[1:], len(sample)), sample.offsets[sequences + 1])
        stops = np.where(neutral, next_start, self.stops)
        previous_stop = np.maximum(np.append(0, stops[:-1]), sample.offsets[sequences])
        return replace(self, starts=np.where(neutral, previous_stop, self.starts), stops=stops)

    def levels(self, sample: Sample) -> Floats:
        """Each segment's distance from the baseline: its `log2`, or else its weighted mean less `shift`."""
        own = self.segment_columns.get("log2")
        return segment_means(self.starts, sample) - self.shift if own is None else np.asarray(own)

    def sizes(self, sample: Sample) -> Indices:
        """Each segment's number of measured probes."""
        return segment_sizes(self.starts, sample)

    def per_probe(self, per_segment: NDArray[Any], probes: int, outside: object) -> NDArray[Any]:
        """Each probe's entry of `per_segment`, or `outside` in a sequence without any value."""
        entries = np.full(2 * len(per_segment) + 1, outside, dtype=per_segment.dtype)
        entries[1::2] = per_segment
        edges = np.column_stack([self.starts, self.stops]).ravel()
        return np.repeat(entries, np.diff(edges, prepend=0, append=probes))


def segment_sums(per_probe: Floats, starts: Indices, sample: Sample) -> Floats:
    """Sums over each segment's observed probes."""
    return np.add.reduceat(
        per_probe if sample.is_complete else np.where(sample.present, per_probe, 0), starts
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
    return np.diff(sample.rank_of(np.append(starts, len(sample))))


def breakpoint_intervals(sample: Sample, earliest: Indices, latest: Indices) -> dict[str, pl.Series]:
    """Between which bases each segment's two breakpoints lie. The end of a sequence is no breakpoint.

    `earliest` and `latest` count the probes of `sample.observed`.
    """
    opens = pl.Series(np.isin(earliest, sample.rank_of(sample.offsets)))
    before, first, last = (sample.probe_at(ranks) for ranks in (earliest - 1, earliest, latest))
    low = pl.Series(np.minimum(sample.ends[before], sample.starts[first])).set(opens, None)
    high = pl.Series(sample.starts[last]).set(opens, None)
    return {"start_low": low, "start_high": high, "end_low": low.shift(-1), "end_high": high.shift(-1)}
