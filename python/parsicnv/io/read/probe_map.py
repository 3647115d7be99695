"""Gives probes the places that a second table has for them."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from parsicnv.errors import InputError, listed
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.formats import Format, shape
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.places import PLACE, Coordinates
from parsicnv.io.read.roles import PLACE_ROLES, assign, require_place
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.reader import Table

_CONTROLS = ("pos", "neg", "true", "1", "-1", "ignore", "positive", "negative")


@dataclass(frozen=True)
class ProbeMap:
    places: pl.DataFrame
    """`chrom`, `start`, `end`, `control`, and each column that may hold the probes' names."""
    names: tuple[str, ...]
    coordinates: Coordinates

    @classmethod
    def read(cls, table: Table, format: Format, options: ReadOptions) -> Self:
        table.require_rows()
        chosen = {role: name for role, name in options.columns.items() if role in PLACE_ROLES}
        usual = {role: ROLES[role] for role in PLACE_ROLES} | {"control": ("controltype",)}
        if not table.has_header:
            is_bed = shape(table)[1:4] == "iit"
            usual = {"chrom": ("1",), "start": ("2",), "end": ("3",)}
            usual = usual if is_bed else {"chrom": ("2",), "position": ("3",)}
        roles = assign(table, usual, chosen)
        require_place(table, roles)
        one_based = format.one_based if table.has_header and format.one_based else None
        coordinates = Coordinates(
            table,
            roles,
            one_based if options.one_based is None else options.one_based,
            options.position_unit,
            format.chroms,
            options.rename_chroms,
            backwards=True,
        )
        named = [at for at, name in enumerate(table.keys) if name in ROLES["probe"]]
        first = next((at for at in range(len(table.names)) if at not in roles.values()), 0)
        names: dict[str, tuple[int, Kind]] = {f"name {at}": (at, "text") for at in [*named, first]}
        controls: dict[str, tuple[int, Kind]] = (
            {"control": (roles["control"], "text")} if "control" in roles else {}
        )
        places = coordinates.read(names | controls).with_columns(pl.col(*names).str.strip_chars())
        if controls:
            places = places.with_columns(
                pl.col("control").str.strip_chars().str.to_lowercase().is_in(_CONTROLS)
            )
        return cls(places, tuple(names), coordinates)

    def place(self, probes: pl.DataFrame) -> pl.DataFrame:
        """The `probes` in their order, with a null `chrom` where the map has no place for one, or several."""
        wanted = probes["probe"].str.strip_chars()
        some = wanted.gather_every(len(wanted) // 1_000 + 1).drop_nulls()
        hits = {name: some.is_in(self.places[name].implode()).sum() for name in self.names}
        name = max(hits, key=lambda name: hits[name])
        if not hits[name]:
            raise InputError(
                f"the probe map has none of its probes: they are called {listed(some.head(3))}, and the map's"
                f" {listed(self.places[name].drop_nulls().head(3))}"
            )
        places = self.places.select(pl.col(name).alias("probe"), *PLACE, pl.col("^control$"))
        probes = probes.drop("control", strict=False) if "control" in places.columns else probes
        if wanted.equals(places["probe"]):
            return probes.hstack(places.drop("probe"))
        if not places["probe"].is_unique().all():
            places = places.unique().unique("probe", keep="none")
        return probes.with_columns(wanted).join(places, "probe", how="left", maintain_order="left")
