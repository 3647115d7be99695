"""Infers whether a sample has one X or two. In species with Z and W, these take the parts of X and Y.

A log-ratio shows the sample against a reference whose own sex is seldom known. A sex is therefore inferred
only from evidence that no common change of copy number would mimic.
"""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.sample import Mask, Sample

type XCopies = Literal[1, 2]

# Sequencing shows twice or half the copies as 1 or -1. A level this near is taken to speak for that.
_TOLERANCE = 0.2
# Arrays compress that, and one whose reference mixes the sexes shows as little as this.
WEAKEST_ON_ARRAYS: Final = 0.15
# Against a reference without Y, a man's Y lies above this.
Y_AGAINST_NONE: Final = 0.5
# Y is repetitive and its probes are few, so its level is less sure than that of X.
Y_TOLERANCE: Final = 0.3

# Below this there is no Y. A tumour that has lost it seldom gets so low, because of its normal cells.
_NO_Y = -2.5
# From counts, a man's Y lies with his X, and a woman's few stray reads lie further below hers than this.
_NO_Y_IN_COUNTS = -2.0
# An array's background hides much of Y's absence.
_NO_Y_ON_ARRAYS = -1.0
# X alone says nothing of the sex unless so much of it lies at one level.
_EVEN_SHARE = 0.8

_HETEROZYGOUS = (0.3, 0.7)
_LEAST_DEPTH = 10
_MOST_SITES = 100_000
# X must have so many sites that an autosome would have this many heterozygous ones among them.
_FEWEST_HETEROZYGOUS = 15
# As a share of the autosomes', the heterozygosity of one X is below the first and of two above the second.
_ONE_X_BELOW, _TWO_X_ABOVE = 0.25, 0.45


@dataclass(frozen=True, kw_only=True)
class SexEvidence:
    x: float | None
    """The commonest level of X, if it was measured."""
    x_share: float
    """The share of X that lies at that level."""
    y: float | None
    x_by_alleles: XCopies | None
    is_sequencing: bool
    x_of_reference: XCopies | None
    from_counts: bool
    """Whether two copies lie at 0 on X and Y too, whatever the reference."""

    def x_copies(self) -> XCopies | None:
        """The X chromosomes of a normal sample with this evidence, or None if that is not clear."""
        x, y = self.x, self.y
        if x is None:
            return None
        weakest = 1 - _TOLERANCE if self.is_sequencing else WEAKEST_ON_ARRAYS
        halved = -x > weakest and self.x_of_reference != 1
        doubled = x > weakest and self.x_of_reference != 2
        has_y = None if y is None else self._has_y(x, y, doubled)

        if has_y:
            return None if self.x_by_alleles == 2 else 1
        if self.x_by_alleles == 2:
            return 2
        if has_y is False:
            # One X without Y may be a woman who has lost an X, or a man who has lost his Y.
            return None if halved or self.x_by_alleles == 1 else 2
        if self.x_by_alleles == 1:
            return None if doubled else 1
        if self.x_share < _EVEN_SHARE:
            return None
        # X alone tells only at its full level, which a change in some of the cells does not reach.
        if abs(abs(x) - 1) < _TOLERANCE and (halved or (doubled and y is None)):
            return 1 if halved else 2
        if abs(x) < _TOLERANCE and (y is None or abs(y) < Y_TOLERANCE):
            return self.x_of_reference
        return None

    def _has_y(self, x: float, y: float, x_is_doubled: bool) -> bool | None:
        """None where the level of Y would be the same for both sexes, as when the reference has their own."""
        if self.from_counts:
            return y - x > _NO_Y_IN_COUNTS
        if y < (_NO_Y_ON_ARRAYS if x_is_doubled else _NO_Y):
            return False
        if self.is_sequencing:
            at_one_copy = abs(y + 1) < Y_TOLERANCE
        elif self.x_by_alleles == 2:
            # SNP arrays measure Y against men, so there any Y that is not far down is a real one.
            at_one_copy = y > _NO_Y_ON_ARRAYS
        else:
            at_one_copy = max(x, y) < -WEAKEST_ON_ARRAYS and abs(y - x) < Y_TOLERANCE
        return True if at_one_copy or y > Y_AGAINST_NONE else None


def x_copies_by_alleles(sample: Sample, x: Mask, sites: pl.DataFrame) -> XCopies | None:
    """Heterozygous sites prove two X chromosomes, and their absence speaks for one."""
    fraction = _allele_fraction(sites.columns)
    if fraction is None or not x.any():
        return None
    counts = (
        sites.gather_every(sites.height // _MOST_SITES + 1)
        .group_by("chrom")
        .agg(heterozygous=fraction.is_between(*_HETEROZYGOUS).sum(), sites=fraction.is_between(0, 1).sum())
    )
    keys = [chrom_key(str(name)) for name in counts["chrom"]]

    def totals(sequences: Mask) -> tuple[int, int]:
        chosen = np.isin(keys, [chrom_key(name) for name in sample.chroms[sequences]])
        return counts.drop("chrom").filter(chosen).sum().row(0)

    (heterozygous_on_x, sites_on_x), (heterozygous, autosomal_sites) = totals(x), totals(sample.autosomal)
    expected_of_sites = sites_on_x * heterozygous / max(autosomal_sites, 1)
    if expected_of_sites < _FEWEST_HETEROZYGOUS:
        return None
    if heterozygous_on_x < _ONE_X_BELOW * expected_of_sites:
        return 1
    # A file may list only the sites that looked heterozygous, of which a single X has some by error.
    # Its size then tells what to expect, though X has only about half of the autosomes' variation.
    sizes = np.diff(sample.offsets)
    expected_of_size = heterozygous * sizes[x].sum() / sizes[sample.autosomal].sum() / 2
    return 2 if heterozygous_on_x > _TWO_X_ABOVE * max(expected_of_sites, expected_of_size) else None


def _allele_fraction(columns: list[str]) -> pl.Expr | None:
    """That of the matched normal, if there is one."""
    for prefix in ("normal_", ""):
        reference, other = f"{prefix}ref_count", f"{prefix}alt_count"
        if reference in columns and other in columns:
            depth = pl.col(reference) + pl.col(other)
            return pl.when(depth >= _LEAST_DEPTH).then(pl.col(other) / depth)
        if f"{prefix}baf" in columns:
            return pl.col(f"{prefix}baf").cast(pl.Float64, strict=False)
    return None
