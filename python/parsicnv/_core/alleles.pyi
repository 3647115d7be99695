import numpy as np
from numpy.typing import NDArray

from .runner import Runner

class AlleleSegments:
    starts: list[int]
    earliest: list[int]
    latest: list[int]
    states: list[int]
    probabilities: list[list[float]]
    minor_fractions: list[float | None]
    totals: list[int]
    minors: list[int | None]
    loh: list[bool | None]
    cell_fractions: list[float]

class PuritySolution:
    purity: float
    ploidy: float
    compression: float
    log_likelihood: float
    probability: float

class PurityFit:
    solutions: list[PuritySolution]
    purity_interval: list[float]
    ploidy_interval: list[float]
    doubtful: bool
    grid_purities: list[float]
    grid_ploidies: list[float]
    grid_log_likelihoods: list[float]

class SiteFit:
    used: NDArray[np.uint32]
    heterozygous: NDArray[np.bool_]
    noise: float
    mismatched_normal: bool

class AlleleAnalysis:
    segments: AlleleSegments
    tumour: PurityFit | None
    sites: SiteFit | None
    baseline: int
    baseline_level: float

def analyse_alleles(sample: object, sites: object, request: object, runner: Runner) -> AlleleAnalysis: ...
