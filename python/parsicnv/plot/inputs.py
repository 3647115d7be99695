"""Checks what users pass to the plots, and picks samples from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from parsicnv.analysis.inputs import as_segments
from parsicnv.data.frames import SEGMENT_SCHEMA, STATE, Probes, natural_key, require_columns
from parsicnv.data.probes import as_probes
from parsicnv.data.sample import Floats
from parsicnv.errors import InputError, listed
from parsicnv.results.result import Result

# A source is a result; probes that are not called yet; or any tool's segments, with `state` and `n_probes`.
Source = Result | Probes
Samples = str | Sequence[str] | None

MAX_STACKED = 24

_DRAWN = r"^(chrom|start|end|state|p_loss|p_gain)$"


@dataclass(frozen=True, eq=False)
class Profile:
    """One sample. Its probes have `log2` on its segments' scale, and perhaps states and probabilities."""

    name: str
    probes: pl.DataFrame
    segments: pl.DataFrame

    @cached_property
    def values(self) -> Floats:
        return self.probes["log2"].to_numpy()

    @property
    def extent(self) -> pl.DataFrame:
        """Rows that span all that was measured. Segments do, and are far fewer than probes."""
        return self.segments if self.segments.height else self.probes

    @property
    def has_probabilities(self) -> bool:
        return "p_loss" in self.probes.columns and self.probes["p_loss"].count() > 0


def profiles(source: Source, samples: Samples, most: int) -> list[Profile]:
    probes, segments = _frames(source)
    listing = source.samples if isinstance(source, Result) else segments if probes.is_empty() else probes
    names = sample_names(listing)
    found = []
    for name in choose(names, samples, most):
        own = [
            frame.filter(pl.col("sample") == name) if len(names) > 1 else frame
            for frame in (probes, segments)
        ]
        value = pl.col("centered" if "centered" in probes.columns else "log2")
        found.append(Profile(name, own[0].select(pl.col(_DRAWN), log2=value), own[1]))
    return found


def choose(names: Sequence[str], samples: Samples, most: int) -> list[str]:
    """The samples asked for, or else all. A plot has room for `most` of them."""
    chosen = list(names if samples is None else [samples] if isinstance(samples, str) else samples)
    if unknown := sorted(map(str, set(chosen) - set(names))):
        raise InputError(f"there is no sample {listed(unknown)}; the samples are {listed(names)}")
    if not chosen:
        raise InputError("there is no sample to draw")
    if len(chosen) > most:
        limit = "one sample" if most == 1 else f"at most {most} samples"
        raise InputError(f"this plot shows {limit}, not {len(chosen):,}; choose among {listed(chosen)}")
    return chosen


def genes_and_exons(features: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Splits a gene model, and leaves out its transcripts. If no type is a gene, all rows are genes."""
    require_columns(features, ["chrom", "start", "end"], "the genes")
    kind = features.get_column("type", default=pl.Series([], dtype=pl.String)).cast(pl.String)
    if (is_gene := kind.str.ends_with("gene")).any():
        return features.filter(is_gene), features.filter(kind == "exon")
    return features, features.clear()


def sample_names(frame: pl.DataFrame) -> list[str]:
    return sorted(frame["sample"].rle().struct["value"].unique().cast(pl.String), key=natural_key)


def table_of(source: Any, field: str, columns: Iterable[str], what: str) -> pl.DataFrame:
    """Returns `source` if it is a frame, or else its attribute `field`."""
    table = source if isinstance(source, pl.DataFrame) else getattr(source, field, None)
    if not isinstance(table, pl.DataFrame):
        raise InputError(f"{what} must be a Polars frame; got {type(source).__name__}")
    require_columns(table, columns, what)
    if table.is_empty():
        raise InputError(f"there is nothing to draw: {what} are an empty table")
    return table


def numbers(table: pl.DataFrame, column: str) -> Floats:
    """A column as numbers, with NaN for null. A table that was read from a file may hold them as text."""
    try:
        return table[column].cast(pl.Float64).to_numpy()
    except pl.exceptions.InvalidOperationError:
        raise InputError(f"the column {column} holds something other than numbers") from None


def state_codes(frame: pl.DataFrame) -> np.ndarray[Any, np.dtype[np.uint8]]:
    """Each row's index into `STATES`; neutral where it has none."""
    states = frame.get_column("state", default=pl.repeat(None, frame.height, dtype=STATE, eager=True))
    return states.cast(STATE, strict=False).to_physical().fill_null(1).cast(pl.UInt8).to_numpy()


def _frames(source: Source) -> tuple[pl.DataFrame, pl.DataFrame]:
    if isinstance(source, Result):
        return source.probes, source.segments
    nothing = pl.DataFrame(schema=SEGMENT_SCHEMA)
    if {"state", "n_probes"} <= set(getattr(source, "columns", ())):
        segments = as_segments(source)
        require_columns(segments, ["log2"], "the segments")
        return nothing, segments
    return as_probes(source), nothing
