"""Read counts and depths that other programs have taken from alignments."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from parsicnv.io.read.formats.base import BED_COLUMNS, Format, Traits
from parsicnv.io.table import FilePath
from parsicnv.io.table.source import plain_name

# CNVkit gives its off-target bins one of these in place of a gene.
OFF_TARGET_NAMES = ("Antitarget", "Background")

_CNVKIT_PART = re.compile(r"(?i)(.+?)[._-](anti)?targets?[._-]?(?:coverage)?\.cnn")
_CNVKIT_LOG2_OF_ZERO = -20


def group_inputs[P: FilePath](paths: Iterable[P]) -> list[list[P]]:
    """The files that are read together, in the order of each group's first file. Only names are looked at.

    CNVkit's `S.targetcoverage.cnn` and `S.antitargetcoverage.cnn` form a group; every other file is alone.
    """
    paths = list(paths)
    parts = [_CNVKIT_PART.fullmatch(plain_name(path)) for path in paths]
    kinds = defaultdict(list)
    for match in filter(None, parts):
        kinds[match[1]].append(bool(match[2]))
    groups = defaultdict(list)
    for index, (path, part) in enumerate(zip(paths, parts, strict=True)):
        # A lone pair belongs together wherever its files lie. With more files of a name, the folder decides.
        folder = None if part and sorted(kinds[part[1]]) == [False, True] else Path(path).absolute().parent
        groups[(part[1], folder) if part else index].append(path)
    return list(groups.values())


def _is_cnvkit_coverage(file: Traits) -> bool:
    return file.has_suffix("cnn") and file.has_columns("chromosome", "start", "end")


def _with_targets(bins: pl.DataFrame) -> pl.DataFrame:
    if "gene" not in bins.columns:
        return bins
    return bins.with_columns(target=~pl.col("gene").is_in(OFF_TARGET_NAMES).fill_null(False))


def _with_depths_from_log2(bins: pl.DataFrame) -> pl.DataFrame:
    depth = pl.when(pl.col("log2") <= _CNVKIT_LOG2_OF_ZERO).then(0.0).otherwise(2 ** pl.col("log2"))
    return _with_targets(bins.with_columns(log2=depth).rename({"log2": "depth"}))


_CNVKIT_SUFFIX = r"(?i)[._-](anti)?targets?[._-]?(coverage)?$"

CNVKIT_COVERAGE = Format(
    "CNVkit coverage",
    lambda file: _is_cnvkit_coverage(file) and file.has_columns("depth"),
    {"value": "depth"},
    scale="depths",
    one_based=False,
    sample_suffix=_CNVKIT_SUFFIX,
    complete=_with_targets,
)
# Early versions of CNVkit wrote only the logarithm of the depth.
CNVKIT_LOG2_COVERAGE = Format(
    "CNVkit coverage, as log2 of the depth",
    _is_cnvkit_coverage,
    scale="log2",
    one_based=False,
    sample_suffix=_CNVKIT_SUFFIX,
    complete=_with_depths_from_log2,
)
GATK_COUNTS = Format(
    "GATK read counts",
    lambda file: (
        file.table.names == ["CONTIG", "START", "END", "COUNT"]
        or (file.has_columns("contig", "start", "end", "count") and file.starts_with("@"))
    ),
    {"value": "count"},
    scale="counts",
    one_based=True,
    sample_suffix=r"\.counts$",
)
# The mean depth comes last, after the region's name if the regions had names.
MOSDEPTH = Format(
    "mosdepth regions",
    lambda file: file.has_suffix(r"regions\.bed") and file.has_shape(".ii.?[in]"),
    BED_COLUMNS | {"value": "5 4", "gene": "4"},
    scale="depths",
    one_based=False,
    sample_suffix=r"(?i)(\.mosdepth)?\.regions$",
)
