"""Simulated coverage whose biases and changes are known."""

import numpy as np
import polars as pl


class Assay:
    """Bins with their own capture efficiency, and patterns of which each sample has its own mix.

    With `captured`, every other bin is a long off-target one. The last two chromosomes are X and Y.
    """

    def __init__(self, per_chromosome=200, autosomes=10, *, captured=False, efficiency=0.3, patterns=3):
        rng = np.random.default_rng(0)
        self.chroms = np.repeat([*map(str, range(1, autosomes + 1)), "X", "Y"], per_chromosome)
        count = len(self.chroms)
        self.row = np.arange(count) % per_chromosome
        self.off_target = captured & (self.row % 2 == 1)
        self.sizes = np.where(self.off_target, 90_000, rng.integers(100, 300, count) if captured else 100_000)
        isochores = np.convolve(rng.normal(size=count), np.ones(25) / 5, "same")
        self.gc = np.clip(0.44 + 0.04 * isochores + rng.normal(0, 0.04, count), 0.2, 0.8)
        self.efficiency = rng.normal(0, efficiency, count)
        self.patterns = rng.normal(0, 0.12, (patterns, count))
        self.autosomal = ~np.isin(self.chroms, ["X", "Y"])

    def where(self, chrom, first=0, count=10**9):
        return (self.chroms == chrom) & (self.row >= first) & (self.row < first + count)

    def copies(self, *changes, male=False):
        """Each change is the arguments of `where`, and then a copy number."""
        copies = np.select([self.chroms == "X", self.chroms == "Y"], [2.0 - male, 0.002 + male], 2.0)
        for *place, number in changes:
            copies[self.where(*place)] = number
        return copies

    def bias(self, rng):
        curve = -(((self.gc - rng.uniform(0.35, 0.55)) / 0.2) ** 2)
        return self.efficiency + curve + rng.normal(size=len(self.patterns)) @ self.patterns

    def frame(self, seed, **columns):
        starts = 100_000 * self.row
        places = {"chrom": self.chroms, "start": starts, "end": starts + self.sizes, "gc": self.gc}
        return pl.DataFrame({"sample": f"s{seed}", **places, **columns})

    def counts(self, seed, *changes, reads=400, male=False, scatter=0.0):
        rng = np.random.default_rng([1, seed])
        usual = np.where(
            self.off_target, rng.uniform(0.1, 0.4), self.sizes / self.sizes[~self.off_target].mean()
        )
        log2 = self.bias(rng) + rng.normal(0, scatter, len(usual))
        return self.frame(
            seed, count=rng.poisson(reads * usual * 2**log2 * self.copies(*changes, male=male) / 2)
        )

    def log_ratios(self, seed, *changes, noise=0.1):
        """As from an array against a reference of the same sex."""
        rng = np.random.default_rng([2, seed])
        copies = self.copies(("Y", 2), *changes)
        return self.frame(seed, log2=np.log2(copies / 2) + self.bias(rng) + rng.normal(0, noise, len(copies)))

    def normals(self, count, **options):
        return pl.concat(self.counts(100 + seed, male=seed % 2 == 1, **options) for seed in range(count))
