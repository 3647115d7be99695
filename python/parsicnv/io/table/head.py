"""Finds a text table's separator and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from parsicnv.errors import InputError
from parsicnv.io.read.columns import key
from parsicnv.io.table.cells import is_number

MAX_COLUMNS = 100_000

_LINES = 80
_SEPARATORS = "\t;,| "
_COMMENT = re.compile(r'"?(#|!|\^|@[A-Z]{2}\b|(track|browser)( |\t\w+=|\s*$)|sep=)')
_QUOTED = re.compile(r'(?m)(^|\t)"([^"\n]|"")*(\n[^"\n]*){0,2}"(\t|\r|$)')
_BLANK = re.compile(r'[\s,;"]*')


@dataclass(frozen=True)
class Head:
    preamble: str
    """The comments and titles above the table."""
    header: list[str] | None
    """The columns' names; R leaves out that of the row names, which is empty here."""
    rows: list[list[str]]
    """The first rows, all equally long."""
    separator: str
    quote: str | None
    """None for tabs with no quoted field in sight: there, stray quotes must not join lines."""
    line_end: str
    skip: int
    """The number of lines above the first row."""
    recognised: bool
    """Whether the header holds known names."""


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_head(lines: Iterable[str], known: Collection[str], header: bool | None) -> Head:
    """The header is the first line with two `known` names, or else the table's first line if that is text."""
    seen, filled = _first_lines(lines)
    comments = [at for at in range(filled[0] if filled else len(seen)) if not _BLANK.fullmatch(seen[at])]
    separator = _separator([seen[at] for at in filled or comments[-1:]])
    rows = [_Row(at, _split(seen[at], separator)) for at in filled]
    width = _usual([len(row.cells) for row in rows])[0]
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    commented = [_Row(at, _split(seen[at].replace("#", "", 1), separator)) for at in comments[-1:]]
    candidates = rows + [row for row in commented if len(row.cells) == width]
    top = None if header is False else _named(candidates, known, width)
    recognised = top is not None
    if top is None:
        rows, top = _unnamed(rows, known, width, header)
    if top:
        rows = [row for row in rows if row.line > top.line]
    first = top.line + 1 if top else rows[0].line if rows else len(seen)
    body = [row.cells for row in rows if not _COMMENT.match(seen[row.line])] or [row.cells for row in rows]
    names = _with_row_names(top.cells, body, separator) if top else None
    width = len(names) if names else max(map(len, body), default=0)
    line_end = "\r" if seen and not any(line.endswith("\n") for line in seen) and "\r" in seen[0] else "\n"
    return Head(
        "".join(seen[: top.line if top else first]),
        names,
        [(cells + [""] * width)[:width] for cells in body],
        separator,
        '"' if separator != "\t" or _QUOTED.search("".join(seen[first:])) else None,
        line_end,
        sum(line.endswith(line_end) for line in seen[:first]),
        recognised,
    )


def _first_lines(lines: Iterable[str]) -> tuple[list[str], list[int]]:
    """The lines read, and which of them are neither blank nor leading comments."""
    seen: list[str] = []
    filled: list[int] = []
    for line in lines:
        if not _BLANK.fullmatch(line) and (filled or not _COMMENT.match(line)):
            filled.append(len(seen))
        seen.append(line)
        if len(filled) == _LINES:
            break
    return seen, filled


def _split(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line.rstrip("\r\n")
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
            return [cell.strip() for cell in cells]
        except csv.Error:
            pass  # A stray quote is text.
    return [cell.strip().strip('"') for cell in line.split(None if separator == " " else separator)]


def _usual(widths: list[int]) -> tuple[int, int]:
    """The most common width, the larger of equals, and how many lines have it."""
    return max(Counter(widths).items(), key=lambda item: item[::-1], default=(0, 0))


def _separator(lines: list[str]) -> str:
    if 2 * sum("\t" in line.strip() for line in lines) >= len(lines):
        return "\t"

    def agreement(separator: str) -> int:
        widths = [len(_split(line, separator)) for line in lines if separator in line]
        width, count = _usual([width for width in widths if width > 1])
        # Text is full of spaces, so they separate only where they do so in most lines.
        if separator == " " and (2 * count <= len(lines) or width < 3):
            return 0
        return count

    return max(_SEPARATORS, key=agreement)


def _named(rows: list[_Row], known: Collection[str], width: int) -> _Row | None:
    for row in rows:
        names = {key(cell) for cell in row.cells if not is_number(cell)}
        if sum(name in known for name in names) >= (2 if len(row.cells) >= width - 1 else 3):
            return row
    return None


def _unnamed(
    rows: list[_Row], known: Collection[str], width: int, header: bool | None
) -> tuple[list[_Row], _Row | None]:
    """The rows from where the table starts, and its header if it has one."""
    full = (at for at, row in enumerate(rows) if sum(map(bool, row.cells)) >= min(2, width))
    at = next((at for at in full if len(rows[at].cells) >= width or _has_number(rows[at])), None)
    if at is None:
        return rows, rows[0] if rows and header else None
    if header is not None:
        return rows[at:], rows[at] if header else None
    corner = rows[at].cells[0]
    if not _has_number(rows[at]) or not corner or (key(corner) in known and len(corner) > 1):
        return rows, rows[at]
    if at and len(rows[at - 1].cells) == width - 1 and not _has_number(rows[at - 1]):
        return rows, rows[at - 1]
    return rows[at:], None


def _has_number(row: _Row) -> bool:
    return any(map(is_number, row.cells))


def _with_row_names(names: list[str], rows: list[list[str]], separator: str) -> list[str]:
    longer = all(len(row) == len(names) + 1 for row in rows) and any(row[-1] for row in rows)
    split_numbers = separator == "," and all(re.fullmatch(r"-?\d+,\d+", ",".join(row[-2:])) for row in rows)
    unique = 2 * len({row[0] for row in rows}) > len(rows)
    return ["", *names] if longer and unique and not split_numbers else names
