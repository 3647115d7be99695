"""From BAM and CRAM files to a frame of read counts."""

import gzip
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from parsicnv.counts.coverage_options import MIN_MAPQ, CoverageOptions
from parsicnv.errors import InputError
from parsicnv.io.table import FilePath
from parsicnv.runtime.threads import Progress

__all__ = ["CoverageOptions", "count_reads", "coverage", "is_alignment_file"]


def coverage(
    paths: FilePath | Iterable[FilePath],
    *,
    fasta: FilePath | None = None,
    bin_size: int | None = None,
    targets: FilePath | None = None,
    sites: FilePath | None = None,
    min_mapq: int = MIN_MAPQ,
    bins: pl.DataFrame | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Counts the reads of one or more BAM or CRAM files, all in the same bins.

    Returns `sample`, `chrom`, `start`, `end`, `count` and `mappability`; with a FASTA also `gc`; with targets
    also `gene` and `target`. Unmapped, secondary, supplementary, failed and duplicate reads are left out,
    and a pair counts once, by its first read.

    Args:
        fasta: The genome that the reads were aligned to, plain or bgzipped. A CRAM file needs it.
        bin_size: In bases. By default it follows the depth. With targets it is that of the off-target bins.
        targets: A BED file of the captured regions, with genes as their names.
        sites: A VCF file. Each of its single-nucleotide variants that reads cover adds a row with
            `ref_count` and `alt_count`, whose `count` is null.
        min_mapq: Reads of a lower mapping quality are not counted, and lower the bin's `mappability`.
        bins: Bins to count in, instead of `bin_size` and `targets`: a reference's, or earlier counts.
    """
    options = CoverageOptions(fasta, bin_size, targets, sites, min_mapq)
    return count_reads(paths, options, bins=bins, threads=threads, progress=progress)


def count_reads(
    paths: FilePath | Iterable[FilePath],
    options: CoverageOptions,
    *,
    bins: pl.DataFrame | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """`coverage`, with its options in one object."""
    # Every command imports this module, and most of them count no reads.
    from parsicnv.counts.coverage_counter import count_files

    paths = (
        list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | os.PathLike) else [paths]
    )
    if not paths:
        raise InputError("there is no BAM or CRAM file to count")
    return count_files(paths, options, bins, threads, progress)


def is_alignment_file(path: FilePath) -> bool:
    """Whether a file starts as a BAM or CRAM file does, or is named like one and too damaged to tell."""
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    try:
        with file.open("rb") as stream:
            if stream.read(5) in (b"CRAM\2", b"CRAM\3", b"CRAM\4"):
                return True
        with gzip.open(file) as stream:
            if magic := stream.read(4):
                return magic == b"BAM\1"
    except OSError, EOFError, zlib.error:
        pass
    return file.suffix.lower() in (".bam", ".cram")
