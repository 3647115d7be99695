"""The formats of probe files, as data. A new one is an entry in `FORMATS`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from parsicnv.errors import InputError
from parsicnv.io.table.cells import is_number
from parsicnv.io.table.reader import Table
from parsicnv.io.table.source import FilePath


@dataclass(frozen=True)
class Format:
    title: str
    signs: tuple[str, ...] = ()
    """Any one marks the format. Each is a list of patterns, all of which must match a word of `traits`."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Column keys by role, in order of preference. They replace the usual names in `columns.ROLES`."""
    scale: str | None = None
    """The scale that the format fixes. Without one, the values must look like log-ratios."""
    tolerates: tuple[str, ...] = ()
    """Other looks of values that the format allows; `copies` are then read as such."""
    one_based: bool | None = None
    sample: str | None = None
    """A pattern that finds the sample's name above the table."""
    sample_suffix: str | None = None
    """A pattern for what the program appends to the sample's name in the file's name."""
    chroms: Mapping[str, str | None] = field(default_factory=dict)
    """What chromosome codes stand for; None is no place."""
    windows: bool = False
    """Whether rows are windows of one size, of which only the start is given."""


_GATK_SAMPLE = r"(?m)^\W?@RG.*?SM:([^\t\r\n\"]*[^\s\",;])"
_BED = {"chrom": "1", "start": "2", "end": "3"}

FORMATS = {
    "agilent": Format(
        "Agilent Feature Extraction",
        (
            "systematicname logratio",
            "featurenum controltype logratio",
            "logratio [gr]processedsignal probename",
        ),
        {"value": "logratio", "control": "controltype", "probe": "probename", "gene": "genename"},
        scale="log10",
        one_based=True,
    ),
    "nimblegen": Format(
        "NimbleGen segMNT",
        ("ratiocorrected", "chrposition probeid ratio"),
        {"value": "ratiocorrected ratio", "chrom": "chromosome seqid"},
        scale="log2",
        one_based=True,
        sample_suffix=r"_segMNT$",
    ),
    "geo": Format("GEO", ("idref", "above:geo"), {"probe": "idref"}, one_based=True),
    "cnvkit": Format(
        "CNVkit bins",
        ("chromosome start end gene log2 (depth|weight|suffix:cnr)",),
        scale="log2",
        one_based=False,
    ),
    "gatk": Format(
        "GATK copy ratios", ("contig log2copyratio",), scale="log2", one_based=True, sample=_GATK_SAMPLE
    ),
    "gatk-linear": Format(
        "GATK germline copy ratios",
        ("contig linearcopyratio",),
        {"value": "linearcopyratio"},
        scale="copies",
        one_based=True,
        sample=_GATK_SAMPLE,
    ),
    "illumina": Format(
        "Illumina or PennCNV signals",
        (".*logrratio",),
        {"value": "logrratio"},
        scale="log2",
        one_based=True,
        chroms={"0": None},
    ),
    "affymetrix": Format(
        "Affymetrix text",
        ("probeset(name|id)? .*log2ratio.*", "above:affymetrix log2ratio"),
        scale="log2",
        one_based=True,
        sample_suffix=r"(?i)(\.(cyhd|cn5|cnchp|cychp|oschp))+$",
        chroms={"24": "X", "25": "Y", "26": "MT", "255": None},
    ),
    "freec": Format(
        "Control-FREEC ratios",
        ("chromosome start ratio medianratio",),
        {"value": "ratio"},
        scale="linear",
        one_based=True,
        sample_suffix=r"(\.(bam|sam|cram|m?pileup)(\.gz)?)?_ratio$",
        windows=True,
    ),
    "qdnaseq": Format("QDNAseq", ("first:feature chromosome start end",), one_based=True),
    "igv": Format(
        "IGV copy numbers",
        ("header suffix:(cn|xcn|igv)", "snp chromosome physicalposition", "header above:igv"),
        tolerates=("copies",),
        one_based=False,
    ),
    "bedgraph": Format(
        "bedGraph",
        ("shape:.ii[in] !chroms:2",),
        _BED | {"value": "4"},
        tolerates=("fractions", "levels"),
        one_based=False,
    ),
    "bed": Format(
        "BED with log-ratios as scores",
        ("shape:.iit[n].?",),
        _BED | {"probe": "4", "value": "5"},
        one_based=False,
    ),
    "gff": Format(
        "NimbleGen GFF",
        ("shape:.[t_]tii[in]...?",),
        {"chrom": "1", "track": "3", "start": "4", "end": "5", "value": "6"},
        one_based=True,
        sample_suffix=r"_segMNT$",
    ),
    "table": Format("table"),
}

_SEGMENTS = "segments, not probes; read it with read_segments, or give it to annotate, compare or frequency"
_NO_RATIOS = "; they must be divided by a reference's first"
# Files that hold no log-ratios of probes, and what each is.
_OTHERS = {
    "above:vcf": "this is a VCF file of variants, not a table of log-ratios",
    "above:wiggle": "this is a wiggle track, as of HMMcopy's read counts" + _NO_RATIOS,
    "probeid pm (mm|seqid)": "this NimbleGen pair file has one channel's intensities; use the segMNT file",
    "gprocessedsignal !logratio !idref": "this Agilent file has intensities and no LogRatio" + _NO_RATIOS,
    "contig start end count": "this file holds GATK's read counts; use the output of DenoiseReadCounts",
    "suffix:cnn": "this file holds CNVkit's coverages or reference; use the .cnr file from `cnvkit.py fix`",
    "(segmean|segmentmean|nummark|numpointscopyratio)": "this file holds " + _SEGMENTS,
    "(probes|nprobes) log2 start end": "this file holds " + _SEGMENTS,
    "suffix:(seg|cns)": "this file holds " + _SEGMENTS,
    "shape:..iiin": "this file holds " + _SEGMENTS,
    "shape:t[ti]i": "this file gives the places of markers and no values; it can serve as --probe-map",
    "shape:.[t_]tii_...?": "this is an annotation without scores; read it with read_features",
}
_ABOVE = {
    "geo": r"(?im)^\"?(\^(sample|series|platform|database) ?=|!(series|sample|platform)_)",
    "affymetrix": r"(?m)^\"?#%",
    "igv": r"(?m)^\"?#type=(COPY_NUMBER|CNV)",
    "vcf": r"^##fileformat=VCF",
    "wiggle": r"(?m)^(fixed|variable)Step\s",
}
# Also 1.2e+07, 1188041.5 and 1,188,041, which are positions.
_WHOLE = re.compile(
    r"[0-9]+|[0-9.,]+[eE]\+?0*[1-9][0-9]?|0[.,]0+([eE]\+0+)?|[0-9]{2,}[.,][05]0*|[1-9][0-9]{0,2}(\D[0-9]{3})+"
)


def recognise(table: Table, path: FilePath) -> Format:
    found = traits(table, path)
    for sign, what in _OTHERS.items():
        if shows(found, sign):
            raise InputError(what)
    matches = (format for format in FORMATS.values() if any(shows(found, sign) for sign in format.signs))
    return next(matches, FORMATS["table"])


def traits(table: Table, path: FilePath) -> str:
    """Words that describe a file, one a line.

    They are its `suffix:`, what stands `above:` the table, and the columns' keys; without a header, the
    columns' `shape:`, and `chroms:2` if the second column looks like numbered chromosomes.
    """
    suffixes = re.findall(r"\.(\w+)(?:\.txt)?(?:\.b?gz)?$", Path(path).name.lower())
    top = "\n".join([table.preamble, " ".join(table.names), *(" ".join(row) for row in table.rows[:1])])
    words = [f"suffix:{suffix}" for suffix in suffixes]
    words += [f"above:{name}" for name, pattern in _ABOVE.items() if re.search(pattern, top)]
    if table.has_header:
        return "\n".join(["header", f"first:{table.keys[0]}", *table.keys, *words])
    second = table.top(1) if len(table.names) > 1 else []
    if len(set(second)) < len(second) and all(re.fullmatch("[1-9][0-9]?|X|Y", cell) for cell in second):
        words.append("chroms:2")
    return "\n".join([f"shape:{shape(table)}", *words])


def shows(traits: str, sign: str) -> bool:
    """Whether each pattern of `sign` matches a trait, and none that starts with `!` does."""
    return all(
        (re.search(f"(?m)^{word.lstrip('!')}$", traits) is None) == word.startswith("!")
        for word in sign.split()
    )


def shape(table: Table) -> str:
    """A letter a column: `i` for whole numbers, `n` for other numbers, `t` for text, `_` for nothing."""

    def letter(column: int) -> str:
        present = table.top(column)
        numbers = [cell for cell in present if is_number(cell)]
        if 2 * len(numbers) <= len(present):
            return "t" if present else "_"
        return "i" if 10 * sum(bool(_WHOLE.fullmatch(cell)) for cell in numbers) > 9 * len(numbers) else "n"

    letters = "".join(map(letter, range(len(table.names))))
    return letters.rstrip("_") if len(letters) < 8 else letters
