"""Simulated profiles with known truth. None is drawn from an HMM, so none favours a method or an order."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
import polars as pl

from parsicnv.data.frames import state_series
from parsicnv.data.sample import Floats
from parsicnv.options import check_choice, check_number
from parsicnv.runtime.forks import refuse_dead_pool

Kind = Literal["tiling", "tumour", "flat"]
KINDS = ("tiling", "tumour", "flat")
MAX_SIMULATED = 200_000_000

_PLANT_MEGABASES = (30.4, 19.7, 23.5, 18.6, 27.0)
_HUMAN_MEGABASES = (
    *(249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135),
    *(134, 115, 107, 103, 90, 81, 78, 59, 63, 48, 51),
)
_PROBE_LENGTH = 60
_PURITY = 0.7

Rng = np.random.Generator
Chromosome = Callable[[Rng, int], tuple[Floats, Floats]]


def simulate(
    kind: Kind = "tumour", probes: int = 364_339, *, seed: int = 0, sample: str | None = None
) -> pl.DataFrame:
    """A simulated sample: the probe columns, each probe's true state (`truth`) and true log-ratio (`level`).

    Args:
        kind: `tiling`, a plant's dense array with thousands of short losses; `tumour`, long segments on
            several levels under waves and outliers; or `flat`, the tumour's noise without any change.
    """
    refuse_dead_pool()
    check_choice("kind", kind, KINDS)
    check_number("probes", probes, 1, MAX_SIMULATED, whole=True)
    check_number("seed", seed, 0, whole=True)
    rng = np.random.default_rng(seed)
    megabases = np.array(_PLANT_MEGABASES if kind == "tiling" else _HUMAN_MEGABASES)
    sizes = np.diff(np.rint(np.cumsum(megabases) / megabases.sum() * probes).astype(int), prepend=0)
    spacing = max(_PROBE_LENGTH, int(megabases.sum() * 1e6 / probes))
    draw: Chromosome = {"tiling": _tiling, "tumour": _tumour, "flat": _flat}[kind]
    parts = []
    for number in np.flatnonzero(sizes):
        level, log2 = draw(rng, sizes[number])
        start = pl.int_range(len(level)) * spacing
        parts.append(
            pl.select(
                sample=pl.lit(sample or f"simulated-{kind}-{seed}"),
                chrom=pl.lit(str(number + 1)),
                start=start,
                end=start + _PROBE_LENGTH,
                log2=pl.Series(log2.round(4)),
                truth=state_series(np.sign(level).astype(int) + 1),
                level=pl.Series(level.round(4)),
            )
        )
    return pl.concat(parts, rechunk=True)


def _tiling(rng: Rng, size: int) -> tuple[Floats, Floats]:
    """Diverged stretches hold losses that alternate with spared probes; fragments smear them a little."""
    level = np.zeros(size)
    for at in rng.integers(size, size=rng.poisson(size / 180)):
        for _ in range(1 + rng.poisson(1.3)):
            length = min(rng.zipf(1.9), 60)
            level[at : at + length] = -rng.uniform(0.9, 2.0) - (length > 2) * rng.uniform(0.3, 1.7)
            at += length + 1 + rng.poisson(1.4)
    for at in rng.integers(size, size=rng.poisson(size / 2000)):
        level[at : at + 2 + rng.poisson(2.5)] = rng.uniform(1.0, 2.0)
    response = level * rng.gamma(16, 0.9 / 16, size)
    smeared = 0.85 * response + 0.075 * (np.roll(response, 1) + np.roll(response, -1))
    smeared += 0.27 * rng.standard_t(7, size)
    return level, smeared + 0.16 * _waves(rng, size, 2) + 0.08 * _waves(rng, size, 20)


def _tumour(rng: Rng, size: int) -> tuple[Floats, Floats]:
    copies = np.full(size, 2)
    for _ in range(rng.poisson(0.9)):
        length = max(1, int(size * rng.beta(1.5, 4)))
        at = rng.integers(size - length + 1)
        copies[at : at + length] = rng.choice([1, 1, 1, 3, 3, 3, 4])
    for at in rng.integers(size, size=rng.poisson(0.6)):
        copies[at : at + 6 + rng.geometric(1 / 25)] = rng.choice([0, 1, 4, 10])
    level = np.log2(_PURITY * copies / 2 + 1 - _PURITY)
    return level, level + _flat(rng, size)[1]


def _flat(rng: Rng, size: int) -> tuple[Floats, Floats]:
    noise = 0.2 * rng.standard_t(6, size) + 0.05 * _waves(rng, size, 100)
    outliers = rng.integers(size, size=rng.poisson(size / 1000))
    noise[outliers] += rng.laplace(0, 1.5, len(outliers))
    return np.zeros(size), noise


def _waves(rng: Rng, size: int, width: int) -> Floats:
    """Noise of variance 1, averaged twice over `width` probes."""
    waves = rng.normal(size=size + 2 * width)
    for _ in range(2):
        sums = np.cumsum(waves)
        waves = sums[width:] - sums[:-width]
    return waves / math.sqrt((2 * width**3 + width) / 3)
