"""Scales of values, and which values cannot be log-ratios."""

import math
import re
from typing import Literal

import numpy as np
import polars as pl

SCALES = {
    "log2": "log2 ratios",
    "log10": "log10 ratios",
    "ln": "natural logarithms",
    "linear": "linear ratios",
    "copies": "copy numbers with neutral 2",
}
# A ratio of zero is evidence of a deletion, so it is kept, at this level.
LOG2_OF_ZERO = -10.0

Look = Literal["log", "linear", "copies", "fractions", "levels", "counts", "codes"]

_FACTORS = {"log2": 1.0, "log10": math.log2(10), "ln": math.log2(math.e)}
_NEUTRAL = {"linear": 1.0, "copies": 2.0}
_WORDS = {
    "log2": r"log[ _(-]*(base[ _-]*)?2(?![0-9])|base[ -]*2 log",
    "log10": r"log[ _(-]*(base[ _-]*)?10(?![0-9])|base[ -]*10 log",
    "ln": r"natural log|\bln(\b|ratio|_)",
}
_NOT_RATIOS = {
    "fractions": "lie between 0 and 1, like allele frequencies",
    "codes": "are whole numbers, like flags or calls",
}
_GLANCE = 2_000


def to_log2(values: pl.Expr, scale: str) -> pl.Expr:
    """Among ratios, -1 is the usual mark for none; other negative ones are noise around zero."""
    if scale in _FACTORS:
        return values if scale == "log2" else values * _FACTORS[scale]
    logarithm = (values / _NEUTRAL[scale]).log(2)
    return pl.when(values > 0).then(logarithm).when(values != -1).then(LOG2_OF_ZERO).name.keep()


def named_in(text: str) -> list[str]:
    """The logarithms that free text mentions."""
    return [scale for scale, words in _WORDS.items() if re.search(words, text, re.IGNORECASE)]


def glance(values: pl.Series) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    """Values from all along a column, without the missing ones, sorted."""
    some = values.gather_every(len(values) // _GLANCE + 1).drop_nulls()
    return np.sort((some if len(some) > _GLANCE // 20 else values.drop_nulls()).to_numpy())


def look_of(values: pl.Series) -> tuple[Look, float]:
    """What values seem to be, and their median. Log-ratios lie on both sides of zero."""
    some = glance(values)
    # Linear files mark what is missing with -1, and unmeasured bins hold 0.
    telling = some[(some != -1) & (some != 0)]
    if len(telling) < 5 or (len(telling) < len(some) / 2 and telling[-1] < 20):
        return "log", 0.0
    median = float(telling[len(telling) // 2])
    if median > 20:
        return "counts", median
    if telling[len(telling) // 25] < 0:
        return "log", median
    if median >= 0.75:
        return "linear" if median < 1.5 else "copies" if median < 3.5 else "levels", median
    return "fractions" if len(telling) >= 30 and some[0] >= 0 and some[-1] <= 1 else "log", median


def objection(look: Look, median: float) -> str:
    """Why values of this look are not taken as log-ratios, and what to do."""
    insist = "if they are log2 ratios after all, pass --scale log2"
    if look in _NOT_RATIOS:
        return (
            f"{_NOT_RATIOS[look]}; name the log-ratios with --column value=NAME, or"
            f" drop this column with --column ignore=NAME; {insist}"
        )
    if look in _NEUTRAL:
        return (
            f"are hardly ever negative and centre on {median:.3g}, like {SCALES[look]}; pass --scale {look};"
            f" {insist}"
        )
    return (
        f"centre on {median:.4g}, like read counts or intensities; divide them by a reference's first, or"
        " pass --scale linear to take them as they are, or name another column with --column value=NAME"
    )
