"""What the user knows about the genome behind a sample: gaps, sex chromosomes, purity and ploidy."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import chrom_key, chrom_keys, likely_sex_chromosomes
from parsicnv.data.frames import require_columns
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError, listed
from parsicnv.options import check_choice, check_number

T = TypeVar("T")
Sex = Literal["female", "male"]
SEXES = ("female", "male")
RANGES = {"purity": (0.01, 1), "ploidy": (0.5, 100)}
_COPIES = {
    "female": {"x": 2, "y": 0, "z": 1, "w": 1},
    "male": {"x": 1, "y": 1, "z": 2, "w": 0},
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Genome:
    """Facts about the samples that hold whatever the method. All are optional.

    Attributes:
        gaps: Regions (`chrom`, `start`, `end`), such as centromeres, that no segment crosses.
        max_gap: No segment crosses more than this many bases without a probe.
        sex_chromosomes: Kept out of centring and training; X (or Z) first, then Y (or W). By default
            those named X, Y, Z or W, unless X is a Roman numeral.
        sex: The sex of all samples, or of each by name. Sex chromosomes are called against it.
        reference_sex: The sex of the reference that the ratios were taken against. Needed with `sex`.
        purity: The share of tumour cells, for all samples or each by name. Segments then get a `copy_number`.
        ploidy: The tumour's copy number at the neutral level, for all samples or each by name.
    """

    gaps: pl.DataFrame | None = None
    max_gap: int | None = None
    sex_chromosomes: Sequence[str] | None = None
    sex: Sex | Mapping[str, Sex | None] | None = None
    reference_sex: Sex | None = None
    purity: float | Mapping[str, float | None] | None = None
    ploidy: float | Mapping[str, float] = 2.0

    def __post_init__(self) -> None:
        if self.gaps is not None:
            require_columns(self.gaps, ["chrom", "start", "end"], "the gaps")
        if self.max_gap is not None:
            check_number("max_gap", self.max_gap, 0, whole=True)
        if (self.sex is None) != (self.reference_sex is None):
            raise InputError("state both the sample's sex and the reference's, or neither")
        for sex in (*_all(self.sex), *_all(self.reference_sex)):
            check_choice("sex", sex, SEXES)
        for purity in _all(self.purity):
            check_number("purity", purity, *RANGES["purity"])
        for ploidy in _all(self.ploidy):
            check_number("ploidy", ploidy, *RANGES["ploidy"])
            if ploidy != 2 and self.purity is None:
                raise InputError("a ploidy gives copy numbers only with a purity; state that too")

    def breaks(self, chroms: list[str], offsets: Indices, starts: Indices, ends: Indices) -> Indices:
        """The offsets of the chromosomes, and of each probe that follows a gap."""
        found = [offsets]
        if self.max_gap is not None:
            found.append(np.flatnonzero(starts[1:] - ends[:-1] > self.max_gap) + 1)
        if self.gaps is not None and not self.gaps.is_empty():
            keyed = self.gaps.with_columns(chrom_keys(self.gaps["chrom"].cast(pl.String)))
            gaps = keyed.partition_by("chrom", as_dict=True)
            shared = [
                (at, gaps[key]) for at, name in enumerate(chroms) if (key := (chrom_key(name),)) in gaps
            ]
            if not shared:
                raise InputError("the gaps and the probes have no chromosome in common")
            for at, own in shared:
                edges = own.select("start", "end").to_numpy().ravel()
                found.append(offsets[at] + np.searchsorted(starts[offsets[at] : offsets[at + 1]], edges))
        return offsets if len(found) == 1 else np.unique(np.concatenate(found))

    def sex_roles(self, chroms: Collection[str]) -> dict[str, str]:
        """The sex chromosomes among `chroms`, each with the letter of its role."""
        if self.sex_chromosomes is None:
            return {name: chrom_key(name) for name in likely_sex_chromosomes(chroms)}
        keys = [chrom_key(str(name)) for name in self.sex_chromosomes]
        roles = {key: key if key in _COPIES["male"] else "xy"[at > 0] for at, key in enumerate(keys)}
        return {name: roles[chrom_key(name)] for name in chroms if chrom_key(name) in roles}

    def normal_copies(self, sample: str, role: str) -> tuple[int, int]:
        """The copies of a sex chromosome in the sample's normal cells and in the reference; else 2."""
        sex = _of_sample("sex", self.sex, sample)
        if sex is None or self.reference_sex is None:
            return 2, 2
        return _COPIES[sex][role], _COPIES[self.reference_sex][role]

    def copy_numbers(self, sample: str, chroms: Sequence[str], log2: Floats) -> Indices | None:
        """The tumour cells' copies behind each centred log-ratio, if the purity is known."""
        purity, ploidy = _of_sample("purity", self.purity, sample), _of_sample("ploidy", self.ploidy, sample)
        if purity is None:
            return None
        roles = self.sex_roles(set(chroms))
        normal = np.array([self.normal_copies(sample, roles[c])[0] if c in roles else 2 for c in chroms])
        at_neutral = normal / 2 * (purity * ploidy + (1 - purity) * 2)
        copies: Floats = (at_neutral * np.exp2(np.minimum(log2, 30)) - (1 - purity) * normal) / purity
        return np.rint(np.maximum(copies, 0)).astype(np.int64)


def _all(value: object) -> list[object]:
    return [one for one in (value.values() if isinstance(value, Mapping) else [value]) if one is not None]


def _of_sample(what: str, value: T | Mapping[str, T], sample: str) -> T:
    if not isinstance(value, Mapping):
        return value
    if sample not in value:
        raise InputError(f"it is not among the samples whose {what} is stated: {listed(value)}")
    return value[sample]
