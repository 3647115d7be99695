"""The sites at which alleles are counted, and their rows in a frame of counts."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv._core import ReadCounts
from parsicnv.data.intervals import Axis, Spans
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError

ALLELE_COUNTS = ("ref_count", "alt_count")

# At the right sites only sequencing errors show a third base. At arbitrary places half of all bases do.
_MOST_OTHER_BASES = 0.25
_BASES_TO_JUDGE = 100


@dataclass(frozen=True, eq=False)
class Sites:
    """Sorted, distinct positions on an `Axis`, with their alleles' letters."""

    position: Indices
    reference: NDArray[np.uint8]
    alternative: NDArray[np.uint8]

    @classmethod
    def none(cls) -> Sites:
        return cls(np.empty(0, np.int64), np.empty(0, np.uint8), np.empty(0, np.uint8))

    @classmethod
    def place(cls, variants: pl.DataFrame, axis: Axis) -> Sites:
        """Of several variants at one position, the first is taken."""
        position, rows = np.unique(axis.place(variants).start, return_index=True)
        letters = (variants[name].str.join().item().encode() for name in ("ref", "alt"))
        return cls(position, *(np.frombuffer(text, np.uint8)[rows] for text in letters))

    def rows(self, counts: ReadCounts, axis: Axis) -> pl.DataFrame:
        """The sites that reads cover, with their counts."""
        depth = counts.reference + counts.alternative
        other = int(counts.other.sum())
        if (total := int(depth.sum()) + other) == 0:
            raise InputError("no read covers any of the sites; they may belong to another genome")
        if total >= _BASES_TO_JUDGE and other > _MOST_OTHER_BASES * total:
            raise InputError(
                f"{other / total:.0%} of the bases at the sites are neither of their alleles;"
                " the sites belong to another genome build"
            )
        covered = depth > 0
        return axis.frame(Spans(self.position, self.position + 1)[covered]).with_columns(
            ref_count=counts.reference[covered].astype(np.int64),
            alt_count=counts.alternative[covered].astype(np.int64),
        )


def split_sites(counts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Parts a frame from `coverage` into its bins and, if it has any, its sites' allele counts."""
    if not {"count", *ALLELE_COUNTS} <= set(counts.columns):
        return counts, None
    is_site = counts["count"].is_null() & counts["ref_count"].is_not_null()
    if not is_site.any():
        return counts, None
    place = [name for name in ("sample", "chrom", "start", "end") if name in counts.columns]
    return counts.filter(~is_site).drop(ALLELE_COUNTS), counts.filter(is_site).select(*place, *ALLELE_COUNTS)
