"""The noise of simulated data."""

import math

import numpy as np

from parsicnv.data.sample import Floats

Rng = np.random.Generator


def array_noise(rng: Rng, size: int) -> Floats:
    """Heavy-tailed noise of log-ratios, with slow waves, and an outlier in a thousand probes."""
    noise = 0.2 * rng.standard_t(6, size) + 0.05 * waves(rng, size, 100)
    outliers = rng.integers(size, size=rng.poisson(size / 1000))
    noise[outliers] += rng.laplace(0, 1.5, len(outliers))
    return noise


def measured_fraction(rng: Rng, b_copies: Floats, all_copies: Floats) -> Floats:
    """The B-allele frequency that an array shows. Where no DNA is left, it shows anything."""
    anything = rng.random(len(b_copies))
    fraction = np.divide(b_copies, all_copies, out=anything, where=all_copies > 0)
    return np.clip(rng.normal(fraction, 0.03), 0, 1).round(4)


def waves(rng: Rng, size: int, width: int) -> Floats:
    """Smooth noise of variance 1: white noise, summed twice over a window of `width`."""
    values = rng.normal(size=size + 2 * width)
    for _ in range(2):
        sums = np.cumsum(values)
        values = sums[width:] - sums[:-width]
    return values / math.sqrt((2 * width**3 + width) / 3)
