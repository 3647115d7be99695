"""Prepares a sample, once for all methods: sorts, cuts at gaps, marks what is missing, and centres."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.facts import Sex
from parsicnv.data.frames import Probes
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_probes, in_genome_order, sample_name, split_samples
from parsicnv.data.repeats import without_copies
from parsicnv.data.sample import Floats, Sample, Signals
from parsicnv.errors import InputError

Center = Literal["median", "mode", "none"] | float
CENTERS = ("median", "mode", "none")
MAX_PROBES = 2_000_000_000

# Arrays compress ratios, so a normal sex chromosome lies between these shares of its theoretical level.
_COMPRESSION = (0.35, 1.25)
_COPIES: dict[Sex, dict[str, int]] = {
    "female": {"x": 2, "y": 0, "z": 1, "w": 1},
    "male": {"x": 1, "y": 1, "z": 2, "w": 0},
}


def prepare(probes: pl.DataFrame, center: Center, genome: Genome) -> tuple[pl.DataFrame, Sample]:
    """One sample's probes in genome order, and the same probes as arrays."""
    if probes.height > MAX_PROBES:
        raise InputError(f"it has {probes.height:,} probes; the limit is {MAX_PROBES:,}")
    rows, chroms, first_rows = in_genome_order(probes)
    probes, of_row = (rows, None) if rows is probes else without_copies(rows)
    if of_row is not None:
        first_rows = of_row[first_rows].tolist()
    starts, ends = probes["start"].to_numpy(), probes["end"].to_numpy()
    if (ends < starts).any():
        at = int(np.argmax(ends < starts))
        raise InputError(
            f"the probe at {probes['chrom'][at]}:{starts[at]} ends before it starts, at {ends[at]}"
        )
    assembly, facts = genome.assembly, genome.facts_of(sample_name(probes))
    offsets = assembly.breaks(chroms, np.array([*first_rows, probes.height]), starts, ends)
    names = np.array(chroms)[np.searchsorted(first_rows, offsets[:-1], side="right") - 1]
    roles = assembly.sex_roles(chroms)
    values, weights = _evidence(probes)
    autosomal = ~np.isin(names, list(roles))
    sample = Sample(
        sample_name(probes),
        values,
        weights,
        starts,
        ends,
        offsets,
        names,
        autosomal,
        of_row=of_row,
        signals=Signals.of(probes),
        facts=facts,
        sex=facts.sex,
    )
    if roles and np.isnan(sample.autosomes.values).all():
        sample = replace(sample, autosomal=np.ones_like(sample.autosomal))
    shift = _center_of(sample.autosomes, center)
    centred = replace(sample, values=_core.shifted(values, shift), shift=shift) if shift else sample
    return rows, _against_sexes(centred, roles)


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


def _evidence(probes: pl.DataFrame) -> tuple[Floats, Floats | None]:
    """The log-ratios, with NaN where they are absent, infinite or without weight; and the weights."""
    values = probes["log2"].to_numpy()
    usable = np.isfinite(values)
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
    if weights is not None:
        weights = np.where(usable, weights / weights[usable].mean(), 1.0)
    return values, None if weights is None or np.ptp(weights) < 1e-12 else weights


def _center_of(sample: Sample, center: Center) -> float:
    if center == "median":
        return _core.median(sample.values)
    if center == "mode":
        return _mode(sample.observed)
    return 0.0 if center == "none" else float(center)


def _mode(sample: Sample) -> float:
    """The most common level: the half-sample mode of local medians, polished on the probes near it."""
    window = int(np.clip(len(sample) // 200, 1, 50))
    windows = sample.values[: len(sample) // window * window].reshape(-1, window)
    levels = np.median(windows, axis=1)
    densest = np.sort(levels)
    while len(densest) > max(2, len(levels) // 8):
        half = (len(densest) + 1) // 2
        first = np.argmin(densest[half - 1 :] - densest[: len(densest) - half + 1])
        densest = densest[first : first + half]
    distance = np.abs(levels - np.median(densest))
    reach = max(3 * sample.noise / window**0.5, distance.min())
    return _core.median(windows[distance <= reach].ravel())


def _against_sexes(sample: Sample, roles: dict[str, str]) -> Sample:
    """Moves each sex chromosome's normal level to 0. One that the sample or reference lacks is missing."""
    sex, reference_sex = sample.facts.sex, sample.facts.reference_sex
    if not (roles and sex and reference_sex):
        return sample
    values, copies = sample.values.copy(), sample.normal_copies
    for chrom, role in roles.items():
        own, reference = _COPIES[sex][role], _COPIES[reference_sex][role]
        copies[sample.chroms == chrom] = own
        probes = sample.per_probe(sample.chroms == chrom)
        if not own or not reference:
            values[probes] = np.nan
        elif own != reference:
            expected, seen = np.log2(own / reference), _core.median(values[probes])
            values[probes] -= seen if _COMPRESSION[0] <= seen / expected <= _COMPRESSION[1] else expected
    if np.isnan(values).all():
        raise InputError("it has log-ratios only on chromosomes that the stated sexes lack")
    return replace(sample, values=values, germline_copies=copies)
