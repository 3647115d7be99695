"""What a level means: its state, and its finer class."""

from typing import Final

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.calling.thresholds import stands_out
from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, STATES
from parsicnv.data.sample import Floats, Mask, Sample
from parsicnv.methods.segmentation import Codes, Segmentation

CLASSES: Final = ("deep_loss", *STATES, "amplification")

# In a pure diploid sample, this is fewer than 0.9 copies or more than 4.6.
_EXTREME_LEVEL = 1.2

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
        states = signed_states(levels, stands_out(sample, segments, summaries))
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
