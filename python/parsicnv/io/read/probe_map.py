"""Gives probes the places that a second table has for them."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from parsicnv.errors import InputError, listed
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.formats.base import Format, Traits
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.places import PLACE, Coordinates, closed_intervals
from parsicnv.io.read.roles import PLACE_ROLES, assign, require_place
from parsicnv.io.table import Kind, Table

_CONTROL_MARKS = ("pos", "neg", "true", "1", "-1", "ignore", "positive", "negative")
_BED = {"chrom": ("1",), "start": ("2",), "end": ("3",)}
_GISTIC_MARKERS = {"chrom": ("2",), "position": ("3",)}


@dataclass(frozen=True)
class ProbeMap:
    places: pl.DataFrame
    """`chrom`, `start`, `end`, perhaps `control`, and the `name_columns`."""
    name_columns: tuple[str, ...]
    """The columns that may hold the probes' names."""
    coordinates: Coordinates

    @classmethod
    def read(cls, table: Table, format: Format, options: ReadOptions) -> Self:
        table.require_rows()
        chosen = {role: name for role, name in options.columns.items() if role in PLACE_ROLES}
        usual = {role: ROLES[role] for role in PLACE_ROLES} | {"control": ("controltype",)}
        if not table.has_header:
            usual = {**(_BED if Traits(table, "").has_shape(".iit.*") else _GISTIC_MARKERS)}
        roles = assign(table, usual, chosen)
        require_place(table, roles)
        by_format = True if table.has_header and format.one_based else None
        coordinates = Coordinates(
            table,
            roles,
            one_based=by_format if options.one_based is None else options.one_based,
            unit=options.position_unit,
            chrom_codes=format.chrom_codes,
            renames=options.rename_chroms,
            may_be_reversed=True,
            evidence=closed_intervals if options.one_based is None else None,
        )
        named = [column for column, key in enumerate(table.keys) if key in ROLES["probe"]]
        first_free = next((column for column in range(len(table.names)) if column not in roles.values()), 0)
        names = {f"name {column}": column for column in [*named, first_free]}
        texts = names | {role: column for role, column in roles.items() if role == "control"}
        wanted: dict[str, tuple[int, Kind]] = {name: (column, "text") for name, column in texts.items()}
        places = coordinates.read(wanted).with_columns(pl.col(*texts).str.strip_chars())
        places = places.with_columns(pl.col("^control$").str.to_lowercase().is_in(_CONTROL_MARKS))
        return cls(places, tuple(names), coordinates)

    def place(self, probes: pl.DataFrame) -> pl.DataFrame:
        """The `probes` in their order, with a null `chrom` where the map has no place for one, or several."""
        names = probes["probe"].str.strip_chars()
        some = names.gather_every(len(names) // 1_000 + 1).drop_nulls()
        hits = {column: some.is_in(self.places[column].implode()).sum() for column in self.name_columns}
        best = max(hits, key=lambda column: hits[column])
        if not hits[best]:
            raise InputError(
                f"the probe map has none of its probes: they are called {listed(some.head(3))}, and the map's"
                f" {listed(self.places[best].drop_nulls().head(3))}"
            )
        places = self.places.select(pl.col(best).alias("probe"), *PLACE, pl.col("^control$"))
        probes = probes.drop("control", strict=False) if "control" in places.columns else probes
        if names.equals(places["probe"]):
            return probes.hstack(places.drop("probe"))
        if not places["probe"].is_unique().all():
            places = places.unique().unique("probe", keep="none")
        return probes.with_columns(names).join(places, "probe", how="left", maintain_order="left")
