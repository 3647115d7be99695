"""The rules for axes. The report's script is handed the same ones."""

from collections.abc import Iterable
from typing import Final, NamedTuple

import numpy as np

from parsicnv.data.sample import Floats


class AxisRules(NamedTuple):
    least_reach: float = 0.6
    """The log-ratio axis reaches at least this far from 0, so that noise does not look like a change."""
    lowest: float = -4.0
    highest: float = 6.0
    tail: float = 0.001
    """The share of the probes that may lie beyond each end of the axis."""
    margin: float = 0.12
    most_values: int = 100_000
    """The tails are found among this many probes, taken at even steps."""
    copies_shown: tuple[int, int] = (4, 8)
    """The axis of copy numbers reaches the highest segment, but stays within these limits."""
    narrowest_chromosome: float = 1 / 300
    """A chromosome with a smaller share of the genome is neither shaded nor named."""
    units: tuple[tuple[str, int, int], ...] = (("Mb", 10**6, 300_000), ("kb", 1000, 2000), ("bp", 1, 0))
    """Each unit of position, its size in bases, and the span above which it is used."""


AXIS_RULES: Final = AxisRules()


def shown_range(values: Iterable[Floats], levels: Iterable[Floats] = ()) -> tuple[float, float]:
    """A range that holds nearly all values and every level, but does not let wild ones flatten the rest."""
    rules = AXIS_RULES
    marks = [-rules.least_reach, rules.least_reach]
    for part in values:
        subsample = part[:: len(part) // rules.most_values + 1]
        if len(ordered := np.sort(subsample[np.isfinite(subsample)])):
            skipped = int(len(ordered) * rules.tail)
            marks += [ordered[skipped], ordered[-1 - skipped]]
    for part in levels:
        marks += [np.nanmin(part, initial=0), np.nanmax(part, initial=0)]
    low, high = max(min(marks), rules.lowest), min(max(marks), rules.highest)
    return low - rules.margin * (high - low), high + rules.margin * (high - low)


def position_unit(span: float) -> tuple[str, int]:
    """The unit for an axis of so many bases, and its size."""
    return next((name, size) for name, size, least_span in AXIS_RULES.units if span > least_span)
