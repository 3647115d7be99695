"""The frames that every part shares. Coordinates are 0-based and half-open."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final

import numpy as np
import polars as pl

from parsicnv.errors import InputError, listed

STATES: Final = ("loss", "neutral", "gain")
LOSS, NEUTRAL, GAIN = range(3)
STATE: Final = pl.Enum(STATES)
PROBABILITIES: Final = tuple(f"p_{state}" for state in STATES)

PROBE_SCHEMA: Final[dict[str, pl.DataType]] = {
    "sample": pl.String(),
    "chrom": pl.String(),
    "start": pl.Int64(),
    "end": pl.Int64(),
    "log2": pl.Float64(),
}
SEGMENT_SCHEMA: Final[dict[str, pl.DataType]] = {
    "sample": pl.String(),
    "chrom": pl.String(),
    "start": pl.Int64(),
    "end": pl.Int64(),
    "state": STATE,
    "n_probes": pl.Int64(),
    "log2": pl.Float64(),
}
UNNAMED_SAMPLE: Final = "sample"

# A Polars or pandas frame, or anything that NumPy turns into a vector of log-ratios.
type Probes = Any
# One name, several names, or None, as for the genes to label or the columns to show.
type Names = str | Iterable[str] | None
# Wherever a function takes `samples`. None stands for all.
type Samples = Names


def state_series(codes: np.ndarray[Any, Any]) -> pl.Series:
    """The `state` column for codes that index `STATES`."""
    return pl.Series("state", codes, dtype=pl.UInt8).cat.to(STATE)


def with_series(frame: pl.DataFrame, columns: Mapping[str, pl.Series]) -> pl.DataFrame:
    """The frame with these columns last, in place of any of the same name. It spares a query's overhead."""
    kept = frame if set(frame.columns).isdisjoint(columns) else frame.drop(list(columns), strict=False)
    return kept.hstack([column.alias(name) for name, column in columns.items()])


def require_columns(frame: pl.DataFrame, columns: Iterable[str], what: str) -> None:
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"{what} must be a Polars frame; got {type(frame).__name__}")
    if missing := [column for column in columns if column not in frame.columns]:
        found = ", ".join(frame.columns) or "none"
        raise InputError(f"{what} lack the column {', '.join(missing)}; their columns are: {found}")


def chosen_samples(present: Sequence[str], samples: Samples) -> list[str]:
    """The names among `present` that `samples` asks for, in the order of `present`."""
    if samples is None:
        return list(present)
    wanted = {samples} if isinstance(samples, str) else set(map(str, samples))
    if not wanted:
        raise InputError("name at least one sample, or pass None for all")
    if unknown := sorted(wanted - set(present)):
        raise InputError(f"there is no sample {listed(unknown)}; the samples are: {listed(present)}")
    return [name for name in present if name in wanted]


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts s2 before s10."""
    parts = re.split(r"([0-9]{1,99})", name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name
