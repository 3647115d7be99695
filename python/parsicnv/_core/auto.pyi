from collections.abc import Mapping
from typing import Any, final

from parsicnv._core.runner import Runner
from parsicnv.data.sample import Floats, Sample

@final
class Levels:
    def __init__(
        self,
        sample: Sample,
        baseline: float | None,
        fixed: bool,
        prior: Mapping[str, Any] | None,
        sensitivity: float,
        runner: Runner,
    ) -> None: ...
    @property
    def prior(self) -> dict[str, Any]: ...
    @property
    def baseline(self) -> float: ...
    @property
    def band(self) -> float: ...
    @property
    def scale(self) -> float: ...
    def is_dense(self, runner: Runner) -> bool: ...
    def residuals(self, runner: Runner) -> Floats: ...
    def calls(self, short: tuple[Any, ...] | None, runner: Runner) -> dict[str, Any]: ...

def check_level_prior(prior: Mapping[str, Any]) -> None: ...
