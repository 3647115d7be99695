"""What the permutation tests share: circular shifts of the calls, and p-values from a simulated null."""

from collections.abc import Iterable, Iterator

import numpy as np

from parsicnv.data.sample import Floats, Indices
from parsicnv.options import check_number

MAX_PERMUTATIONS = 100_000


def check_permutations(name: str, count: int, seed: int) -> None:
    check_number(name, count, 1, MAX_PERMUTATIONS, whole=True)
    check_number("seed", seed, 0, whole=True)


def circular_shifts(circumferences: Indices, rotations: int, seed: int) -> Iterator[Indices]:
    """How far to shift the calls around each circle, in each rotation. Runs of calls stay whole."""
    rng = np.random.default_rng(seed)
    return (rng.integers(circumferences) for _ in range(rotations))


def empirical_p(null: Floats | Indices, observed: Floats | Indices) -> Floats:
    """The share of the null that is at least as high. The observation counts as one of them, so none is 0."""
    return np.asarray((1 + len(null) - np.searchsorted(np.sort(null), observed)) / (1 + len(null)))


def westfall_young(observed: Floats, null: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Each statistic's empirical p-value, and that corrected for all of them by the step-down maximum.

    A statistic is held against each permutation's highest among those that were observed no higher. That
    bounds the chance of any false finding, however strongly the statistics are correlated.
    """
    rising = np.argsort(observed, kind="stable")
    ranked = observed[rising]
    alone, highest = np.ones((2, len(observed)), dtype=np.int64)
    draws = 1
    for permuted in null:
        in_order = permuted[rising]
        alone += in_order >= ranked
        highest += np.maximum.accumulate(in_order) >= ranked
        draws += 1
    p, q = np.empty((2, len(observed)))
    p[rising] = alone / draws
    q[rising[::-1]] = np.maximum.accumulate(highest[::-1]) / draws
    return p, q
