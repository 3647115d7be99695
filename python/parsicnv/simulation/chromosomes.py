"""One chromosome of each kind of simulated profile. Each function returns the columns of its probes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from parsicnv.data.sample import Indices
from parsicnv.simulation.noise import Rng, array_noise, measured_fraction, waves

type Columns = dict[str, NDArray[Any]]

# The log-ratio of a probe whose DNA is gone: arrays show some signal even then.
_LOWEST_LEVEL = -4.0
# The trio's chromosomes take these in turn: the parents' haplotypes that carry a change, as (parent,
# haplotype). The child inherits each parent's haplotype 0, and has a new change where they have none.
_CARRIERS: tuple[list[tuple[int, int]], ...] = ([(0, 0)], [(1, 0)], [], [(0, 1)], [(0, 0), (1, 0)], [(1, 1)])


def tiling(rng: Rng, size: int) -> Columns:
    """Diverged stretches hold runs of lost probes between spared ones. A fragment also binds neighbours."""
    level = np.zeros(size)
    for start in rng.integers(size, size=rng.poisson(size / 180)):
        for _ in range(1 + rng.poisson(1.3)):
            length = min(rng.zipf(1.9), 60)
            level[start : start + length] = -rng.uniform(0.9, 2.0) - (length > 2) * rng.uniform(0.3, 1.7)
            start += length + 1 + rng.poisson(1.4)
    for start in rng.integers(size, size=rng.poisson(size / 2000)):
        level[start : start + 2 + rng.poisson(2.5)] = rng.uniform(1.0, 2.0)
    response = level * rng.gamma(16, 0.9 / 16, size)
    log2 = 0.85 * response + 0.075 * (np.roll(response, 1) + np.roll(response, -1))
    log2 += 0.27 * rng.standard_t(7, size)
    return {"log2": log2 + 0.16 * waves(rng, size, 2) + 0.08 * waves(rng, size, 20), "level": level}


def tumour_copies(rng: Rng, size: int) -> Indices:
    """The tumour cells' copy number at each probe: about one broad change, and at times a focal one."""
    copies = np.full(size, 2)
    for _ in range(rng.poisson(0.9)):
        length = max(1, int(size * rng.beta(1.5, 4)))
        start = rng.integers(size - length + 1)
        copies[start : start + length] = rng.choice([1, 1, 1, 3, 3, 3, 4])
    for start in rng.integers(size, size=rng.poisson(0.6)):
        copies[start : start + 6 + rng.geometric(1 / 25)] = rng.choice([0, 1, 4, 10])
    return copies


def log_ratios(rng: Rng, copies: Indices, purity: float) -> Columns:
    """Of a sample in which a share of `purity` has these copies, and all other cells have two."""
    level = np.log2(np.maximum(purity * copies / 2 + 1 - purity, 2**_LOWEST_LEVEL))
    return {"log2": level + array_noise(rng, len(copies)), "level": level}


def tumour_alleles(rng: Rng, copies: Indices, purity: float, *, neutral_loh: bool) -> Columns:
    """A change hits one haplotype. With `neutral_loh`, the last third has lost one and doubled the other."""
    minor = np.where(copies >= 2, 1, 0)
    if neutral_loh:
        minor[2 * len(copies) // 3 :] = 0
    on_minor, on_major = rng.integers(2, size=(2, len(copies)))
    in_normal = on_minor + on_major
    in_tumour = on_minor * minor + on_major * (copies - minor)
    mixed = purity * in_tumour + (1 - purity) * in_normal
    return {
        "baf": measured_fraction(rng, mixed, purity * copies + 2 * (1 - purity)),
        "normal_baf": measured_fraction(rng, in_normal / 1.0, np.full(len(copies), 2.0)),
        "true_copy_number": copies,
        "true_minor_copy_number": minor,
    }


def trio(rng: Rng, size: int, number: int, *, alleles: bool) -> list[Columns]:
    """The father, the mother and their child, with one short change in the family."""
    carriers = _CARRIERS[number % len(_CARRIERS)]
    start = rng.integers(max(size - 60, 1))
    changed = slice(start, start + rng.integers(20, 60))
    haplotype_copies = 2 if number % 4 == 1 else 0
    # Both have a person, a haplotype and a probe as their axes.
    copies, b_allele = np.ones((3, 2, size), dtype=np.int64), rng.integers(2, size=(3, 2, size))
    for parent, haplotype in carriers:
        copies[parent, haplotype, changed] = haplotype_copies
    copies[2], b_allele[2] = copies[:2, 0], b_allele[:2, 0]
    if not carriers:
        copies[2, 0, changed] = haplotype_copies
    totals, b_copies = copies.sum(axis=1), (copies * b_allele).sum(axis=1)
    people = [log_ratios(rng, total, purity=1.0) for total in totals]
    for columns, total, of_b in zip(people, totals, b_copies, strict=True):
        baf = measured_fraction(rng, of_b.astype(float), total.astype(float))
        columns |= {"baf": baf, "true_copy_number": total} if alleles else {}
    return people
