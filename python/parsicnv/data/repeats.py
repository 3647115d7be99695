"""Rows that repeat a place: copies of one measurement, or several samples under an unknown heading."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from parsicnv.data.sample import Indices

# Fewer copies than this hardly move the estimate of the noise, and are not looked for.
_HARMLESS_SHARE = 0.1


def without_copies(probes: pl.DataFrame) -> tuple[pl.DataFrame, Indices | None]:
    """Of one sample's sorted probes, those that copy no earlier row; and which of them each row is.

    A table that was appended twice would seem to have no noise, and twice the evidence.
    """
    starts = probes["start"].to_numpy()
    if np.count_nonzero(starts[1:] == starts[:-1]) <= _HARMLESS_SHARE * len(starts):
        return probes, None
    measured = probes.select(pl.col("^(chrom|start|end|log2|weight)$"))
    firsts = measured.with_row_index().select(pl.first("index").over(measured.columns))["index"].to_numpy()
    originals, of_row = np.unique(firsts, return_inverse=True)
    return probes[originals], of_row


def hidden_sample_column(places: pl.DataFrame, others: Callable[[], Iterable[pl.Series]]) -> str | None:
    """The name of a column for each of whose few values the places repeat."""
    placed = places.drop_nulls("chrom")
    first = pl.all_horizontal(pl.col(name) == pl.col(name).first() for name in places.columns)
    if placed.select(first.sum()).item() < 2 or 3 * (count := placed.n_unique()) > 2 * placed.height:
        return None
    for column in others():
        few = column.n_unique() * count <= 2 * places.height
        if few and places.with_columns(other=column).n_unique() > 1.4 * count:
            return column.name
    return None
