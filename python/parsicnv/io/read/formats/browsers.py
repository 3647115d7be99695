"""The tracks of genome browsers: IGV's tables, bedGraph, BED and wiggle."""

import re

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.columns import key
from parsicnv.io.read.formats.base import BED_COLUMNS, Format, Traits
from parsicnv.io.table import Source, cells
from parsicnv.io.table.typed import TypedTable


def _is_igv(file: Traits) -> bool:
    return (
        (file.table.has_header and file.has_suffix("cn|xcn|igv"))
        or file.has_columns("snp", "chromosome", "physicalposition")
        or file.is_igv_copy_number
    )


IGV = Format(
    "IGV copy numbers", _is_igv, tolerates=("copies",), one_based=False, heads_columns_by_sample=True
)
BEDGRAPH = Format(
    "bedGraph",
    lambda file: file.has_shape(".ii[in]") and not file.numbers_chromosomes_in(1),
    BED_COLUMNS | {"value": "4"},
    tolerates=("fractions", "levels"),
    one_based=False,
)
BED = Format(
    "BED with values as scores",
    lambda file: file.has_shape(".iitn.?") or (file.has_shape(".iiti.?") and len(set(file.table.top(4))) > 1),
    BED_COLUMNS | {"probe": "4", "value": "5"},
    one_based=False,
)
WIGGLE = Format(
    "wiggle",
    lambda file: file.is_wiggle,
    {"value": "value"},
    tolerates=("counts",),
    one_based=True,
    sample_suffix=r"(?i)[._](reads|readcounts?|counts)$",
)


class WiggleTable(TypedTable):
    """A wiggle file as a table of `chrom`, `start`, `end` and `value`, 1-based and closed."""

    def __init__(self, source: Source) -> None:
        rows = _wiggle_rows(source)
        self._lines = rows.drop_in_place("line")
        super().__init__(source, rows.lazy(), key)

    def where(self, row: int) -> str:
        return f"line {self._lines[row]}"


def _wiggle_rows(source: Source) -> pl.DataFrame:
    text = pl.col("text")
    # A spreadsheet's #N/A is no comment: leaving it out would move every later value.
    lines = source.numbered_lines().filter(~text.str.contains(r"^(#|browser\b)") | cells.missing(text))
    tracks = lines.filter(text.str.contains(r"^track\b"))["line"]
    if len(tracks) > 1:
        raise InputError(f"line {tracks[1]} starts a second track; save each in its own file")
    is_declaration = text.str.contains(r"^(fixed|variable)Step\s")
    lines = lines.filter(~pl.col("line").is_in(tracks.implode())).with_columns(block=is_declaration.cum_sum())
    blocks = pl.DataFrame(
        [(block, *_declared(line, words)) for line, words, block in lines.filter(is_declaration).iter_rows()],
        {"block": pl.UInt32, "chrom": pl.String, "first": pl.Int64, "step": pl.Int64, "span": pl.Int64},
        orient="row",
    )
    rows = lines.filter(~is_declaration).join(blocks, "block", maintain_order="left")
    # In a variableStep block, which has no step, each line gives its position before its value.
    is_fixed, fields = pl.col("step").is_not_null(), text.str.extract_groups(r"^(\S+)\s+(\S+)$").struct
    in_step = pl.col("first") + pl.col("step") * pl.int_range(pl.len()).over("block")
    start = pl.when(is_fixed).then(in_step).otherwise(fields[0].cast(pl.Int64, strict=False))
    rows = rows.with_columns(start=start, value=pl.when(is_fixed).then(text).otherwise(fields[1]))
    number, bad = cells.parse_numbers(rows["value"], "logarithm").struct.unnest()
    if len(faulty := rows.filter(bad | pl.col("start").is_null())):
        raise InputError(f"line {faulty['line'][0]}: {faulty['text'][0][:60]!r} is not a value of this track")
    return rows.select("line", "chrom", "start", end=pl.col("start") + pl.col("span") - 1, value=number)


def _declared(line: int, text: str) -> tuple[str, int | None, int | None, int]:
    """The chromosome, first position, step and span that a line such as `fixedStep chrom=1 ...` declares."""
    chrom = re.search(r"\bchrom=(\S+)", text)
    numbers = dict(re.findall(r"\b(start|step|span)=(\S*)", text))
    is_fixed = text.startswith("fixedStep")
    # R writes a million as 1e+06.
    readable = all(re.fullmatch(r"[0-9]{1,12}|[1-9](\.[0-9]+)?e\+?0?[0-9]", n) for n in numbers.values())
    if not chrom or not readable or (is_fixed and "start" not in numbers):
        raise InputError(f"line {line}: {text[:60]!r} does not declare a chromosome and whole positions")
    start, step, span = (int(float(numbers.get(name, 1))) for name in ("start", "step", "span"))
    return (chrom[1], start, step, span) if is_fixed else (chrom[1], None, None, span)
