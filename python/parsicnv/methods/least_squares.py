"""The method `least-squares`: not built yet."""

from dataclasses import dataclass
from typing import ClassVar

from parsicnv._core import Runner
from parsicnv.errors import InputError
from parsicnv.methods.base import Method
from parsicnv.methods.calls import Calls
from parsicnv.sample import Sample


@dataclass(frozen=True, kw_only=True)
class LeastSquares(Method):
    name: ClassVar[str] = "least-squares"

    def call(self, sample: Sample, runner: Runner) -> Calls:
        raise InputError("the method least-squares is not built yet")
