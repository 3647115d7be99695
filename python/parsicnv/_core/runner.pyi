from collections.abc import Callable
from typing import final

@final
class Runner:
    def __new__(cls, threads: int, progress: Callable[[float], object] | None = None) -> Runner: ...
