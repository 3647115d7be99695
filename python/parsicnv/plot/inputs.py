"""Checks what users pass to the plots, and picks samples from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from parsicnv.analysis.annotation import checked_features
from parsicnv.analysis.inputs import as_segments
from parsicnv.data.frames import (
    SEGMENT_SCHEMA,
    STATE,
    Names,
    Probes,
    Samples,
    chosen_samples,
    natural_key,
    require_columns,
)
from parsicnv.data.genes import probe_genes
from parsicnv.data.layout import extents
from parsicnv.data.probes import as_probes
from parsicnv.data.sample import Floats
from parsicnv.errors import InputError, listed
from parsicnv.results.result import Result

# A source is a result; probes that are not called yet; or any tool's segments, with `state` and `n_probes`.
type Source = Result | Probes

MAX_STACKED = 24

_DRAWN = r"^(chrom|start|end|state|p_loss|p_gain|gene)$"


@dataclass(frozen=True, eq=False)
class Profile:
    """One sample. Its probes have `log2` on its segments' scale, and perhaps states and probabilities."""

    name: str
    probes: pl.DataFrame
    segments: pl.DataFrame
    alleles: pl.DataFrame | None = None
    """The sites that have an allele fraction, as `baf`."""
    rival_baseline: float | None = None
    """Another level that could be the neutral one, if the sample is flagged for that."""

    @cached_property
    def values(self) -> Floats:
        return self.probes["log2"].to_numpy()

    @cached_property
    def extent(self) -> pl.DataFrame:
        """A row for each chromosome, which spans all that was measured on it."""
        return extents(self.probes if self.probes.height else self.segments)

    @property
    def has_probabilities(self) -> bool:
        return "p_loss" in self.probes.columns and self.probes["p_loss"].count() > 0

    @property
    def has_copy_numbers(self) -> bool:
        return "copy_number" in self.segments.columns and self.segments["copy_number"].count() > 0


def profiles(source: Source, samples: Samples, most: int) -> list[Profile]:
    probes, segments = _frames(source)
    listing = source.samples if isinstance(source, Result) else segments if probes.is_empty() else probes
    names = sample_names(listing)
    found = []
    for name in choose(names, samples, most):
        own_probes, own_segments = (
            frame.filter(sample=name) if len(names) > 1 else frame for frame in (probes, segments)
        )
        drawn = own_probes.select(pl.col(_DRAWN), log2="centered" if "centered" in probes.columns else "log2")
        found.append(
            Profile(
                name,
                drawn,
                own_segments,
                allele_sites(source, own_probes, name),
                _rival_baseline(source, name),
            )
        )
    return found


def allele_sites(source: Source, probes: pl.DataFrame, name: str) -> pl.DataFrame | None:
    """The sample's allele fractions, from the result's table of sites or else from its probes."""
    table = getattr(source, "tables", {}).get("alleles")
    sites = probes if table is None else table.filter(sample=name)
    if "baf" not in sites.columns or not sites["baf"].count():
        return None
    return sites.select("chrom", "start", "end", "baf").drop_nulls()


def as_names(names: Names, one: str | None = None) -> list[str] | None:
    """One name or several as a list. `one` is a plot's `sample`, which may stand in for its `samples`."""
    if names is not None and one is not None:
        raise InputError("give either sample or samples, not both")
    given = one if names is None else names
    return (
        None if given is None else [given] if isinstance(given, str) else list(dict.fromkeys(map(str, given)))
    )


def choose(names: Sequence[str], samples: Samples, most: int) -> list[str]:
    """The samples asked for, in that order, or else all. A plot has room for `most` of them."""
    asked = as_names(samples)
    present = chosen_samples(names, asked)
    if not (chosen := asked or present):
        raise InputError("there is no sample to draw")
    if len(chosen) > most:
        limit = "one sample" if most == 1 else f"at most {most} samples"
        raise InputError(f"this plot shows {limit}, not {len(chosen):,}; choose among {listed(chosen)}")
    return chosen


def checked_genes(genes: pl.DataFrame, measured: pl.DataFrame) -> pl.DataFrame:
    """The genes, checked against what was measured. A row that names several genes becomes one for each."""
    genes = checked_features(genes, measured)
    if "name" not in genes.columns:
        return genes
    return genes.with_columns(pl.col("name").cast(pl.String).str.split(",")).explode("name")


def known_genes(given: pl.DataFrame | None, shown: Sequence[Profile]) -> pl.DataFrame | None:
    """The genes given, checked against the samples' chromosomes; or else those that their probes name."""
    if given is not None:
        return checked_genes(given, pl.concat(profile.extent for profile in shown))
    named = [profile.probes.lazy() for profile in shown if "gene" in profile.probes.columns]
    return probe_genes(pl.concat(named, how="diagonal_relaxed")) if named else None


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


def _rival_baseline(source: Source, name: str) -> float | None:
    row = source.samples.filter(sample=name).row(0, named=True) if isinstance(source, Result) else {}
    is_doubtful = "doubtful baseline" in (row.get("qc_flags") or "") and row["rival_shift"] is not None
    return row["rival_shift"] - row["shift"] if is_doubtful else None


def _frames(source: Source) -> tuple[pl.DataFrame, pl.DataFrame]:
    if isinstance(source, Result):
        return source.probes, source.segments
    nothing = pl.DataFrame(schema=SEGMENT_SCHEMA)
    if {"state", "n_probes"} <= set(getattr(source, "columns", ())):
        segments = as_segments(source)
        require_columns(segments, ["log2"], "the segments")
        return nothing, segments
    return as_probes(source), nothing
