"""Small made-up genomes with known levels."""

import numpy as np
import polars as pl


def genome(levels, size=300, noise=0.1, sample="s", seed=0):
    """One chromosome for each entry of `levels`: a number, or a level for each probe."""
    rng = np.random.default_rng(seed)
    return pl.concat(
        pl.DataFrame(
            {
                "sample": sample,
                "chrom": chrom,
                "start": np.arange(size) * 1000,
                "log2": rng.normal(level, noise, size),
            }
        )
        for chrom, level in levels.items()
    )


def block(level, first=100, last=140, size=300):
    return np.where((first <= np.arange(size)) & (np.arange(size) < last), level, 0.0)


def calls(result):
    return result.calls.filter(pl.col("n_probes") > 5).select("chrom", "state").rows()
