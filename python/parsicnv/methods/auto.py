"""The method `auto`: not built yet."""

from dataclasses import dataclass
from typing import ClassVar

from parsicnv._core import Runner
from parsicnv.errors import InputError
from parsicnv.methods.base import Method
from parsicnv.methods.calls import Calls
from parsicnv.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    name: ClassVar[str] = "auto"

    def call(self, sample: Sample, runner: Runner) -> Calls:
        raise InputError("the method auto is not built yet")


AutoModel = Auto
