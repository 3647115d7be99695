from os import PathLike
from typing import final

import numpy as np
from numpy.typing import NDArray

from .runner import Runner

@final
class BaseComposition:
    gc: NDArray[np.uint64]
    known: NDArray[np.uint64]

@final
class FastaFile:
    def __new__(cls, path: PathLike[str], runner: Runner) -> FastaFile: ...
    def contigs(self) -> list[tuple[str, int]]: ...
    def bases(self, contig: NDArray[np.int64], position: NDArray[np.int64], runner: Runner) -> bytes: ...
    def composition(
        self, contig: NDArray[np.int64], start: NDArray[np.int64], end: NDArray[np.int64], runner: Runner
    ) -> BaseComposition: ...

@final
class ReadTotals:
    unmapped: int
    failed: int
    duplicate: int
    second_of_pair: int
    low_mapq: int
    usable: int

@final
class ReadCounts:
    usable: NDArray[np.uint32]
    low_mapq: NDArray[np.uint32]
    reference: NDArray[np.uint32]
    alternative: NDArray[np.uint32]
    other: NDArray[np.uint32]
    totals: ReadTotals

@final
class AlignmentFile:
    def __new__(cls, path: PathLike[str]) -> AlignmentFile: ...
    def contigs(self) -> list[tuple[str, int]]: ...
    def set_reference(self, fasta: FastaFile, contigs: dict[str, int]) -> None: ...
    def count(
        self, origins: NDArray[np.int64], bins: object, sites: object, min_mapq: int, runner: Runner
    ) -> ReadCounts: ...

def write_bam(path: PathLike[str], contigs: list[tuple[str, int]], reads: object) -> None: ...
