from typing import ClassVar, final

import numpy as np
from numpy.typing import NDArray

from parsicnv._core.runner import Runner
from parsicnv.counts.bins import Layout
from parsicnv.data.sample import Floats

@final
class BinSignal:
    Count: ClassVar[BinSignal]
    Depth: ClassVar[BinSignal]
    LogRatio: ClassVar[BinSignal]

@final
class Inheritance:
    Autosomal: ClassVar[Inheritance]
    BothSexes: ClassVar[Inheritance]
    OneSex: ClassVar[Inheritance]

@final
class NormalVerdict:
    Used: ClassVar[NormalVerdict]
    Empty: ClassVar[NormalVerdict]
    Noisy: ClassVar[NormalVerdict]
    Aberrant: ClassVar[NormalVerdict]

@final
class ReferenceTables:
    level: NDArray[np.float32]
    spread: NDArray[np.float32]
    patterns: NDArray[np.float32]
    shares: Floats
    loadings: Floats
    deviations: NDArray[np.int16]
    spreads_without: NDArray[np.int16]
    def __new__(
        cls,
        level: NDArray[np.float32],
        spread: NDArray[np.float32],
        patterns: NDArray[np.float32],
        shares: Floats,
        loadings: Floats,
        deviations: NDArray[np.int16],
        spreads_without: NDArray[np.int16],
    ) -> ReferenceTables: ...
    def check(self, layout: Layout) -> None: ...

@final
class NormalReport:
    verdict: NormalVerdict
    noise: float
    changed: float
    x_copies: int | None

@final
class FittedReference:
    tables: ReferenceTables
    normals: list[NormalReport]

@final
class NormalizedBins:
    log2: Floats
    weights: Floats
    uncorrected: Floats
    levels: Floats
    noise_before: float
    noise_after: float
    patterns: int

def fit_reference(
    layout: Layout, normals: list[NDArray[np.float32]], stated_x: list[int | None], runner: Runner
) -> FittedReference: ...
def normalize_bins(
    layout: Layout,
    values: Floats,
    weights: Floats | None,
    reference: ReferenceTables | None,
    left_out: int | None,
    runner: Runner,
) -> NormalizedBins: ...
