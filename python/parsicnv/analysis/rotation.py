"""The null hypothesis that keeps the calls' runs: the same calls, turned by a random distance on a circle."""

from collections.abc import Iterator

import numpy as np

from parsicnv.data.sample import Floats, Indices
from parsicnv.options import check_number

MAX_ROTATIONS = 100_000


def check_rotations(rotations: int, seed: int) -> None:
    check_number("rotations", rotations, 1, MAX_ROTATIONS, whole=True)
    check_number("seed", seed, 0, whole=True)


def turns(circumferences: Indices, rotations: int, seed: int) -> Iterator[Indices]:
    """How far to turn each circle, in each rotation."""
    rng = np.random.default_rng(seed)
    return (rng.integers(circumferences) for _ in range(rotations))


def share_as_high(null: Floats | Indices, observed: Floats | Indices) -> Floats:
    """The p-values of `observed`. It counts as one more rotation, so none is zero."""
    return np.asarray((1 + len(null) - np.searchsorted(np.sort(null), observed)) / (1 + len(null)))


def p_and_q(statistics: Floats) -> tuple[Floats, Floats]:
    """Each column's p-value, and that corrected for all columns. The first row is observed, the rest rotated.

    The correction is Westfall and Young's step-down: a column is held against each rotation's highest
    statistic among the columns that were observed no higher.
    """
    rising = np.argsort(statistics[0], kind="stable")
    highest = np.maximum.accumulate(statistics[:, rising], axis=1)
    q = np.empty(len(rising))
    q[rising[::-1]] = np.maximum.accumulate(np.mean(highest >= highest[0], axis=0)[::-1])
    return np.mean(statistics >= statistics[0], axis=0), q
