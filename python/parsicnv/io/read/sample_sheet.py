"""A table of what is known about each sample: its sex, purity and ploidy, and anything else."""

from typing import Any

import polars as pl

from parsicnv.data.genome import RANGES
from parsicnv.errors import InputError, listed
from parsicnv.files.tsv import from_text
from parsicnv.io.read.columns import ROLES, first_of, key
from parsicnv.io.read.tables import read_table
from parsicnv.io.table import FilePath

SEXES = {"f": "female", "female": "female", "xx": "female", "m": "male", "male": "male", "xy": "male"}

_NAMES = {
    "sample": (*ROLES["sample"], "id", "name"),
    "sex": ("sex", "gender", "samplesex"),
    "purity": ("purity", "tumorpurity", "tumourpurity", "cellularity", "tumorfraction", "tumourfraction"),
    "ploidy": ("ploidy", "tumorploidy", "tumourploidy"),
}
# "None" and "unknown" may well be the names of groups, so they are missing only among the facts.
_MISSING = ("na", "n/a", "#n/a", "nan", "null", "<na>")
_UNKNOWN_FACTS = ("unknown", "none", "u", "?", ".", "-")


def read_sheet(path: FilePath) -> pl.DataFrame:
    """A sample sheet as text, with a row for each `sample` and null for what is missing.

    The columns for `sex`, `purity` and `ploidy` get these names, and all others keep theirs.
    """
    table = read_table(path, known=[name for names in _NAMES.values() for name in names])
    keys = [key(name) for name in table.columns]
    found = {role: first_of(keys, names) for role, names in _NAMES.items()}
    if found["sample"] is None:
        raise InputError(f"{path}: a sample sheet needs the column sample; it has {listed(table.columns)}")
    table = table.rename(
        {table.columns[column]: role for role, column in found.items() if column is not None}
    )
    others = [pl.col(name) for name in table.columns if name != "sample"]
    sheet = table.select(
        from_text(pl.col("sample")),
        *(pl.when(~column.str.to_lowercase().is_in(_MISSING)).then(column) for column in others),
    )
    sheet = sheet.drop_nulls("sample").unique(maintain_order=True)
    if len(repeated := sheet["sample"].filter(sheet["sample"].is_duplicated())):
        raise InputError(f"{path}: sample {repeated[0]!r} has several rows")
    return sheet


def read_sample_sheet(path: FilePath, defaults: dict[str, Any]) -> dict[str, Any]:
    """`defaults`, with a mapping by sample for each fact that the sheet has. Empty cells take the default."""
    sheet = read_sheet(path)

    def parse(fact: str, sample: str, cell: str | None) -> object:
        if cell is None or cell.lower() in _UNKNOWN_FACTS:
            return defaults[fact]
        if (value := _fact_of(fact, cell.lower())) is None:
            allowed = "female or male" if fact == "sex" else "from {} to {}".format(*RANGES[fact])
            allowed += ", a percentage with %, or estimate" if fact == "purity" else ""
            raise InputError(
                f"{path}: {cell!r} cannot be the {fact} of sample {sample!r}, which is {allowed}"
            )
        return value

    return defaults | {
        fact: {sample: parse(fact, sample, cell) for sample, cell in sheet.select("sample", fact).iter_rows()}
        for fact in ("sex", "purity", "ploidy")
        if fact in sheet.columns and sheet[fact].count()
    }


def _fact_of(fact: str, text: str) -> str | float | None:
    """The value that the text stands for, or None if it is not allowed."""
    if fact == "sex":
        return SEXES.get(text)
    if fact == "purity" and text == "estimate":
        return text
    try:
        number = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    low, high = RANGES[fact]
    return number if low <= number <= high else None
