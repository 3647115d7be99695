"""Single-nucleotide sites from a VCF file."""

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.places import Coordinates
from parsicnv.io.read.roles import columns_are
from parsicnv.io.table.reader import Table, Wanted, open_table
from parsicnv.io.table.source import FilePath, Source, naming_file

_COLUMNS = ("chrom", "pos", "ref", "alt")
_BASES = list("ACGT")


def is_vcf(table: Table) -> bool:
    return set(_COLUMNS) <= set(table.keys[:5])


def read_sites(path: FilePath) -> pl.DataFrame:
    """`chrom`, `start`, `end`, `ref` and `alt` of a VCF file's single-nucleotide variants."""
    with naming_file(path):
        table = open_table(Source.of(path))
        if not is_vcf(table):
            raise InputError(
                f"sites are read from a VCF file, with CHROM, POS, REF and ALT; {columns_are(table)}"
            )
        return _variants(table, {})


def _variants(table: Table, others: Wanted) -> pl.DataFrame:
    """The records whose reference and first alternative allele are single bases."""
    table.require_rows()
    chrom, position, ref, alt = map(table.keys.index, _COLUMNS)
    coordinates = Coordinates(table, {"chrom": chrom, "position": position}, one_based=True)
    records = coordinates.read({"ref": (ref, "text"), "alt": (alt, "text"), **others})
    first_allele = pl.col("ref", "alt").str.strip_chars().str.split_exact(",", 1).struct[0].name.keep()
    variants = records.with_columns(first_allele.str.to_uppercase()).filter(
        pl.col("chrom").is_not_null(), pl.col("ref").is_in(_BASES), pl.col("alt").is_in(_BASES)
    )
    if variants.is_empty():
        raise InputError("it holds no single-nucleotide variant")
    return variants
