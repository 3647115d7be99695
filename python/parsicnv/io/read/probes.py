"""Reading probes from a file of any format."""

import warnings
from typing import Any

import polars as pl

from parsicnv.io.read.formats import FORMATS, Format, recognise, shows, traits
from parsicnv.io.read.geo import GEO, platform_table, read_geo
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.probe_map import ProbeMap
from parsicnv.io.read.probe_table import ProbeTable
from parsicnv.io.read.reading import Reading
from parsicnv.io.table.reader import TextTable, open_table
from parsicnv.io.table.source import FilePath, Source, naming_file


def read_probes(path: FilePath, **options: Any) -> pl.DataFrame:
    """A file's probes: `sample`, `chrom`, `start`, `end`, `log2`, and any `weight`, `gene` and `probe`.

    The format is recognised from the content. Probes without a value stay, as null; controls and probes
    without a place are left out. The options are the fields of `ReadOptions`. What is
    doubtful comes as a warning.
    """
    reading = read_input(path, ReadOptions.of(options))
    for note in reading.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return reading.probes


def read_input(path: FilePath, options: ReadOptions | None = None) -> Reading:
    """Like `read_probes`, with an account of what was understood."""
    options = options or ReadOptions()
    with naming_file(path):
        table = open_table(Source.of(path), sheet=options.sheet)
        format = FORMATS[options.format] if options.format else recognise(table, path)
        probe_map = _read_map(options.probe_map, format, options) if options.probe_map else None
        if format is GEO and isinstance(table, TextTable):
            return read_geo(str(path), table.source, options, probe_map)
        return ProbeTable(str(path), table, format, options, probe_map).read()


def _read_map(path: str, format: Format, options: ReadOptions) -> ProbeMap:
    with naming_file(path):
        table = open_table(Source.of(path))
        if shows(traits(table, path), "above:geo"):
            table, format = platform_table(table.source), GEO
        return ProbeMap.read(table, format, options)
