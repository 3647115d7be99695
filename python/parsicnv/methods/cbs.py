"""Circular binary segmentation."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import polars as pl

from parsicnv import _core
from parsicnv.data.sample import Sample
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, seed_option
from parsicnv.methods.segmentation import Segmentation
from parsicnv.options import option


def threshold_option() -> float | None:
    return option(
        None,
        "a segment at least this far from 0 is a loss or gain; by default from the data",
        kind=float,
        low=0,
    )


@dataclass(frozen=True, kw_only=True)
class CBS(Method):
    """Circular binary segmentation, with the parameters and defaults of DNAcopy's `segment` and `smooth.CNA`.

    Each segment gets the `p_value` of the breakpoint at its end.
    """

    name: ClassVar[str] = "cbs"

    threshold: float | None = threshold_option()
    alpha: float = option(0.01, "the significance level at which a change is accepted", low=1e-12, high=0.99)
    nperm: int = option(10_000, "the most permutations for one p-value", low=1, high=10**9)
    p_method: Literal["hybrid", "perm"] = option(
        "hybrid", "whether long arcs get an approximate p-value or are permuted", choices=("hybrid", "perm")
    )
    min_width: int = option(2, "the fewest probes of a changed segment", low=1, high=10**9)
    kmax: int = option(25, "the longest arc that the hybrid method permutes for", low=1, high=10**9)
    nmin: int = option(200, "the hybrid method serves more probes than this", low=3, high=10**10)
    eta: float = option(0.05, "the chance that stopping early wrongly accepts a change", low=0, high=0.5)
    trim: float = option(0.025, "the share of each tail left out of the noise estimate", low=0, high=0.45)
    undo_splits: Literal["none", "prune", "sdundo"] = option(
        "none", "how to undo small splits", choices=("none", "prune", "sdundo")
    )
    undo_prune: float = option(0.05, "the rise of the sum of squares that prune allows", low=0, high=1e9)
    undo_sd: float = option(3.0, "sdundo keeps splits of at least so many SDs", low=0)
    smooth: bool = option(False, "smooth single outliers first")
    smooth_region: int = option(10, "the neighbours on each side that define an outlier", low=1, high=1000)
    outlier_sd_scale: float = option(4.0, "an outlier is so many SDs beyond all its neighbours", low=0)
    smooth_sd_scale: float = option(2.0, "an outlier moves to so many SDs from the local median", low=0)
    wild_sd_scale: float = option(30.0, "an outlier of so many SDs is smoothed in any case", low=0)
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.min_width <= self.kmax < self.nmin / 2:
            raise InputError(
                "kmax must be at least min_width and less than half of nmin; "
                f"got min_width={self.min_width}, kmax={self.kmax}, nmin={self.nmin}"
            )

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        found = _core.segment_circular(sample.observed, self, runner)
        columns = {"log2": pl.Series(found.means), "p_value": pl.Series(found.p_values, nan_to_null=True)}
        segments = Segmentation.from_starts(
            sample.observed, found.starts, segment_columns=columns, threshold=self.threshold
        )
        return segments.spread(sample)
