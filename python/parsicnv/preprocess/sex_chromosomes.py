"""Moves the normal level of each sex chromosome to 0, so that methods can treat them like autosomes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from parsicnv import _core
from parsicnv.data.assembly import sex_with_two_x
from parsicnv.data.facts import Sex
from parsicnv.data.sample import Floats, Indices, Mask, Sample
from parsicnv.errors import InputError
from parsicnv.preprocess.empty_bins import EMPTY_LEVEL
from parsicnv.preprocess.pseudoautosomal import Pseudoautosomal
from parsicnv.preprocess.sex import (
    WEAKEST_ON_ARRAYS,
    Y_AGAINST_NONE,
    Y_TOLERANCE,
    SexEvidence,
    XCopies,
)

# Fewer probes of a sex chromosome tell nothing of the sex.
_FEWEST_PROBES = 5
# A level must hold this share of X to be taken for the normal one.
_FAIR_SHARE = 0.2
# X may lie this far from its normal level through bias alone. Any more is left to be called.
_BIAS = 0.1


class _NormalRange(NamedTuple):
    """Where a normal X lies in theory, and between which levels it is found in practice."""

    theory: float
    low: float
    high: float


_SAME_SEX = _NormalRange(0, -WEAKEST_ON_ARRAYS, WEAKEST_ON_ARRAYS)
# A SNP array's reference is made of many people, and may have any mixture of the sexes.
_WOMAN_ON_SNP_ARRAY = _NormalRange(0, -0.05, 0.35)
_MAN_ON_SNP_ARRAY = _NormalRange(-0.4, -1 - _BIAS, 0.05)


@dataclass(frozen=True)
class SexChromosomes:
    """Which sequences are X and Y, or Z and W. Pseudoautosomal regions of X are neither."""

    x: Mask
    y: Mask
    pseudoautosomal: Pseudoautosomal
    with_two_x: Sex
    """The sex that has two X, or two Z."""

    @classmethod
    def of(cls, sample: Sample, roles: dict[str, str], regions: Pseudoautosomal) -> SexChromosomes:
        x, y = (
            np.isin(sample.chroms, [name for name, role in roles.items() if role in letters])
            for letters in ("xz", "yw")
        )
        with_two_x = sex_with_two_x(roles)
        return cls(x & ~regions.holds(sample.offsets[:-1]), y, regions, with_two_x)

    def x_copies(self, sex: Sex | None) -> XCopies | None:
        return None if sex is None else 2 if sex == self.with_two_x else 1

    def sex(self, x_copies: XCopies) -> Sex:
        return "female" if (x_copies == 2) == (self.with_two_x == "female") else "male"


def with_sex_chromosomes_settled(
    sample: Sample, chromosomes: SexChromosomes, by_alleles: XCopies | None, *, from_counts: bool
) -> Sample:
    """Infers the sex, and moves X and Y by their normal levels. It changes `values`.

    Args:
        sample: With the baseline at 0.
        chromosomes: The sample's sex chromosomes.
        by_alleles: The X chromosomes that its allele fractions show.
        from_counts: Whether the log-ratios have two copies at 0 on all chromosomes, whatever the reference.
    """
    y_in_region = chromosomes.y & chromosomes.pseudoautosomal.holds(sample.offsets[:-1])
    # What Y shares with X is measured on X. On Y it has either no reads or the signal of both.
    _set_missing(sample, y_in_region)
    x_levels, y_levels = (_levels(sample, sequences) for sequences in (chromosomes.x, chromosomes.y))
    evidence = SexEvidence(
        x=x_levels[0].log2 if _is_measured(sample, chromosomes.x) else None,
        x_share=x_levels[0].share if x_levels else 0.0,
        y=max(y_levels[0].log2, EMPTY_LEVEL) if _is_measured(sample, chromosomes.y) else None,
        x_by_alleles=by_alleles,
        is_sequencing=sample.is_sequencing,
        x_of_reference=2 if from_counts else chromosomes.x_copies(sample.facts.reference_sex),
        from_counts=from_counts,
    )
    stated, inferred = chromosomes.x_copies(sample.facts.sex), evidence.x_copies()
    x_copies = stated or inferred
    if x_copies is None:
        return sample
    flags = ("sex mismatch",) if inferred not in (None, x_copies) else ()

    normal_x, is_doubtful = _normal_x(x_levels, _normal_ranges(sample, x_copies, evidence))
    # With nothing else to show the reference's sex, a shifted X may be a changed one.
    is_doubtful |= inferred is None and evidence.x_of_reference is None and abs(normal_x) > WEAKEST_ON_ARRAYS
    normal_y = _normal_y(y_levels[0].log2, normal_x, from_counts) if y_levels and x_copies == 1 else None
    normal_levels = chromosomes.x * normal_x + chromosomes.y * (normal_y or 0.0)
    _subtract(sample, normal_levels, chromosomes.pseudoautosomal.scattered)
    if normal_y is None:
        _set_missing(sample, chromosomes.y)
        if chromosomes.y.all():
            raise InputError("it has log-ratios only on a chromosome that it or its reference lacks")
    return replace(
        sample,
        sex=chromosomes.sex(x_copies),
        germline_copies=np.select([chromosomes.x, chromosomes.y], [x_copies, 2 - x_copies], 2),
        normal_levels=normal_levels if normal_levels.any() else None,
        flags=sample.flags + flags + (("doubtful X",) if is_doubtful else ()),
    )


def _normal_ranges(sample: Sample, x_copies: XCopies, evidence: SexEvidence) -> list[_NormalRange]:
    """One for each reference that the log-ratios may have been taken against."""
    if "baf" in sample.signals and not sample.is_sequencing:
        if x_copies == 1 and evidence.x_by_alleles == 2:
            # A heterozygous X at 0 is a second one, not a sign of a male reference.
            return [_MAN_ON_SNP_ARRAY._replace(high=-WEAKEST_ON_ARRAYS)]
        if x_copies == 1:
            return [_MAN_ON_SNP_ARRAY]
        if evidence.x_of_reference != 1:
            return [_WOMAN_ON_SNP_ARRAY]
    compression = 1.0 if sample.is_sequencing else sample.facts.compression
    level = compression or 1.0
    weakest, strongest = level - _BIAS if compression else WEAKEST_ON_ARRAYS, level + _BIAS
    other_sex = (
        _NormalRange(level, weakest, strongest)
        if x_copies == 2
        else _NormalRange(-level, -strongest, -weakest)
    )
    if evidence.x_of_reference is None:
        # Against men, a woman's Y would lie far down.
        if x_copies == 2 and evidence.y is not None and abs(evidence.y) < Y_TOLERANCE:
            return [_SAME_SEX]
        return [_SAME_SEX, other_sex]
    return [_SAME_SEX if evidence.x_of_reference == x_copies else other_sex]


def _normal_x(levels: list[_core.GenomeLevel], ranges: list[_NormalRange]) -> tuple[float, bool]:
    """The level of X nearest to where theory has a normal one, and whether another could be that."""
    fair = [level.log2 for level in levels if level.share >= min(_FAIR_SHARE, levels[0].share)]
    # Each candidate is its distance from theory, and the amount by which X would be moved.
    candidates = sorted(
        (abs(level - normal.theory), 0.0 if normal is _SAME_SEX else level)
        for level in fair
        for normal in ranges
        if normal.low <= level <= normal.high
    )
    if candidates:
        best = candidates[0][1]
        return best, any(abs(other - best) > WEAKEST_ON_ARRAYS for _, other in candidates)
    # All of X has changed, so only theory can say from where.
    level = fair[0] if fair else 0.0
    theories = [normal.theory for normal in ranges]
    return min(theories, key=lambda theory: abs(level - theory)), min(theories) < level < max(theories)


def _normal_y(level: float, normal_x: float, from_counts: bool) -> float | None:
    """Of a man's Y, or None if the reference has none.

    It lies with his X where the scale has two copies at 0, and at 0 where Y was measured against men.
    Y is far more often lost than gained, so a level between the two is a loss.
    """
    if not from_counts and normal_x < -WEAKEST_ON_ARRAYS and level > Y_AGAINST_NONE:
        return None
    expected = normal_x if from_counts or level < normal_x + Y_TOLERANCE else 0.0
    return level if expected and abs(level - expected) < Y_TOLERANCE else expected


def _levels(sample: Sample, sequences: Mask) -> list[_core.GenomeLevel]:
    return _core.genome_levels(sample, sequences, -np.inf) if sequences.any() else []


def _is_measured(sample: Sample, sequences: Mask) -> bool:
    counts = (int(np.isfinite(sample.values[probes]).sum()) for probes in sample.slices(sequences))
    return sum(counts) >= _FEWEST_PROBES


def _set_missing(sample: Sample, sequences: Mask) -> None:
    for probes in sample.slices(sequences):
        sample.values[probes] = np.nan


def _subtract(sample: Sample, normal_levels: Floats, except_probes: Indices) -> None:
    kept = sample.values[except_probes]
    moved = normal_levels != 0
    for probes, level in zip(sample.slices(moved), normal_levels[moved], strict=True):
        sample.values[probes] -= level
    sample.values[except_probes] = kept
