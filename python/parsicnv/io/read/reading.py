"""A file's probes, with an account of how they were understood."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from parsicnv.errors import listed


@dataclass(frozen=True, eq=False)
class Reading:
    path: str
    probes: pl.DataFrame = field(repr=False)
    format: str
    columns: Mapping[str, str]
    """The file's column for each role."""
    unused: tuple[str, ...]
    scale: str
    positions: str
    samples: tuple[str, ...]
    left_out: Mapping[str, int]
    """How many of the file's rows were left out, by reason."""
    notes: tuple[str, ...] = ()

    def describe(self) -> str:
        """A few lines for the user to check."""
        count, missing = len(self.samples), self.probes[:, 4].null_count()
        columns = "; ".join(f"{role} = {name}" for role, name in self.columns.items())
        lines = {
            "columns": columns + (f"; not used: {listed(self.unused, 6)}" if self.unused else ""),
            "scale": f"{self.scale}; positions {self.positions}",
            "samples": f"{count:,} ({listed(self.samples, 6)})",
            "probes": f"{self.probes.height:,}"
            + (f", of which {missing:,} have no value" if missing else ""),
            "left out": "; ".join(f"{rows:,} {reason}" for reason, rows in self.left_out.items()),
            "note": "; ".join(self.notes),
        }
        told = (f"  {label + ':':<10}{text}" for label, text in lines.items() if text)
        return "\n".join([f"{self.path}: {self.format}", *told])
