"""The frames that a run gives, whatever the method."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from parsicnv._core import __version__
from parsicnv.data.frames import Samples, chosen_samples
from parsicnv.display import Displayable
from parsicnv.errors import InputError, listed
from parsicnv.methods.base import Model
from parsicnv.results.writer import FolderWriter

# The table with the lengths that an input states.
CHROMOSOMES = "chromosomes"


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayable):
    """Calls on one or more samples. Rows come by sample and chromosome in natural order, then by position."""

    segments: pl.DataFrame
    """`sample`, `chrom`, `start`, `end`, `state`, `n_probes`, the centred `log2`, and the method's own."""
    probes: pl.DataFrame
    """Every input row, with its `centered` log-ratio, its `state` and, from the HMMs, probabilities."""
    samples: pl.DataFrame
    """One row a sample: its quality figures, and what was fitted."""
    models: Mapping[str, Model] = field(default_factory=dict)
    """Each sample's model, from the methods that have one."""
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Further frames by name, such as the Bayesian model's `events`, `draws` and `diagnostics`."""

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The results of different samples as one."""
        names = dict.fromkeys(name for part in parts for name in part.tables)
        return cls(
            stack(part.segments for part in parts),
            stack(part.probes for part in parts),
            stack(part.samples for part in parts),
            {sample: model for part in parts for sample, model in part.models.items()},
            {name: stack(part.tables[name] for part in parts if name in part.tables) for name in names},
        )

    @property
    def calls(self) -> pl.DataFrame:
        """The segments that are not neutral."""
        return self.segments.filter(pl.col("state") != "neutral")

    @property
    def frames(self) -> dict[str, pl.DataFrame]:
        """All frames by name: the three that every result has, and the further tables."""
        return {"segments": self.segments, "probes": self.probes, "samples": self.samples, **self.tables}

    @property
    def chromosome_lengths(self) -> dict[str, int]:
        """As the inputs or the FASTA file stated them; empty where they did not."""
        return (
            dict(self.tables[CHROMOSOMES].select("chrom", "length").rows())
            if CHROMOSOMES in self.tables
            else {}
        )

    def select(self, samples: Samples) -> Self:
        """The result of one sample, or of several."""
        names = chosen_samples(self.samples["sample"].to_list(), samples)
        frames = {name: frame.filter(pl.col("sample").is_in(names)) for name, frame in self.frames.items()}
        segments, probes, rows = (frames.pop(name) for name in ("segments", "probes", "samples"))
        models = {name: self.models[name] for name in names if name in self.models}
        return type(self)(segments, probes, rows, models, frames)

    def save(self, folder: str | os.PathLike[str], *, fresh: bool = False) -> None:
        """Writes a result folder, which `load_result` and the commands read.

        Args:
            fresh: Replace the folder's result even if it has samples that this one lacks.
        """
        writer, names = FolderWriter(folder), self.samples["sample"].to_list()
        parts = {name: frame.partition_by("sample", as_dict=True) for name, frame in self.frames.items()}
        with writer.claimed(fresh=fresh) as earlier:
            if (others := sorted(earlier.get("samples", {}).keys() - set(names))) and not fresh:
                raise InputError(
                    f"{folder} holds other samples ({listed(others)}); fresh=True would remove them"
                )
            for sample in names:
                frames = {
                    name: parts[name].get((sample,), frame.clear()) for name, frame in self.frames.items()
                }
                # Nothing is known of the input, so a later call never takes the sample for done.
                writer.add(sample, frames, self.models.get(sample), os.urandom(32).hex(), {})
            writer.finish(names, {"parsicnv": __version__}, fresh=fresh)

    def __repr__(self) -> str:
        losses, gains = ((self.segments["state"] == state).sum() for state in ("loss", "gain"))
        return (
            f"Result(samples={self.samples.height:,}, probes={self.probes.height:,}, {losses=:,}, {gains=:,})"
        )


def stack(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Frames of different samples as one, with every column that any of them has."""
    return pl.concat(frames, how="diagonal_relaxed", rechunk=False)
