"""Prepares a sample, once for all methods: order, gaps, the baseline, sex chromosomes and empty bins."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.chromosomes import likely_organelles
from parsicnv.data.frames import Probes
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_probes, in_genome_order, sample_name, split_samples
from parsicnv.data.repeats import without_copies
from parsicnv.data.sample import Floats, Indices, Mask, Positions, Sample, Signals
from parsicnv.errors import InputError
from parsicnv.preprocess.baseline import CENTERS, Center, baseline_of, with_organelles_centred
from parsicnv.preprocess.empty_bins import with_empty_bins_settled
from parsicnv.preprocess.pseudoautosomal import pseudoautosomal, with_xy_on_x
from parsicnv.preprocess.sex import x_copies_by_alleles
from parsicnv.preprocess.sex_chromosomes import SexChromosomes, with_sex_chromosomes_settled

__all__ = ["CENTERS", "MAX_PROBES", "Center", "naming", "prepare", "prepare_each"]

MAX_PROBES = 2_000_000_000

# Minus infinity and the like become this, which is still far below any bin with reads.
_LOWEST_LOG2 = -100.0
# Sequences so many times shorter than the long ones are unplaced contigs, if there are more of them than a
# gene panel has chromosomes.
_CONTIG_FACTOR, _FEWEST_CONTIGS = 20, 25


def prepare(
    probes: pl.DataFrame,
    center: Center,
    genome: Genome,
    *,
    alleles: pl.DataFrame | None = None,
    from_counts: bool = False,
) -> tuple[pl.DataFrame, Sample]:
    """One sample's probes in genome order, and the same probes as arrays with the baseline at 0.

    Args:
        probes: As `as_probes` gives them.
        center: The rule for the baseline, or the baseline itself.
        genome: What the user has stated.
        alleles: The sample's allele track, if it is not in the probes. It helps to tell the sex.
        from_counts: Whether the log-ratios were made from counts, and so have two copies at 0 on X and Y too.
    """
    if probes.height > MAX_PROBES:
        raise InputError(f"it has {probes.height:,} probes; the limit is {MAX_PROBES:,}")
    rows, sample, sex_chromosomes = _arranged(probes, genome)
    sample = baseline_of(sample, center)
    # This is the one copy of the values, which the next steps change in place.
    sample = replace(sample, values=_core.shifted(sample.values, sample.shift))
    if sex_chromosomes:
        by_alleles = x_copies_by_alleles(sample, sex_chromosomes.x, rows if alleles is None else alleles)
        sample = with_sex_chromosomes_settled(sample, sex_chromosomes, by_alleles, from_counts=from_counts)
    if isinstance(center, str) and center != "none":
        sample = with_organelles_centred(sample)
    return rows, with_empty_bins_settled(sample)


def prepare_each(
    probes: Probes, center: Center, genome: Genome | None = None
) -> Iterator[tuple[pl.DataFrame, Sample]]:
    """`prepare` for each sample of whatever the user passed as probes."""
    for part in split_samples(as_probes(probes)):
        with naming(sample_name(part)):
            prepared = prepare(part, center, genome or Genome())
        yield prepared


@contextmanager
def naming(sample: str) -> Iterator[None]:
    """Puts the sample's name before the message of any input error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"sample {sample!r}: {error}") from None


def _arranged(probes: pl.DataFrame, genome: Genome) -> tuple[pl.DataFrame, Sample, SexChromosomes | None]:
    """Sorts the rows, and cuts the probes into sequences. The values are still the input's."""
    name, assembly = sample_name(probes), genome.assembly
    rows, chroms, first_rows = in_genome_order(probes)
    is_sorted = rows is probes
    rows, listed_as_xy = with_xy_on_x(rows, chroms)
    if listed_as_xy is not None:
        _, chroms, first_rows = in_genome_order(rows)
    probes, of_row = (rows, None) if is_sorted else without_copies(rows)
    if of_row is not None:
        first_rows = of_row[first_rows].tolist()
        listed_as_xy = None if listed_as_xy is None else np.unique(of_row[listed_as_xy])
    starts, ends = _positions(probes)

    edges, roles = np.array([*first_rows, probes.height]), assembly.sex_roles(chroms)
    sex_probes = {chrom: slice(*edges[at : at + 2]) for at, chrom in enumerate(chroms) if chrom in roles}
    regions = pseudoautosomal(assembly, roles, sex_probes, starts, listed_as_xy)
    offsets = assembly.breaks(chroms, edges, starts, ends)
    if len(regions.edges):
        offsets = np.union1d(offsets, regions.edges)
    chromosome_of = np.searchsorted(edges, offsets[:-1], side="right") - 1

    values, weights = _evidence(probes)
    facts = genome.facts_of(name)
    sample = Sample(
        name=name,
        values=values,
        weights=weights,
        positions=Positions(starts, ends),
        offsets=offsets,
        chroms=np.array(chroms)[chromosome_of],
        autosomal=_representative(chroms, edges, values, {*roles, *likely_organelles(chroms)})[chromosome_of],
        of_row=of_row,
        signals=Signals.of(probes),
        facts=facts,
        sex=facts.sex,
    )
    return rows, sample, SexChromosomes.of(sample, roles, regions) if roles else None


def _positions(probes: pl.DataFrame) -> tuple[Indices, Indices]:
    starts, ends = probes["start"].to_numpy(), probes["end"].to_numpy()
    if (ends < starts).any():
        at = int(np.argmax(ends < starts))
        raise InputError(
            f"the probe at {probes['chrom'][at]}:{starts[at]} ends before it starts, at {ends[at]}"
        )
    return starts, ends


def _evidence(probes: pl.DataFrame) -> tuple[Floats, Floats | None]:
    """The log-ratios, with NaN where they are absent, plus infinity or without weight; and the weights."""
    values = probes["log2"].to_numpy()
    usable = values < np.inf
    weights = probes["weight"].to_numpy() if "weight" in probes.columns else None
    if weights is not None:
        if np.any((weights < 0) | np.isinf(weights)):
            raise InputError("weights must be finite and not negative")
        usable &= weights > 0
    if not usable.all():
        if not usable.any():
            raise InputError(
                "all its log-ratios are missing" + ("" if weights is None else " or have no weight")
            )
        if not (usable | np.isnan(values)).all():
            values = np.where(usable, values, np.nan)
    if (values < _LOWEST_LOG2).any():
        values = np.maximum(values, _LOWEST_LOG2)
    if weights is not None:
        weights = np.where(usable, weights / weights.mean(where=usable), 1.0)
    return values, None if weights is None or np.ptp(weights) < 1e-12 else weights


def _representative(chroms: list[str], edges: Indices, values: Floats, set_apart: set[str]) -> Mask:
    """Which chromosomes stand for the genome: all but sex chromosomes, organelles and unplaced contigs."""
    missing = np.isnan(values)
    sizes = np.diff(edges)
    if missing.any():
        sizes -= np.diff(np.searchsorted(np.flatnonzero(missing), edges))
    autosomal = np.array([name not in set_apart for name in chroms])
    if not sizes[autosomal].any():
        return np.ones(len(chroms), dtype=np.bool_)
    # A quarter of the autosomes' probes lie on chromosomes at least this long.
    ordered = np.sort(sizes[autosomal])
    long = ordered[np.searchsorted(np.cumsum(ordered), 0.75 * ordered.sum())]
    contigs = (sizes > 0) & (_CONTIG_FACTOR * sizes < long)
    return autosomal & ~contigs if np.count_nonzero(contigs) >= _FEWEST_CONTIGS else autosomal
