"""Each gene's level and state in each sample."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv.analysis.annotation import checked_features
from parsicnv.analysis.inputs import Calls, as_segments, by_sample, in_genome_order, state_codes, with_class
from parsicnv.data.frames import NEUTRAL
from parsicnv.data.genes import listed_names, probe_genes
from parsicnv.data.intervals import Axis, Spans, runs
from parsicnv.data.sample import Floats, Indices, Mask
from parsicnv.errors import InputError
from parsicnv.options import check_choice, check_number
from parsicnv.results.result import Result

MATRIX_VALUES = ("log2", "state", "class", "copy_number", "cbioportal")

# What a gene takes over from its segment, where the segments have it.
_FROM_SEGMENT = ("log2", "state", "class", "confidence", "copy_number", "minor_copy_number", "loh")


def genes(calls: Calls, features: pl.DataFrame | None = None, *, overlap: float = 0.0) -> pl.DataFrame:
    """One row for each sample and gene, with the `log2`, `state`, `class` and copy numbers of its segment.

    A gene with a breakpoint inside takes its most extreme call, so a deleted exon shows. `covered` is the
    share of the gene in that segment, and `breakpoint` says that it lies in several. A gene in the gap
    between two segments takes the milder if both have one state. Other genes without a segment have nulls.

    Args:
        calls: A result, or any tool's segments.
        features: Genes from `read_features`. By default, those that the result's probes name.
        overlap: A call counts only if it covers this share of the gene; else the largest part decides.
    """
    return pl.concat(genes_by_sample(calls, features, overlap=overlap), rechunk=False)


def gene_matrix(
    calls: Calls, features: pl.DataFrame | None = None, *, value: str = "log2", overlap: float = 0.0
) -> pl.DataFrame:
    """One column of `genes` as a matrix, with a row for each gene and a column for each sample.

    Args:
        value: `log2`, `state`, `class`, `copy_number`, or `cbioportal` for its discrete calls, which run
            from -2 (deep loss) to 2 (amplification).
    """
    check_choice("value", value, MATRIX_VALUES)
    is_discrete = value == "cbioportal"
    cells = pl.col("class").to_physical().cast(pl.Int8) - 2 if is_discrete else pl.col(value)
    columns: list[pl.Series] = []
    for table in genes_by_sample(calls, features, overlap=overlap):
        if value == "copy_number" and value not in table.columns:
            raise InputError("the segments have no copy numbers; call them with a purity")
        columns = columns or [table["gene"].alias("Hugo_Symbol" if is_discrete else "gene")]
        columns.append(table.select(cells).to_series().alias(table.head(1)["sample"][0]))
    if columns[0].name in (column.name for column in columns[1:]):
        raise InputError(f"a sample is named {columns[0].name}, like the matrix's first column; rename it")
    # A gene of the pseudoautosomal regions is listed on X and on Y, and a matrix takes each name once.
    return pl.DataFrame(columns).filter(columns[0].is_first_distinct())


def genes_by_sample(
    calls: Calls, features: pl.DataFrame | None = None, *, overlap: float = 0.0
) -> Iterator[pl.DataFrame]:
    """The rows of `genes`, a sample at a time. The columns that describe the genes are held only once."""
    check_number("overlap", overlap, 0, 1)
    segments = with_class(as_segments(calls))
    if segments.is_empty():
        raise InputError("there are no segments: the table is empty")
    table, axis = gene_table(calls, features, segments), Axis()
    spans = axis.place(table)
    # In a list of the calls alone, what lies between two of them is no gap between probes.
    lists_neutral = (segments["state"] == "neutral").any()
    for sample, own in by_sample(segments).items():
        placed = _PlacedSegments.of(own, axis)
        rows, covered, n_segments = _deciding_segments(spans, placed, overlap)
        has_breakpoint = n_segments > 1
        if lists_neutral:
            unreached = np.flatnonzero(n_segments == 0)
            rows[unreached], has_breakpoint[unreached] = _flanking_segments(spans[unreached], placed)
        taken = pl.col(name for name in _FROM_SEGMENT if name in own.columns)
        values = own.select_seq(taken.gather(pl.Series(rows).replace(-1, None)))
        described = table.select_seq(pl.lit(sample).alias("sample"), pl.all())
        yield described.hstack(values).hstack(
            [pl.Series("covered", covered / spans.length), pl.Series("breakpoint", has_breakpoint)]
        )


def gene_table(calls: Calls, features: pl.DataFrame | None, segments: pl.DataFrame) -> pl.DataFrame:
    """`gene`, `chrom`, `start` and `end`, in genome order. Rows of one gene, such as exons, are merged."""
    if features is None and isinstance(calls, Result):
        features = probe_genes(calls.probes)
    if features is None:
        raise InputError("the probes name no genes; pass features, or run `parsicnv genes --features FILE`")
    features = checked_features(features, segments)
    if (
        "type" in features.columns
        and (is_gene := features["type"].cast(pl.String).str.ends_with("gene")).any()
    ):
        features = features.filter(is_gene)
    names = [pl.col(name).cast(pl.String) for name in ("name", "gene", "id") if name in features.columns]
    place = pl.format("{}:{}-{}", "chrom", pl.col("start") + 1, "end")
    # Small RNAs have one name in many places, and only their ids keep them apart.
    copy = pl.col("id") if "id" in features.columns else pl.lit(None)
    named = features.select("chrom", "start", "end", gene=pl.coalesce(*names, place), copy=copy)
    named = named.with_columns(listed_names("gene")).explode("gene")
    merged = named.group_by("gene", "chrom", "copy").agg(pl.min("start"), pl.max("end"))
    return in_genome_order(merged.drop("copy"), "end", "gene").rechunk()


class _PlacedSegments(NamedTuple):
    """One sample's segments as arrays."""

    spans: Spans
    states: NDArray[np.integer]
    heights: Floats
    """How far each level lies from the baseline; 0 where it is not known."""

    @classmethod
    def of(cls, segments: pl.DataFrame, axis: Axis) -> Self:
        heights = segments["log2"].abs().fill_null(0).to_numpy()
        return cls(axis.place(segments), state_codes(segments["state"]), heights)


def _deciding_segments(
    genes: Spans, segments: _PlacedSegments, overlap: float
) -> tuple[Indices, Indices, Indices]:
    """For each gene: the row of its segment or -1, its bases in that, and its number of segments."""
    spans, states, heights = segments
    gene, segment = genes.overlaps(spans)
    bases = genes[gene].shared_bases(spans[segment])
    n_segments = np.bincount(gene, minlength=len(genes))
    rows, covered = np.full(len(genes), -1), np.zeros(len(genes), dtype=np.int64)
    rows[gene], covered[gene] = segment, bases
    if (is_split := n_segments[gene] > 1).any():
        gene, segment, bases = gene[is_split], segment[is_split], bases[is_split]
        counts = (states[segment] != NEUTRAL) & (bases >= overlap * genes.length[gene])
        ranked = np.lexsort((bases, heights[segment] * counts, counts, gene))
        best = ranked[runs(gene[ranked]).end - 1]
        rows[gene[best]], covered[gene[best]] = segment[best], bases[best]
    return rows, covered, n_segments


def _flanking_segments(genes: Spans, segments: _PlacedSegments) -> tuple[Indices, Mask]:
    """For genes that no segment reaches: the row of the milder neighbour or -1, and whether there are two."""
    spans, states, heights = segments
    order = spans.order()
    following = np.searchsorted(spans.start[order], genes.start)
    left, right = order[np.maximum(following - 1, 0)], order[np.minimum(following, len(order) - 1)]
    is_flanked = (left != right) & (spans.chrom[left] == genes.chrom) & (spans.chrom[right] == genes.chrom)
    milder = np.where(heights[left] <= heights[right], left, right)
    return np.where(is_flanked & (states[left] == states[right]), milder, -1), is_flanked
