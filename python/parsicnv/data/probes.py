"""Turns what users pass as probes into one checked, sorted frame for each sample."""

import itertools

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import natural_order
from parsicnv.data.frames import PROBE_SCHEMA, UNNAMED_SAMPLE, Probes, natural_key, require_columns
from parsicnv.data.repeats import hidden_sample_column
from parsicnv.errors import InputError
from parsicnv.runtime.forks import refuse_dead_pool

_TYPES = PROBE_SCHEMA | {"weight": pl.Float64()}
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def as_probes(probes: Probes) -> pl.DataFrame:
    """A frame with the columns of `PROBE_SCHEMA` first, then the user's others.

    `sample` and `end` may be left out. Bare log-ratios are one chromosome with a probe at every base.
    """
    frame = as_frame(probes)
    require_columns(frame, ["chrom", "start", "log2"], "the probes")
    if frame.is_empty():
        raise InputError("there are no probes: the table is empty")
    schema = frame.schema
    if "sample" not in schema:
        _refuse_hidden_samples(frame)
    if retyped := [_typed(frame[name]) for name, dtype in _TYPES.items() if schema.get(name, dtype) != dtype]:
        frame = frame.with_columns(retyped)
    if list(schema)[: len(PROBE_SCHEMA)] != list(PROBE_SCHEMA):
        absent = {"sample": pl.lit(UNNAMED_SAMPLE), "end": pl.col("start") + 1}
        known = [(pl.col(name) if name in schema else absent[name]).alias(name) for name in PROBE_SCHEMA]
        frame = frame.select_seq(*known, pl.exclude(PROBE_SCHEMA))
    for name, nulls in frame.null_count().row(0, named=True).items():
        if nulls and name in ("sample", "chrom", "start", "end"):
            raise InputError(f"the probes have no {name} in row {frame[name].is_null().arg_max()}")
    return frame


def _refuse_hidden_samples(frame: pl.DataFrame) -> None:
    others = [column for column in frame if column.name not in _TYPES and not column.dtype.is_object()]
    if others and (name := hidden_sample_column(frame.select("chrom", "start"), lambda: others)):
        raise InputError(
            f"places repeat for each value of the column {name}; rename it to sample if it tells samples"
            " apart, or drop it if all rows are one sample"
        )


def sample_name(probes: pl.DataFrame) -> str:
    """Of one sample's probes. Unlike indexing the column, this leaves a constant one unexpanded."""
    return str(probes.head(1)["sample"][0])


def split_samples(probes: pl.DataFrame) -> list[pl.DataFrame]:
    """Each sample's rows; samples come in natural order."""
    names, offsets = _runs(probes, "sample")
    if len(set(names)) == len(names):
        parts = [probes.slice(start, stop - start) for start, stop in itertools.pairwise(offsets)]
    else:
        parts = probes.partition_by("sample")
    return sorted(parts, key=lambda part: natural_key(sample_name(part)))


def in_genome_order(probes: pl.DataFrame) -> tuple[pl.DataFrame, list[str], list[int]]:
    """One sample's probes sorted, its chromosomes, and the row at which each starts."""
    names, offsets = _runs(probes, "chrom")
    order = natural_order(names)
    starts = probes["start"].to_numpy()
    rises = starts[1:] > starts[:-1]
    rises[[offset - 1 for offset in offsets[1:-1]]] = True
    if names != order or not rises.all():
        probes = _sorted(probes, order)
        offsets = _runs(probes, "chrom")[1]
    return probes, order, offsets[:-1]


def _runs(probes: pl.DataFrame, column: str) -> tuple[list[str], list[int]]:
    """The name of each run of equal names, and the rows at which the runs begin and end."""
    lengths, names = probes.select(pl.col(column).rle()).to_series().struct.unnest()
    return names.to_list(), [0, *itertools.accumulate(lengths.to_list())]


def _sorted(probes: pl.DataFrame, chromosomes: list[str]) -> pl.DataFrame:
    place = [pl.col("chrom").cast(pl.Enum(chromosomes)), pl.col("start"), pl.col("end")]
    ordered = probes.sort(
        *place, "log2", *(["weight"] if "weight" in probes.columns else []), maintain_order=True
    )
    repeats = ordered.select(pl.all_horizontal(part.eq_missing(part.shift()) for part in place)).to_series()
    if not repeats.any():
        return ordered
    # Probes at one place are interleaved by rank: row order then decides nothing, and they form no slope.
    row = pl.int_range(pl.len())
    first = pl.when(~repeats).then(row).forward_fill()
    return ordered.sort(first + (row - first + 1) * _GOLDEN_RATIO % 1)


def as_frame(probes: Probes) -> pl.DataFrame:
    refuse_dead_pool()
    if isinstance(probes, pl.DataFrame | pl.LazyFrame):
        return probes if isinstance(probes, pl.DataFrame) else probes.collect()
    if hasattr(probes, "columns"):
        if {*getattr(getattr(probes, "index", None), "names", ())} - {None, *probes.columns}:
            probes = probes.reset_index(allow_duplicates=True)
        # Column by column, because pl.from_pandas would need pyarrow for text.
        return pl.DataFrame([_from_pandas(str(name), column) for name, column in probes.items()])
    try:
        values = np.asanyarray(probes, dtype=np.float64)
    except TypeError, ValueError:
        values = np.empty(())
    if values.ndim != 1:
        raise InputError(
            "probes must be a frame or a vector of log-ratios; read a file with read_probes first"
        )
    edges = pl.int_range(len(values) + 1, eager=True)
    placed = pl.DataFrame({"start": edges[:-1], "end": edges[1:], "log2": values})
    return placed.select_seq(pl.lit(UNNAMED_SAMPLE).alias("sample"), pl.lit("1").alias("chrom"), pl.all())


def _from_pandas(name: str, column: Probes) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    return pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), strict=False)


def _typed(column: pl.Series) -> pl.Series:
    wanted = _TYPES[column.name]
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"the probes' column {column.name} holds {column.dtype}, not single values")
    if wanted == pl.String and column.dtype.is_float() and (column % 1 == 0).all():
        column = column.cast(pl.Int64, strict=False)
    plain = column if column.dtype.is_numeric() else column.cast(pl.String)
    typed = plain.cast(wanted, strict=False)
    if typed.null_count() > column.null_count():
        row = (typed.is_null() & column.is_not_null()).arg_true()[0]
        raise InputError(f"the probes' column {column.name} holds {column[row]!r} in row {row}, not a number")
    return typed
