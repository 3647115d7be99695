"""Calls as VCF 4.2."""

from collections.abc import Iterator
from urllib.parse import quote

import numpy as np
import polars as pl

from parsicnv._core import __version__
from parsicnv.data.chromosomes import chrom_key, natural_order
from parsicnv.errors import InputError, listed
from parsicnv.io.write.content import LOG2, Content, one_field
from parsicnv.io.write.vcf_records import Record, merge_calls, undecided_samples, vcf_calls

_MAX_QUALITY = 99

_ALLELES = {
    "DEL": "Copy-number loss",
    "DUP": "Copy-number gain",
    "CNV": "Copy-neutral LOH, or a change from a baseline of other than two copies; see CN and LR",
}
# Each field has its number of values, its type and its description.
_INFO_FIELDS = {
    "IMPRECISE": ("0", "Flag", "The bounds are those of the outermost probes"),
    "SVTYPE": ("1", "String", "Type of structural variant"),
    "END": ("1", "Integer", "Last base of the variant"),
    "SVLEN": (".", "Integer", "Length of the variant, negative for a deletion"),
    "CIPOS": ("2", "Integer", "Interval around POS that spans each carrier's 95% interval"),
    "CIEND": ("2", "Integer", "Interval around END that spans each carrier's 95% interval"),
}
_FORMAT_FIELDS = {
    "GT": ("1", "String", "1/1 with no copy left, 0/1 for any other carrier, 0/0 without the change"),
    "LR": ("1", "Float", "Mean log2 ratio"),
    "NP": ("1", "Integer", "Number of probes"),
    "CN": ("1", "Integer", "Copy number"),
    "MCN": ("1", "Integer", "Copy number of the minor allele"),
    "LOH": ("1", "Integer", "1 for a loss of heterozygosity"),
    "CF": ("1", "Float", "Fraction of the tumour cells that have the change"),
    "BAF": ("1", "Float", "Fraction of the minor allele at heterozygous sites"),
    "CNQ": ("1", "Float", "Phred-scaled confidence of the sample's call"),
}
# A segment's confidence is about its state, and so says nothing of a copy-neutral loss of heterozygosity.
_QUALITY = pl.when(pl.col("change") != "loh").then(
    (-10 * (1 - pl.col("confidence").clip(0, 1)).log10()).clip(0, _MAX_QUALITY).abs().round(1)
)
# Each of these is written if the segments have that column.
_OPTIONAL_FIELDS = {
    "CN": ("copy_number", pl.col("copy_number")),
    "MCN": ("minor_copy_number", pl.col("minor_copy_number")),
    "LOH": ("loh", pl.col("loh").cast(pl.Int8)),
    "CF": ("cell_fraction", pl.col("cell_fraction").round_sig_figs(4)),
    "BAF": ("baf", pl.col("baf").round_sig_figs(4)),
    "CNQ": ("confidence", _QUALITY),
}


def vcf(content: Content) -> Iterator[str]:
    fields = {"GT": pl.col("genotype"), "LR": LOG2, "NP": pl.col("n_probes")}
    fields |= {name: value for name, (column, value) in _OPTIONAL_FIELDS.items() if content.has(column)}
    text = pl.concat_str((value.cast(pl.String).fill_null(".") for value in fields.values()), separator=":")
    records = merge_calls(vcf_calls(content).with_columns(quality=_QUALITY, fields=text))
    contigs = _contig_names(content)
    bases = _reference_bases(content, records)

    yield from _header(content, contigs)
    if not records:
        return
    columns = {sample: column for column, sample in enumerate(content.samples)}
    non_carriers = np.array(["0/0", "./."], dtype=object)
    for record, base, undecided in zip(records, bases, undecided_samples(content, records), strict=True):
        genotypes = non_carriers[undecided.astype(np.uint8)].tolist()
        for sample, call in record.calls.items():
            genotypes[columns[sample]] = call.fields
        quality = max(
            (call.quality for call in record.calls.values() if call.quality is not None), default="."
        )
        site = [_escaped(contigs[record.chrom]), str(_position(record)), ".", base, f"<{record.allele}>"]
        info = _info(record, with_intervals=content.gives_intervals)
        yield "\t".join([*site, str(quality), "PASS", info, ":".join(fields), *genotypes]) + "\n"


def _header(content: Content, contigs: dict[str, str]) -> Iterator[str]:
    yield f"##fileformat=VCFv4.2\n##source=parsicnv {__version__}\n"
    for contig in dict.fromkeys([*content.lengths, *contigs.values()]):
        length = f",length={content.lengths[contig]}" if contig in content.lengths else ""
        yield f"##contig=<ID={_escaped(contig)}{length}>\n"
    for allele, description in _ALLELES.items():
        yield f'##ALT=<ID={allele},Description="{description}">\n'
    for section, fields in (("INFO", _INFO_FIELDS), ("FORMAT", _FORMAT_FIELDS)):
        for name, (number, kind, description) in fields.items():
            yield f'##{section}=<ID={name},Number={number},Type={kind},Description="{description}">\n'
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    columns += ["FORMAT", *map(one_field, content.samples)] if content.samples else []
    yield "\t".join(columns) + "\n"


def _contig_names(content: Content) -> dict[str, str]:
    """Each chromosome's name in the VCF. With a FASTA it is that file's, or other tools would not find it."""
    names = natural_order(content.segments["chrom"].unique())
    spellings = {chrom_key(name): name for name in content.lengths}
    return {name: name if name in content.lengths else spellings.get(chrom_key(name), name) for name in names}


def _reference_bases(content: Content, records: list[Record]) -> list[str]:
    if content.fasta is None or not records:
        return ["N"] * len(records)
    chrom = pl.Series([record.chrom for record in records])
    if absent := [
        name for name in chrom.unique(maintain_order=True) if content.fasta.length_of(name) is None
    ]:
        raise InputError(f"{content.fasta.path} lacks {listed(absent)}, on which there are calls")
    bases = content.fasta.bases(chrom, [_position(record) - 1 for record in records])
    return [base if base in "ACGT" else "N" for base in bases]


def _position(record: Record) -> int:
    """The 1-based position of the base before the change, or of the first base if there is none before."""
    return max(record.place[0], 1)


def _info(record: Record, *, with_intervals: bool) -> str:
    start, end = record.place
    length = start - end if record.allele == "DEL" else end - start
    info = f"IMPRECISE;SVTYPE={record.allele};END={end};SVLEN={length}"
    if not with_intervals:
        return info
    calls, position = record.calls.values(), _position(record)
    start_low, start_high = min(call.start_low for call in calls), max(call.start_high for call in calls)
    end_low, end_high = min(call.end_low for call in calls), max(call.end_high for call in calls)
    return (
        f"{info};CIPOS={max(start_low, 1) - position},{max(start_high, 1) - position}"
        f";CIEND={end_low - end},{end_high - end}"
    )


def _escaped(contig: str) -> str:
    return quote(contig, safe="!$&+/:;?@^|*=#")
