"""The scales that values come in, and how names and values tell which one a column has."""

import math
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.table import FilePath, cells, stem

RATIO_SCALES = {
    "log2": "log2 ratios",
    "log10": "log10 ratios",
    "ln": "natural logarithms",
    "linear": "linear ratios",
    "copies": "copy numbers with neutral 2",
}
SCALES = RATIO_SCALES | {"counts": "read counts", "depths": "read depths"}
# Allele counts take two columns, so users cannot state that scale for one.
DESCRIPTIONS = SCALES | {"alleles": "allele counts"}
# Coverage is kept as it is, in a column of this name, until it is normalised.
COVERAGE_COLUMNS = {"counts": "count", "depths": "depth", "alleles": "ref_count"}
# A ratio of zero is evidence of a deletion, so it is kept, at this level.
LOG2_OF_ZERO = -10.0
# QDNAseq adds the smallest float to every ratio, so that a bin without reads has this logarithm.
LOG2_OF_SMALLEST_FLOAT = -1022.0

_TO_LOG2 = {"log2": 1.0, "log10": math.log2(10), "ln": math.log2(math.e)}
_NEUTRAL = {"linear": 1.0, "copies": 2.0}
# "log" must start a word, as it does in `norm_log10` and `NormLog10` but not in `catalog10`.
_LOG = r"(?:(?<![a-z])log|(?-i:(?<![A-Z])Log))"
_BASE = r"{log}[ _(-]*(base[ _-]*)?{base}(?![0-9])|(?<![a-z])base[ _=-]*{base}(?![0-9])"
_MENTIONS = {
    "log2": _BASE.format(log=_LOG, base="[2\N{SUBSCRIPT TWO}]") + "|binary log",
    "log10": _BASE.format(log=_LOG, base="(10|\N{SUBSCRIPT ONE}\N{SUBSCRIPT ZERO})")
    + "|(common|decadic) log",
    "ln": r"natural log|\bln(\b|ratio|_)|\bbase[ _-]*e\b",
}
_SUBSAMPLE_SIZE = 2_000
# Log-ratios lie on both sides of zero: even in a profile full of gains, this share is negative.
_LEAST_NEGATIVE_SHARE = 1 / 25
_LARGEST_LOG_RATIO = 20


class Appearance(NamedTuple):
    """What a column's values look like. `levels` are positive, and between copy numbers and counts."""

    kind: Literal["log", "linear", "copies", "fractions", "levels", "counts", "codes"]
    median: float


def to_log2(values: pl.Expr, scale: str) -> pl.Expr:
    """Among linear values -1 is the usual mark for missing, and other negative ones are noise around zero."""
    if scale in _TO_LOG2:
        return values if scale == "log2" else values * _TO_LOG2[scale]
    logarithm = (values / _NEUTRAL[scale]).log(2)
    return pl.when(values > 0).then(logarithm).when(values != -1).then(LOG2_OF_ZERO).name.keep()


def logarithms_in(text: str) -> list[str]:
    """The logarithms that free text mentions."""
    return [scale for scale, words in _MENTIONS.items() if re.search(words, text, re.IGNORECASE)]


def is_named_log10(path: FilePath) -> bool:
    """In a file's name only `log10` itself counts, since `log_10` may be a date or a batch."""
    name = stem(path)
    return logarithms_in(name) == ["log10"] and re.search(f"{_LOG}10", name, re.IGNORECASE) is not None


def subsample(values: pl.Series) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
    """Finite values from all along a column, sorted."""
    some = values.gather_every(len(values) // _SUBSAMPLE_SIZE + 1).drop_nulls()
    numbers = (some if len(some) > _SUBSAMPLE_SIZE // 20 else values.drop_nulls()).to_numpy()
    return np.sort(numbers[np.isfinite(numbers)])


def appearance_of(values: pl.Series) -> Appearance:
    some = subsample(values)
    # Linear files mark what is missing with -1, and unmeasured bins hold 0.
    measured = some[(some != -1) & (some != 0)]
    if len(measured) < 5 or (len(measured) < len(some) / 2 and measured[-1] < _LARGEST_LOG_RATIO):
        return Appearance("log", 0.0)
    median = float(measured[len(measured) // 2])
    if median > _LARGEST_LOG_RATIO:
        return Appearance("counts", median)
    if measured[int(len(measured) * _LEAST_NEGATIVE_SHARE)] < 0:
        return Appearance("log", median)
    if median >= 0.75:
        return Appearance("linear" if median < 1.5 else "copies" if median < 3.5 else "levels", median)
    is_fraction = len(measured) >= 30 and some[0] >= 0 and some[-1] <= 1
    return Appearance("fractions" if is_fraction else "log", median)


def look_like_log_ratios(texts: Sequence[str]) -> bool:
    """Whether a fair share of these cells are negative decimals, which no position, count or share is."""
    numbers = cells.numbers_among(texts)
    negative = sum(-_LARGEST_LOG_RATIO < number < 0 and number % 1 != 0 for number in numbers)
    return negative > 0 and negative >= _LEAST_NEGATIVE_SHARE * len(texts)


def not_log_ratios(subject: str, appearance: Appearance) -> InputError:
    """The error for values that do not look like log-ratios. The `subject` says which they are."""
    kind, median = appearance
    insist = "if they are log2 ratios after all, pass --scale log2"
    choose = "name the log-ratios with --column value=NAME, or drop this column with --column ignore=NAME"
    if kind == "fractions":
        return InputError(f"{subject} lie between 0 and 1, like allele frequencies; {choose}; {insist}")
    if kind == "codes":
        return InputError(
            f"{subject} are whole numbers, like flags or calls;"
            f" if they count reads, pass --scale counts; {choose}; {insist}"
        )
    if kind in _NEUTRAL:
        return InputError(
            f"{subject} are hardly ever negative and centre on {median:.3g}, like {SCALES[kind]};"
            f" pass --scale {kind}, or --scale depths for coverage; {insist}"
        )
    return InputError(
        f"{subject} centre on {median:.4g}, like read counts or intensities;"
        " for coverage pass --scale counts or --scale depths; for intensities that need no reference pass"
        " --scale linear; or name another column with --column value=NAME"
    )
