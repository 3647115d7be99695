"""The paper's null hypothesis: a random set of as many probes or features. Its counts are hypergeometric."""

import numpy as np

from parsicnv.data.sample import Floats

# Counts whose probabilities differ by less than this share are equally likely.
_TIE = 1e-7


def exact_p(observed: int, size: int, drawn: int, total: int, alternative: str) -> float:
    """Fisher's exact test of finding `observed` of a category's `size` among `drawn` of `total`."""
    least = max(0, drawn + size - total)
    count = np.arange(least, min(size, drawn), dtype=np.float64)
    ratios = (size - count) * (drawn - count) / ((count + 1) * (total - size - drawn + count + 1))
    logs = np.append(0, np.cumsum(np.log(ratios)))
    weights, at = np.exp(logs - logs.max()), observed - least
    tails = {"greater": slice(at, None), "less": slice(at + 1), "two-sided": logs <= logs[at] + _TIE}
    return min(1.0, float(weights[tails[alternative]].sum() / weights.sum()))


def benjamini_hochberg(p: Floats) -> Floats:
    falling = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[falling] = np.minimum.accumulate(p[falling] * len(p) / np.arange(len(p), 0, -1))
    return q
