"""A sample's quality figures, and flags for calls that deserve a second look. They change no call."""

from typing import Final, NamedTuple

import numpy as np
import polars as pl

from parsicnv.data.sample import Floats, Sample
from parsicnv.methods.segmentation import Segmentation

_QUALITY_PROBES = 50_000


class Flag(NamedTuple):
    raised: pl.Expr
    meaning: str


_NOISE = pl.col("noise")
FLAGS: Final = {
    "noisy": Flag(
        (_NOISE > 0.3) | ((pl.len() >= 5) & (2 * _NOISE.median() < _NOISE)),
        "The noise is above 0.3, or twice the cohort's median: short and shallow changes may be missed.",
    ),
    "waves": Flag(
        pl.col("autocorrelation") > 0.3,
        "Neighbouring probes err together (autocorrelation above 0.3): shallow calls may be artefacts.",
    ),
    "missing": Flag(pl.col("share_missing") > 0.1, "More than 10% of the probes have no value."),
    "off centre": Flag(
        pl.col("shift").abs() > 0.5,
        "The neutral level lay more than 0.5 from 0: check the input's scale and normalisation.",
    ),
    "mostly changed": Flag(
        pl.col("share_called") > 0.5, "More than half of the probes are called: check the neutral level."
    ),
    "not converged": Flag(
        pl.col("converged").not_(), "Training or sampling stopped before it had converged."
    ),
}


def with_flags(samples: pl.DataFrame) -> pl.DataFrame:
    """Adds `flags`, a list of names for each sample."""
    known = {
        name: flag
        for name, flag in FLAGS.items()
        if set(flag.raised.meta.root_names()) <= set(samples.columns)
    }
    names = [pl.when(flag.raised).then(pl.lit(name)) for name, flag in known.items()]
    return samples.with_columns(flags=pl.concat_list(names).list.drop_nulls())


def quality_figures(sample: Sample, segments: Segmentation, called: pl.DataFrame) -> dict[str, object]:
    """The columns of `result.samples` that all methods share. `called` is the frame of the segments."""
    sizes, states = called["n_probes"], called["state"]
    rows = len(sample if sample.of_row is None else sample.of_row)
    return {
        "n_probes": rows,
        "share_missing": 1 - sizes.sum() / rows,
        "shift": sample.shift + segments.shift,
        "noise": sample.noise,
        "autocorrelation": _autocorrelation(sample, segments, called["log2"].to_numpy() + segments.shift),
        "n_losses": (states == "loss").sum(),
        "n_gains": (states == "gain").sum(),
        "share_called": sizes.filter(states != "neutral").sum() / sizes.sum(),
    }


def qc_flags(figures: pl.DataFrame, raised: tuple[str, ...]) -> str:
    """The names of one sample's flags: those that earlier stages have raised, and those of its figures."""
    return ", ".join([*raised, *with_flags(figures)["flags"][0]])


def _autocorrelation(sample: Sample, calls: Segmentation, levels: Floats) -> float:
    """Of neighbours' distances from their segments' levels, with outliers cut back to four deviations."""
    earlier = np.arange(0, len(sample) - 1, len(sample) // _QUALITY_PROBES + 1)
    probes, limit = np.stack([earlier, earlier + 1]), 4 * sample.noise
    segments = np.searchsorted(calls.starts, probes, side="right") - 1
    pairs = (sample.values[probes] - levels[segments]).clip(-limit, limit)
    first, second = np.where(np.isnan(pairs).any(axis=0), 0, pairs)
    spread = (np.sum(first**2) * np.sum(second**2)) ** 0.5
    return float(np.sum(first * second) / spread) if spread > 1e-20 else 0.0
