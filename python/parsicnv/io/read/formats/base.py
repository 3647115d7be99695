"""What a format is, and the traits of a file by which its format is recognised."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from parsicnv.io.read.roles import LOCATION
from parsicnv.io.table import FilePath, Table, stem
from parsicnv.io.table.cells import is_number
from parsicnv.io.table.source import plain_name

# Without a header, columns are known by their number.
BED_COLUMNS = {"chrom": "1", "start": "2", "end": "3"}

# Positions such as 1.2e+07, 1188041.5 and 1,188,041 count as whole numbers too.
_WHOLE_NUMBER = re.compile(
    r"[0-9]+|[0-9.,]+[eE]\+?0*[1-9][0-9]?|0[.,]0+([eE]\+0+)?|[0-9]{2,}[.,][05]0*|[1-9][0-9]{0,2}(\D[0-9]{3})+"
)


@dataclass(frozen=True)
class Traits:
    """Answers questions about a file's name, header and first rows. Patterns are regular expressions."""

    table: Table
    path: FilePath

    def has_columns(self, *patterns: str) -> bool:
        """Whether each pattern matches the key of some column."""
        return self.table.has_header and all(
            re.search(f"(?m)^(?:{pattern})$", self._keys) for pattern in patterns
        )

    def has_suffix(self, pattern: str) -> bool:
        """Whether the name ends so, in any letter case, apart from `.txt` and the suffix of compression."""
        return re.search(rf"\.(?:{pattern})(\.txt)?$", plain_name(self.path), re.IGNORECASE) is not None

    def starts_with(self, pattern: str) -> bool:
        """Whether the pattern starts one of the lines down to the first row."""
        return re.search(f'(?m)^"?(?:{pattern})', self._top_lines) is not None

    def has_shape(self, pattern: str) -> bool:
        """Whether the table has no header, and the pattern matches its `shape`."""
        return not self.table.has_header and re.fullmatch(pattern, self.shape) is not None

    @cached_property
    def shape(self) -> str:
        """A letter a column: `i` for whole numbers, `n` for other numbers, `t` for text, `_` if empty."""
        letters = "".join(_letter_of(self.table.top(column)) for column in range(len(self.table.names)))
        # A spreadsheet may add empty columns, but the last ones of GFF are often empty by themselves.
        return letters.rstrip("_") if len(letters) < 8 else letters

    def numbers_chromosomes_in(self, column: int) -> bool:
        """Whether a column of whole numbers looks like chromosomes rather than positions."""
        top = self.table.top(column)
        return len(set(top)) < len(top) and all(re.fullmatch("[1-9][0-9]?|X|Y", cell) for cell in top)

    @property
    def starts_with_locations(self) -> bool:
        """Whether the table has no header, and its first column holds text such as `chr1:100-160`."""
        return self.has_shape("t.*") and all(re.match(LOCATION, cell) for cell in self.table.top(0)[:5])

    @property
    def is_vcf(self) -> bool:
        return self.starts_with("##fileformat=VCF")

    @property
    def is_geo(self) -> bool:
        return self.starts_with(r"(?i:\^(sample|series|platform|database) ?=|!(series|sample|platform)_)")

    @property
    def is_wiggle(self) -> bool:
        return self.starts_with(r"(fixed|variable)Step\s")

    @property
    def is_igv_copy_number(self) -> bool:
        return self.table.has_header and self.starts_with("#type=(COPY_NUMBER|CNV)")

    @cached_property
    def _keys(self) -> str:
        return "\n".join(self.table.keys)

    @cached_property
    def _top_lines(self) -> str:
        return "\n".join([self.table.preamble, *map(" ".join, [self.table.names, *self.table.rows[:1]])])


@dataclass(frozen=True)
class Format:
    """How one program's files differ from a plain table."""

    title: str
    matches: Callable[[Traits], bool] = lambda _: True
    columns: Mapping[str, str] = field(default_factory=dict)
    """Column keys by role, in order of preference. They replace the usual names of that role."""
    scale: str | None = None
    """The scale that the format fixes. Without one, the values must look like log-ratios."""
    tolerates: tuple[str, ...] = ()
    """Other appearances of values that the format allows. `copies` and `counts` are then read as such."""
    one_based: bool | None = None
    direction: str = ""
    """Which channel is divided by which, where users need to check that."""
    sample_suffix: str = ""
    """A pattern for what the program appends to the sample's name in the file's name."""
    heads_columns_by_sample: bool = False
    """Whether even a lone column of values is headed by its sample's name."""
    chrom_codes: Mapping[str, str | None] = field(default_factory=dict)
    """What the format's numbers for chromosomes stand for. None is no place."""
    complete: Callable[[pl.DataFrame], pl.DataFrame] = lambda probes: probes
    """Adds to the probes what the format implies but does not write."""

    def sample_of(self, table: Table, path: FilePath) -> str:
        """The name of a file's only sample, where no column gives one."""
        return gatk_sample(table) or re.sub(self.sample_suffix or "$", "", stem(path)) or stem(path)


def first_match(formats: Iterable[Format], file: Traits) -> Format:
    return next(format for format in formats if format.matches(file))


def gatk_sample(table: Table) -> str | None:
    """The sample that a SAM header above the table names, as in GATK's files."""
    stated = re.search(r"(?m)^\W?@RG.*?SM:([^\t\r\n\"]*[^\s\",;])", table.preamble)
    return stated[1] if stated else None


def chromosome_lengths(table: Table) -> dict[str, int]:
    """The lengths that a SAM header above the table gives, as in GATK's files."""
    stated = re.findall(r"(?m)^\W?@SQ.*?SN:([^\s\",;]+).*?LN:([0-9]{1,15})", table.preamble)
    return {name: int(length) for name, length in stated}


def _letter_of(top: list[str]) -> str:
    numbers = [cell for cell in top if is_number(cell)]
    if 2 * len(numbers) <= len(top):
        return "t" if top else "_"
    return (
        "i" if 10 * sum(bool(_WHOLE_NUMBER.fullmatch(cell)) for cell in numbers) > 9 * len(numbers) else "n"
    )
