"""Flags for samples whose calls deserve a second look. They change no call."""

from typing import Final, NamedTuple

import polars as pl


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
