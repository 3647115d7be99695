from collections.abc import Sequence
from typing import final

from parsicnv._core.runner import Runner
from parsicnv.data.sample import Floats, Indices, Sample
from parsicnv.methods.bayes import BayesianHMM, Calibration, Chromosome
from parsicnv.methods.segmentation import Codes

@final
class BayesPosterior:
    """Each array runs over all groups of chromosomes."""

    probabilities: list[Floats]
    """One array a state."""
    draws: list[Floats]
    """One array a parameter, by group, then chain, then draw."""
    rhat: Floats
    """By group and then parameter, like `ess`."""
    ess: Floats
    sweeps: Indices
    converged: bool
    event_kinds: Codes
    event_starts: Indices
    event_stops: Indices
    event_probabilities: Floats

def sample_posterior(
    sample: Sample,
    chromosomes: Sequence[Chromosome],
    method: BayesianHMM,
    calibration: Calibration,
    runner: Runner,
) -> BayesPosterior: ...
