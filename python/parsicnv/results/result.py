"""The frames that a run gives, whatever the method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import polars as pl

from parsicnv.display import Displayable

if TYPE_CHECKING:
    from parsicnv.methods.base import Model


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayable):
    """Calls on one or more samples. Rows come by sample and chromosome in natural order, then by position."""

    segments: pl.DataFrame
    """`sample`, `chrom`, `start`, `end`, `state`, `n_probes`, the centred `log2`, and the method's own."""
    probes: pl.DataFrame
    """Every input row, with its `centered` log-ratio, its `state` and, from the HMMs, probabilities."""
    samples: pl.DataFrame
    """One row a sample: its quality figures, and what was fitted."""
    models: "Mapping[str, Model]" = field(default_factory=dict)
    """Each sample's model, from the methods that have one."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """A method's further frames by name, such as the Bayesian model's `events`, `draws` and `diagnostics`."""

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The results of different samples as one."""
        names = dict.fromkeys(name for part in parts for name in part.tables)
        return cls(
            _stack(part.segments for part in parts),
            _stack(part.probes for part in parts),
            _stack(part.samples for part in parts),
            {sample: model for part in parts for sample, model in part.models.items()},
            {name: _stack(part.tables[name] for part in parts if name in part.tables) for name in names},
        )

    @property
    def calls(self) -> pl.DataFrame:
        """The segments that are not neutral."""
        return self.segments.filter(pl.col("state") != "neutral")

    def __repr__(self) -> str:
        losses, gains = ((self.segments["state"] == state).sum() for state in ("loss", "gain"))
        return (
            f"Result(samples={self.samples.height:,}, probes={self.probes.height:,}, {losses=:,}, {gains=:,})"
        )


def _stack(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal_relaxed", rechunk=False)
