"""A table of what is known about each sample: its sex, purity and ploidy."""

from collections.abc import Callable
from typing import Any

from parsicnv.errors import InputError
from parsicnv.io import read_table
from parsicnv.io.columns import key

_SEXES = {"f": "female", "female": "female", "xx": "female", "m": "male", "male": "male", "xy": "male"}
_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "unknown")


def _number(text: str) -> float:
    return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)


_FACTS: dict[str, Callable[[str], object]] = {"sex": _SEXES.__getitem__, "purity": _number, "ploidy": _number}


def read_sample_sheet(path: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """`defaults`, with each fact that the sheet has given by sample. Empty cells take the default."""
    sheet = {key(column.name): column for column in read_table(path, known=["sample", *_FACTS])}
    if "sample" not in sheet or not sheet.keys() & _FACTS:
        raise InputError(f"{path}: a sample sheet needs the column sample, and sex, purity or ploidy")
    names = sheet["sample"]
    if names.is_duplicated().any():
        raise InputError(f"{path}: sample {names.filter(names.is_duplicated())[0]!r} has several rows")

    def parse(fact: str, sample: str, cell: str | None) -> object:
        text = (cell or "").lower()
        try:
            return defaults[fact] if text in _UNKNOWN else _FACTS[fact](text)
        except (KeyError, ValueError):
            raise InputError(f"{path}: {cell!r} cannot be the {fact} of sample {sample!r}") from None

    return defaults | {
        fact: {name: parse(fact, name, cell) for name, cell in zip(names, sheet[fact], strict=True)}
        for fact in _FACTS
        if fact in sheet
    }
