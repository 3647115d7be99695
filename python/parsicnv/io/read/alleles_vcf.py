"""A VCF file's single-nucleotide variants, and its samples' allelic depths."""

import warnings

import polars as pl

from parsicnv.errors import InputError, listed
from parsicnv.io.read.alleles_values import COUNTS, as_fractions, no_counts
from parsicnv.io.read.places import PLACE, Coordinates
from parsicnv.io.read.roles import describe_columns
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Source, Table, Wanted, naming_file

NEEDS_INHERITED = "copy numbers need the inherited variants, or the reads with common variants as --sites"

_COLUMNS = ("chrom", "pos", "ref", "alt")
_BASES = list("ACGT")
_FILTER_COLUMN, _INFO_COLUMN, _FORMAT_COLUMN = 6, 7, 8
# Only inherited variants show the balance of the two alleles.
_SOMATIC = r"(^|;)(SOMATIC|SS=2|STATUS=(Strong|Likely)Somatic)(;|$)"
# Somatic callers filter inherited variants too, so only the filters that mean an artefact count.
_ARTEFACT = (
    r"(?i)(^|;)(LowQual|RefCall|LowGQX|VQSRTranche.*|weak_evidence|strand_bias|base_qual|map_qual|orientation"
    r"|slippage|contamination)(;|$)"
)
# For each value, the FORMAT field that holds it and its place in that field's list. The first layout that a
# record has is taken: VarScan's, the specification's, FreeBayes', and that of arrays converted to VCF.
_LAYOUTS = (
    {"ref_count": ("RD", 0), "alt_count": ("AD", 0)},
    {"ref_count": ("AD", 0), "alt_count": ("AD", 1)},
    {"ref_count": ("RO", 0), "alt_count": ("AO", 0)},
    {"baf": ("BAF", 0)},
)


def is_vcf(table: Table) -> bool:
    return table.keys[:5] == ["chrom", "pos", "id", "ref", "alt"] and table.keys[5:6] in ([], ["qual"])


def read_sites(path: FilePath) -> pl.DataFrame:
    """`chrom`, `start`, `end`, `ref` and `alt` of a VCF file's single-nucleotide variants."""
    with naming_file(path):
        table = open_table(Source.of(path))
        if not set(_COLUMNS) <= set(table.keys):
            raise InputError(
                f"sites are read from a VCF file, with CHROM, POS, REF and ALT; {describe_columns(table)}"
            )
        return _variants(table, {}).drop("row")


def vcf_samples(table: Table) -> list[str]:
    names = list(filter(None, table.names[_FORMAT_COLUMN + 1 :]))
    if not names:
        raise InputError(
            "this VCF file has no samples, and so no allelic depths; to count them from a BAM file, give it"
            " as --sites"
        )
    if len(set(names)) < len(names):
        raise InputError(f"several samples have one name: {listed(names)}")
    return names


def read_depths(table: Table, samples: list[str]) -> dict[str, pl.DataFrame]:
    """For each of these samples the same places, and its counts or fractions there."""
    columns = {sample: table.names.index(sample, _FORMAT_COLUMN + 1) for sample in samples}
    fixed = {"filter": _FILTER_COLUMN, "info": _INFO_COLUMN, "format": _FORMAT_COLUMN}
    named = fixed | {str(column): column for column in columns.values()}
    variants = _inherited(_variants(table, {name: (column, "text") for name, column in named.items()}))
    formats = {text: text.strip().split(":") for text in variants["format"].unique().drop_nulls()}
    layouts = {text: _layout(fields) for text, fields in formats.items()}
    present = {name for layout in layouts.values() for name in layout}
    if not present:
        fields = listed(sorted({field for fields in formats.values() for field in fields}))
        raise InputError(
            f"this VCF file has no allelic depths: its samples have {fields}, but no AD; to count them from a"
            " BAM file, give it as --sites"
        )
    names = COUNTS if COUNTS[0] in present else ("baf",)
    return {
        sample: variants.select(PLACE).hstack(
            [_values(table, variants, column, name, layouts) for name in names]
        )
        for sample, column in columns.items()
    }


def _variants(table: Table, others: Wanted) -> pl.DataFrame:
    """The records whose reference and first alternative allele are single bases, each with its `row`."""
    table.require_rows()
    chrom, position, ref, alt = map(table.keys.index, _COLUMNS)
    coordinates = Coordinates(table, {"chrom": chrom, "position": position}, one_based=True)
    records = coordinates.read({"ref": (ref, "text"), "alt": (alt, "text"), **others}).with_row_index("row")
    first_allele = pl.col("ref", "alt").str.strip_chars().str.split_exact(",", 1).struct[0].name.keep()
    variants = records.with_columns(first_allele.str.to_uppercase()).filter(
        pl.col("chrom").is_not_null(), pl.col("ref").is_in(_BASES), pl.col("alt").is_in(_BASES)
    )
    if variants.is_empty():
        raise InputError("it holds no single-nucleotide variant")
    return variants


def _inherited(variants: pl.DataFrame) -> pl.DataFrame:
    is_marked = pl.col("info").str.contains(_SOMATIC) | pl.col("filter").str.contains(_ARTEFACT)
    inherited = variants.filter(~is_marked.fill_null(False)).drop("filter", "info")
    if inherited.is_empty():
        raise InputError(f"all its variants are marked as somatic or as artefacts; {NEEDS_INHERITED}")
    if count := variants.height - inherited.height:
        warnings.warn(f"left out {count:,} variants that are marked as somatic or as artefacts", stacklevel=2)
    return inherited


def _layout(fields: list[str]) -> dict[str, tuple[int, int]]:
    """For each value that records of this FORMAT hold, the number of its field and its place in that."""
    for layout in _LAYOUTS:
        if all(field in fields for field, _ in layout.values()):
            return {name: (fields.index(field), place) for name, (field, place) in layout.items()}
    return {}


def _values(
    table: Table,
    variants: pl.DataFrame,
    column: int,
    name: str,
    layouts: dict[str, dict[str, tuple[int, int]]],
) -> pl.Series:
    formats_by_place: dict[tuple[int, int], list[str]] = {}
    for fields, layout in layouts.items():
        if name in layout:
            formats_by_place.setdefault(layout[name], []).append(fields)
    cell = pl.col(str(column))
    choices = [
        pl.when(pl.col("format").is_in(formats)).then(
            cell.str.split_exact(":", field).struct[field].str.split_exact(",", place).struct[place]
        )
        for (field, place), formats in formats_by_place.items()
    ]
    query = variants.lazy().select(
        pl.coalesce(choices).str.strip_chars().replace([".", ""], None).alias(name)
    )
    text = query.collect(engine="streaming").to_series()
    values = text.cast(pl.Float64, strict=False)
    wrong = (values.is_null() & text.is_not_null()).arg_true()
    if len(wrong) or (name != "baf" and len(wrong := no_counts(values))):
        meaning = "an allele fraction" if name == "baf" else "a number of reads"
        raise table.fault(variants["row"][wrong[0]], column, f"{text[wrong[0]][:60]!r} is not {meaning}")
    return as_fractions(values, table.label(column)) if name == "baf" else values.cast(pl.Int64)
