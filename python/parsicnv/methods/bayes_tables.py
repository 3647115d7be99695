"""The tables of the Bayesian HMM: its events, draws and convergence diagnostics."""

from typing import Any, Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv import _core
from parsicnv.data.sample import Indices, Sample
from parsicnv.methods.segmentation import Codes

CLASSES: Final = ("loss", "neutral", "gain", "amplification")
EVENTS: Final = (
    "focal_aberration",
    "outlier",
    "high_level_amplification",
    "transition_point",
    "whole_chromosome",
)
PARAMETERS: Final = (
    *(f"{kind}_{name}" for kind in ("mean", "sigma") for name in CLASSES),
    *(f"{source}_to_{target}" for source in CLASSES for target in CLASSES),
)


def as_enum(codes: Codes, names: tuple[str, ...]) -> pl.Series:
    return pl.Series(codes, dtype=pl.UInt8).cat.to(pl.Enum(names))


def _range_sums(values: NDArray[Any], starts: Indices, stops: Indices) -> NDArray[Any]:
    """Sums the values over each range. Unlike segments, the ranges may overlap."""
    return np.add.reduceat(np.append(values, 0), np.column_stack([starts, stops]).ravel())[::2]


def events_table(posterior: _core.BayesPosterior, sample: Sample, classes: Codes) -> pl.DataFrame:
    starts, stops = posterior.event_starts, posterior.event_stops
    sizes = [_range_sums(classes == code, starts, stops) for code in range(len(CLASSES))]
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    return pl.DataFrame(
        {
            "chrom": pl.Series(sample.chroms).gather(sample.sequence_of(starts)),
            "start": sample.starts[starts],
            "end": sample.ends[stops - 1],
            "event": as_enum(posterior.event_kinds, EVENTS),
            "probability": posterior.event_probabilities,
            "class": as_enum(np.argmax(sizes, axis=0).astype(np.uint8), CLASSES),
            "n_probes": stops - starts,
            "log2": _range_sums(sample.values * weights, starts, stops) / _range_sums(weights, starts, stops),
        }
    )


def draws_table(posterior: _core.BayesPosterior, groups: pl.Series, chains: int) -> pl.DataFrame:
    group, chain, draw = np.indices(posterior.draws[0].reshape(len(groups), chains, -1).shape).reshape(3, -1)
    columns = dict(zip(PARAMETERS, posterior.draws, strict=True))
    return pl.DataFrame({"chrom": groups.gather(group), "chain": chain, "draw": draw, **columns})


def diagnostics_table(posterior: _core.BayesPosterior, groups: pl.Series) -> pl.DataFrame:
    group, parameter = np.indices((len(groups), len(PARAMETERS))).reshape(2, -1)
    draws = [column.reshape(len(groups), -1) for column in posterior.draws]
    return pl.DataFrame(
        {
            "chrom": groups.gather(group),
            "parameter": pl.Series(PARAMETERS).gather(parameter),
            "mean": np.column_stack([column.mean(axis=1) for column in draws]).ravel(),
            "sd": np.column_stack([column.std(axis=1, ddof=1) for column in draws]).ravel(),
            "rhat": posterior.rhat,
            "ess": posterior.ess,
            "sweeps": posterior.sweeps[group],
        }
    )
