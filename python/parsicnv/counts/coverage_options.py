"""How reads are counted."""

from dataclasses import dataclass

from parsicnv.io.table import FilePath
from parsicnv.options import check_number

MIN_MAPQ = 20
# No position in a BAM file is larger.
_LONGEST_CONTIG = 2**31


@dataclass(frozen=True)
class CoverageOptions:
    """`coverage` describes the fields."""

    fasta: FilePath | None = None
    bin_size: int | None = None
    targets: FilePath | None = None
    sites: FilePath | None = None
    min_mapq: int = MIN_MAPQ

    def __post_init__(self) -> None:
        if self.bin_size is not None:
            check_number("bin_size", self.bin_size, 1, _LONGEST_CONTIG, whole=True)
        check_number("min_mapq", self.min_mapq, 0, 255, whole=True)
