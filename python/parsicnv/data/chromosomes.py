"""Chromosome names: which are the same, and in what order they come. No species is assumed."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

import polars as pl

from parsicnv.data.frames import natural_key

_PREFIX = r"^(chromosome|chrom|chr)[ _]?"
_ORGANELLES = ("m", "c", "pt")
_ROMAN = {
    "x" * tens + units: 10 * tens + value
    for tens in range(4)
    for value, units in enumerate(("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"))
    if tens or value
}


@lru_cache(maxsize=2**17)
def chrom_key(name: str) -> str:
    """The same for every spelling of one chromosome: `chr1`, `Chr01` and `1`; `chrM` and `MT`."""
    bare = re.sub(r"^0+(?=[0-9])", "", re.sub(_PREFIX, "", name.strip().lower()))
    return "m" if bare == "mt" else bare


def chrom_keys(names: pl.Series) -> pl.Series:
    """`chrom_key` of a whole column."""
    return names.replace({name: chrom_key(name) for name in names.unique().drop_nulls()})


def natural_order(names: Iterable[str]) -> list[str]:
    """Numbers, Arabic or Roman, by value; then letters; then organelles."""
    return list(_ordered(tuple(names)))


# The samples of a cohort share their chromosomes, which may be thousands.
@lru_cache(maxsize=4)
def _ordered(names: tuple[str, ...]) -> list[str]:
    keys = {name: chrom_key(name) for name in names}
    numerals = _ROMAN if _counts_in_roman(keys.values()) else {}

    def rank(name: str) -> tuple[object, ...]:
        key = keys[name]
        return (
            key in _ORGANELLES,
            len(key) > 2 and key not in numerals,
            natural_key(str(numerals.get(key, key))),
            name,
        )

    return sorted(keys, key=rank)


def likely_sex_chromosomes(names: Collection[str]) -> set[str]:
    """X, Y, Z and W, unless X is the numeral between IX and XI, as in yeast."""
    keys = {name: chrom_key(name) for name in names}
    x_is_ten = any(_ROMAN.get(key, 10) not in (1, 2, 3, 4, 5, 10) for key in keys.values())
    return {name for name, key in keys.items() if key in ("y", "z", "w") or (key == "x" and not x_is_ten)}


def likely_organelles(names: Collection[str]) -> set[str]:
    """Mitochondria and plastids, unless C and M are among chromosomes lettered from A, as in some yeasts."""
    keys = {name: chrom_key(name) for name in names}
    is_lettered = {"a", "b", "c"} <= set(keys.values())
    return {name for name, key in keys.items() if key in _ORGANELLES and not is_lettered}


def _counts_in_roman(keys: Iterable[str]) -> bool:
    return any(key in _ROMAN and key != "x" for key in keys)
