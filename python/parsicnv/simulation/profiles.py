"""Simulated profiles with known truth. None is drawn from an HMM, so none favours a method or an order."""

from collections.abc import Iterator
from typing import Literal, get_args

import numpy as np
import polars as pl

from parsicnv.data.frames import state_series
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError
from parsicnv.options import check_choice, check_number
from parsicnv.runtime.forks import refuse_dead_pool
from parsicnv.simulation import chromosomes
from parsicnv.simulation.chromosomes import Columns

Kind = Literal["tiling", "tumour", "flat", "cohort", "trio"]
KINDS = get_args(Kind)
MAX_SIMULATED = 200_000_000
TRIO = ("father", "mother", "child")

_PLANT_MEGABASES = (30.4, 19.7, 23.5, 18.6, 27.0)
_HUMAN_MEGABASES = (
    *(249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135),
    *(134, 115, 107, 103, 90, 81, 78, 59, 63, 48, 51),
)
_PROBE_LENGTH = 60
_GROUPS = ("A", "B")
# A cohort's recurrent changes: by chromosome, where on it they lie, their copies, and their chance by group.
_RECURRENT = {
    "8": ((0.4, 1.0), 3, {"A": 0.7, "B": 0.7}),
    "9": ((0.0, 0.3), 1, {"A": 0.05, "B": 0.95}),
}
# With alleles, these chromosomes of a tumour have a copy-neutral loss of heterozygosity.
_NEUTRAL_LOH = ("6", "17")


def simulate(
    kind: Kind = "tumour",
    probes: int = 364_339,
    *,
    seed: int = 0,
    sample: str | None = None,
    purity: float = 0.7,
    alleles: bool = False,
    samples: int = 20,
) -> pl.DataFrame:
    """Simulated probes, each with its true state (`truth`) and its true log-ratio (`level`).

    Args:
        kind: `tiling`, a plant's dense array with thousands of short losses; `tumour`, long segments on
            several levels under waves and outliers; `flat`, the tumour's noise without any change; `cohort`,
            tumours of `group` A and B, which all tend to gain 8q while only B loses 9p; or `trio`, a
            `father`, a `mother` and their `child`, with inherited and new changes.
        probes: For each sample.
        sample: The sample's name, or the start of a cohort's names.
        purity: The share of tumour cells.
        alleles: Adds `baf` and `true_copy_number`; for tumours also `normal_baf` and
            `true_minor_copy_number`.
        samples: The size of a cohort.
    """
    refuse_dead_pool()
    check_choice("kind", kind, KINDS)
    check_number("samples", samples, 1, MAX_SIMULATED, whole=True)
    n_samples = {"cohort": samples, "trio": len(TRIO)}.get(kind, 1)
    check_number("probes", probes, 1, MAX_SIMULATED // n_samples, whole=True)
    check_number("seed", seed, 0, whole=True)
    check_number("purity", purity, 0, 1)
    if alleles and kind == "tiling":
        raise InputError("a tiling array has no alleles")
    megabases = np.array(_PLANT_MEGABASES if kind == "tiling" else _HUMAN_MEGABASES)
    per_chromosome = np.diff(np.rint(np.cumsum(megabases) / megabases.sum() * probes).astype(int), prepend=0)
    sizes = {str(number): size for number, size in enumerate(per_chromosome, 1) if size}
    spacing = max(_PROBE_LENGTH, int(megabases.sum() * 1e6 / probes))
    simulator = _Simulator(sizes, spacing, seed, purity, alleles)
    if kind == "trio":
        parts = simulator.trio()
    elif kind == "cohort":
        parts = simulator.cohort(sample or "tumour", samples)
    else:
        parts = simulator.sample(kind, sample or f"simulated-{kind}-{seed}")
    return pl.concat(parts, rechunk=True)


class _Simulator:
    """Its methods yield a frame for each chromosome of each sample."""

    def __init__(self, sizes: dict[str, int], spacing: int, seed: int, purity: float, alleles: bool) -> None:
        self.sizes, self.spacing, self.purity, self.alleles = sizes, spacing, purity, alleles
        self.rng = np.random.default_rng(seed)
        # Alleles have random numbers of their own, so that the log-ratios are the same with and without them.
        self.allele_rng = np.random.default_rng([seed, 1])

    def sample(self, kind: Kind, name: str, group: str | None = None) -> Iterator[pl.DataFrame]:
        for chrom, size in self.sizes.items():
            if kind == "tiling":
                yield self._frame(name, chrom, chromosomes.tiling(self.rng, size))
                continue
            copies = np.full(size, 2) if kind == "flat" else self._tumour_copies(chrom, group)
            columns = chromosomes.log_ratios(self.rng, copies, self.purity)
            if self.alleles:
                loh = kind != "flat" and chrom in _NEUTRAL_LOH
                columns |= chromosomes.tumour_alleles(self.allele_rng, copies, self.purity, neutral_loh=loh)
            yield self._frame(name, chrom, columns)

    def cohort(self, prefix: str, size: int) -> Iterator[pl.DataFrame]:
        for number in range(size):
            group = _GROUPS[number % len(_GROUPS)]
            for frame in self.sample("tumour", f"{prefix}{number + 1}", group):
                yield frame.with_columns(group=pl.lit(group))

    def trio(self) -> Iterator[pl.DataFrame]:
        families = {
            chrom: chromosomes.trio(self.rng, size, number, alleles=self.alleles)
            for number, (chrom, size) in enumerate(self.sizes.items())
        }
        for person, name in enumerate(TRIO):
            yield from (self._frame(name, chrom, family[person]) for chrom, family in families.items())

    def _tumour_copies(self, chrom: str, group: str | None) -> Indices:
        copies = chromosomes.tumour_copies(self.rng, self.sizes[chrom])
        if group and chrom in _RECURRENT:
            (start, end), changed_copies, chances = _RECURRENT[chrom]
            if self.rng.random() < chances[group]:
                copies[int(start * len(copies)) : int(end * len(copies))] = changed_copies
        return copies

    def _frame(self, name: str, chrom: str, columns: Columns) -> pl.DataFrame:
        log2, level = columns.pop("log2"), columns.pop("level")
        start = pl.int_range(len(level)) * self.spacing
        return pl.select(
            sample=pl.lit(name),
            chrom=pl.lit(chrom),
            start=start,
            end=start + _PROBE_LENGTH,
            log2=pl.Series(log2.round(4)),
            truth=state_series(np.sign(level.round(4)).astype(int) + 1),
            level=pl.Series(level.round(4)),
        ).with_columns(pl.Series(column, values) for column, values in columns.items())
