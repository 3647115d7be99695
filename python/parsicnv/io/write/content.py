"""What an export is written from, and the helpers that all writers share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from parsicnv.data.chromosomes import natural_order
from parsicnv.io.read.fasta import Fasta

START, END, STATE = pl.col("start"), pl.col("end"), pl.col("state").cast(pl.String)
LOG2 = pl.col("log2").round_sig_figs(6)


@dataclass(frozen=True)
class Content:
    segments: pl.DataFrame
    """A writer gets them sorted by sample and place, and with every column that it uses, if only as nulls."""
    samples: Sequence[str]
    lengths: Mapping[str, int] = field(default_factory=dict)
    """The chromosomes' lengths as far as they are known, in any spelling."""
    fasta: Fasta | None = None
    sexes: Mapping[str, str | None] = field(default_factory=dict)
    probes_of: Callable[[str], pl.DataFrame] | None = None
    """Gives a sample's probes, where the segments come from a result."""
    gives_intervals: bool = False
    """Whether the method estimates an interval for each breakpoint."""

    def has(self, column: str) -> bool:
        return self.segments[column].count() > 0


def in_genome_order(rows: pl.DataFrame, *first: pl.Expr) -> pl.DataFrame:
    order = pl.Enum(natural_order(rows["chrom"].unique()))
    return rows.sort(*first, pl.col("chrom").cast(order), "^(start|end)$", maintain_order=True)


def as_lines(table: pl.DataFrame, *, header: bool = False) -> str:
    return table.write_csv(separator="\t", include_header=header, quote_style="never", null_value="NA")


def each_name(rows: pl.DataFrame, column: str, change: Callable[[str], str]) -> pl.Expr:
    """A column of few distinct names, with a Python function applied once to each."""
    names: Iterable[str] = rows[column].unique()
    return pl.col(column).replace({name: change(name) for name in names})


def chrom_field(rows: pl.DataFrame) -> pl.Expr:
    return each_name(rows, "chrom", one_field)


def one_field(name: str) -> str:
    """The name without tabs, line breaks and other control characters."""
    return percent_encoded(name, r"[\x00-\x1f\x7f]")


def percent_encoded(name: str, forbidden: str) -> str:
    return re.sub(forbidden, lambda found: f"%{ord(found[0]):02X}", name)
