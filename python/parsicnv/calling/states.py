"""What a level means: its state, and its finer class."""

from typing import Final

import numpy as np
import polars as pl

from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, STATES
from parsicnv.data.sample import Floats
from parsicnv.methods.segmentation import Codes, Segmentation

CLASSES: Final = ("deep_loss", *STATES, "amplification")

# In a pure diploid sample, this is fewer than 0.9 copies or more than 4.6.
_EXTREME_LEVEL = 1.2
_CUSTOMARY_THRESHOLD = 0.15


def states_of(segments: Segmentation, levels: Floats) -> Codes:
    """The model's own states, or else loss or gain where a level is far enough from the baseline."""
    if segments.states is not None:
        return segments.states
    threshold = _CUSTOMARY_THRESHOLD if segments.threshold is None else segments.threshold
    changed = (np.abs(levels) >= threshold) & (levels != 0)
    return np.where(changed, np.where(levels < 0, LOSS, GAIN), NEUTRAL).astype(np.uint8)


def classes_of(states: Codes, levels: Floats) -> pl.Series:
    """The states, with the deepest losses and the highest gains set apart."""
    deep = (states == LOSS) & (levels < -_EXTREME_LEVEL)
    amplified = (states == GAIN) & (levels > _EXTREME_LEVEL)
    return pl.Series(states + 1 - deep + amplified, dtype=pl.UInt8).cat.to(pl.Enum(CLASSES))
