"""A table of what is known about each sample: its sex, purity and ploidy."""

from typing import Any

import polars as pl

from parsicnv.data.genome import RANGES
from parsicnv.errors import InputError
from parsicnv.io import read_table
from parsicnv.io.read.columns import ROLES, first_of, key

_NAMES = {
    "sample": (*ROLES["sample"], "id", "name"),
    "sex": ("sex", "gender", "samplesex"),
    "purity": ("purity", "tumorpurity", "tumourpurity", "cellularity", "tumorfraction", "tumourfraction"),
    "ploidy": ("ploidy", "tumorploidy", "tumourploidy"),
}
_SEXES = {"f": "female", "female": "female", "xx": "female", "m": "male", "male": "male", "xy": "male"}
_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "unknown")


def read_sample_sheet(path: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """`defaults`, with each fact that the sheet has given by sample. Empty cells take the default."""
    table = read_table(path, known=[name for names in _NAMES.values() for name in names])
    keys = [key(name) for name in table.columns]
    found = {role: pl.nth(at) for role, names in _NAMES.items() if (at := first_of(keys, names)) is not None}
    if "sample" not in found or len(found) < 2:
        raise InputError(f"{path}: a sample sheet needs the column sample, and sex, purity or ploidy")
    sheet = table.select(**found).drop_nulls("sample")
    names = sheet.drop_in_place("sample")
    if names.is_duplicated().any():
        raise InputError(f"{path}: sample {names.filter(names.is_duplicated())[0]!r} has several rows")

    def parse(fact: str, sample: str, cell: str | None) -> object:
        text = (cell or "").lower()
        if text in _UNKNOWN:
            return defaults[fact]
        if (value := _SEXES.get(text) if fact == "sex" else _number(text, *RANGES[fact])) is None:
            allowed = "female or male" if fact == "sex" else "from {} to {}".format(*RANGES[fact])
            raise InputError(
                f"{path}: {cell!r} cannot be the {fact} of sample {sample!r}, which is {allowed}"
            )
        return value

    return defaults | {
        fact: {name: parse(fact, name, cell) for name, cell in zip(names, sheet[fact], strict=True)}
        for fact in sheet.columns
    }


def _number(text: str, low: float, high: float) -> float | None:
    try:
        number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return number if low <= number <= high else None
