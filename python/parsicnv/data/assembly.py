"""What is known of the assembly, and so holds for all samples: its gaps and its sex chromosomes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import chrom_key, chrom_keys, likely_sex_chromosomes
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError


@dataclass(frozen=True, kw_only=True, eq=False)
class Assembly:
    """The fields are those of `Genome`, which checks them."""

    gaps: pl.DataFrame | None = None
    max_gap: int | None = None
    sex_chromosomes: Sequence[str] | None = None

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
        """The sex chromosomes among `chroms`, each with the letter of its role: x, y, z or w."""
        if self.sex_chromosomes is None:
            return {name: chrom_key(name) for name in likely_sex_chromosomes(chroms)}
        keys = [chrom_key(str(name)) for name in self.sex_chromosomes]
        roles = {key: key if key in ("x", "y", "z", "w") else "xy"[at > 0] for at, key in enumerate(keys)}
        return {name: roles[chrom_key(name)] for name in chroms if chrom_key(name) in roles}
