"""One sample as the arrays that the methods read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Final, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv import _core
from parsicnv.data.facts import SampleFacts, Sex

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int64]
type Mask = NDArray[np.bool_]

SIGNALS: Final = ("gc", "depth", "count", "mappability", "baf")


class Signals(Mapping[str, Floats]):
    """Further measurements at the probes, by their names in `SIGNALS`, with NaN where missing.

    A column becomes an array each time it is asked for, so one that nobody reads is never copied.
    """

    def __init__(self, columns: Sequence[pl.Series] = (), filters: Sequence[Mask] = ()) -> None:
        self._columns = {column.name: column for column in columns}
        self._filters = filters

    @classmethod
    def of(cls, probes: pl.DataFrame) -> Self:
        schema = probes.schema
        return cls([probes[name] for name in SIGNALS if name in schema and schema[name].is_numeric()])

    def filter(self, keep: Mask) -> Self:
        return type(self)(list(self._columns.values()), [*self._filters, keep]) if self else self

    def __getitem__(self, name: str) -> Floats:
        values = self._columns[name].cast(pl.Float64).to_numpy()
        for keep in self._filters:
            values = values[keep]
        return values

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


@dataclass(frozen=True, eq=False)
class Positions:
    """Where the probes lie. Filtering copies nothing until `starts` or `ends` are asked for."""

    all_starts: Indices
    all_ends: Indices
    kept: Mask | None = None

    @cached_property
    def starts(self) -> Indices:
        return self.all_starts if self.kept is None else self.all_starts[self.kept]

    @cached_property
    def ends(self) -> Indices:
        return self.all_ends if self.kept is None else self.all_ends[self.kept]

    @property
    def skipped(self) -> NDArray[np.uintp]:
        """For each probe that is not kept, the number of kept ones before it."""
        rows = np.empty(0) if self.kept is None else np.flatnonzero(~self.kept)
        return (rows - np.arange(len(rows))).astype(np.uintp)

    def filter(self, keep: Mask | slice) -> Positions:
        if isinstance(keep, slice):
            return Positions(self.starts[keep], self.ends[keep])
        return Positions(self.starts, self.ends, keep)


@dataclass(frozen=True, kw_only=True)
class RivalBaseline:
    """Another level that could be the unchanged one."""

    distance: float
    """From the baseline that was chosen."""
    probability: float


@dataclass(frozen=True, eq=False)
class Sample:
    """Probes in genome order, cut into independent sequences: chromosomes, or their parts between gaps."""

    name: str
    values: Floats
    """Log-ratios with the baseline, and each sex chromosome's normal level, at 0; NaN where missing."""
    weights: Floats | None
    """Positive factors on the probes' precisions, with mean 1."""
    positions: Positions
    offsets: Indices
    """Sequence i is `offsets[i]:offsets[i + 1]`, and none is empty."""
    chroms: NDArray[np.str_]
    """Each sequence's chromosome."""
    autosomal: Mask
    """Whether each sequence serves for the baseline and training: no sex chromosome, organelle or contig."""
    shift: float = 0.0
    """The baseline, on the scale of the input."""
    of_row: Indices | None = None
    """Each input row's probe, where rows that copy one another share one."""
    signals: Signals = field(default_factory=Signals)
    facts: SampleFacts = field(default_factory=SampleFacts)
    sex: Sex | None = None
    """As stated, or else as inferred."""
    germline_copies: Indices | None = None
    """Each sequence's copies in normal cells, where some have other than 2; see `normal_copies`."""
    normal_levels: Floats | None = None
    """What was taken from each sequence beyond `shift`, if a sex chromosome or organelle was moved."""
    rival: RivalBaseline | None = None
    failed_bins: Indices | None = None
    """The probes that are missing because they were empty by failure."""
    flags: tuple[str, ...] = ()
    """Names of the quality flags that preparing the sample has raised."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def starts(self) -> Indices:
        return self.positions.starts

    @property
    def ends(self) -> Indices:
        return self.positions.ends

    @cached_property
    def present(self) -> Mask:
        return ~np.isnan(self.values)

    @cached_property
    def missing(self) -> Indices:
        """The probes without a value."""
        return np.flatnonzero(np.isnan(self.values))

    @property
    def is_complete(self) -> bool:
        return len(self.missing) == 0

    @property
    def normal_copies(self) -> Indices:
        """Each sequence's copies in the sample's normal cells, such as 1 for a man's X."""
        return np.full(len(self.chroms), 2) if self.germline_copies is None else self.germline_copies

    @property
    def is_sequencing(self) -> bool:
        return "depth" in self.signals or "count" in self.signals

    @property
    def observed(self) -> Self:
        """Without the missing values."""
        return self if self._without_missing is None else self._without_missing

    @property
    def autosomes(self) -> Self:
        """The sequences that are `autosomal`."""
        return self if self._without_sex_chromosomes is None else self._without_sex_chromosomes

    # None stands for the sample itself, which would keep its own arrays alive if it were cached.
    @cached_property
    def _without_missing(self) -> Self | None:
        return None if self.is_complete else self.filter(self.present)

    @cached_property
    def _without_sex_chromosomes(self) -> Self | None:
        return None if self.autosomal.all() else self.filter(self.per_probe(self.autosomal))

    @cached_property
    def noise(self) -> float:
        """The standard deviation of a probe of weight 1, from the differences of neighbours."""
        return _core.noise(self, self.autosomal)

    def per_probe(self, per_sequence: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(per_sequence, np.diff(self.offsets))

    def per_row(self, columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
        """Columns with an entry for each probe, as columns of the input."""
        rows = self.of_row
        return columns if rows is None else {name: column.gather(rows) for name, column in columns.items()}

    def slices(self, sequences: Mask) -> list[slice]:
        """The probes of each sequence for which `sequences` holds."""
        return [slice(*self.offsets[at : at + 2]) for at in np.flatnonzero(sequences)]

    def rank_of(self, probes: Indices) -> Indices:
        """The number of measured probes before each: its place in `observed`."""
        return probes - np.searchsorted(self.missing, probes)

    def probe_at(self, ranks: Indices) -> Indices:
        """The reverse of `rank_of`."""
        return ranks + np.searchsorted(self.missing - np.arange(len(self.missing)), ranks, side="right")

    def sequence_of(self, probes: Indices) -> Indices:
        return np.searchsorted(self.offsets, probes, side="right") - 1

    def filter(self, keep: Mask) -> Self:
        """The probes where `keep` holds. Sequences that lose all their probes are dropped."""
        if keep.all():
            return self
        sizes = np.diff(self.offsets - np.searchsorted(np.flatnonzero(~keep), self.offsets))
        left = sizes > 0
        # One unbroken stretch, such as the autosomes before X and Y, needs no copy.
        stretch = slice(first := int(keep.argmax()), first + int(sizes.sum()))
        kept = stretch if keep[stretch].all() else keep
        return replace(
            self,
            values=self.values[kept],
            weights=None if self.weights is None else self.weights[kept],
            positions=self.positions.filter(kept),
            offsets=np.concatenate([[0], np.cumsum(sizes[left])]),
            chroms=self.chroms[left],
            autosomal=self.autosomal[left],
            of_row=None,
            signals=self.signals.filter(keep),
            germline_copies=self.normal_copies[left],
            normal_levels=None if self.normal_levels is None else self.normal_levels[left],
            failed_bins=None,
        )


def pool(samples: Sequence[Sample]) -> Sample:
    """All the samples' sequences as one sample, for training one model on a cohort."""
    if len(samples) == 1:
        return samples[0]
    weights = None
    if any(sample.weights is not None for sample in samples):
        weights = np.concatenate([np.ones(len(s)) if s.weights is None else s.weights for s in samples])
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(sample, name) for sample in samples])
        for name in ("values", "starts", "ends", "chroms", "autosomal")
    }
    joined["positions"] = Positions(joined.pop("starts"), joined.pop("ends"))
    sizes = np.concatenate([[0], *(np.diff(sample.offsets) for sample in samples)])
    return Sample(name="cohort", weights=weights, offsets=np.cumsum(sizes), shift=0.0, **joined)
