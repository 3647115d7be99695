"""The bins in which reads are counted: a grid over the genome, or targets and a grid between them."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv.data.intervals import Axis, Spans, runs
from parsicnv.data.sample import Indices, Mask
from parsicnv.errors import InputError, listed

type ReadCounts = NDArray[np.uint32] | Indices

MAX_BINS = 50_000_000
# Each is a multiple of the first, so reads that were counted at the first size can be added up to any.
BIN_SIZES = (1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000, 200_000, 500_000, 1_000_000)
# Counting alone then gives a bin's log2 ratio a standard deviation of 0.1 or less.
READS_PER_BIN = 200
# Captured fragments reach this far beyond a target, and would swamp the off-target reads.
TARGET_MARGIN = 500
# Capture enriches a target by more than this factor.
_PILE = 10

# Alternative haplotypes, patches, decoys and unplaced scaffolds, as UCSC, the GRC and the 1000 Genomes
# Project name them. Their reads belong to other places, or to none that is known.
_NO_CHROMOSOME = re.compile(
    r".*_(alt|fix|random|decoy|hap\d+|patch)|(chr)?(un|unknown)(_.*)?|(GL|KI|JH)\d{6}(\.\d+)?|CHR_H[SG].*|HLA-.*"
    r"|hs3[78]d\d|(chr)?EBV|NC_007605(\.1)?",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Bins(Spans):
    """Sorted, disjoint spans on an `Axis`."""

    is_target: Mask

    def sums(self, parts: Bins, counts: ReadCounts) -> Indices:
        """Adds up the counts of smaller bins that make up these."""
        return _sums(self, parts, _running_sum(counts))


@dataclass(frozen=True, eq=False)
class Regions:
    """Where reads are counted: targets, and stretches that are cut into bins of one size."""

    targets: Spans
    stretches: Spans

    @classmethod
    def of(cls, contigs: Spans, names: list[str], targets: Spans | None) -> Regions:
        is_chromosome = np.array([not _NO_CHROMOSOME.fullmatch(name) for name in names])
        chromosomes = contigs[is_chromosome] if is_chromosome.any() else contigs
        if targets is None:
            return cls(contigs[:0], chromosomes)
        captured = Spans(targets.start - TARGET_MARGIN, targets.end + TARGET_MARGIN).merged()
        between = Spans(np.append(-1, captured.end), np.append(captured.start, contigs.end.max()))
        between = between[between.length > 0]
        chromosome, gap = chromosomes.overlaps(between)
        start = np.maximum(chromosomes.start[chromosome], between.start[gap])
        return cls(targets, Spans(start, np.minimum(chromosomes.end[chromosome], between.end[gap])))

    def bins(self, size: int) -> Bins:
        """The targets, and the stretches in bins of `size`. Short remainders between targets are left out."""
        grid = self._grid(size)
        return self._with_targets(_without_short(grid, size) if len(self.targets) else grid)

    def finest_bins(self, size: int | None) -> Bins:
        """Small bins that add up to those of `size`, or of any of the `BIN_SIZES`."""
        grid = self._grid(BIN_SIZES[0])
        if size and size % BIN_SIZES[0]:
            other = self._grid(size)
            grid = Spans(np.union1d(grid.start, other.start), np.union1d(grid.end, other.end))
        return self._with_targets(grid)

    def size_for_depth(self, finest: Bins, counts: ReadCounts) -> int:
        """The smallest size at which the median bin has `READS_PER_BIN`. Bins without reads have no say."""
        running_sum = _running_sum(counts)
        for size in BIN_SIZES:
            grid = _without_short(self._grid(size), size)
            per_base = _sums(grid, finest, running_sum) / grid.length
            if per_base.any() and np.median(per_base[per_base > 0]) * size >= READS_PER_BIN:
                break
        return size

    def _with_targets(self, grid: Spans) -> Bins:
        rows = np.searchsorted(grid.start, self.targets.start)
        return Bins(
            np.insert(grid.start, rows, self.targets.start),
            np.insert(grid.end, rows, self.targets.end),
            np.insert(np.zeros(len(grid), dtype=bool), rows, True),
        )

    def _grid(self, size: int) -> Spans:
        pieces = -(-self.stretches.length // size)
        if (total := int(pieces.sum())) > MAX_BINS:
            raise InputError(f"bins of {size:,} bases would number {total:,}; the limit is {MAX_BINS:,}")
        first_piece = np.cumsum(pieces) - pieces
        start = np.repeat(self.stretches.start - first_piece * size, pieces) + np.arange(total) * size
        return Spans(start, np.minimum(start + size, np.repeat(self.stretches.end, pieces)))


def _without_short(grid: Spans, size: int) -> Spans:
    return grid[4 * grid.length >= size]


def _running_sum(counts: ReadCounts) -> Indices:
    return np.append(0, np.cumsum(counts, dtype=np.int64))


def _sums(spans: Spans, parts: Spans, running_sum: Indices) -> Indices:
    first, past_last = np.searchsorted(parts.start, spans.start), np.searchsorted(parts.start, spans.end)
    return np.asarray(running_sum[past_last] - running_sum[first])


def place_targets(features: pl.DataFrame, axis: Axis, lengths: Mapping[int, int]) -> tuple[Spans, pl.Series]:
    """The targets in order, and their genes. Targets that overlap become one, with all their names.

    Args:
        lengths: The length of each contig that the reads were aligned to, by its number on the axis.
    """
    spans = axis.place(features)
    known = np.isin(spans.chrom, list(lengths))
    if not known.all():
        names = listed(features["chrom"].filter(~known).unique(maintain_order=True), 3)
        if not known.any():
            found = listed((axis.names[number] for number in lengths), 3)
            raise InputError(f"the targets lie on {names}, but the reads were aligned to {found}")
        warnings.warn(
            f"left out {(~known).sum():,} targets on {names}, which the reads' genome lacks", stacklevel=2
        )
    rows = np.flatnonzero(known)[spans[known].order()]
    spans = spans[rows]
    refuse_past_end(spans, axis, lengths, "target")
    reach = np.maximum.accumulate(spans.end)
    group = np.cumsum(np.append(True, spans.start[1:] >= reach[:-1]))
    merged = runs(group)
    genes = (
        pl.DataFrame({"group": group, "gene": features["name"].gather(rows)})
        .group_by("group", maintain_order=True)
        .agg(pl.col("gene").drop_nulls().unique(maintain_order=True).str.join(","))["gene"]
    )
    return Spans(spans.start[merged.start], reach[merged.end - 1]), genes.replace(["", "-"], None)


def refuse_past_end(spans: Spans, axis: Axis, lengths: Mapping[int, int], noun: str) -> None:
    """The spans are sorted, and lie on the contigs that `lengths` names."""
    for last in runs(spans.chrom).end - 1 if len(spans) else ():
        span = spans[last : last + 1]
        if (start := span.position[0]) >= (length := lengths[span.chrom[0]]):
            raise InputError(
                f"a {noun} starts at {axis.names[span.chrom[0]]}:{start + 1:,}, but that chromosome ends"
                f" at {length:,}; the {noun}s belong to another genome build"
            )


def refuse_missed_targets(finest: Bins, counts: ReadCounts) -> None:
    """Captured reads pile up. If the piles lie beside the targets, the targets are the wrong ones.

    Targets without any pile are fine: a whole genome can be counted in targets too.
    """
    reads = np.asarray(counts, dtype=np.int64)
    on_target, off_target = reads[finest.is_target], reads[~finest.is_target]
    share = on_target.sum() / max(counts.sum(), 1)
    piles = np.sort(off_target)[-len(on_target) :]
    # The added reads keep the chance clusters of a very shallow genome from passing for piles.
    piled_elsewhere = 4 * piles.sum() > counts.sum() and np.median(piles) > _PILE * np.median(on_target) + 4
    if piled_elsewhere or not share:
        raise InputError(
            f"only {share:.1%} of the reads lie on the targets"
            f"{', and the others pile up elsewhere' if piled_elsewhere else ''};"
            " the targets belong to another genome build or another panel"
        )


def looks_captured(counts: ReadCounts) -> bool:
    """Whether a quarter of the reads lie in piles, far above the usual small bin that has any."""
    reads = counts[counts > 0]
    return bool(4 * reads[reads > _PILE * np.median(reads)].sum() > reads.sum())
