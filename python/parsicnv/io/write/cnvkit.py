"""Segments as CNVkit's `.cns`."""

from collections.abc import Iterator

import polars as pl

from parsicnv.io.write.content import END, START, Content, as_lines, chrom_field


def cns(content: Content) -> Iterator[str]:
    segments = content.segments
    copies, minor = pl.col("copy_number"), pl.col("minor_copy_number")
    columns = {
        "chromosome": chrom_field(segments),
        "start": START,
        "end": END,
        "gene": pl.col("genes").str.replace_all(r'[\x00-\x1f\x7f"]', " ").fill_null("-"),
        # CNVkit allows for the sex by itself, so a sex chromosome goes back to the level at which it came.
        "log2": (pl.col("log2") + pl.col("normal_log2").fill_null(0)).round_sig_figs(6),
    }
    if content.has("baf"):
        columns["baf"] = pl.col("baf").round_sig_figs(4)
    # CNVkit fails on a missing total copy number or number of probes, but not on missing alleles.
    if not segments["copy_number"].has_nulls():
        columns["cn"] = copies
        if content.has("minor_copy_number"):
            columns |= {"cn1": copies - minor, "cn2": minor}
    if not segments["n_probes"].has_nulls():
        columns |= {"probes": pl.col("n_probes"), "weight": pl.col("n_probes").cast(pl.Float64)}
    if content.has("loh"):
        columns["loh"] = pl.col("loh").cast(pl.Int8)
    if content.has("cell_fraction"):
        columns["cell_fraction"] = pl.col("cell_fraction").round_sig_figs(4)
    yield as_lines(segments.select(**columns), header=True)
