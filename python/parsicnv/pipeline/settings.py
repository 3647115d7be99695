"""All that a run is told, and its description in `run.json`."""

import dataclasses
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from parsicnv._core import __version__
from parsicnv.data.genome import Genome
from parsicnv.files.digest import file_digest, json_digest
from parsicnv.io import ReadOptions
from parsicnv.methods.base import Method, Model
from parsicnv.results.layout import Json

# The fields of a `Genome` that may differ from sample to sample.
_FACTS = ("sex", "purity", "ploidy")


@dataclass(frozen=True, eq=False)
class Settings:
    """How inputs are read and called."""

    method: Method
    genome: Genome
    reading: ReadOptions

    @cached_property
    def description(self) -> Json:
        """What all samples of a result folder must share."""
        method = self.method
        options = {"model": json.loads(method.to_json())} if isinstance(method, Model) else _fields(method)
        genome = {name: value for name, value in _fields(self.genome).items() if name not in _FACTS}
        return _as_json({"method": method.name, **options, "genome": genome})

    @cached_property
    def digest(self) -> str:
        return json_digest([__version__, self.description])

    @cached_property
    def reading_description(self) -> Json:
        """How the inputs are read, which may differ between the runs that fill one folder."""
        described = _fields(self.reading)
        if self.reading.probe_map:
            described["probe_map_sha256"] = input_digest(Path(self.reading.probe_map))
        return _as_json(described)

    def with_absolute_paths(self) -> Self:
        probe_map = self.reading.probe_map and str(Path(self.reading.probe_map).absolute())
        return replace(self, reading=replace(self.reading, probe_map=probe_map))

    def facts_of(self, sample: str) -> Json:
        """The sex, purity and ploidy that are stated for a sample."""
        stated = {fact: getattr(self.genome, fact) for fact in _FACTS}
        for_all = {fact: value for fact, value in stated.items() if not isinstance(value, Mapping)}
        facts = _as_json(for_all) | self.facts_by_name(sample)
        return {fact: value for fact, value in facts.items() if value is not None}

    def facts_by_name(self, sample: str) -> Json:
        """Those facts that are stated for this sample by its name."""
        stated = {fact: getattr(self.genome, fact) for fact in _FACTS}
        named = {fact: of for fact, of in stated.items() if isinstance(of, Mapping) and sample in of}
        return _as_json({fact: of[sample] for fact, of in named.items()})


def input_digest(path: Path) -> str:
    """The file's SHA-256. A pipe, or a file that cannot be read, never counts as seen before."""
    is_readable = os.path.isfile(path) and os.access(path, os.R_OK)  # noqa: PTH113
    return file_digest(path) if is_readable else os.urandom(32).hex()


def _fields(settings: Any) -> Json:
    return {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}


def _as_json(content: Mapping[str, object]) -> Json:
    plain: Json = json.loads(json.dumps(content, default=_json_value))
    return plain


def _json_value(value: object) -> object:
    if isinstance(value, pl.DataFrame):
        return value.select("chrom", "start", "end").rows()
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else str(value)
