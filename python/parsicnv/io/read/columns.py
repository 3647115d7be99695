"""What columns are called. Names are compared by their `key`, and are listed in order of preference."""

import re
from collections.abc import Iterable, Sequence

UNITS = {"bp": 1, "kb": 1_000, "mb": 1_000_000}


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ROLES = {
    "sample": _words(
        "sample sampleid samplename samples sampleindex tumorsamplebarcode gdcaliquot gdcaliquotid array"
        " arrayid patient patientid subject subjectid individual cellline specimen"
    ),
    "chrom": _words(
        "chrom chromosome chr contig seqname seqnames seqid chrname chromname chromosomename chrid chrs"
        " chro chromosom chromosomenumber chromosomeid scaffold genoname rangegb space"
        " chromosomescaffoldname"
    ),
    "start": _words(
        "start chromstart startpos startposition locstart rangestart chrstart chromosomestart posstart"
        " positionstart probestart binstart windowstart segstart bpstart txstart genostart genestart"
        " begin from"
    ),
    "end": _words(
        "end chromend stop endpos endposition stoppos stopposition locend rangeend rangestop chrend chrstop"
        " chromosomeend posend positionend probeend binend windowend segend bpend txend genoend geneend to"
    ),
    "position": _words(
        "chrposition position pos physicalposition chromosomeposition chromosomalposition chromposition"
        " chrpos genomicposition maploc mapinfo posbase basepair coordinate midpoint mid bp kb mb"
    ),
    "location": _words("chromosomallocation chrcoord systematicname location locus coordinates region"),
    "value": _words(
        "log2 log2ratio log2ratios log2r log2copyratio logrratio lrr logr logratio logratios l2r log2fc"
        " logfc log2foldchange log2rat log10ratio log10 lnratio"
    ),
    "weight": _words("weight weights"),
    "probe": _words(
        "probe probeid probename probesetname probesetid probeset snpname snp snpid rsid idref clone"
        " cloneid clonename bacclone bac marker markername reporterid id name feature"
    ),
    "gene": _words("gene genes genesymbol genename"),
}
# The further signals that are kept beside the log-ratios, under their standard names.
SIGNALS = {
    "gc": _words("gc gccontent gcpercent gcfraction gcpct pctgc percentgc"),
    "mappability": _words("mappability mapability map"),
    "depth": _words("depth meandepth readdepth coverage meancoverage"),
    "count": _words("count counts reads readcount readcounts nreads"),
    "baf": _words("baf ballelefreq ballelefrequency tumorbaf tumourbaf"),
    "normal_baf": _words("normalbaf germlinebaf bafnormal"),
    "ref_count": _words("refcount trefcount tumorrefcount tumourrefcount tumorref tumourref tref refreads"),
    "alt_count": _words("altcount taltcount tumoraltcount tumouraltcount tumoralt tumouralt talt altreads"),
    "normal_ref_count": _words("normalrefcount nrefcount normalref nref"),
    "normal_alt_count": _words("normalaltcount naltcount normalalt nalt"),
}
# These name the values only in a table that offers nothing else.
VAGUE_VALUES = _words("value values ratio copyratio score signal m copynumber cn copy")
# Columns of these names describe a probe or a call, unless their values look like log-ratios.
ANNOTATIONS = _words(
    "index idx row col column order unnamed0 featurenum featurenumber posorder length width size strand arm"
    " band cytoband blacklist bases use target spread sd stdev se error pvalue pval qvalue fdr quality flag"
    " flags truth state call outlier entrez entrezid entrezgeneid geneid locusid description desc note notes"
    " comment comments controltype pfb"
)
# These annotations lie on both sides of zero themselves, so their sign cannot tell them from a sample.
SIGNED_ANNOTATIONS = _words("residual level zscore")
ALLELE_DIFFERENCES = _words("alleledifference allelicdifference")

_ALLELIC = re.compile(r"(^|[^a-z])(m?baf|vaf|maf|gtype)([^a-z]|$)|allel(e|ic)|genotype|(?-i:BAF)$", re.I)
_SEGMENT_WORDS = _words("nummark segmean numprobes segmentmean nprobes type")
_UNIT = re.compile(r"^(kb|mb|bp)(?=pos|start|end)|(?:in)?(kb|mb|bp)p?$")
_GC_WINDOW = re.compile(r"^gc[0-9]+(kb|mb|bp)$")
_BUILD = re.compile(r"(hg|grch|mm|build)[0-9]+$")

KNOWN = frozenset(word for words in (*ROLES.values(), VAGUE_VALUES, _SEGMENT_WORDS) for word in words)
_NOT_SAMPLES = frozenset(ANNOTATIONS + SIGNED_ANNOTATIONS + ALLELE_DIFFERENCES).union(
    *SIGNALS.values(), *(names for role, names in ROLES.items() if role not in ("value", "sample"))
)


def key(name: str) -> str:
    """The same for `Log R Ratio`, `Log.R.Ratio` and `log_r_ratio`, and for `Start` and `Start (kb)`."""
    whole = _GC_WINDOW.sub("gc", _letters(name))
    bare = _UNIT.sub("", _BUILD.sub("", whole))
    return bare if bare in KNOWN and whole not in KNOWN else whole


def unit_of(name: str) -> str:
    """The unit that a position column's name states."""
    stated = _UNIT.search(_BUILD.sub("", _letters(name)))
    return (stated[1] or stated[2]) if stated else "bp"


def names_annotation(name: str) -> bool:
    """Whether the name suggests something other than a sample. The values may still say otherwise."""
    return not name or key(name) in _NOT_SAMPLES or names_alleles(name)


def names_signal(name: str) -> bool:
    return any(key(name) in names for names in SIGNALS.values())


def names_alleles(name: str) -> bool:
    return _ALLELIC.search(name) is not None


def first_of(keys: Sequence[str], wanted: Iterable[str]) -> int | None:
    """The index of the column with the most preferred of the `wanted` keys."""
    return next((keys.index(word) for word in wanted if word in keys), None)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold().replace("\N{SUBSCRIPT TWO}", "2"))
