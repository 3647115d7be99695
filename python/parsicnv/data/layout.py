"""The genome laid end to end, as plots and the report draw it."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import natural_order
from parsicnv.data.intervals import STRIDE, Axis
from parsicnv.data.sample import Floats, Indices


class Layout:
    """The chromosomes of some frames in natural order, each from its base 0 to the end of its last row."""

    def __init__(self, frames: Iterable[pl.DataFrame]) -> None:
        self._axis = Axis()
        spans = self._axis.place(pl.concat(map(extents, frames), how="vertical_relaxed"))
        numbers = {name: number for number, name in enumerate(self._axis.names)}
        first, last = np.full(len(numbers), STRIDE), np.zeros(len(numbers), np.int64)
        np.minimum.at(first, spans.chrom, spans.position)
        np.maximum.at(last, spans.chrom, spans.position + spans.length)
        self.names = natural_order(numbers)
        self._order = np.array([numbers[name] for name in self.names], np.intp)
        self.first_bases, self.lengths = first[self._order], last[self._order]
        self.edges: Floats = np.append(0.0, np.cumsum(self.lengths))
        """The x of each chromosome's base 0, and of the last one's end."""

    def numbers(self, frame: pl.DataFrame) -> Indices:
        """Each row's chromosome as an index into `names`, or -1 if it is none of them."""
        chrom = self._axis.place(frame).chrom
        numbers = np.full(len(self._axis.names), -1)
        numbers[self._order] = np.arange(len(self.names))
        return np.asarray(numbers[chrom])

    def place(self, frame: pl.DataFrame) -> tuple[Floats, Floats]:
        """The x of each row's start and end. A row that starts off the layout gets NaN."""
        spans = self._axis.place(frame)
        chrom, position = spans.chrom, spans.position
        offsets, lengths = np.zeros((2, len(self._axis.names)))
        offsets[self._order], lengths[self._order] = self.edges[:-1], self.lengths
        start = np.where(position < lengths[chrom], offsets[chrom] + position, np.nan)
        return start, start + spans.length


def extents(frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each chromosome, from its first start to its last end."""
    return frame.group_by("chrom", maintain_order=True).agg(pl.min("start"), pl.max("end"))
