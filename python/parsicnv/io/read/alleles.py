"""Reading allele fractions and allele counts from a file of any format."""

import gzip
import zlib
from codecs import BOM_UTF8
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from parsicnv.io.read.options import ReadOptions
from parsicnv.io.table import FilePath

_GATK_COLUMNS = [b"CONTIG", b"POSITION", b"REF_COUNT"]


def read_alleles(
    path: FilePath, *, tumour: str | None = None, normal: FilePath | None = None, **options: Any
) -> pl.DataFrame:
    """`sample`, `chrom`, `start` and `end`, then `baf` or `ref_count` and `alt_count`.

    A matched normal's values come in the same rows, as `normal_baf` or `normal_ref_count` and
    `normal_alt_count`. Reads VCF files with allelic depths, GATK's allelic counts, ASCAT's tables, SNP-array
    files and plain tables. Sites without a value are left out. The options are those of `read_probes`.

    Args:
        tumour: The one sample to take from a file of several.
        normal: The matched normal, as a sample of this file or as a file of its own. A VCF file of a tumour
            and its normal needs neither argument.
    """
    # Every command asks `is_allele_file`, and few of them go on to read one.
    from parsicnv.io.read.alleles_samples import read_paired

    return read_paired(path, tumour, normal, ReadOptions.of(options))


def is_allele_file(path: FilePath) -> bool:
    """Whether this is a VCF file or GATK's allelic counts. A pipe is left unread, and counts as neither."""
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    # `Source` would unpack the whole file, where its first lines tell.
    for opener in (gzip.open, open):
        with suppress(OSError, EOFError, zlib.error), opener(file, "rb") as stream:
            lines = (line.lstrip(BOM_UTF8) for line in iter(partial(stream.readline, 2**16), b""))
            header = next((line for line in lines if not line.startswith(b"@")), b"")
            return header.startswith(b"##fileformat=VCF") or header.split()[:3] == _GATK_COLUMNS
    return False
