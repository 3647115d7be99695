"""Whole copy numbers of a tumour's cells, from levels, purity and ploidy."""

import numpy as np

from parsicnv.data.facts import SampleFacts, Tumour
from parsicnv.data.sample import Floats, Indices


def stated_tumour(facts: SampleFacts) -> Tumour | None:
    if facts.purity is None or facts.purity == "estimate":
        return None
    return Tumour(purity=facts.purity, ploidy=facts.ploidy or 2.0, compression=facts.compression or 1.0)


def copy_numbers(tumour: Tumour, levels: Floats, normal_copies: Indices) -> Indices:
    """The tumour cells' copies that best explain each level, given the copies there in normal cells."""
    purity = tumour.purity
    copies_at_baseline = normal_copies / 2 * (purity * tumour.ploidy + (1 - purity) * 2)
    # The bound keeps absurd levels from overflowing.
    mean_copies = copies_at_baseline * np.exp2(np.minimum(levels / tumour.compression, 30))
    copies: Floats = (mean_copies - (1 - purity) * normal_copies) / purity
    return np.rint(np.maximum(copies, 0)).astype(np.int64)
