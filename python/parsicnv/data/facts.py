"""What is known of one sample before it is called."""

from dataclasses import dataclass
from typing import Final, Literal

type Sex = Literal["female", "male"]
SEXES: Final = ("female", "male")
type Purity = float | Literal["estimate"]


@dataclass(frozen=True, kw_only=True)
class SampleFacts:
    """What the user has stated of one sample. None means unstated."""

    sex: Sex | None = None
    reference_sex: Sex | None = None
    """Of the reference that the sample's log-ratios were taken against."""
    purity: Purity | None = None
    """The share of tumour cells, or the request to estimate it."""
    ploidy: float | None = None
    """Unstated, it is estimated along with the purity, and is 2 beside a stated purity."""
    compression: float | None = None
    """As in `Tumour`. Unstated, it is estimated along with the purity, and is 1 beside a stated purity."""


@dataclass(frozen=True, kw_only=True)
class Tumour:
    """How the copy numbers of a tumour's cells become log-ratios, as stated or as fitted."""

    purity: float
    ploidy: float
    """The tumour cells' copy number at the baseline."""
    compression: float = 1.0
    """The factor by which the platform shrinks log-ratios: 1 for sequencing, less on arrays."""
