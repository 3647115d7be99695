"""What the plots and the report read from the tables of normalising and of the purity fit."""

from typing import Final, NamedTuple, Self

import numpy as np
import polars as pl

from parsicnv.data.sample import Floats

COVARIATES: Final = {
    "gc": "GC content",
    "mappability": "mappability",
    "size": "bin size",
    "depth": "expected log₂ depth",
}


def bias_reach(curves: pl.DataFrame) -> float:
    """How far from 0 an axis must reach for these curves. It is too long for chance to look like bias."""
    return float(1.08 * np.nanmax(np.abs(curves.select("before", "after").to_numpy()), initial=0.1))


class PuritySurface(NamedTuple):
    """The fit over a grid, with a row for each purity and a column for each ploidy."""

    purity_edges: Floats
    ploidy_edges: Floats
    shortfall: Floats
    """How far each cell's log-likelihood lies below the best, or NaN where none was computed."""

    @classmethod
    def of(cls, grid: pl.DataFrame) -> Self:
        purities, rows = np.unique(grid["purity"].to_numpy(), return_inverse=True)
        ploidies, columns = np.unique(grid["ploidy"].to_numpy(), return_inverse=True)
        fit = np.full((len(purities), len(ploidies)), np.nan)
        fit[rows, columns] = grid["log_likelihood"].to_numpy()
        fit[~np.isfinite(fit)] = np.nan
        return cls(_edges(purities), _edges(ploidies), np.nanmax(fit) - fit)

    @property
    def worst_shown(self) -> float:
        """The shortfall that gets the palest shade. Where the data cannot tell, all cells stay dark."""
        return float(max(np.nanquantile(self.shortfall, 0.9), 20))

    @property
    def closeness(self) -> Floats:
        """From 1 at the best cell to 0, on a logarithmic scale, since shortfalls reach into the thousands."""
        return np.asarray(np.nan_to_num(1 - np.log1p(self.shortfall) / np.log1p(self.worst_shown)).clip(0))


def _edges(centers: Floats) -> Floats:
    """The edges of cells around these values. A value that was fixed gets one narrow cell."""
    half_steps = np.diff(centers) / 2 if len(centers) > 1 else np.array([0.05])
    return np.append(
        centers - np.append(half_steps[0], half_steps)[: len(centers)], centers[-1] + half_steps[-1]
    )
