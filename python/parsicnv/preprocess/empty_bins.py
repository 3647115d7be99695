"""Sequencing bins without reads: deletions where they come in runs, and failures where they are scattered."""

import math
from dataclasses import replace
from typing import Final

import numpy as np

from parsicnv.data.sample import Indices, Mask, Sample

EMPTY_LEVEL: Final = -6.6
"""A hundredth of the usual reads. Tools write far lower numbers for none: -20, -1022 or minus infinity."""

# No file has its baseline so low that a value below this could stand for reads.
_ALWAYS_EMPTY = -15.0
_PROBES_FOR_TOP = 4096
# A sample may really have lost a few single bins. Only more lone empty bins than this show that bins fail.
_LONE_DELETIONS = 4
# A run of empty bins is a deletion if failures would make one so long in at most this share of samples.
_BY_CHANCE = 0.1
# A library has failed if so large a share of its bins has failed, or twice that share is empty.
_FAILED_SHARE = 0.25


def lowest_with_reads(sample: Sample) -> float:
    """Before the baseline is known, the log-ratio below which a bin is empty.

    It is measured from the highest values, because in a failed library the typical bin is an empty one.
    """
    values = sample.values[:: len(sample) // _PROBES_FOR_TOP + 1]
    top = float(np.fmax.reduce(values, initial=-np.inf))
    return max(min(top, 0.0) + EMPTY_LEVEL, _ALWAYS_EMPTY) if top > -np.inf else EMPTY_LEVEL


def with_empty_bins_settled(sample: Sample) -> Sample:
    """Makes the failed bins missing, and raises the other empty ones to `EMPTY_LEVEL`. It changes `values`.

    Left in, failed bins would cut long changes into pieces too short to call.
    """
    values = sample.values
    empty = values < EMPTY_LEVEL
    if not empty.any():
        return sample
    bins = np.flatnonzero(empty)
    measured = len(sample) - len(sample.missing)
    failed = bins[_explained_by_failure(sample, bins, empty[sample.present])]
    values[bins] = EMPTY_LEVEL
    values[failed] = np.nan
    has_failed = max(len(failed), len(bins) / 2) > _FAILED_SHARE * measured
    return replace(sample, failed_bins=failed, flags=sample.flags + (("failed",) if has_failed else ()))


def _explained_by_failure(sample: Sample, bins: Indices, empty: Mask) -> Mask:
    """Which of the empty `bins` lie in runs that the rate of lone ones explains.

    `empty` has an entry for each measured probe, so that missing probes do not end a run.
    """
    between_sound_bins = empty[1:-1][~(empty[:-2] | empty[2:])]
    lone = np.count_nonzero(between_sound_bins)
    if not _LONE_DELETIONS < lone < len(between_sound_bins):
        return np.zeros(len(bins), dtype=np.bool_)
    longest = math.log(_BY_CHANCE / len(empty)) / math.log(lone / len(between_sound_bins))
    sequences = sample.sequence_of(bins)
    run = np.cumsum(np.append(0, (np.diff(sample.rank_of(bins)) > 1) | (np.diff(sequences) > 0)))
    lengths = np.bincount(run)[run]
    # A sequence that is empty throughout keeps its bins, and so its segment.
    measured = np.diff(sample.rank_of(sample.offsets))
    explained: Mask = (lengths <= longest) & (lengths < measured[sequences])
    return explained
