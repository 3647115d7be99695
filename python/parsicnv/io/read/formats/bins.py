"""The copy ratios of sequencing bins, as other callers write them."""

import polars as pl

from parsicnv.io.read.formats.base import Format, Traits


def _is_cnvkit(file: Traits) -> bool:
    return file.has_columns("chromosome", "start", "end", "gene", "log2") and (
        file.has_columns("depth|weight") or file.has_suffix("cnr")
    )


def _with_window_lengths(probes: pl.DataFrame) -> pl.DataFrame:
    """Control-FREEC gives only starts. Evenly spaced windows end where the next one starts."""
    steps = probes["start"].diff().drop_nulls()
    step = steps.sort()[len(steps) // 2] if len(steps) else 0
    are_points = (probes["end"] - probes["start"] == 1).all()
    if not are_points or step <= 0 or 2 * (steps == step).sum() <= len(steps):
        return probes
    # A chromosome ends somewhere in its last window, so only that window's first base is certain.
    start = pl.col("start")
    return probes.with_columns(end=pl.min_horizontal(start + step, start.max().over("chrom") + 1))


CNVKIT = Format("CNVkit bins", _is_cnvkit, scale="log2", one_based=False)
GATK = Format(
    "GATK copy ratios", lambda file: file.has_columns("contig", "log2copyratio"), scale="log2", one_based=True
)
GATK_LINEAR = Format(
    "GATK germline copy ratios",
    lambda file: file.has_columns("contig", "linearcopyratio"),
    {"value": "linearcopyratio"},
    scale="copies",
    one_based=True,
)
FREEC = Format(
    "Control-FREEC ratios",
    lambda file: file.has_columns("chromosome", "start", "ratio", "medianratio"),
    {"value": "ratio"},
    scale="linear",
    one_based=True,
    sample_suffix=r"(\.(bam|sam|cram|m?pileup)(\.gz)?)?_ratio$",
    complete=_with_window_lengths,
)
QDNASEQ = Format(
    "QDNAseq",
    lambda file: file.has_columns("chromosome", "start", "end") and file.table.keys[0] == "feature",
    one_based=True,
    heads_columns_by_sample=True,
)
ICHORCNA = Format(
    "ichorCNA bins",
    lambda file: file.has_columns(".*copynumber", ".*event", ".*logr") and not file.has_columns(".*median.*"),
    scale="log2",
    one_based=True,
    sample_suffix=r"\.cna$",
    heads_columns_by_sample=True,
)
WISECONDORX = Format(
    "WisecondorX bins",
    lambda file: file.has_columns("chr", "start", "end", "id", "ratio", "zscore"),
    {"value": "ratio"},
    scale="log2",
    one_based=True,
    sample_suffix=r"_bins$",
)
# HMMcopy's `copy` is a log2 ratio, but pipelines for single cells write copy numbers under the same name.
HMMCOPY = Format(
    "HMMcopy bins",
    lambda file: file.has_columns("copy", "corgc|cormap|valid|ideal"),
    {"value": "copy"},
    one_based=True,
)
