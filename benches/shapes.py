"""Simulated profiles of any size, in the usual shapes and in awkward ones. Each has its `truth`."""

from collections.abc import Callable

import numpy as np
import polars as pl

import parsicnv as pc
from parsicnv.data.frames import state_series


def _relaid(probes: pl.DataFrame, contigs: int) -> pl.DataFrame:
    """The same values on so many contigs of equal size."""
    row = pl.int_range(pl.len())
    chrom = (row * contigs // pl.len() + 1).cast(pl.String)
    return probes.with_columns(chrom=chrom, start=row * 100, end=row * 100 + 60)


def _missing(size: int, seed: int) -> pl.DataFrame:
    kept = pl.Series(np.random.default_rng(seed).random(size) > 1 / 3)
    return pc.simulate("tumour", size, seed=seed).with_columns(pl.when(kept).then("log2"))


def _frequent(size: int, seed: int) -> pl.DataFrame:
    states = np.cumsum(np.random.default_rng(seed).integers(1, 3, size // 10 + 1)).repeat(10)[:size] % 3
    level = pl.Series(np.array([-1.0, 0.0, 0.6])[states])
    flat = pc.simulate("flat", size, seed=seed)
    return flat.with_columns(log2=(pl.col("log2") + level).round(4), truth=state_series(states), level=level)


SHAPES: dict[str, Callable[[int, int], pl.DataFrame]] = {
    "tumour": lambda size, seed: pc.simulate("tumour", size, seed=seed),
    "tiling": lambda size, seed: pc.simulate("tiling", size, seed=seed),
    "flat": lambda size, seed: pc.simulate("flat", size, seed=seed),
    "one-chromosome": lambda size, seed: _relaid(pc.simulate("tumour", size, seed=seed), 1),
    "contigs": lambda size, seed: _relaid(pc.simulate("tumour", size, seed=seed), min(5_000, size // 20)),
    "missing": _missing,
    "frequent": _frequent,
}
