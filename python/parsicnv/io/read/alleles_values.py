"""Checks that a column holds allele fractions or read counts."""

import polars as pl

from parsicnv.errors import InputError

COUNTS = ("ref_count", "alt_count")
NORMAL = "normal_"
ALLELE_COLUMNS = tuple(prefix + name for prefix in ("", NORMAL) for name in ("baf", *COUNTS))

# Some arrays' fractions stray a little beyond 0 and 1, and a few failed probes stray further.
_LOWEST, _HIGHEST = -0.25, 1.25
_FAILED_SHARE = 0.01
# Among more sites than these, some are heterozygous, or at least noisy.
_FEW_SITES = 100


def as_fractions(values: pl.Series, label: str) -> pl.Series:
    """Percentages become fractions, and the few values that are neither become null."""
    values = values.cast(pl.Float64).fill_nan(None)
    if not (present := values.count()):
        return values

    def share(condition: pl.Series) -> float:
        return int(condition.sum()) / present

    # Percentages spread far to both sides of 50, as either allele may be the B allele. Depths do not.
    is_percent = min(share(values < 25), share(values > 75)) > _FAILED_SHARE
    fractions = values / 100 if is_percent else values
    strays = ~fractions.is_between(_LOWEST, _HIGHEST)
    # Log-ratios with little noise stay within the bounds, but half of them are negative.
    if share(strays) > _FAILED_SHARE or share(fractions < 0) > 1 / 3:
        least, greatest = values.drop_nulls().sort()[[0, -1]]
        raise InputError(
            f"the column {label} does not hold allele fractions: its values run from {least:g} to"
            f" {greatest:g}, not from 0 to 1 or, as percentages, from 0 to 100"
        )
    if present > _FEW_SITES and fractions.drop_nulls().is_in([0.0, 1.0]).all():
        raise InputError(f"the column {label} does not hold allele fractions: it has nothing but 0 and 1")
    return fractions.set(strays, None) if strays.any() else fractions


def no_counts(values: pl.Series) -> pl.Series:
    """The rows whose values cannot be numbers of reads."""
    return ((values < 0) | (values != values.round()) | (values >= 2**53)).arg_true()
