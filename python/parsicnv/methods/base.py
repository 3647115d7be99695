"""What a method and a fitted model are."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

from parsicnv._core import Runner
from parsicnv.data.sample import Sample
from parsicnv.display import Displayable
from parsicnv.errors import InputError
from parsicnv.files.atomic import replacing
from parsicnv.methods.segmentation import Segmentation
from parsicnv.options import check_options, option
from parsicnv.preprocess.prepare import CENTERS, Center

MODEL_FORMAT = "parsicnv-model"
MODEL_FORMAT_VERSION = 2


def center_option(default: Center) -> Center:
    return option(default, "the log-ratio taken as neutral: a rule or a number", kind=float, choices=CENTERS)


def seed_option() -> int:
    return option(0, "the seed of all random numbers", low=0, high=2**64 - 1)


@dataclass(frozen=True, kw_only=True, eq=False)
class Method(ABC):
    """A way to call one prepared sample. Subclasses are frozen dataclasses whose fields are its settings."""

    name: ClassVar[str]
    """As on the command line, and in `result.samples`."""

    center: Center = center_option("auto")

    def __post_init__(self) -> None:
        check_options(self)

    @abstractmethod
    def segment(self, sample: Sample, runner: Runner) -> Segmentation: ...

    def fit(self, sample: Sample, runner: Runner) -> Model:
        raise InputError(f"the method {self.name} has no model to fit")


@dataclass(frozen=True, kw_only=True, eq=False)
class Model(Method, Displayable):
    """What a method has learnt. It calls new samples as it is, after centring them as it was told to."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Everything but `center`, as plain JSON values."""

    @classmethod
    @abstractmethod
    def from_dict(cls, content: dict[str, Any], center: Center) -> Self:
        """The reverse of `to_dict`, for every format version up to today's, which `content["version"]` gives.

        It may raise KeyError, TypeError or ValueError on damaged content.
        """

    def to_json(self) -> str:
        header = {
            "format": MODEL_FORMAT,
            "version": MODEL_FORMAT_VERSION,
            "kind": self.name,
            "center": self.center,
        }
        entries = (
            f" {json.dumps(k)}: {json.dumps(v, allow_nan=False)}"
            for k, v in (header | self.to_dict()).items()
        )
        return "{\n" + ",\n".join(entries) + "\n}\n"

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model as JSON, for `load_model`."""
        with replacing(path) as draft:
            draft.write_text(self.to_json(), encoding="utf-8")

    def fit(self, sample: Sample, runner: Runner) -> Model:
        raise InputError("this model is fitted already; pass a method, such as PHMM(), to fit a new one")
