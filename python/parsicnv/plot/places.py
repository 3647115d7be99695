"""What users type to name a place. The report's script is handed the same rules."""

import re
from collections.abc import Sequence
from typing import Final, NamedTuple

import polars as pl

from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.layout import extents
from parsicnv.errors import InputError, listed
from parsicnv.options import check_number

# A place is a chromosome; `7:55,000,001-56,000,000` or `7:55M-56M`, as genome browsers count; a gene's name;
# or a chromosome, a start and an end as in the frames.
type Place = str | int | tuple[str, int, int]

_POSITION = r"\s*([0-9][0-9,_]{0,19}(?:\.[0-9]+)?)\s*([kmg]?)b?p?\s*"
_PATTERN = rf"^(.+):{_POSITION}-{_POSITION}$"
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
# A gene is shown with so many times its length on either side, and with at least so many bases.
_GENE_FLANK, _LEAST_FLANK = 3, 20_000
PLACE_RULES: Final = {"pattern": _PATTERN, "units": _UNITS, "flank": _GENE_FLANK, "least_flank": _LEAST_FLANK}


class Region(NamedTuple):
    chrom: str
    """The chromosome as the data spell it."""
    limits: tuple[int, int] | None
    """The start and the end, or None for the whole chromosome."""


def find_region(place: Place, chromosomes: Sequence[str], genes: pl.DataFrame | None) -> Region:
    by_key = {chrom_key(name): name for name in chromosomes}
    if not isinstance(place, tuple | list):
        text = str(place).strip()
        if chrom_key(text) in by_key:
            return Region(by_key[chrom_key(text)], None)
        place = _parse(text) or _around_gene(text, genes) or (text, 0, 1)
    if len(place) != 3:
        raise InputError(f"a region is a chromosome, a start and an end; got {place!r}")
    chrom, start, end = place
    if chrom_key(str(chrom)) not in by_key:
        raise InputError(
            f"{chrom} is no chromosome here ({listed(chromosomes)}), "
            "no region such as 7:55M-56M, and no gene that the probes name or that is given"
        )
    check_number("a region's start", start, 0)
    check_number("a region's end", end, start + 1)
    return Region(by_key[chrom_key(str(chrom))], (start, end))


def _parse(text: str) -> tuple[str, int, int] | None:
    if not (match := re.match(_PATTERN, text, re.IGNORECASE)):
        return None
    chrom, start, start_unit, end, end_unit = match.groups()
    first, last = (float(re.sub("[,_]", "", number)) for number in (start, end))
    # In 55-56M the unit serves both numbers.
    first *= _UNITS[(start_unit or (end_unit if first <= last else "")).lower()]
    return chrom, max(round(first) - 1, 0), round(last * _UNITS[end_unit.lower()])


def _around_gene(name: str, genes: pl.DataFrame | None) -> tuple[str, int, int] | None:
    if genes is None or "name" not in genes.columns:
        return None
    named = pl.col("^(name|id)$").cast(pl.String).str.to_lowercase() == name.lower()
    for chrom, start, end in extents(genes.filter(pl.any_horizontal(named))).iter_rows():
        flank = max(_GENE_FLANK * (end - start), _LEAST_FLANK)
        return chrom, max(start - flank, 0), end + flank
    return None
