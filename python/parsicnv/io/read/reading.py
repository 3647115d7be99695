"""A file's probes, with an account of how they were understood."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from parsicnv.errors import listed


@dataclass(frozen=True, eq=False)
class Reading:
    """What `read_input` returns."""

    path: str
    probes: pl.DataFrame = field(repr=False)
    format: str
    columns: Mapping[str, str]
    """The file's column for each role and signal."""
    unused: tuple[str, ...]
    scale: str
    positions: str
    samples: tuple[str, ...]
    left_out: Mapping[str, int]
    """How many of the file's rows were left out, by reason."""
    notes: tuple[str, ...] = ()
    chromosome_lengths: Mapping[str, int] = field(default_factory=dict, repr=False)
    """The lengths that the file states, as GATK's files do."""

    @property
    def measure(self) -> str:
        """The column of values: `log2`, or for coverage `count`, `depth` or the alleles' `ref_count`."""
        return next(name for name in ("log2", "count", "depth", "ref_count") if name in self.probes.columns)

    @property
    def warnings(self) -> list[str]:
        """A message for whatever was left out or is doubtful."""
        left_out = [f"rows are left out: {self._left_out()}"] if self.left_out else []
        return [f"{self.path}: {message}" for message in (*left_out, *self.notes)]

    def describe(self) -> str:
        """A few lines for the user to check."""
        missing = self.probes[self.measure].null_count()
        columns = "; ".join(f"{role} = {name}" for role, name in self.columns.items())
        lines = {
            "columns": columns + (f"; not used: {listed(self.unused, 6)}" if self.unused else ""),
            "scale": f"{self.scale}; positions {self.positions}",
            "samples": f"{len(self.samples):,} ({listed(self.samples, 6)})",
            "probes": f"{self.probes.height:,}"
            + (f", of which {missing:,} have no value" if missing else ""),
            "left out": self._left_out(),
            "note": "; ".join(self.notes),
        }
        filled = (f"  {label + ':':<10}{text}" for label, text in lines.items() if text)
        return "\n".join([f"{self.path}: {self.format}", *filled])

    def _left_out(self) -> str:
        return "; ".join(f"{rows:,} {reason}" for reason, rows in self.left_out.items())


def merge_readings(parts: Sequence[Reading]) -> Reading:
    """One account of several tables: the samples of a GEO family, or the files of one sample."""
    return replace(
        parts[0],
        path=" and ".join(dict.fromkeys(part.path for part in parts)),
        probes=pl.concat([part.probes for part in parts], how="diagonal", rechunk=False),
        scale=" or ".join(dict.fromkeys(part.scale for part in parts)),
        samples=tuple(dict.fromkeys(sample for part in parts for sample in part.samples)),
        left_out=sum((Counter(part.left_out) for part in parts), Counter()),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes))[:3],
    )
