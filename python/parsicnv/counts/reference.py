"""A reference of normal samples."""

import hashlib
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from parsicnv.counts.bins import PLACE, signal_of
from parsicnv.data.frames import Probes
from parsicnv.data.probes import as_frame
from parsicnv.data.sample import Floats
from parsicnv.files.atomic import replacing
from parsicnv.runtime.threads import Progress


@dataclass(frozen=True, eq=False)
class Reference:
    """What normal samples show in each bin."""

    bins: pl.DataFrame
    levels: Floats

    @classmethod
    def fit(cls, normals: Probes, *, threads: int | None = None, progress: Progress | None = None) -> Self:
        frame = as_frame(normals)
        signal = signal_of(frame)
        log2 = pl.col("log2") if signal == "log2" else pl.when(pl.col(signal) > 0).then(pl.col(signal).log(2))
        centred = frame.with_columns(level=log2 - log2.median().over("sample"))
        bins = centred.group_by(PLACE).agg(pl.median("level")).sort(PLACE)
        return cls(bins.drop("level"), bins["level"].to_numpy())

    @property
    def digest(self) -> str:
        """SHA-256 of the content."""
        return hashlib.sha256(self.levels.tobytes()).hexdigest()

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("bins.tsv", self.bins.with_columns(level=self.levels).write_csv())


def is_reference(path: str | os.PathLike[str]) -> bool:
    """Whether the file is a saved reference, and not a normal sample."""
    if not Path(path).is_file() or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "bins.tsv" in archive.namelist()


def load_reference(path: str | os.PathLike[str]) -> Reference:
    with zipfile.ZipFile(path) as archive:
        bins = pl.read_csv(archive.read("bins.tsv"), schema_overrides={"chrom": pl.String})
    return Reference(bins.drop("level"), np.asarray(bins["level"]))
