from collections.abc import Callable, Sequence
from typing import Any, final

from parsicnv.methods.calls import Codes
from parsicnv.methods.phmm import PHMM
from parsicnv.sample import Floats, Sample

__version__: str

@final
class Runner:
    def __new__(cls, threads: int, progress: Callable[[float], object] | None = None) -> Runner: ...

def median(values: Floats) -> float: ...
def noise(sample: Sample) -> float: ...

MIN_NOISE: float
PSEUDOCOUNTS: float

@final
class Hmm:
    def __new__(
        cls, tables: Sequence[Floats], means: Sequence[float], sds: Sequence[float], df: float | None
    ) -> Hmm: ...
    @staticmethod
    def sticky(
        order: int,
        equilibrium: Sequence[float],
        switch_rate: float,
        means: Sequence[float],
        sds: Sequence[float],
        df: float | None,
    ) -> Hmm: ...
    def log_likelihood(self, sample: Sample, runner: Runner) -> float: ...
    def posterior(self, sample: Sample, posterior: Floats, runner: Runner) -> float: ...
    def viterbi(self, sample: Sample, runner: Runner) -> Codes: ...
    def sample(self, length: int, seed: int, runner: Runner) -> tuple[Codes, Floats]: ...
    def score_segments(
        self, sample: Sample, classes: Sequence[int], permutations: int, seed: int, runner: Runner
    ) -> Floats: ...
    def train(
        self,
        sample: Sample,
        pseudocounts: Sequence[Floats],
        emission_priors: Sequence[Sequence[float]],
        structures: Sequence[float | str],
        training: PHMM,
        runner: Runner,
    ) -> list[list[dict[str, Any]]]: ...

def check_hmm_size(states: int, order: int) -> None: ...
def emission_priors(sample: Sample, classes: Sequence[int]) -> list[list[float]]: ...
