"""The bins that a sample and its reference share."""

import polars as pl

from parsicnv.errors import InputError

PLACE = ("chrom", "start", "end")
SIGNALS = ("log2", "count", "depth")


def signal_of(frame: pl.DataFrame) -> str:
    """The column that is normalised. Log-ratios come first, so that normalised counts stay as they are."""
    for name in SIGNALS:
        if name in frame.columns:
            return name
    raise InputError(f"the bins lack a column count, depth or log2; they have: {', '.join(frame.columns)}")
