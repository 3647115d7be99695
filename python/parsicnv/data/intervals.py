"""Interval arithmetic. Chromosomes lie far apart on one number line, so that nothing loops over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv.data.chromosomes import chrom_keys
from parsicnv.data.sample import Indices, Mask

MAX_POSITION = 2**38
# Room for one chromosome, and for as much again on either side of it.
STRIDE = 4 * MAX_POSITION


@dataclass(frozen=True, eq=False)
class Spans:
    """Half-open, non-empty intervals, in any order."""

    start: Indices
    end: Indices

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Any) -> Spans:
        return Spans(self.start[rows], self.end[rows])

    @property
    def length(self) -> Indices:
        return self.end - self.start

    @property
    def chrom(self) -> Indices:
        """Each span's chromosome, by its number on the `Axis`."""
        return self.start // STRIDE

    @property
    def position(self) -> Indices:
        """Each span's start on its own chromosome."""
        return self.start % STRIDE

    @staticmethod
    def concat(parts: Sequence[Spans]) -> Spans:
        return Spans(
            np.concatenate([part.start for part in parts]), np.concatenate([part.end for part in parts])
        )

    def order(self) -> Indices:
        return np.argsort(self.start, kind="stable")

    def merged(self) -> Spans:
        """The union, sorted. Spans that touch become one."""
        start, end = np.sort(self.start), np.sort(self.end)
        apart = np.ones(len(self) + 1, dtype=bool)
        apart[1:-1] = start[1:] > end[:-1]
        return Spans(start[apart[:-1]], end[apart[1:]])

    def extents(self) -> Spans:
        """One span for each chromosome, from the first start on it to the last end."""
        ordered = self[self.order()]
        firsts = runs(ordered.chrom).start
        return Spans(ordered.start[firsts], np.maximum.reduceat(ordered.end, firsts))

    def pieces(self) -> Spans:
        """The union, cut wherever a span starts or ends."""
        edges = np.unique(np.concatenate([self.start, self.end]))
        between = Spans(edges[:-1], edges[1:])
        return between[between.covered_by(self) > 0]

    def shared_bases(self, other: Spans) -> Indices:
        """The overlap of each span with the one in the same row of `other`."""
        return np.asarray(np.minimum(self.end, other.end) - np.maximum(self.start, other.start))

    def covered_by(self, other: Spans) -> Indices:
        """How much of each span lies within any of `other`."""
        union = other.merged()
        before = np.append(0, np.cumsum(union.length))
        reach = np.append(-STRIDE, union.end)

        def covered_up_to(positions: Indices) -> Indices:
            begun = np.searchsorted(union.start, positions)
            return np.asarray(before[begun] - np.maximum(reach[begun] - positions, 0))

        return covered_up_to(self.end) - covered_up_to(self.start)

    def mostly_within(self, other: Spans, share: float) -> Mask:
        """Which spans `other` overlaps, by at least this share of their length."""
        covered = self.covered_by(other)
        return (covered > 0) & (covered / self.length >= share)

    def first_overlap(self, other: Spans) -> Indices:
        """For each span, the row of the leftmost of `other` that it overlaps, or -1."""
        order = other.order()
        first = np.searchsorted(np.maximum.accumulate(other.end[order]), self.start, "right")
        begins = np.append(other.start[order], np.iinfo(np.int64).max)[first]
        return np.asarray(np.where(begins < self.end, np.append(order, -1)[first], -1))

    def overlaps(self, other: Spans) -> tuple[Indices, Indices]:
        """The rows of all overlapping pairs, by this side's row and then by the other's start.

        Of two spans that overlap, one starts within the other; and the spans that start within another are
        one stretch of the sorted starts. So the cost is a sort, however the spans nest.
        """
        my_order, their_order = self.order(), other.order()
        mine, theirs = self[my_order], other[their_order]
        my_outer, their_inner = _starting_within(mine, theirs, "left")
        their_outer, my_inner = _starting_within(theirs, mine, "right")
        pairs = my_order[np.append(my_outer, my_inner)] * len(other) + np.append(their_inner, their_outer)
        pairs.sort()
        my_rows, their_ranks = np.divmod(pairs, max(len(other), 1))
        return my_rows, their_order[their_ranks]


def _starting_within(outer: Spans, inner: Spans, side: Any) -> tuple[Indices, Indices]:
    first = np.searchsorted(inner.start, outer.start, side)
    counts = np.searchsorted(inner.start, outer.end) - first
    rows = np.repeat(np.arange(len(outer)), counts)
    return rows, np.arange(len(rows)) + (first - np.cumsum(counts) + counts)[rows]


def runs(*columns: NDArray[Any]) -> Spans:
    """The stretches of rows over which no column changes."""
    changes = np.ones(len(columns[0]) + 1, dtype=bool)
    changes[1:-1] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    edges = np.flatnonzero(changes)
    return Spans(edges[:-1], edges[1:])


class Axis:
    """Puts the rows of frames on one number line. All spellings of a chromosome get the same place."""

    def __init__(self) -> None:
        self.names: list[str] = []
        """The chromosomes by number, as first seen and spelled."""
        self._by_key: dict[str, int] = {}
        self._by_name: dict[str, int] = {}

    def place(self, frame: pl.DataFrame) -> Spans:
        """A row without length stands for the base at its start."""
        lengths, names = frame["chrom"].rle().struct.unnest()
        present = names.unique(maintain_order=True)
        self._learn([name for name in present if name not in self._by_name])
        numbers = np.array([self._by_name[name] for name in present], dtype=np.int64)
        codes = names.cast(pl.Enum(present)).to_physical().to_numpy()
        offset = np.repeat(numbers[codes] * STRIDE, lengths.to_numpy())
        start = frame["start"].to_numpy() + offset
        return Spans(start, np.maximum(frame["end"].to_numpy() + offset, start + 1))

    def frame(self, spans: Spans) -> pl.DataFrame:
        """The reverse of `place`."""
        chrom = pl.Series(self.names, dtype=pl.String).gather(spans.chrom)
        return pl.DataFrame({"chrom": chrom, "start": spans.position, "end": spans.position + spans.length})

    def _learn(self, names: list[str]) -> None:
        for name, key in zip(names, chrom_keys(pl.Series(names, dtype=pl.String)), strict=True):
            self._by_name[name] = self._by_key.setdefault(key, len(self.names))
            if self._by_name[name] == len(self.names):
                self.names.append(name)
