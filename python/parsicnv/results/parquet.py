"""Reads the samples' Parquet files, and merges them without holding a cohort in memory."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from parsicnv.files.tsv import dump_tsv

# Small samples are written together, since each write has a fixed cost.
_ROWS_AT_ONCE = 200_000


def scan(path: Path | list[Path], **options: Any) -> pl.LazyFrame:
    """Parquet files, whose paths Polars must not take for patterns."""
    return pl.scan_parquet(path, glob=False, hive_partitioning=False, **options)


def merge_as_parquet(parts: list[Path], target: Path) -> None:
    if len(parts) == 1:
        shutil.copyfile(parts[0], target)
        return
    merged = scan(parts, schema=_common_schema(parts), missing_columns="insert")
    merged.sink_parquet(target, compression="snappy", statistics=True)


def merge_as_tsv(parts: list[Path], target: Path) -> None:
    with target.open("wb") as file:
        dump_tsv(_batches(parts), file)


def _batches(parts: list[Path]) -> Iterator[pl.DataFrame]:
    empty = pl.DataFrame(schema=_common_schema(parts))
    waiting, rows = [empty], 0
    for number, part in enumerate(parts, 1):
        waiting.append(scan(part).collect())
        rows += waiting[-1].height
        if rows > _ROWS_AT_ONCE or number == len(parts):
            yield pl.concat(waiting, how="diagonal_relaxed")
            waiting, rows = [empty], 0


def _common_schema(parts: list[Path]) -> pl.Schema:
    schemas = dict.fromkeys(tuple(scan(part).collect_schema().items()) for part in parts)
    return pl.concat((pl.DataFrame(schema=dict(schema)) for schema in schemas), how="diagonal_relaxed").schema
