"""Reading the known states of probes, as `parsicnv simulate` writes them."""

from pathlib import Path

import polars as pl

from parsicnv.data.frames import STATES
from parsicnv.io.read.columns import ROLES
from parsicnv.io.read.places import Coordinates, sample_names
from parsicnv.io.read.roles import PLACE_ROLES, assign, require_place
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Source, naming_file

_LABELS = ("sample", "truth", "level")


def read_labelled_probes(path: FilePath) -> pl.DataFrame | None:
    """The runs of probes with the same `truth`, as regions with a `state`; None without such a column."""
    # A pipe can be read only once, so it is left to the reader of regions.
    if not Path(path).is_file():
        return None
    with naming_file(path):
        table = open_table(Source.of(path))
        table.require_rows()
        if "truth" not in table.keys:
            return None
        roles = assign(table, {role: ROLES.get(role, (role,)) for role in (*PLACE_ROLES, *_LABELS)}, {})
        require_place(table, roles)
        probes = Coordinates(table, roles).read(
            {role: (roles[role], "text") for role in _LABELS if role in roles}
        )
        if "sample" in roles:
            probes = probes.with_columns(sample_names(table, roles["sample"], probes)[0])
        probes = probes.with_columns(pl.col("truth").str.strip_chars().str.to_lowercase())
        if (unknown := ~probes["truth"].is_in(STATES) & probes["chrom"].is_not_null()).any():
            raise table.fault(unknown.arg_true()[0], roles["truth"], f"the states are {', '.join(STATES)}")
    sample = pl.col("^sample$")
    ordered = probes.drop_nulls(["chrom", "truth"]).sort(sample, "chrom", "start")
    run = pl.struct(sample, "chrom", "truth", "^level$").rle_id().alias("run")
    runs = ordered.group_by(sample, "chrom", run, maintain_order=True)
    return runs.agg(pl.min("start"), pl.max("end"), state=pl.first("truth")).drop("run")
