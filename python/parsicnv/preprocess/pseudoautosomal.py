"""The pseudoautosomal regions, which X shares with Y, so that both sexes have two copies of them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from parsicnv.data.assembly import Assembly
from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.probes import in_genome_order
from parsicnv.data.sample import Indices, Mask

# Illumina's XY probes come in clusters, which lie tens of megabases apart.
_CLUSTER_GAP = 5_000_000
# In every human build, this part of X has a near copy in this part of Y. An array's probes of Y there see X
# as well, which puts them at two copies in every man.
_TRANSPOSED_ON_X, _TRANSPOSED_ON_Y = (88_000_000, 93_500_000), (2_900_000, 6_750_000)


class Pseudoautosomal(NamedTuple):
    edges: Indices
    """The first probe of each region and the one after its last, in turn. Each region is a sequence."""
    scattered: Indices
    """Single probes with two copies among those of X, as in the part of X that was transposed to Y."""

    def holds(self, probes: Indices) -> Mask:
        """Whether each of these probes lies in a region."""
        return (np.searchsorted(self.edges, probes, side="right") % 2).astype(np.bool_)


def with_xy_on_x(probes: pl.DataFrame, chroms: list[str]) -> tuple[pl.DataFrame, Indices | None]:
    """Moves the probes that Illumina lists under XY to X, whose positions they have; and gives their rows."""
    names = {chrom_key(name): name for name in chroms}
    if "xy" not in names:
        return probes, None
    is_xy, marker = pl.col("chrom") == names["xy"], "listed under XY"
    x = names.get("x", names["xy"][:-1])
    moved = probes.with_columns(
        pl.when(is_xy).then(pl.lit(x)).otherwise("chrom").alias("chrom"), is_xy.alias(marker)
    )
    ordered = in_genome_order(moved)[0]
    return ordered.drop(marker), np.flatnonzero(ordered[marker])


def pseudoautosomal(
    assembly: Assembly,
    roles: dict[str, str],
    chromosomes: dict[str, slice],
    starts: Indices,
    listed_as_xy: Indices | None,
) -> Pseudoautosomal:
    """From the stated regions and the XY probes. `chromosomes` gives each sex chromosome's probes."""
    regions, scattered = [], [np.empty(0, dtype=np.int64)]
    xy_starts = starts[:0] if listed_as_xy is None else starts[listed_as_xy]
    is_human_array = np.any((_TRANSPOSED_ON_X[0] < xy_starts) & (xy_starts < _TRANSPOSED_ON_X[1]))
    for chrom, probes in chromosomes.items():
        spans = assembly.pseudoautosomal_spans(chrom, roles[chrom])
        if is_human_array and roles[chrom] == "y":
            spans = [*spans, _TRANSPOSED_ON_Y]
        regions += [probes.start + np.searchsorted(starts[probes], span) for span in spans]
    if listed_as_xy is not None:
        for cluster in np.split(listed_as_xy, np.flatnonzero(np.diff(xy_starts) > _CLUSTER_GAP) + 1):
            if 2 * len(cluster) > cluster[-1] - cluster[0]:
                regions.append(np.array([cluster[0], cluster[-1] + 1]))
            else:
                scattered.append(cluster)
    return Pseudoautosomal(_union(regions), np.concatenate(scattered))


def _union(regions: list[Indices]) -> Indices:
    edges: list[int] = []
    for first, stop in sorted(map(tuple, regions)):
        if edges and first <= edges[-1]:
            edges[-1] = max(edges[-1], stop)
        elif first < stop:
            edges += [first, stop]
    return np.array(edges, dtype=np.int64)
