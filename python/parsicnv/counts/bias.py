"""The record of a sample's bias before and after normalising, for plots and the report."""

from collections.abc import Iterator, Mapping
from typing import Final

import numpy as np
import polars as pl

from parsicnv._core import NormalizedBins
from parsicnv.data.sample import Floats, Mask

BIAS_SCHEMA: Final[dict[str, pl.DataType]] = {
    "sample": pl.String(),
    "bins": pl.String(),
    "covariate": pl.String(),
    "value": pl.Float64(),
    "n_bins": pl.Int64(),
    "before": pl.Float64(),
    "after": pl.Float64(),
}

_GROUPS = 20
_FEWEST_IN_A_GROUP = 10
# The medians are taken over an even selection of at most so many bins of each kind.
_MOST_BINS = 10_000


def bias_table(
    name: str, result: NormalizedBins, off_target: Mask, covariates: Mapping[str, Floats]
) -> pl.DataFrame:
    """The median log-ratio about the sample's segments, in groups of bins by each covariate."""
    kinds = {"on-target": ~off_target, "off-target": off_target} if off_target.any() else {"all": ~off_target}
    before, after = result.uncorrected - result.levels, result.log2 - result.levels
    rows = []
    for kind, is_of_kind in kinds.items():
        for covariate, values in covariates.items():
            bins = np.flatnonzero(is_of_kind & np.isfinite(values) & np.isfinite(after))
            step = len(bins) // _MOST_BINS + 1
            bins = bins[::step]
            for count, *medians in _groups(values[bins], before[bins], after[bins]):
                rows.append((name, kind, covariate, medians[0], count * step, *medians[1:]))
    return pl.DataFrame(rows, BIAS_SCHEMA, orient="row")


def _groups(values: Floats, before: Floats, after: Floats) -> Iterator[tuple[int, float, float, float]]:
    """Groups are of about one size, but equal values stay together. One group alone shows nothing."""
    order = np.argsort(values)
    table = np.array([values, before, after])[:, order]
    groups = min(_GROUPS, len(values) // _FEWEST_IN_A_GROUP)
    edges = table[0, np.arange(1, groups) * len(values) // max(groups, 1)]
    cuts = sorted(set(np.searchsorted(table[0], edges).tolist()) - {0})
    for group in np.split(table, cuts, axis=1) if cuts else []:
        count = group.shape[1]
        yield count, *np.partition(group, count // 2)[:, count // 2].tolist()
