from typing import Any

from parsicnv._core.runner import Runner
from parsicnv.data.sample import Sample
from parsicnv.methods.bayes import BayesianHMM

def sample_posterior(
    sample: Sample, chromosomes: list[tuple[int, int, int, bool]], method: BayesianHMM, runner: Runner
) -> dict[str, Any]: ...
