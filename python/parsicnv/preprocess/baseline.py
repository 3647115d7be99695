"""Settles which log-ratio counts as unchanged."""

from dataclasses import replace
from typing import Final, Literal

import numpy as np

from parsicnv import _core
from parsicnv.data.chromosomes import likely_organelles
from parsicnv.data.sample import RivalBaseline, Sample
from parsicnv.preprocess.empty_bins import EMPTY_LEVEL, lowest_with_reads

type Center = Literal["auto", "median", "mode", "none"] | float
CENTERS: Final = ("auto", "median", "mode", "none")


def baseline_of(sample: Sample, center: Center) -> Sample:
    """The sample with its baseline as `shift`, and any rival to that. The values stay as they are."""
    if center == "none" or not isinstance(center, str):
        return replace(sample, shift=0.0 if center == "none" else float(center))
    lowest = lowest_with_reads(sample)
    levels = _core.genome_levels(sample, sample.autosomal, lowest)
    if not levels:
        # No bin has reads, and the sample will be flagged as failed.
        return sample
    if center == "mode":
        return replace(sample, shift=levels[0].log2)
    if center == "median":
        values = sample.autosomes.values
        empty = values < lowest
        return replace(sample, shift=_core.median(values[~empty] if empty.any() else values))
    found = _core.baseline_among(levels)
    if found.rival_log2 is None:
        return replace(sample, shift=found.log2)
    rival = RivalBaseline(distance=found.rival_log2 - found.log2, probability=found.rival_probability)
    return replace(sample, shift=found.log2, rival=rival)


def with_organelles_centred(sample: Sample) -> Sample:
    """Moves each organelle's commonest level to 0, as a cell has any number of them. It changes `values`."""
    for name in likely_organelles(sample.chroms.tolist()):
        sequences = (sample.chroms == name) & ~sample.autosomal
        if levels := _core.genome_levels(sample, sequences, EMPTY_LEVEL):
            for probes in sample.slices(sequences):
                sample.values[probes] -= levels[0].log2
            earlier = 0.0 if sample.normal_levels is None else sample.normal_levels
            sample = replace(sample, normal_levels=np.where(sequences, levels[0].log2, earlier))
    return sample
