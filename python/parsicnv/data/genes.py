"""The gene names that come with probes, as in CNVkit's files or a panel's targets."""

import polars as pl

from parsicnv.data.intervals import Axis

# What files put in the column for a bin outside any gene, in lower case.
_NO_GENE = ("", "-", ".", "na", "antitarget", "background", "cgh")


def probe_genes(probes: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame | None:
    """Each named gene as a feature that reaches from its first probe to its last; None if none is named."""
    if "gene" not in probes.collect_schema():
        return None
    extent = pl.min("start"), pl.max("end")
    # Grouping comes first, so that a cohort's many equal labels are split only once.
    labels = probes.lazy().group_by("chrom", name=pl.col("gene").cast(pl.String)).agg(extent)
    named = labels.with_columns(listed_names("name")).explode("name")
    named = named.filter(~pl.col("name").str.to_lowercase().is_in(_NO_GENE))
    genes = named.group_by("chrom", "name").agg(extent).sort("chrom", "start", "name").collect()
    return genes.select("chrom", "start", "end", "name", type=pl.lit("gene")) if genes.height else None


def listed_names(column: str) -> pl.Expr:
    """The names in a cell that may list several, as where genes overlap."""
    return pl.col(column).str.replace_all(r"\s*[,;]\s*", ",").str.strip_chars().str.split(",")


def with_gene_names(segments: pl.DataFrame, probes: pl.DataFrame) -> pl.DataFrame:
    """One sample's segments with `genes`, the names that lie in each, if its probes name any."""
    if (genes := probe_genes(probes)) is None:
        return segments
    axis = Axis()
    segment_rows, gene_rows = axis.place(segments).overlaps(axis.place(genes))
    pairs = pl.DataFrame({"row": segment_rows, "genes": genes["name"].gather(gene_rows)})
    lists = pairs.group_by("row").agg(pl.col("genes").str.join(","))
    numbered = segments.with_columns(row=pl.int_range(pl.len()))
    return numbered.join(lists, on="row", how="left", maintain_order="left").drop("row")
