"""What a level means: its state, and its finer class."""

import math
from typing import Final

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, STATES
from parsicnv.data.sample import Floats, Indices, Mask, Sample
from parsicnv.methods.segmentation import Codes, Segmentation

CLASSES: Final = ("deep_loss", *STATES, "amplification")

# In a pure diploid sample, this is fewer than 0.9 copies or more than 4.6.
_EXTREME_LEVEL = 1.2

# Levels within a band around the baseline are neutral. These are its least and greatest half-widths: one
# copy changed in about 10% and 28% of the cells.
_NARROWEST_BAND, _WIDEST_BAND = 0.07, 0.2
# The band is four deviations of the unchanged levels, whose lowest quarter lies within 0.32 of them.
_BAND_PER_QUARTILE = 4 / 0.32
# Waves show between probes this far apart, and average out over more than `_WAVE_PROBES`.
_WAVE_LAG, _WAVE_PROBES = 10, 40

# No wave or bias holds so many probes so far from the baseline, by so many standard errors.
_PLAIN_PROBES, _PLAIN_LEVEL, _PLAIN_ERRORS = 20, 0.3, 3


def states_of(sample: Sample, segments: Segmentation, levels: Floats) -> Codes:
    """A model's own states where they agree with the levels. Otherwise the levels decide."""
    if segments.states is not None and "copy_number" in segments.segment_columns:
        return segments.states
    if segments.states is None and segments.threshold is not None:
        return signed_states(levels, np.abs(levels) >= segments.threshold)
    summaries = _core.summarize_segments(
        sample, segments.starts, segments.stops, segments.shift, sample.noise
    )
    sizes = segments.sizes(sample)
    if segments.states is None:
        states = signed_states(levels, _stands_out(sample, summaries, sizes))
    else:
        states = segments.states

    # A mean that its own median contradicts is the work of outliers.
    medians = summaries.medians
    state_of_level = signed_states(levels, levels * medians > 0)
    is_plain = (
        (sizes >= _PLAIN_PROBES)
        & (np.abs(medians) > np.maximum(_PLAIN_LEVEL, _PLAIN_ERRORS * summaries.standard_errors))
        & (np.abs(levels) > _PLAIN_LEVEL / 2)
    )
    return np.where(is_plain | (states == state_of_level), state_of_level, NEUTRAL).astype(np.uint8)


def signed_states(levels: Floats, changed: Mask) -> Codes:
    """Loss or gain by the sign of each level that is `changed`, and otherwise neutral."""
    return np.where(changed & (levels != 0), np.where(levels < 0, LOSS, GAIN), NEUTRAL).astype(np.uint8)


def classes_of(states: Codes, levels: Floats) -> pl.Series:
    """The states, with the deepest losses and the highest gains set apart."""
    deep = (states == LOSS) & (levels < -_EXTREME_LEVEL)
    amplified = (states == GAIN) & (levels > _EXTREME_LEVEL)
    return pl.Series(states + 1 - deep + amplified, dtype=pl.UInt8).cat.to(pl.Enum(CLASSES))


def _stands_out(sample: Sample, summaries: _core.SegmentSummaries, sizes: Indices) -> Mask:
    """Whether a level lies beyond the neutral band, and beyond what noise and waves make of so few probes."""
    distances = np.abs(summaries.robust_means)
    order = np.argsort(distances)
    quartile = distances[order[np.searchsorted(np.cumsum(sizes[order]), sizes.sum() / 4)]]
    band = min(max(_BAND_PER_QUARTILE * quartile, _NARROWEST_BAND), _WIDEST_BAND)

    wave_variance = max(_core.noise(sample, sample.autosomal, _WAVE_LAG) ** 2 - sample.noise**2, 0)
    errors = np.sqrt(summaries.standard_errors**2 + wave_variance * np.minimum(_WAVE_PROBES / sizes, 1))
    # The method has picked the segment out of about as many as there are probes.
    critical = math.sqrt(2 * math.log(max(sizes.sum(), 2)))
    stands_out: Mask = (distances > np.maximum(band, critical * errors)) & (
        np.abs(summaries.z_scores) > critical
    )
    return stands_out
