"""The text of each export format, from sorted segments."""

import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

import polars as pl

from parsicnv._core import __version__
from parsicnv.data.chromosomes import natural_order
from parsicnv.errors import InputError
from parsicnv.files.tsv import as_text

_START, _END, _STATE = pl.col("start"), pl.col("end"), pl.col("state").cast(pl.String)
_LOG2 = pl.col("log2").round_sig_figs(6)
_CALLED = _STATE != "neutral"

_VCF_HEADER = """\
##ALT=<ID=DEL,Description="Copy-number loss">
##ALT=<ID=DUP,Description="Copy-number gain">
##INFO=<ID=IMPRECISE,Number=0,Type=Flag,Description="The bounds are those of the outermost probes">
##INFO=<ID=SVTYPE,Number=1,Type=String,Description="Type of structural variant">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last base of the variant">
##INFO=<ID=SVLEN,Number=.,Type=Integer,Description="Length of the variant, negative for a loss">
##FORMAT=<ID=GT,Number=1,Type=String,Description="0/1 for a sample with this call; zygosity is not estimated">
##FORMAT=<ID=LR,Number=1,Type=Float,Description="Mean log2 ratio">
##FORMAT=<ID=NP,Number=1,Type=Integer,Description="Number of probes">
##FORMAT=<ID=CN,Number=1,Type=Integer,Description="Copy number">
"""


def seg(segments: pl.DataFrame, _: Sequence[str]) -> Iterator[str]:
    yield _seg(segments, _chrom(segments), _START + 1)


def cbioportal(segments: pl.DataFrame, _: Sequence[str]) -> Iterator[str]:
    yield _seg(segments, _chrom(segments).str.replace("(?i)^chr(omosome|om)?_?(.)", "$2"), _START)


def cns(segments: pl.DataFrame, _: Sequence[str]) -> Iterator[str]:
    columns = {
        "chromosome": _chrom(segments),
        "start": _START,
        "end": _END,
        "gene": pl.lit("-"),
        "log2": _LOG2,
    }
    if not segments["copy_number"].has_nulls():
        columns["cn"] = pl.col("copy_number")
    if not segments["n_probes"].has_nulls():
        columns |= {"probes": pl.col("n_probes"), "weight": pl.col("n_probes").cast(pl.Float64)}
    yield _lines(segments.drop_nulls("log2").select(**columns), header=True)


def bed(segments: pl.DataFrame, _: Sequence[str]) -> Iterator[str]:
    name = _STATE + ":" + _each(segments, "sample", _one_field)
    score = (pl.col("log2").abs() * 1000).round().clip(0, 1000).cast(pl.Int64).fill_null(0)
    yield _lines(_calls(segments).select(_chrom(segments), _START, _END, name, score, strand=pl.lit(".")))


def bedgraph(segments: pl.DataFrame, samples: Sequence[str]) -> Iterator[str]:
    name = _escaped("".join(samples), r'["\\\x00-\x1f\x7f]')
    yield f'track type=bedGraph name="{name}"\n'
    yield _lines(segments.drop_nulls("log2").select(_chrom(segments), _START, _END, _LOG2))


def gff(segments: pl.DataFrame, _: Sequence[str]) -> Iterator[str]:
    sample = _each(segments, "sample", lambda name: quote(name, safe=""))
    attributes = [
        pl.format("ID=cnv{}", pl.int_range(1, pl.len() + 1)),
        pl.format("Name={}:{}", _STATE, sample),
        pl.format("sample={}", sample),
        pl.format("log2={}", _LOG2),
        pl.format("n_probes={}", "n_probes"),
        pl.format("copy_number={}", "copy_number"),
    ]
    yield "##gff-version 3\n"
    yield _lines(
        _calls(segments).select(
            _each(segments, "chrom", lambda name: quote(name, safe=":^*$@!+?|")),
            source=pl.lit("parsicnv"),
            type="copy_number_" + _STATE,
            start=_START + 1,
            end=_END,
            **dict.fromkeys(("score", "strand", "phase"), pl.lit(".")),
            attributes=pl.concat_str(attributes, separator=";", ignore_nulls=True),
        )
    )


def vcf(segments: pl.DataFrame, samples: Sequence[str]) -> Iterator[str]:
    """Samples with the very same call share a record; the others have no genotype there."""
    contigs = {name: quote(name, safe="!$&+/:;?@^|") for name in natural_order(segments["chrom"].unique())}
    columns = [
        "#CHROM",
        "POS",
        "ID",
        "REF",
        "ALT",
        "QUAL",
        "FILTER",
        "INFO",
        *(["FORMAT"] if samples else []),
    ]
    yield f"##fileformat=VCFv4.2\n##source=parsicnv {__version__}\n"
    yield from (f"##contig=<ID={contig}>\n" for contig in contigs.values())
    yield _VCF_HEADER + "\t".join([*columns, *map(_one_field, samples)]) + "\n"
    fields = {"GT": pl.lit("0/1"), "LR": _LOG2, "NP": pl.col("n_probes")}
    if segments["copy_number"].null_count() < segments.height:
        fields["CN"] = pl.col("copy_number")
    genotype = pl.concat_str(
        (field.cast(pl.String).fill_null(".") for field in fields.values()), separator=":"
    )
    place = {name: at for at, name in enumerate(samples)}
    records = _calls(segments).group_by("chrom", _START, _END, _STATE, maintain_order=True)
    for chrom, start, end, state, carriers, called in records.agg("sample", genotype).iter_rows():
        kind, length = ("DEL", start - end) if state == "loss" else ("DUP", end - start)
        genotypes = ["./."] * len(samples)
        for sample, text in zip(carriers, called, strict=True):
            genotypes[place[sample]] = text
        info = f"IMPRECISE;SVTYPE={kind};END={end};SVLEN={length}"
        site = [
            contigs[chrom],
            str(max(start, 1)),
            ".",
            "N",
            f"<{kind}>",
            ".",
            "PASS",
            info,
            ":".join(fields),
        ]
        yield "\t".join(site + genotypes) + "\n"


def _seg(segments: pl.DataFrame, chrom: pl.Expr, start: pl.Expr) -> str:
    same = (pl.col("sample") == pl.col("sample").shift()) & (pl.col("chrom") == pl.col("chrom").shift())
    for sample, name, at in (
        segments.filter(same, _END.shift() > _START).select("sample", "chrom", _START).rows()
    ):
        raise InputError(f"sample {sample!r} has segments that overlap at {name}:{at + 1}, which SEG forbids")
    # Readers take a line that starts with # for a comment, and a quote for the start of a quoted field.
    names = _each(segments, "sample", lambda name: _escaped(_one_field(name), '^[#"]'))
    columns = {
        "ID": as_text(names),
        "chrom": as_text(chrom),
        "loc.start": start,
        "loc.end": _END,
        "num.mark": pl.col("n_probes"),
        "seg.mean": _LOG2,
    }
    return _lines(segments.drop_nulls("log2").select(**columns), header=True)


def _calls(segments: pl.DataFrame) -> pl.DataFrame:
    """The losses and gains of all samples, in genome order."""
    order = pl.Enum(natural_order(segments["chrom"].unique()))
    return segments.filter(_CALLED).sort(pl.col("chrom").cast(order), _START, _END, maintain_order=True)


def _lines(table: pl.DataFrame, *, header: bool = False) -> str:
    return table.write_csv(separator="\t", include_header=header, quote_style="never", null_value="NA")


def _each(segments: pl.DataFrame, column: str, change: Callable[[str], str]) -> pl.Expr:
    return pl.col(column).replace({name: change(name) for name in segments[column].unique()})


def _chrom(segments: pl.DataFrame) -> pl.Expr:
    return _each(segments, "chrom", _one_field)


def _one_field(name: str) -> str:
    return _escaped(name, r"[\x00-\x1f\x7f]")


def _escaped(name: str, forbidden: str) -> str:
    return re.sub(forbidden, lambda found: f"%{ord(found[0]):02X}", name)
