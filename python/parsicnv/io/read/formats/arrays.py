"""The files of array scanners and their makers' programs."""

from parsicnv.io.read.formats.base import Format, Traits

# Agilent sets these where a feature is saturated or not uniform, in the green or the red channel.
AGILENT_FLAGS = ("gissaturated", "rissaturated", "gisfeatnonunifol", "risfeatnonunifol")


def _is_agilent(file: Traits) -> bool:
    return file.has_columns("logratio") and (
        file.has_columns("systematicname")
        or file.has_columns("featurenum", "controltype")
        or file.has_columns("[gr]processedsignal", "probename")
    )


def _is_affymetrix(file: Traits) -> bool:
    return file.has_columns("probeset(name|id)?", ".*log2ratio.*") or (
        file.starts_with("#%") and file.has_columns("log2ratio")
    )


AGILENT = Format(
    "Agilent Feature Extraction",
    _is_agilent,
    {"value": "logratio", "control": "controltype", "probe": "probename", "gene": "genename"},
    scale="log10",
    one_based=True,
    direction="red over green",
)
NIMBLEGEN = Format(
    "NimbleGen segMNT",
    lambda file: file.has_columns("ratiocorrected") or file.has_columns("chrposition", "probeid", "ratio"),
    {"value": "ratiocorrected ratio", "chrom": "chromosome seqid"},
    scale="log2",
    one_based=True,
    sample_suffix=r"_segMNT$",
)
NIMBLEGEN_GFF = Format(
    "NimbleGen GFF",
    lambda file: file.has_shape(".[t_]tii[in]...?"),
    {"chrom": "1", "track": "3", "start": "4", "end": "5", "value": "6"},
    one_based=True,
    sample_suffix=r"_segMNT$",
)
GEO = Format(
    "GEO",
    lambda file: file.has_columns("idref") or file.is_geo,
    {"probe": "idref"},
    one_based=True,
    heads_columns_by_sample=True,
)
ILLUMINA = Format(
    "Illumina or PennCNV signals",
    lambda file: file.has_columns(".*logrratio"),
    {"value": "logrratio"},
    scale="log2",
    one_based=True,
    heads_columns_by_sample=True,
    chrom_codes={"0": None},
)
AFFYMETRIX = Format(
    "Affymetrix text",
    _is_affymetrix,
    scale="log2",
    one_based=True,
    sample_suffix=r"(?i)(\.(cyhd|cn5|cnchp|cychp|oschp))+$",
    heads_columns_by_sample=True,
    chrom_codes={"24": "X", "25": "Y", "26": "MT", "255": None},
)
