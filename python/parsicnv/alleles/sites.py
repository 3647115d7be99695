"""A sample's allele measurements as arrays, each site tied to its nearest probe."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.frames import require_columns
from parsicnv.data.sample import Floats, Indices, Sample
from parsicnv.errors import InputError
from parsicnv.io.read.alleles_values import as_fractions

# A chromosome's number and a position make one sortable integer.
_POSITION_BITS = 40


@dataclass(frozen=True, eq=False)
class Fractions:
    fractions: Floats

    def at(self, sites: NDArray[np.uint32]) -> Floats:
        return self.fractions[sites]


@dataclass(frozen=True, eq=False)
class Counts:
    reference: Floats
    alternative: Floats

    def at(self, sites: NDArray[np.uint32]) -> Floats:
        """The fractions of some sites.

        It is no attribute, since the core would then take these counts for `Fractions`.
        """
        alternative = self.alternative[sites]
        return alternative / np.maximum(self.reference[sites] + alternative, 1)


@dataclass(frozen=True, eq=False)
class Sites:
    """In genome order. NaN marks a missing measurement."""

    probes: NDArray[np.uint32]
    """Each site's index into the sample's observed probes."""
    positions: Indices
    sample: Fractions | Counts
    normal: Fractions | Counts | None


def has_alleles(frame: pl.DataFrame) -> bool:
    """Whether the frame holds any allele fraction or count of the sample itself."""
    return _columns(frame, "") is not None


def sites_at(sample: Sample, alleles: pl.DataFrame) -> Sites:
    """The rows of `alleles`, in any order, that lie on the chromosomes of a sample without missing values."""
    require_columns(alleles, ["chrom", "start"], "the alleles")
    if not has_alleles(alleles):
        raise InputError("the alleles need the column baf, or the columns ref_count and alt_count")
    if alleles["chrom"].null_count() or alleles["start"].null_count():
        alleles = alleles.drop_nulls(["chrom", "start"])
    numbers = {key: at for at, key in enumerate(dict.fromkeys(map(chrom_key, sample.chroms)))}
    runs = alleles["chrom"].cast(pl.String).rle().struct.unnest()
    of_run = np.array([numbers.get(chrom_key(name), -1) for name in runs["value"]], dtype=np.int64)
    if not (of_run >= 0).any():
        raise InputError("the alleles and the log-ratios have no chromosome in common")
    positions = alleles["start"].cast(pl.Int64).to_numpy()
    keys = np.repeat(of_run << _POSITION_BITS, runs["len"].to_numpy()) + positions
    if keys[0] < 0 or (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys, kind="stable")
        order = order[keys[order] >= 0]
        alleles, keys, positions = alleles[order], keys[order], positions[order]

    probes = np.searchsorted(_territories(sample, numbers), keys, side="right") - 1
    own, normal = _measurements(alleles, ""), _measurements(alleles, "normal_")
    assert own is not None
    return Sites(probes.astype(np.uint32), positions, own, normal)


def _territories(sample: Sample, numbers: dict[str, int]) -> Indices:
    """The key from which on each probe is the nearest."""
    of_sequence = np.array([numbers[chrom_key(name)] for name in sample.chroms], dtype=np.int64)
    halfway = (sample.ends[:-1] + sample.starts[1:] + 1) // 2
    begins = np.append(0, np.clip(halfway, sample.starts[:-1], sample.starts[1:]))
    begins[sample.offsets[:-1][np.diff(of_sequence, prepend=-1) != 0]] = 0
    territories: Indices = begins + sample.per_probe(of_sequence << _POSITION_BITS)
    return territories


def _columns(frame: pl.DataFrame, prefix: str) -> list[pl.Series] | None:
    """Counts say more than fractions, so they come first."""
    for names in (["ref_count", "alt_count"], ["baf"]):
        columns = [frame[prefix + name] for name in names if prefix + name in frame.columns]
        if len(columns) == len(names) and all(column.null_count() < len(column) for column in columns):
            return columns
    return None


def _measurements(frame: pl.DataFrame, prefix: str) -> Fractions | Counts | None:
    columns = _columns(frame, prefix)
    if columns is None:
        return None
    if len(columns) == 1:
        fractions = _as_numbers(as_fractions(pl.Series(_as_numbers(columns[0])), columns[0].name))
        return Fractions(_unfolded(fractions, 1 - fractions)[0])
    return Counts(*_unfolded(*map(_as_counts, columns)))


def _unfolded(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Some tools order the alleles by their share. The model expects no order, so half are then swapped."""
    if (first < second).any() and (first > second).any():
        return first, second
    is_swapped = np.arange(len(first)) % 2 == 1
    return np.where(is_swapped, second, first), np.where(is_swapped, first, second)


def _as_numbers(column: pl.Series) -> Floats:
    if not column.dtype.is_numeric():
        raise InputError(f"the column {column.name} must hold numbers, not {column.dtype}")
    return np.ascontiguousarray(column.cast(pl.Float64).to_numpy())


def _as_counts(column: pl.Series) -> Floats:
    counts = _as_numbers(column)
    if (counts < 0).any():
        raise InputError(f"the column {column.name} must hold counts of reads, but has negative values")
    return counts
