"""What is known of the assembly, and so holds for all samples: gaps, sex chromosomes and what they share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import chrom_key, chrom_keys, likely_sex_chromosomes
from parsicnv.data.facts import Sex
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError

_Spans = dict[str, list[tuple[int, int]]]
_NCBI36: _Spans = {
    "x": [(0, 2_709_520), (154_584_237, 154_913_754)],
    "y": [(0, 2_709_520), (57_443_437, 57_772_954)],
}
_GRCH37: _Spans = {
    "x": [(0, 2_699_520), (154_931_043, 155_270_560)],
    "y": [(0, 2_649_520), (59_034_049, 59_373_566)],
}
_GRCH38: _Spans = {
    "x": [(0, 2_781_479), (155_701_382, 156_040_895)],
    "y": [(0, 2_781_479), (56_887_902, 57_227_415)],
}
_CHM13: _Spans = {
    "x": [(0, 2_394_410), (153_925_834, 154_259_566)],
    "y": [(0, 2_458_320), (62_122_809, 62_460_029)],
}
HUMAN_BUILDS: Final = {
    "hg18": _NCBI36,
    "ncbi36": _NCBI36,
    "hg19": _GRCH37,
    "grch37": _GRCH37,
    "hg38": _GRCH38,
    "grch38": _GRCH38,
    "hs1": _CHM13,
    "chm13": _CHM13,
}
"""The pseudoautosomal regions of each build, with the unsequenced ends beyond them."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Assembly:
    """The fields are those of `Genome`, which checks them."""

    gaps: pl.DataFrame | None = None
    max_gap: int | None = None
    sex_chromosomes: Sequence[str] | None = None
    pseudoautosomal: pl.DataFrame | str | None = None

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

    def pseudoautosomal_spans(self, chrom: str, role: str) -> list[tuple[int, int]]:
        """The start and end of each stated pseudoautosomal region of a sex chromosome."""
        regions = self.pseudoautosomal
        if regions is None:
            return []
        if isinstance(regions, str):
            return HUMAN_BUILDS[regions.lower()].get(role, [])
        on_chromosome = chrom_keys(regions["chrom"].cast(pl.String)).is_in([chrom_key(chrom), role])
        return regions.filter(on_chromosome).select("start", "end").rows()

    def sex_roles(self, chroms: Collection[str]) -> dict[str, str]:
        """The sex chromosomes among `chroms`, each with the letter of its role: x, y, z or w."""
        if self.sex_chromosomes is None:
            return {name: chrom_key(name) for name in likely_sex_chromosomes(chroms)}
        keys = [chrom_key(str(name)) for name in self.sex_chromosomes]
        roles = {key: key if key in ("x", "y", "z", "w") else "xy"[at > 0] for at, key in enumerate(keys)}
        return {name: roles[chrom_key(name)] for name in chroms if chrom_key(name) in roles}


def sex_with_two_x(roles: Mapping[str, str]) -> Sex:
    """The sex that has two X, or two Z, given what `Assembly.sex_roles` found."""
    return "male" if set(roles.values()) <= {"z", "w"} else "female"
