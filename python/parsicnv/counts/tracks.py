"""Gives bins their values from a track of GC content or mappability."""

from os import PathLike

import numpy as np
import polars as pl

from parsicnv.data.intervals import Axis
from parsicnv.errors import InputError

# A track may lack a small chromosome. One that misses more of the bins than this is of another genome.
_MOST_BINS_MISSED = 0.25


def track_means(bins: pl.DataFrame, track: pl.DataFrame, path: str | PathLike[str]) -> pl.Series:
    """The mean of the track's last column over each bin's bases; null where it has no value."""
    axis, values = Axis(), track[track.columns[-1]]
    bin_spans, track_spans = axis.place(bins), axis.place(track)
    bin_rows, track_rows = bin_spans.overlaps(track_spans)
    if (missed := np.mean(np.bincount(bin_rows, minlength=bins.height) == 0)) > _MOST_BINS_MISSED:
        raise InputError(f"{path} misses {missed:.0%} of the bins; it may be of another genome")
    bases = (
        bin_spans[bin_rows].shared_bases(track_spans[track_rows])
        * values.is_not_null().to_numpy()[track_rows]
    )
    sums = np.bincount(bin_rows, bases * values.fill_null(0).to_numpy()[track_rows], bins.height)
    known_bases = np.bincount(bin_rows, bases, bins.height)
    return (pl.Series(values.name, sums) / pl.Series(known_bases)).fill_nan(None)
