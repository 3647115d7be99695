"""One sample as the arrays that the methods read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv import _core

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Sample:
    """Probes in genome order, cut into independent sequences: chromosomes, or their parts between gaps."""

    name: str
    values: Floats
    """Centred log-ratios; NaN where missing."""
    weights: Floats | None
    """Positive factors on the probes' precisions, with mean 1."""
    starts: Indices
    ends: Indices
    offsets: Indices
    """Sequence i is `offsets[i]:offsets[i + 1]`, and none is empty."""
    chroms: NDArray[np.str_]
    """Each sequence's chromosome."""
    autosomal: Mask
    """Whether each sequence may be used for centring and training."""
    shift: float = 0.0
    """What centring took from the log-ratios."""
    of_row: Indices | None = None
    """Each input row's probe, where rows that copy one another share one."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def present(self) -> Mask:
        return ~np.isnan(self.values)

    @property
    def observed(self) -> Self:
        """Without the missing values."""
        return self if self._without_missing is None else self._without_missing

    @property
    def autosomes(self) -> Self:
        """Without the sex chromosomes."""
        return self if self._without_sex_chromosomes is None else self._without_sex_chromosomes

    # None stands for the sample itself, which would keep its own arrays alive if it were cached.
    @cached_property
    def _without_missing(self) -> Self | None:
        return None if self.present.all() else self.filter(self.present)

    @cached_property
    def _without_sex_chromosomes(self) -> Self | None:
        return None if self.autosomal.all() else self.filter(self.per_probe(self.autosomal))

    @cached_property
    def noise(self) -> float:
        """The standard deviation of the noise, from the differences of neighbours."""
        return _core.noise(self.autosomes)

    def per_probe(self, per_sequence: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_sequence, np.diff(self.offsets))

    def per_row(self, columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Columns with an entry for each probe, as columns of the input."""
        rows = self.of_row
        return columns if rows is None else {name: column.gather(rows) for name, column in columns.items()}

    def sequence_of(self, probes: Indices) -> Indices:
        return np.searchsorted(self.offsets, probes, side="right") - 1

    def filter(self, keep: Mask) -> Self:
        """The probes where `keep` holds. Sequences that lose all their probes are dropped."""
        if keep.all():
            return self
        sizes = np.add.reduceat(keep, self.offsets[:-1], dtype=np.int64)
        left = sizes > 0
        return replace(
            self,
            values=self.values[keep],
            weights=None if self.weights is None else self.weights[keep],
            starts=self.starts[keep],
            ends=self.ends[keep],
            offsets=np.concatenate([[0], np.cumsum(sizes[left])]),
            chroms=self.chroms[left],
            autosomal=self.autosomal[left],
            of_row=None,
        )


def pool(samples: Sequence[Sample]) -> Sample:
    """All the samples' sequences as one sample, for training one model on a cohort."""
    if len(samples) == 1:
        return samples[0]
    weights = None
    if any(sample.weights is not None for sample in samples):
        weights = np.concatenate([np.ones(len(s)) if s.weights is None else s.weights for s in samples])
    joined = {
        name: np.concatenate([getattr(sample, name) for sample in samples])
        for name in ("values", "starts", "ends", "chroms", "autosomal")
    }
    sizes = np.concatenate([[0], *(np.diff(sample.offsets) for sample in samples)])
    return Sample(name="cohort", weights=weights, offsets=np.cumsum(sizes), shift=0.0, **joined)
