"""Intervals on the columns of an image."""

import numpy as np

from parsicnv.data.sample import Floats, Indices


def touched_columns(
    limits: tuple[float, float], start: Floats, end: Floats, columns: int
) -> tuple[Indices, Indices]:
    """Each pair of an interval and a column that it touches, as the interval's row and the column."""
    first, last = (
        ((x - limits[0]) * (columns / (limits[1] - limits[0]))).clip(0, columns - 1).astype(np.int64)
        for x in (start, np.maximum(end - 1e-3, start))
    )
    sizes = last - first + 1
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return rows, np.arange(len(rows)) + (first - np.cumsum(sizes) + sizes)[rows]


def highest_by_column(
    limits: tuple[float, float], start: Floats, end: Floats, values: Floats, columns: int
) -> Floats:
    """The highest value that touches each column, or 0. So even the shortest interval shows."""
    rows, column = touched_columns(limits, start, end, columns)
    highest = np.zeros(columns)
    np.fmax.at(highest, column, values[rows])
    return highest
