"""Finds a text table's separator and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from parsicnv.errors import InputError
from parsicnv.io.table.cells import is_missing, is_number

MAX_COLUMNS = 100_000

_HEAD_LINES = 80
_SEPARATORS = "\t;,| "
_COMMENT = re.compile(r'"?(#|!|\^|@[A-Z]{2}\b|(track|browser)( |\t\w+=|\s*$)|sep=)')
_QUOTED_FIELD = re.compile(r'(?m)(^|\t)"([^"\n]|"")*(\n[^"\n]*){0,2}"(\t|\r|$)')
_BLANK = re.compile(r'[\s,;"]*')
_NAMED_RANGE = re.compile(r"[^:\s]+:[0-9,]+-[0-9,]+")


class Vocabulary(NamedTuple):
    """The column names that a caller expects, by which the header is told from titles and rows."""

    known: Collection[str]
    """The keys of the expected names."""
    key: Callable[[str], str]
    """Gives all spellings of a name the same key."""

    def knows(self, name: str) -> bool:
        return self.key(name) in self.known


@dataclass(frozen=True)
class Head:
    """What the first lines tell about a text table."""

    preamble: str
    """The comments and titles above the table."""
    header: list[str] | None
    """The columns' names. R leaves out that of the row names, which is empty here."""
    rows: list[list[str]]
    """The first rows, all equally long."""
    separator: str
    quote: str | None
    """None for tabs with no quoted field in sight, because there a stray quote must not join lines."""
    line_end: str
    lines_above: int
    """The number of lines above the first row."""
    has_known_names: bool


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def holds_data(self) -> bool:
        return any(is_number(cell) or _NAMED_RANGE.fullmatch(cell) for cell in self.cells)


def read_head(lines: Iterable[str], vocabulary: Vocabulary, has_header: bool | None) -> Head:
    """The header is the first line with two known names, or else the table's first line if that is text."""
    seen, filled = _first_lines(lines)
    comments = [
        line for line in range(filled[0] if filled else len(seen)) if not _BLANK.fullmatch(seen[line])
    ]
    uncommented = [line for line in filled if not _COMMENT.match(seen[line])]
    separator = _guess_separator([seen[line] for line in uncommented or filled or comments[-1:]])
    rows = [_Row(line, split_line(seen[line], separator)) for line in filled]
    width, _ = _commonest([len(row.cells) for row in rows])
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}")

    # Many programs write their header as the last comment.
    commented = [_Row(line, split_line(seen[line].replace("#", "", 1), separator)) for line in comments[-1:]]
    candidates = rows + [row for row in commented if len(row.cells) == width]
    header = None if has_header is False else _header_by_names(candidates, vocabulary, width)
    has_known_names = header is not None
    if header is None:
        rows, header = _header_by_layout(rows, vocabulary, width, has_header)
    if header:
        rows = [row for row in rows if row.line > header.line]

    first_line = header.line + 1 if header else rows[0].line if rows else len(seen)
    body = [row.cells for row in rows if not _COMMENT.match(seen[row.line])] or [row.cells for row in rows]
    names = _with_row_names(header.cells, body, separator) if header else None
    width = len(names) if names else max(map(len, body), default=0)
    line_end = "\r" if seen and not any(line.endswith("\n") for line in seen) and "\r" in seen[0] else "\n"
    return Head(
        preamble="".join(seen[: header.line if header else first_line]).replace(line_end, "\n"),
        header=names,
        rows=[(cells + [""] * width)[:width] for cells in body],
        separator=separator,
        quote='"' if separator != "\t" or _QUOTED_FIELD.search("".join(seen[first_line:])) else None,
        line_end=line_end,
        lines_above=sum(line.endswith(line_end) for line in seen[:first_line]),
        has_known_names=has_known_names,
    )


def split_line(line: str, separator: str) -> list[str]:
    """A line's cells, without quotes and padding."""
    line = line.strip() if separator == " " else line.rstrip("\r\n")
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
            return [cell.strip() for cell in cells]
        except csv.Error:
            pass  # A stray quote is text.
    return [cell.strip().strip('"') for cell in line.split(None if separator == " " else separator)]


def _first_lines(lines: Iterable[str]) -> tuple[list[str], list[int]]:
    """The first lines, and the numbers of those that are neither blank nor leading comments."""
    seen: list[str] = []
    filled: list[int] = []
    for line in lines:
        if not _BLANK.fullmatch(line) and (filled or not _COMMENT.match(line)):
            filled.append(len(seen))
        seen.append(line)
        if len(filled) == _HEAD_LINES:
            break
    return seen, filled


def _commonest(widths: list[int]) -> tuple[int, int]:
    """The most common width, the larger one in a tie, and how many lines have it."""
    return max(Counter(widths).items(), key=lambda item: item[::-1], default=(0, 0))


def _guess_separator(lines: list[str]) -> str:
    if 2 * sum("\t" in line.strip() for line in lines) >= len(lines):
        return "\t"

    def lines_that_agree(separator: str) -> int:
        rows = [split_line(line, separator) for line in lines if separator in line]
        width, count = _commonest([len(row) for row in rows if len(row) > 1])
        if separator != " ":
            return count
        # Text is full of spaces, so they separate only if most lines agree and are no pairs of words.
        if width == 2:
            count = sum(len(row) == 2 and _is_pair_of_values(*row) for row in rows)
            return count + 1 if 2 * count >= len(lines) else 0
        return count if 2 * count > len(lines) else 0

    return max(_SEPARATORS, key=lines_that_agree)


def _is_pair_of_values(first: str, second: str) -> bool:
    is_value = is_number(second) or is_missing(second) or _NAMED_RANGE.fullmatch(first) is not None
    return is_value and first[-1:] not in _SEPARATORS


def _header_by_names(rows: list[_Row], vocabulary: Vocabulary, width: int) -> _Row | None:
    for row in rows:
        keys = {vocabulary.key(cell) for cell in row.cells if not is_number(cell)}
        # A short line may be a title such as "Sample, Patient", so it needs one more known name.
        if sum(key in vocabulary.known for key in keys) >= (2 if len(row.cells) >= width - 1 else 3):
            return row
    return None


def _header_by_layout(
    rows: list[_Row], vocabulary: Vocabulary, width: int, has_header: bool | None
) -> tuple[list[_Row], _Row | None]:
    """The rows from where the table starts, and its header if it has one."""
    filled = (index for index, row in enumerate(rows) if sum(map(bool, row.cells)) >= min(2, width))
    first = next(
        (index for index in filled if len(rows[index].cells) >= width or rows[index].holds_data), None
    )
    if first is None:
        return rows, rows[0] if rows and has_header else None
    if has_header is not None:
        return rows[first:], rows[first] if has_header else None
    corner = rows[first].cells[0]
    if not rows[first].holds_data or not corner or (vocabulary.knows(corner) and len(corner) > 1):
        return rows, rows[first]
    # R's header has no name for the first column.
    if first and len(rows[first - 1].cells) == width - 1 and not rows[first - 1].holds_data:
        return rows, rows[first - 1]
    return rows[first:], None


def _with_row_names(names: list[str], rows: list[list[str]], separator: str) -> list[str]:
    """The header, with an empty name in front if every row starts with one of R's row names."""
    longer = all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows)
    split_numbers = separator == "," and all(re.fullmatch(r"-?\d+,\d+", ",".join(row[-2:])) for row in rows)
    unique = 2 * len({row[0] for row in rows}) > len(rows)
    return ["", *names] if longer and unique and not split_numbers else names
