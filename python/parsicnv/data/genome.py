"""What the user states about the assembly and the samples, in one object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import polars as pl

from parsicnv.data.assembly import HUMAN_BUILDS, Assembly
from parsicnv.data.facts import SEXES, Purity, SampleFacts, Sex
from parsicnv.data.frames import require_columns
from parsicnv.errors import InputError, listed
from parsicnv.options import check_choice, check_number

__all__ = ["RANGES", "SEXES", "Genome"]

RANGES: Final = {"purity": (0.01, 1), "ploidy": (0.5, 100), "compression": (0.1, 1.5)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Genome:
    """Facts about the samples that hold whatever the method. All are optional.

    Attributes:
        gaps: Regions (`chrom`, `start`, `end`), such as centromeres, that no segment crosses.
        max_gap: No segment crosses more than this many bases without a probe.
        sex_chromosomes: Kept out of centring and training; X (or Z) first, then Y (or W). By default
            those named X, Y, Z or W, unless X is a Roman numeral.
        pseudoautosomal: The regions of which both sexes have two copies, or the name of a human build.
        sex: The sex of all samples, or of each by name. By default it is inferred where the data tell it.
        reference_sex: The sex of the reference that the ratios were taken against, if the data cannot tell.
        purity: The share of tumour cells or "estimate", for all samples or each by name. Segments then
            get a `copy_number`.
        ploidy: The tumour's copy number at the baseline, for all samples or each by name. By default
            it is estimated along with the purity, and is 2 beside a stated purity.
        compression: The factor by which an array shrinks log-ratios, for copy numbers. By default it is
            estimated along with the purity, and is 1 beside a stated purity.
    """

    gaps: pl.DataFrame | None = None
    max_gap: int | None = None
    sex_chromosomes: Sequence[str] | None = None
    pseudoautosomal: pl.DataFrame | str | None = None
    sex: Sex | Mapping[str, Sex | None] | None = None
    reference_sex: Sex | None = None
    purity: Purity | Mapping[str, Purity | None] | None = None
    ploidy: float | Mapping[str, float | None] | None = None
    compression: float | Mapping[str, float | None] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.sex_chromosomes, str):
            names = [name.strip() for name in self.sex_chromosomes.split(",") if name.strip()]
            object.__setattr__(self, "sex_chromosomes", names)
        if self.gaps is not None:
            require_columns(self.gaps, ["chrom", "start", "end"], "the gaps")
        if self.max_gap is not None:
            check_number("max_gap", self.max_gap, 0, whole=True)
        if isinstance(self.pseudoautosomal, str):
            check_choice("the build", self.pseudoautosomal.lower(), HUMAN_BUILDS)
        elif self.pseudoautosomal is not None:
            require_columns(self.pseudoautosomal, ["chrom", "start", "end"], "the pseudoautosomal regions")
        for compression in _stated(self.compression):
            check_number("compression", compression, *RANGES["compression"])
        for sex in (*_stated(self.sex), *_stated(self.reference_sex)):
            check_choice("sex", sex, SEXES)
        for purity in _stated(self.purity):
            if purity != "estimate":
                check_number("purity", purity, *RANGES["purity"])
        for ploidy in _stated(self.ploidy):
            check_number("ploidy", ploidy, *RANGES["ploidy"])
            if ploidy != 2 and self.purity is None:
                raise InputError("a ploidy gives copy numbers only with a purity; state that too")

    @property
    def assembly(self) -> Assembly:
        """What holds for all samples."""
        return Assembly(
            gaps=self.gaps,
            max_gap=self.max_gap,
            sex_chromosomes=self.sex_chromosomes,
            pseudoautosomal=self.pseudoautosomal,
        )

    def facts_of(self, sample: str) -> SampleFacts:
        """What holds for the sample of this name. One that is left out of the purities has none."""
        purity = self.purity.get(sample) if isinstance(self.purity, Mapping) else self.purity
        return SampleFacts(
            sex=_of_sample("sex", self.sex, sample),
            reference_sex=self.reference_sex,
            purity=purity,
            ploidy=None if purity is None else _of_sample("ploidy", self.ploidy, sample),
            compression=_of_sample("compression", self.compression, sample),
        )


def _stated(fact: object) -> list[object]:
    """The values of a fact that is given for all samples at once or for each by name."""
    values = fact.values() if isinstance(fact, Mapping) else [fact]
    return [value for value in values if value is not None]


def _of_sample[T](what: str, fact: T | Mapping[str, T], sample: str) -> T:
    if not isinstance(fact, Mapping):
        return fact
    if sample not in fact:
        raise InputError(
            f"it is not among the samples whose {what} is stated: {listed(fact)}; "
            "list it too, with an empty cell or None if that is not known"
        )
    return fact[sample]
