"""A run's settings as plain JSON: for `run.json`, and to tell whether an earlier result is still current."""

import dataclasses
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from parsicnv._core import __version__
from parsicnv.counts.coverage import is_alignment_file
from parsicnv.files.digest import file_digest, fingerprint, json_digest
from parsicnv.methods.base import Model
from parsicnv.pipeline.inputs import InputReader
from parsicnv.pipeline.stages import Stages
from parsicnv.results.layout import Json

# The fields of a `Genome` that may differ from sample to sample.
_FACTS = ("sex", "purity", "ploidy", "compression")


class Settings:
    """The settings of a run, by how far they reach.

    Attributes:
        shared: What all samples of a result folder must have in common.
        digest: Of those settings and the release.
        reading: How the inputs are read, which may differ between the runs that fill one folder.
    """

    def __init__(self, stages: Stages, reader: InputReader) -> None:
        method, genome = stages.method, _fields(stages.genome)
        self._facts = {fact: genome.pop(fact) for fact in _FACTS}
        options = {"model": json.loads(method.to_json())} if isinstance(method, Model) else _fields(method)
        reference = stages.reference and stages.reference.digest
        self.shared = _as_json({"method": method.name, **options, "genome": genome, "reference": reference})
        self.digest = json_digest([__version__, self.shared])
        files = {
            role: identity_of(path, is_huge=role == "fasta") for role, path in reader.side_files().items()
        }
        alleles = {"tumour": reader.alleles.tumour, "normal": reader.alleles.normal}
        self.reading = _as_json(_fields(reader.reading) | _fields(reader.coverage) | alleles | files)

    def facts_of(self, sample: str) -> Json:
        """The facts, such as sex and purity, that are stated for a sample."""
        for_all = {fact: value for fact, value in self._facts.items() if not isinstance(value, Mapping)}
        facts = _as_json(for_all) | self.facts_by_name(sample)
        return {fact: value for fact, value in facts.items() if value is not None}

    def facts_by_name(self, sample: str) -> Json:
        """Those facts that are stated for this sample by its name."""
        named = {fact: of for fact, of in self._facts.items() if isinstance(of, Mapping) and sample in of}
        return _as_json({fact: of[sample] for fact, of in named.items()})


def identity_of(path: Path, *, is_huge: bool = False) -> Json:
    """What tells whether a file has changed. A pipe or an unreadable file never counts as seen before."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return {"fingerprint": os.urandom(32).hex()}
    if is_huge or is_alignment_file(path):
        return {"fingerprint": fingerprint(path)}
    return {"sha256": file_digest(path)}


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
