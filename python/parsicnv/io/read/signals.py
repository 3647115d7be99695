"""The further signals that a table of probes may carry beside its log-ratios, such as GC and depth."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from parsicnv.io.read.columns import SIGNALS, first_of
from parsicnv.io.table import cells
from parsicnv.io.table.reader import Table

# These describe the genome, so all samples of a wide table share them.
SHARED_SIGNALS = ("gc", "mappability")
COVERAGE_SIGNALS = ("count", "depth")

_B_ALLELE = r"b[ ._]?allele[ ._]?freq(?:uency)?|baf"
# Such as `S1.B Allele Freq`, `baf_S1` and `BAF (S1.OSCHP)`.
_SAMPLE_BAF = re.compile(rf"(.+?)[ ._:-]+(?:{_B_ALLELE})|(?:{_B_ALLELE})[ ._:(-]+(.+?)\)?", re.IGNORECASE)


def signal_columns(table: Table, taken: Collection[int]) -> dict[str, int]:
    """The column of each signal that the table has under one of its usual names."""
    keys = ["" if column in taken else name for column, name in enumerate(table.keys)]
    found = {signal: first_of(keys, names) for signal, names in SIGNALS.items()}
    return {
        signal: column
        for signal, column in found.items()
        if column is not None and cells.mostly_numbers(table.top(column))
    }


def baf_columns(table: Table, samples: Mapping[int, str | None]) -> dict[int, int]:
    """For each column of log-ratios, the column of B-allele frequencies that names the same sample."""
    matches = {column: _SAMPLE_BAF.fullmatch(name) for column, name in enumerate(table.names)}
    by_sample = {match[1] or match[2]: column for column, match in matches.items() if match}
    return {column: by_sample[name] for column, name in samples.items() if name in by_sample}


def as_fraction(values: pl.Series) -> pl.Series:
    """GC content and mappability come as fractions or percentages, with -1 where they are unknown."""
    if (values < 0).any():
        values = values.set(values < 0, None)
    return values / 100 if (values > 1).any() else values
