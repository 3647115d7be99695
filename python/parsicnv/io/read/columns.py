"""What columns are called. Names are compared by `key`, and a role's names come in order of preference."""

import re
from collections.abc import Iterable, Sequence

UNITS = {"bp": 1, "kb": 1_000, "mb": 1_000_000}


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


ROLES = {
    "sample": _words(
        "sample sampleid samplename samples sampleindex tumorsamplebarcode array arrayid patient patientid"
        " subject subjectid individual cellline specimen"
    ),
    "chrom": _words(
        "chrom chromosome chr contig seqname seqnames seqid chrname chromname chromosomename chrid chrs"
        " chro chromosom chromosomenumber chromosomeid scaffold genoname rangegb"
    ),
    "start": _words(
        "start chromstart startpos startposition locstart rangestart chrstart chromosomestart posstart"
        " positionstart probestart binstart windowstart segstart bpstart txstart genostart begin from"
    ),
    "end": _words(
        "end chromend stop endpos endposition stoppos stopposition locend rangeend rangestop chrend chrstop"
        " chromosomeend posend positionend probeend binend windowend segend bpend txend genoend to"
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
SIGNALS = {
    "gc": _words("gc gccontent gcpercent gcfraction gcpct pctgc percentgc"),
    "mappability": _words("mappability mapability map"),
    "depth": _words("depth meandepth readdepth coverage meancoverage"),
    "count": _words("count counts reads readcount readcounts nreads"),
    "baf": _words("baf ballelefreq ballelefrequency tumorbaf tumourbaf"),
    "normal_baf": _words("normalbaf germlinebaf bafnormal"),
    "ref_count": _words("refcount trefcount tumorrefcount tumourrefcount tumorref tumourref"),
    "alt_count": _words("altcount taltcount tumoraltcount tumouraltcount tumoralt tumouralt"),
    "normal_ref_count": _words("normalrefcount nrefcount normalref"),
    "normal_alt_count": _words("normalaltcount naltcount normalalt"),
}
# These name the values only in a table that offers nothing else.
VAGUE_VALUES = _words("value values ratio copyratio score signal m copynumber cn")
# Numbers that describe a probe or a call, and are never a sample.
ANNOTATIONS = _words(
    "index idx row col column order unnamed0 featurenum featurenumber posorder length width size strand arm"
    " band cytoband gc gccontent gcpercent map mappability blacklist bases residual use depth coverage count"
    " counts reads spread sd stdev se error pvalue pval qvalue fdr quality flag flags truth level state call"
    " outlier entrez entrezid entrezgeneid geneid locusid description desc note notes comment comments"
    " controltype pfb"
)
_ALLELIC = re.compile(r"(^|[^a-z])(m?baf|vaf|maf|gtype)([^a-z]|$)|allel(e|ic)|genotype|(?-i:BAF)$", re.I)
_SEGMENT_WORDS = _words("nummark segmean numprobes segmentmean nprobes type")
_UNIT = re.compile(r"^(kb|mb|bp)(?=pos|start|end)|(?:in)?(kb|mb|bp)p?$")
_BUILD = re.compile(r"(hg|grch|mm|build)[0-9]+$")

KNOWN = frozenset(word for words in (*ROLES.values(), VAGUE_VALUES, _SEGMENT_WORDS) for word in words)


def key(name: str) -> str:
    """The same for `Log R Ratio`, `Log.R.Ratio` and `log_r_ratio`, and for `Start` and `Start (kb)`."""
    whole = _letters(name)
    bare = _UNIT.sub("", _BUILD.sub("", whole))
    return bare if bare in KNOWN and whole not in KNOWN else whole


def unit_of(name: str) -> str:
    """The unit that a position column's name states."""
    stated = _UNIT.search(_BUILD.sub("", _letters(name)))
    return (stated[1] or stated[2]) if stated else "bp"


def is_annotation(name: str) -> bool:
    is_signal = any(key(name) in names for names in SIGNALS.values())
    return not name or is_signal or key(name) in ANNOTATIONS or _ALLELIC.search(name) is not None


def first_of(keys: Sequence[str], wanted: Iterable[str]) -> int | None:
    return next((keys.index(word) for word in wanted if word in keys), None)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold().replace("\N{SUBSCRIPT TWO}", "2"))
