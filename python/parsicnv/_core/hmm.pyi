from collections.abc import Sequence
from typing import ClassVar, final

from parsicnv._core.runner import Runner
from parsicnv.data.sample import Floats, Sample
from parsicnv.methods.hmm_model import Outliers
from parsicnv.methods.segmentation import Codes

PSEUDOCOUNTS: float

@final
class StateClass:
    Loss: ClassVar[StateClass]
    Neutral: ClassVar[StateClass]
    Gain: ClassVar[StateClass]

@final
class Emissions:
    def __new__(
        cls,
        classes: Sequence[StateClass],
        means: Sequence[float],
        sds: Sequence[float],
        df: float | None,
        outliers: Outliers | None,
    ) -> Emissions: ...
    def log_densities(self, values: Floats) -> list[list[float]]:
        """One row a state."""

@final
class EmissionPrior:
    """One state's eta, epsilon, r and alpha, and the range of its mean."""

    center: float
    center_weight: float
    shape: float
    scale: float
    lowest_mean: float
    highest_mean: float
    def __new__(
        cls,
        *,
        center: float,
        center_weight: float,
        shape: float,
        scale: float,
        lowest_mean: float,
        highest_mean: float,
    ) -> EmissionPrior: ...
    @staticmethod
    def for_sample(sample: Sample, classes: Sequence[StateClass], noise: float) -> list[EmissionPrior]: ...

class TreeStructure:
    @final
    class Searched(TreeStructure):
        log_phi: float
        def __new__(cls, log_phi: float) -> TreeStructure.Searched: ...

    @final
    class Complete(TreeStructure): ...

    @final
    class Fused(TreeStructure): ...

@final
class HmmTraining:
    def __new__(
        cls,
        *,
        max_iter: int,
        tol: float,
        restarts: int,
        seed: int,
        accelerate: bool,
        df_penalty: float | None,
    ) -> HmmTraining: ...

@final
class HmmFit:
    tables: list[list[float]]
    """The start distribution and then each transition matrix, flattened."""
    trees: list[list[list[list[int]]]]
    """For each transition matrix, its leaves as sets of states, oldest first."""
    means: list[float]
    sds: list[float]
    df: float | None
    outlier_rate: float | None
    log_posterior: list[float]
    converged: bool

@final
class HmmDraw:
    path: Codes
    values: Floats

@final
class Significances:
    """An entry for each segment, which is NaN for a neutral one."""

    score_values: Floats
    q_values: Floats

@final
class Hmm:
    def __new__(cls, tables: Sequence[Floats], emissions: Emissions) -> Hmm: ...
    @staticmethod
    def sticky(order: int, equilibrium: Sequence[float], switch_rate: float, emissions: Emissions) -> Hmm: ...
    def log_likelihood(self, sample: Sample, runner: Runner) -> float: ...
    def posterior(self, sample: Sample, posterior: Floats, runner: Runner) -> float:
        """Fills a row of `posterior` for each state, and returns the log-likelihood."""
    def viterbi(self, sample: Sample, runner: Runner) -> Codes: ...
    def sample(self, length: int, seed: int, runner: Runner) -> HmmDraw: ...
    def rate_segments(
        self,
        sample: Sample,
        classes: Sequence[StateClass],
        segment_states: Codes,
        scores: Floats,
        permutations: int,
        seed: int,
        runner: Runner,
    ) -> Significances: ...
    def train(
        self,
        sample: Sample,
        pseudocounts: Sequence[Floats],
        stickiness: float,
        emission_priors: Sequence[EmissionPrior],
        structures: Sequence[TreeStructure],
        training: HmmTraining,
        runner: Runner,
    ) -> list[list[HmmFit]]:
        """For each restart, a fit with each structure, begun from the one before."""

def check_hmm_size(states: int, order: int) -> None: ...
