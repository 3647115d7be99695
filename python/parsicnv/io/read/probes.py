"""Reading probes from files of any format."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from parsicnv.data.chromosomes import chrom_key, natural_order
from parsicnv.errors import InputError, listed
from parsicnv.io.read.advice import advising_flags
from parsicnv.io.read.formats.arrays import GEO
from parsicnv.io.read.formats.base import Format, Traits
from parsicnv.io.read.formats.browsers import WIGGLE, WiggleTable
from parsicnv.io.read.formats.counts import group_inputs
from parsicnv.io.read.formats.registry import FORMATS, recognise
from parsicnv.io.read.geo import platform_table, read_geo
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.probe_map import ProbeMap
from parsicnv.io.read.probe_table import ProbeTable
from parsicnv.io.read.reading import Reading, merge_readings
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, NeedsOptionError, Source, naming_file
from parsicnv.io.table.text import TextTable

_BINARY_FORMATS = {
    b"BAM\x01": "this is a BAM file; count its reads with `coverage` first",
    b"CRAM": "this is a CRAM file; count its reads with `coverage` first",
    b"\x89HDF": "this is an HDF5 file; have GATK's CollectReadCounts write TSV instead",
}


def read_probes(path: FilePath | Iterable[FilePath], **options: Any) -> pl.DataFrame:
    """The probes of one file or several: `sample`, `chrom`, `start`, `end` and `log2`.

    Coverage has `count` or `depth` in place of `log2`. Further columns are kept under standard names:
    `weight`, `gene`, `probe`, `target`, `gc`, `mappability`, `depth`, `count`, `baf`, `ref_count` and
    `alt_count`, and the last three also with `normal_` in front.

    The format is recognised from the content, and the options are the fields of `ReadOptions`. Probes without
    a value stay, as null. Whatever is left out or doubtful gives a warning.
    """
    chosen = ReadOptions.of(options)
    readings = [read_input(group, chosen) for group in group_inputs(_as_list(path))]
    first_file: dict[str, str] = {}
    for reading in readings:
        if ("log2" in reading.probes.columns) != ("log2" in readings[0].probes.columns):
            raise InputError(f"{readings[0].path} and {reading.path} mix log-ratios and coverage")
        for sample in reading.samples:
            if sample in first_file:
                raise InputError(f"sample {sample!r} is in both {first_file[sample]} and {reading.path}")
            first_file[sample] = reading.path
        for message in reading.warnings:
            warnings.warn(message, stacklevel=2)
    return readings[0].probes if len(readings) == 1 else _one_spelling(merge_readings(readings).probes)


def read_input(path: FilePath | Iterable[FilePath], options: ReadOptions | None = None) -> Reading:
    """Like `read_probes`, with an account of what was understood.

    It reads one file, or the files that together hold one sample, as `group_inputs` finds them.
    """
    paths, options = _as_list(path), options or ReadOptions()
    if len(paths) == 1:
        return _read_file(paths[0], options)
    # For amplicons and whole genomes, CNVkit writes a file of antitargets without rows.
    parts = [_read_file(part, options) for part in [part for part in paths if _has_rows(part)] or paths]
    merged = merge_readings(parts)
    if len(merged.samples) > 1:
        raise InputError(f"{merged.path} hold different samples: {listed(merged.samples)}")
    probes = _one_spelling(merged.probes)
    if probes.select("chrom", "start", "end").is_duplicated().sum() > probes.height / 2:
        raise InputError(f"{merged.path} hold the same bins of sample {merged.samples[0]!r}")
    in_order = pl.col("chrom").cast(pl.Enum(natural_order(probes["chrom"].unique())))
    return replace(merged, probes=probes.sort(in_order, "start", "end", maintain_order=True))


def _as_list(path: FilePath | Iterable[FilePath]) -> list[FilePath]:
    is_several = (
        isinstance(path, Iterable) and not isinstance(path, str | bytes) and not hasattr(path, "columns")
    )
    paths: list[Any] = list(path) if is_several else [path]  # type: ignore[arg-type]
    if not paths:
        raise InputError("there are no input files")
    if wrong := [type(one).__name__ for one in paths if not isinstance(one, str | os.PathLike)]:
        raise InputError(f"expected the path of a file; got a {wrong[0]}")
    return paths


def _has_rows(path: FilePath) -> bool:
    with naming_file(path):
        return bool(open_table(Source.of(path)).rows)


def _one_spelling(probes: pl.DataFrame) -> pl.DataFrame:
    """Files may spell a chromosome differently, as `chr1` and `1`. The first spelling is kept."""
    spellings: dict[str, str] = {}
    first = {
        name: spellings.setdefault(chrom_key(name), name)
        for name in probes["chrom"].unique(maintain_order=True)
    }
    return probes.with_columns(pl.col("chrom").replace(first)) if len(spellings) < len(first) else probes


def _read_file(path: FilePath, options: ReadOptions) -> Reading:
    with advising_flags(), naming_file(path):
        source = Source.of(path)
        for signature, message in _BINARY_FORMATS.items():
            if source.starts_with(signature):
                raise InputError(message)
        table = open_table(source, sheet=options.sheet)
        format = FORMATS[options.format] if options.format else recognise(Traits(table, path))
        probe_map = _read_map(options.probe_map, format, options) if options.probe_map else None
        if format is GEO and isinstance(table, TextTable):
            return read_geo(str(path), table.source, options, probe_map)
        if format is WIGGLE:
            table = WiggleTable(source)
        return ProbeTable(str(path), table, format, options, probe_map).read()


def _read_map(path: str, format: Format, options: ReadOptions) -> ProbeMap:
    with naming_file(path):
        try:
            table = open_table(Source.of(path))
        except NeedsOptionError as error:
            # The options for places apply to the map, but the one for a sheet does not.
            raise InputError(str(error)) from None
        if Traits(table, path).is_geo:
            table, format = platform_table(table.source), GEO
        return ProbeMap.read(table, format, options)
