"""A genome's FASTA file, plain or bgzipped: its contigs' lengths, single bases, and GC content."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from parsicnv._core import FastaFile
from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError, listed
from parsicnv.io.table import FilePath, naming_file
from parsicnv.runtime.threads import runner_for

# One build's mitochondrial genome comes in versions that differ by a few bases.
MITOCHONDRION = "m"


class Fasta:
    """Chromosomes may be named in any spelling. No index is needed, and none is written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = FastaFile(path, runner_for(None))
        contigs = self.file.contigs()
        self.lengths = dict(contigs)
        self._lengths = np.array([length for _, length in contigs])
        self._by_name = {name: number for number, (name, _) in enumerate(contigs)}
        self._by_key = {chrom_key(name): number for name, number in self._by_name.items()}
        self._last_composition: tuple[pl.DataFrame, pl.DataFrame] | None = None

    @staticmethod
    def open(path: FilePath) -> Fasta:
        """The same object as before, unless the file has changed."""
        with naming_file(path):
            file = Path(path).expanduser().absolute()
            status = file.stat()
            return _opened(file, status.st_mtime_ns, status.st_size)

    def number_of(self, chrom: str) -> int | None:
        """The chromosome's place in the file, if it is there."""
        return self._by_name.get(chrom, self._by_key.get(chrom_key(chrom)))

    def length_of(self, chrom: str) -> int | None:
        number = self.number_of(chrom)
        return None if number is None else int(self._lengths[number])

    def bases(self, chrom: pl.Series, position: ArrayLike, threads: int | None = None) -> list[str]:
        """The base at each 0-based position, as a capital letter."""
        with naming_file(self.path):
            contig = self._numbers(chrom)
            if (contig < 0).any():
                raise InputError(f"it lacks {listed(chrom.filter(contig < 0).unique(maintain_order=True))}")
            positions = np.ascontiguousarray(position, dtype=np.int64)
            self._refuse_past_end(chrom, contig, positions)
            return list(self.file.bases(contig, positions, runner_for(threads)).decode("latin-1"))

    def composition(self, intervals: pl.DataFrame, threads: int | None = None) -> pl.DataFrame:
        """For each interval, `gc`, the share of G and C among its known bases, and `known`, their share.

        Both are null on chromosomes that the file lacks, and `gc` is null where all bases are N.
        """
        places = intervals.select("chrom", "start", "end")
        # The samples of a cohort ask for the same intervals, one after the other.
        if (last := self._last_composition) is None or not last[0].equals(places):
            with naming_file(self.path):
                last = self._last_composition = places, self._composition(places, threads)
        return last[1]

    def _composition(self, places: pl.DataFrame, threads: int | None) -> pl.DataFrame:
        contig = self._numbers(places["chrom"])
        start, end = (places[name].cast(pl.Int64).to_numpy() for name in ("start", "end"))
        present = contig >= 0
        if len(contig) and not present.any():
            names = listed(places["chrom"].unique(maintain_order=True), 3)
            raise InputError(f"it has none of the chromosomes {names}, but {listed(self.lengths, 3)}")
        self._refuse_past_end(places["chrom"], contig, start)
        contig, start, end = contig[present], start[present], end[present]
        end = np.minimum(end, self._lengths[contig])
        bases = self.file.composition(contig, start, end, runner_for(threads))
        gc, known = np.full((2, len(present)), np.nan)
        with np.errstate(invalid="ignore"):
            gc[present], known[present] = bases.gc / bases.known, bases.known / (end - start)
        return pl.DataFrame({"gc": gc, "known": known}, nan_to_null=True)

    def _numbers(self, chrom: pl.Series) -> Indices:
        """Each row's contig, or -1."""
        numbers = {name: self.number_of(name) for name in chrom.unique().drop_nulls()}
        return chrom.replace_strict(numbers, default=None, return_dtype=pl.Int64).fill_null(-1).to_numpy()

    def _refuse_past_end(self, chrom: pl.Series, contig: Indices, position: Indices) -> None:
        checked = (contig >= 0) & (contig != self._by_key.get(MITOCHONDRION))
        if len(rows := np.flatnonzero(checked & (position >= self._lengths[contig]))):
            row = int(rows[0])
            raise InputError(
                f"{chrom[row]} ends at {self._lengths[contig[row]]:,}, but the data reach"
                f" {position[row] + 1:,}; they belong to another genome build"
            )


@lru_cache(maxsize=2)
def _opened(path: Path, modified: int, size: int) -> Fasta:
    return Fasta(path)


def gc_content(
    intervals: pl.DataFrame, fasta: FilePath, *, min_width: int = 0, threads: int | None = None
) -> pl.Series:
    """The share of G and C among each interval's known bases; null where it has none.

    Args:
        intervals: A frame with `chrom`, `start` and `end`.
        min_width: Narrower intervals, such as an array's probes, are widened to this around their middle.
    """
    start, end = pl.col("start"), pl.col("end")
    margin = ((min_width - (end - start)).clip(0) + 1) // 2
    widened = intervals.select("chrom", (start - margin).clip(0), end + margin)
    return Fasta.open(fasta).composition(widened, threads)["gc"]
