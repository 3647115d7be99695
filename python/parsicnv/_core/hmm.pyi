from collections.abc import Sequence
from typing import Any, final

from parsicnv._core.runner import Runner
from parsicnv.data.sample import Floats, Sample
from parsicnv.methods.phmm import PHMM
from parsicnv.methods.segmentation import Codes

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
    def correct_sides(self, sample: Sample, classes: Sequence[int], path: Codes) -> None: ...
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
