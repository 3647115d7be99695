"""Reading tracks of GC content and mappability."""

from typing import Literal, cast

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.columns import ROLES, SIGNALS
from parsicnv.io.read.formats.base import BED_COLUMNS, Traits
from parsicnv.io.read.formats.browsers import WiggleTable
from parsicnv.io.read.places import PLACE, Coordinates, closed_intervals, drop_unplaced
from parsicnv.io.read.roles import PLACE_ROLES, assign, describe_columns, require_place
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Source, naming_file
from parsicnv.options import check_choice

_BIGWIG = b"\x26\xfc\x8f\x88"
# Rounding may take a fraction a little above 1, whereas a track of percentages goes far beyond.
_LARGEST_FRACTION = 1.01


def read_track(path: FilePath, signal: Literal["gc", "mappability"] = "gc") -> pl.DataFrame:
    """`chrom`, `start`, `end` and a column named after the `signal`, which holds fractions from 0 to 1.

    Reads wiggle, bedGraph, and tables with a column of that name, such as GATK's annotated intervals.
    Percentages become fractions, and negative values, which mark gaps, become null.
    """
    check_choice("signal", signal, ("gc", "mappability"))
    with naming_file(path):
        source = Source.of(path)
        if source.starts_with(_BIGWIG):
            raise InputError("this is a bigWig file; convert it with UCSC's bigWigToBedGraph")
        file = Traits(open_table(source), path)
        table = WiggleTable(source) if file.is_wiggle else file.table
        table.require_rows()
        usual = {role: ROLES[role] for role in PLACE_ROLES} | {signal: (*SIGNALS[signal], "value", "score")}
        if not table.has_header:
            usual = {role: (number,) for role, number in BED_COLUMNS.items()}
            usual[signal] = ("5",) if file.has_shape(".iit.*") else ("4",)
        roles = assign(table, usual, {})
        require_place(table, roles)
        if signal not in roles:
            raise InputError(f"there is no column {signal}; {describe_columns(table)}")
        one_based = True if file.is_wiggle or file.starts_with("@") else None
        coordinates = Coordinates(table, roles, one_based, evidence=closed_intervals)
        track = coordinates.read({signal: (roles[signal], "number")})
        coordinates.refuse_reversed(track)
        track = drop_unplaced(track, path, "row")
        if (fractions := as_fractions(track[signal])) is None:
            raise InputError(
                f"its values reach {track[signal].max()!s}, so they are neither fractions nor percentages"
            )
        if 10 * fractions.count() <= 9 * (track[signal] != -1).sum():
            raise InputError(f"its values are negative or missing, so this is no track of {signal}")
        return track.select(*PLACE, fractions)


def as_fractions(values: pl.Series) -> pl.Series | None:
    """Fractions or percentages as fractions, with null for negative values; None if they are neither."""
    lowest, highest = (cast(float, extreme or 0.0) for extreme in (values.min(), values.max()))
    if highest > 100 * _LARGEST_FRACTION:
        return None
    if lowest < 0:
        values = values.to_frame().select(pl.when(pl.first() >= 0).then(pl.first())).to_series()
    if highest > 1:
        values = (values / 100 if highest > _LARGEST_FRACTION else values).clip(upper_bound=1)
    return values
