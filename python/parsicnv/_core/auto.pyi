from collections.abc import Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from parsicnv._core.runner import Runner
from parsicnv.data.sample import Floats, Indices, Mask, Sample
from parsicnv.methods.auto import AutoModel

@final
class BroadPrior:
    jump_rates: list[float]
    focal_rate: float
    neutral_shares: list[float]
    levels: list[float]

@final
class ShortPrior:
    rates: list[float]
    end_rates: list[float]
    sequels: list[float]
    heights: list[float]

@final
class AutoCalls:
    starts: Indices
    earliest: Indices
    latest: Indices
    states: NDArray[np.uint8]
    levels: Floats
    confidences: Floats
    probabilities: list[Floats]
    outliers: Mask
    broad: BroadPrior
    short: ShortPrior
    neutral_band: float
    short_changes: int

def call_auto(
    sample: Sample,
    runner: Runner,
    *,
    depths: Floats | None,
    model: AutoModel | None,
    sensitivity: float,
) -> AutoCalls: ...
def check_auto_model(model: AutoModel) -> None: ...
def short_prior_of_kinds(
    rates: Sequence[float], heights: Sequence[float], lengths: Sequence[float]
) -> ShortPrior: ...
