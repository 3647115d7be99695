"""Counts several files in the same bins, and makes the frame."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from parsicnv._core import ReadCounts
from parsicnv.counts.coverage_bins import (
    Bins,
    Regions,
    looks_captured,
    place_targets,
    refuse_missed_targets,
    refuse_past_end,
)
from parsicnv.counts.coverage_file import Alignments, sample_names
from parsicnv.counts.coverage_options import CoverageOptions
from parsicnv.counts.coverage_sites import Sites, split_sites
from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.frames import require_columns
from parsicnv.data.intervals import Axis
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError, listed
from parsicnv.io.read.alleles_vcf import read_sites
from parsicnv.io.read.fasta import MITOCHONDRION, Fasta
from parsicnv.io.read.features import read_features
from parsicnv.io.table import FilePath, naming_file
from parsicnv.runtime.threads import Progress, runner_for

_COLUMNS = ("sample", "chrom", "start", "end", "count", "gc", "mappability", "gene", "target")
# A FASTA may lack a few small contigs. One that lacks more than this share of the reads is the wrong one.
_MOST_READS_WITHOUT_SEQUENCE = 0.01


def count_files(
    paths: list[FilePath],
    options: CoverageOptions,
    bins: pl.DataFrame | None,
    threads: int | None,
    progress: Progress | None,
) -> pl.DataFrame:
    counter = _Counter(paths, options, threads, progress)
    names = sample_names(paths)
    layout = counter.lay_out() if bins is None else counter.adopt(bins)
    frames = [counter.frame(file, name, layout) for file, name in zip(counter.files, names, strict=True)]
    return pl.concat(frames, rechunk=False)


@dataclass(frozen=True, eq=False)
class _Layout:
    """What the samples share."""

    bins: Bins
    columns: pl.DataFrame
    """The bins' places, and `gc`, `gene` and `target` where they are known."""
    known_share: pl.Series | None
    """The share of each bin's bases that are not N, and null where the FASTA lacks the chromosome."""


@dataclass(frozen=True, eq=False)
class _Counted:
    """One file's reads, in the bins in which they were counted."""

    bins: Bins
    counts: ReadCounts

    def summed(self, bins: Bins) -> tuple[Indices, Indices]:
        """The usable reads and those of low mapping quality, in the same or in larger bins."""
        usable, low_mapq = self.counts.usable, self.counts.low_mapq
        if bins is self.bins:
            return usable.astype(np.int64), low_mapq.astype(np.int64)
        return bins.sums(self.bins, usable), bins.sums(self.bins, low_mapq)


class _Counter:
    """Opens and checks all inputs before it reads any file through, and reads each file once."""

    def __init__(
        self, paths: list[FilePath], options: CoverageOptions, threads: int | None, progress: Progress | None
    ) -> None:
        self.options, self.threads, self.progress = options, threads, progress
        self.axis = Axis()
        self.fasta = None if options.fasta is None else Fasta.open(options.fasta)
        # The file of median size leads, so neither the files' order nor a failed sample decides the bins.
        leader = _median_by_size(paths)
        self.leader = Alignments(paths[leader], self.axis, self.fasta)
        self.files = [
            self.leader if number == leader else Alignments(path, self.axis, self.fasta)
            for number, path in enumerate(paths)
        ]
        for file in self.files:
            file.require_genome_of(self.leader)
        self.sites = (
            Sites.none() if options.sites is None else Sites.place(read_sites(options.sites), self.axis)
        )
        self._counted: dict[Alignments, _Counted] = {}
        self._bytes_done = 0

    def lay_out(self) -> _Layout:
        """Bins from the options, and where these leave it open from the leading file's depth."""
        targets = genes = None
        if self.options.targets is not None:
            features = read_features(self.options.targets)
            with naming_file(self.options.targets):
                targets, genes = place_targets(features, self.axis, self.leader.lengths)
        regions = Regions.of(self.leader.contigs, self.leader.names, targets)
        size = self.options.bin_size
        if size is None or targets is not None:
            finest = self._count(self.leader, regions.finest_bins(size))
            self._counted[self.leader] = finest
            if targets is not None:
                with naming_file(self.leader.path):
                    refuse_missed_targets(finest.bins, finest.counts.usable)
            elif looks_captured(finest.counts.usable):
                warnings.warn(
                    f"{self.leader.path}: many reads lie in piles, as in an exome or a panel; give the"
                    " captured regions as --targets",
                    stacklevel=2,
                )
            size = size or regions.size_for_depth(finest.bins, finest.counts.usable)
        bins = regions.bins(int(size))
        columns = self.axis.frame(bins)
        if genes is not None:
            gene = pl.repeat(None, len(bins), dtype=pl.String, eager=True)
            columns = columns.with_columns(
                gene=gene.scatter(np.flatnonzero(bins.is_target), genes), target=bins.is_target
            )
        return self._with_sequence(bins, columns)

    def adopt(self, given: pl.DataFrame) -> _Layout:
        """The bins of a frame's first sample, with what the frame says of them."""
        require_columns(given, ("chrom", "start", "end"), "the bins")
        given = split_sites(given)[0]
        if "sample" in given.columns:
            given = given.filter(pl.col("sample") == pl.col("sample").first())
        if given.is_empty():
            raise InputError("there are no bins to count in")
        spans = self.axis.place(given)
        order = spans.order()
        spans = spans[order]
        columns = given.select(
            name for name in ("chrom", "start", "end", "gc", "gene", "target") if name in given.columns
        )[order]
        if len(rows := np.flatnonzero(spans.start[1:] < spans.end[:-1])):
            chrom, start = columns.row(int(rows[0]) + 1)[:2]
            raise InputError(
                f"reads cannot be counted in bins that overlap, as these do at {chrom}:{start + 1:,}"
            )
        has_targets = "target" in columns.columns
        is_target = (
            columns["target"].cast(bool).fill_null(False) if has_targets else np.zeros(len(spans), bool)
        )
        return self._with_sequence(Bins(spans.start, spans.end, np.array(is_target)), columns)

    def frame(self, file: Alignments, name: str, layout: _Layout) -> pl.DataFrame:
        counted = self._counted.pop(file, None) or self._count(file, layout.bins)
        usable, low_mapq = counted.summed(layout.bins)
        mappability = _well_mapped_share(usable, low_mapq, layout.bins)
        with naming_file(file.path):
            if layout.known_share is not None:
                self._check_sequence_found(layout.columns["chrom"], layout.known_share.is_null(), usable)
                mappability *= layout.known_share.fill_null(1.0).to_numpy()
            frame = layout.columns.with_columns(count=usable, mappability=mappability, sample=pl.lit(name))
            frame = frame.select(column for column in _COLUMNS if column in frame.columns)
            if self.options.sites is None:
                return frame
            sites = self.sites.rows(counted.counts, self.axis).with_columns(sample=pl.lit(name))
            return pl.concat([frame, sites], how="diagonal_relaxed")

    def _with_sequence(self, bins: Bins, columns: pl.DataFrame) -> _Layout:
        numbers = set(np.unique(bins.chrom).tolist())
        for file in self.files:
            with naming_file(file.path):
                if absent := [self.axis.names[number] for number in sorted(numbers - file.lengths.keys())]:
                    raise InputError(
                        f"it was aligned to another genome than the bins: it lacks {listed(absent, 3)}"
                    )
                refuse_past_end(bins, self.axis, file.lengths, "bin")
        if self.fasta is None:
            return _Layout(bins, columns, None)
        composition = self.fasta.composition(columns, self.threads)
        return _Layout(bins, columns.with_columns(composition["gc"]), composition["known"])

    def _count(self, file: Alignments, bins: Bins) -> _Counted:
        total, before = sum(each.size for each in self.files), self._bytes_done

        def report(share: float) -> None:
            if self.progress:
                self.progress((before + share * file.size) / total)

        counts = file.count(bins, self.sites, int(self.options.min_mapq), runner_for(self.threads, report))
        self._bytes_done += file.size
        return _Counted(bins, counts)

    def _check_sequence_found(self, chrom: pl.Series, absent: pl.Series, usable: Indices) -> None:
        if not absent.any():
            return
        reads = pl.DataFrame({"chrom": chrom, "reads": usable}).filter(absent, pl.col("reads") > 0)
        names = [
            name for name in reads["chrom"].unique(maintain_order=True) if chrom_key(name) != MITOCHONDRION
        ]
        problem = f"{self.options.fasta} lacks {listed(names, 3)}"
        share = reads.filter(pl.col("chrom").is_in(names))["reads"].sum() / int(usable.sum())
        if share > _MOST_READS_WITHOUT_SEQUENCE:
            raise InputError(
                f"{problem}, with {share:.0%} of the reads; give the FASTA that they were aligned to"
            )
        if names:
            warnings.warn(f"{problem}; their bins have no GC content", stacklevel=2)


def _median_by_size(paths: list[FilePath]) -> int:
    def size_and_name(number: int) -> tuple[int, str]:
        with naming_file(paths[number]):
            return Path(paths[number]).expanduser().stat().st_size, str(paths[number])

    return sorted(range(len(paths)), key=size_and_name)[(len(paths) - 1) // 2]


def _well_mapped_share(usable: Indices, low_mapq: Indices, bins: Bins) -> Floats:
    """The share of each bin's reads that map well.

    Where both copies are deleted, the few reads left are strays that map badly. They must not make the bin
    look unmappable, so they are measured against at least half of the usual number of reads.
    """
    reads = usable + low_mapq
    least = np.ones(len(bins))
    for of_kind in (bins.is_target, ~bins.is_target):
        per_base = reads[of_kind] / bins.length[of_kind]
        if per_base.any():
            least[of_kind] = np.median(per_base[per_base > 0]) * bins.length[of_kind] / 2
    return np.asarray(1 - low_mapq / np.maximum(reads, least))
