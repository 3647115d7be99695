"""One BAM or CRAM file: its name, the genome that its header describes, and a pass over its reads."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from parsicnv._core import AlignmentFile, ReadCounts, ReadTotals, Runner
from parsicnv.counts.coverage_bins import Bins
from parsicnv.counts.coverage_sites import Sites
from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.intervals import Axis
from parsicnv.errors import InputError, listed
from parsicnv.io.read.fasta import MITOCHONDRION, Fasta
from parsicnv.io.table import FilePath, naming_file, stem


def sample_names(paths: Sequence[FilePath]) -> list[str]:
    """Each file's name without its type. Files of one name get the folders that tell them apart."""
    files = [Path(path).expanduser().absolute() for path in paths]
    parts = [(*file.parts[1:-1], stem(file)) for file in files]
    names = [own[-1] for own in parts]
    for depth in range(2, max(map(len, parts)) + 1):
        uses = Counter(names)
        names = [
            name if uses[name] == 1 else "/".join(own[-depth:])
            for name, own in zip(names, parts, strict=True)
        ]
    if twice := [str(path) for path, name in zip(paths, names, strict=True) if names.count(name) > 1]:
        raise InputError(f"these files would give samples of one name: {listed(twice)}")
    return names


class Alignments:
    """A file whose header has been read and placed on the axis."""

    def __init__(self, path: FilePath, axis: Axis, fasta: Fasta | None) -> None:
        self.path = path
        with naming_file(path):
            file = Path(path).expanduser()
            self.size = file.stat().st_size
            if not file.is_file():
                raise InputError("reads are counted from files, not from folders or pipes")
            self._file = AlignmentFile(file)
            contigs = self._file.contigs()
            if not contigs:
                raise InputError("its reads are not aligned: the header names no chromosome")
            header = pl.DataFrame(contigs, ["chrom", "end"], orient="row").with_columns(
                start=pl.lit(0, pl.Int64)
            )
            self.names = header["chrom"].to_list()
            self.contigs = axis.place(header)
            self.lengths = dict(zip(self.contigs.chrom.tolist(), header["end"], strict=True))
            """By each contig's number on the axis."""
            if len(self.lengths) < len(contigs):
                uses = Counter(map(chrom_key, self.names))
                same = (name for name in self.names if uses[chrom_key(name)] > 1)
                raise InputError(f"the header spells one chromosome in several ways: {listed(same, 4)}")
            if fasta:
                self._use(fasta, contigs)

    def require_genome_of(self, other: Alignments) -> None:
        for name, (number, length) in zip(self.names, self.lengths.items(), strict=True):
            with_other = other.lengths.get(number)
            _require_length(name, length, with_other, f"{other.path}", f"{self.path}: ")

    def count(self, bins: Bins, sites: Sites, min_mapq: int, runner: Runner) -> ReadCounts:
        with naming_file(self.path):
            counts = self._file.count(self.contigs.start, bins, sites, min_mapq, runner)
            if not counts.totals.usable:
                raise InputError(_why_no_reads(counts.totals, min_mapq))
            if not counts.usable.any():
                raise InputError(
                    f"none of its {counts.totals.usable:,} usable reads lies in a bin;"
                    " the bins or targets may belong to another genome build or another panel"
                )
            return counts

    def _use(self, fasta: Fasta, contigs: list[tuple[str, int]]) -> None:
        numbers = {name: number for name in self.names if (number := fasta.number_of(name)) is not None}
        if not numbers:
            raise InputError(
                f"its reads were aligned to {listed(self.names, 3)}, but {fasta.path} holds"
                f" {listed(fasta.lengths, 3)}; give the FASTA that they were aligned to"
            )
        for name, length in contigs:
            _require_length(name, length, fasta.length_of(name), str(fasta.path))
        self._file.set_reference(fasta.file, numbers)


def _require_length(name: str, length: int, elsewhere: int | None, where: str, prefix: str = "") -> None:
    if elsewhere not in (None, length) and chrom_key(name) != MITOCHONDRION:
        raise InputError(
            f"{prefix}{name} has {length:,} bases here, but {elsewhere:,} in {where};"
            " the two belong to different genome builds"
        )


def _why_no_reads(totals: ReadTotals, min_mapq: int) -> str:
    reasons = {
        "unmapped": totals.unmapped,
        "that failed quality control": totals.failed,
        "marked as duplicates": totals.duplicate,
        "second reads of pairs": totals.second_of_pair,
        f"with a mapping quality below {min_mapq} (see --min-mapq)": totals.low_mapq,
    }
    found = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    return f"it has no usable reads: {found or 'it holds no primary alignment'}"
