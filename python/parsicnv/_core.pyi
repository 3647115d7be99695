from collections.abc import Callable
from typing import final

from parsicnv.sample import Floats, Sample

__version__: str

@final
class Runner:
    def __new__(cls, threads: int, progress: Callable[[float], object] | None = None) -> Runner: ...

def median(values: Floats) -> float: ...
def noise(sample: Sample) -> float: ...
