"""Sequencing bins without reads, which the default caller must tell from deletions."""

import math
from dataclasses import replace

import numpy as np

from parsicnv.data.sample import Sample

# A hundredth of the usual reads; tools write far lower numbers for none.
_EMPTY = -6.6
# A run of empty bins is a deletion if failures would make one so long in at most this share of samples.
_BY_CHANCE = 0.1
# Up to this share, lone ones do no harm, and show how heavy the noise's tails are.
_RARE = 0.01


def without_failed_bins(sample: Sample) -> Sample:
    """With the runs of empty bins missing that the number of lone ones explains.

    Left in, they would cut long changes into pieces too short to call.
    """
    observed = sample.observed
    empty = observed.values < _EMPTY
    if not empty.any():
        return sample
    between_sound_bins = empty[1:-1][~(empty[:-2] | empty[2:])]
    rate = np.count_nonzero(between_sound_bins) / max(len(between_sound_bins), 1)
    if not 0 < rate < 1:
        return sample
    longest = math.log(_BY_CHANCE / len(observed)) / math.log(rate)
    bins = np.flatnonzero(empty)
    sequences = observed.sequence_of(bins)
    run = np.cumsum(np.append(0, (np.diff(bins) > 1) | (np.diff(sequences) > 0)))
    lengths = np.bincount(run)[run]
    # A sequence that is empty throughout keeps its bins, and so its segment.
    failed = (lengths <= longest) & (lengths < np.diff(observed.offsets)[sequences])
    failed &= (lengths > 1) | (rate > _RARE)
    if not failed.any():
        return sample
    values = sample.values.copy()
    values[np.flatnonzero(sample.present)[bins[failed]]] = np.nan
    return replace(sample, values=values)
