"""All formats of probe files, and which one a file has. A new format is an entry in `FORMATS`."""

from parsicnv.errors import InputError
from parsicnv.io.read.formats import arrays, bins, browsers, counts
from parsicnv.io.read.formats.base import Format, Traits, first_match

TABLE = Format("table")
_LOCATED_VALUES = Format(
    "locations and values",
    lambda file: file.starts_with_locations and file.has_shape("t[in]"),
    {"location": "1", "value": "2"},
)
# The first format that matches a file is taken.
FORMATS = {
    "wiggle": browsers.WIGGLE,
    "agilent": arrays.AGILENT,
    "nimblegen": arrays.NIMBLEGEN,
    "geo": arrays.GEO,
    "cnvkit-coverage": counts.CNVKIT_COVERAGE,
    "cnvkit-log2-coverage": counts.CNVKIT_LOG2_COVERAGE,
    "cnvkit": bins.CNVKIT,
    "gatk": bins.GATK,
    "gatk-linear": bins.GATK_LINEAR,
    "gatk-counts": counts.GATK_COUNTS,
    "illumina": arrays.ILLUMINA,
    "affymetrix": arrays.AFFYMETRIX,
    "freec": bins.FREEC,
    "qdnaseq": bins.QDNASEQ,
    "ichorcna": bins.ICHORCNA,
    "wisecondorx": bins.WISECONDORX,
    "hmmcopy": bins.HMMCOPY,
    "mosdepth": counts.MOSDEPTH,
    "igv": browsers.IGV,
    "bedgraph": browsers.BEDGRAPH,
    "bed": browsers.BED,
    "gff": arrays.NIMBLEGEN_GFF,
    "locations": _LOCATED_VALUES,
    "table": TABLE,
}


def recognise(file: Traits) -> Format:
    """The file's format. A file that holds no probes is refused, with a message that says what it is."""
    if file.is_vcf:
        raise InputError("this is a VCF file of variants, not a table of log-ratios or counts")
    if file.has_columns("probeid", "pm", "mm|seqid"):
        raise InputError("this NimbleGen pair file has one channel's intensities; use the segMNT file")
    if file.has_columns("gprocessedsignal") and not file.has_columns("logratio|idref"):
        raise InputError("this Agilent file has one channel's intensities and no LogRatio")
    if file.has_suffix("cnn") and file.has_columns("spread"):
        raise InputError("this is CNVkit's pooled reference; give the normals' own coverage files instead")
    if file.has_suffix(r"(per-base|quantized|thresholds)\.bed"):
        raise InputError("of mosdepth's files only .regions.bed.gz has the depth of bins or targets")
    if holds_segments(file):
        raise InputError(
            "this file holds segments, not probes; read it with read_segments, or give it to genes,"
            " export, plot or another command that takes calls"
        )
    if file.has_shape("t[ti]i") and not file.starts_with_locations:
        raise InputError("this file gives the places of markers and no values; it can serve as --probe-map")
    if file.has_shape(".[t_]tii_...?"):
        raise InputError("this is an annotation without scores; read it with read_features")
    return first_match(FORMATS.values(), file)


def holds_segments(file: Traits) -> bool:
    return (
        file.has_columns("segmean|segmentmean|nummark|numpointscopyratio")
        or file.has_columns("probes|nprobes", "log2", "start", "end")
        or file.has_columns("nmajor|nmaj1a|minorcn|nprobes", "endpos|endpositionbp")
        or (file.has_suffix("seg|cns") and not bins.ICHORCNA.matches(file))
        or (file.has_shape("..iiin") and not counts.MOSDEPTH.matches(file))
        or file.starts_with(r"\S+\s+numsnp=")
    )
