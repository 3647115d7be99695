"""The state of another tool's segment: from its own call, its copy number or its log2 ratio."""

import re

import polars as pl

from parsicnv.data.chromosomes import chrom_key, likely_sex_chromosomes
from parsicnv.errors import listed
from parsicnv.io.read.roles import Roles
from parsicnv.io.table import Table, cells

_WORDS = {
    "loss": r"(cn |copy |homozygous copy )?loss|<?del(etion)?>?|hom(d|del)|het(d|del|loss)|-[12]?",
    "neutral": r"neut(ral)?|normal|none|(n|cn-?)?loh|0",
    "gain": r"(cn |copy |high copy )?gain|<?dup(lication)?>?|amp(lification)?|hlamp\d*|\+|\+?[12]",
}
# A sample's copy number at a log2 ratio this close to 0 is its neutral one.
_NEAR_BASELINE = 0.1


def state_of(word: str) -> str | None:
    """The state that a word such as `DEL` or `gain:S1` stands for."""
    word = word.partition(":")[0].strip().lower()
    return next((state for state, words in _WORDS.items() if re.fullmatch(words, word)), None)


def segment_states(frame: pl.DataFrame, table: Table, roles: Roles, threshold: float) -> pl.Expr | None:
    """Each row's state as text, from the best evidence that the file has; None if it has none."""
    if "state" in roles and (states := _own_calls(frame, table, roles["state"])) is not None:
        return pl.col("state").replace_strict(states, default=None, return_dtype=pl.String)
    by_ratio = _state_by_sign(pl.col("log2"), threshold) if "log2" in frame.columns else None
    if "copies" not in frame.columns:
        return by_ratio
    copies, sex_chromosomes = pl.col("copies"), likely_sex_chromosomes(cells.distinct(frame["chrom"]))
    is_sex_chromosome = pl.col("chrom").is_in(list(sex_chromosomes))
    if by_ratio is None:
        return _state_by_sign(copies - _normal_copies(sex_chromosomes), 0.5)
    # One copy of a sex chromosome may be normal, and only the ratio tells whether it is.
    near_baseline = copies.filter(pl.col("log2").abs() < _NEAR_BASELINE)
    ploidy = near_baseline.median().round().over("sample").fill_null(2).clip(2)
    by_copies = _state_by_sign(copies - ploidy, 0.5)
    return pl.when(is_sex_chromosome).then(by_ratio).otherwise(pl.coalesce(by_copies, by_ratio))


def _normal_copies(sex_chromosomes: set[str]) -> pl.Expr:
    """Two copies are normal, except on X and Y. A sample that has copies of Y is taken as male."""
    on_x, on_y = (
        pl.col("chrom").is_in([name for name in sex_chromosomes if chrom_key(name) == key]) for key in "xy"
    )
    length = pl.col("end") - pl.col("start")
    is_male = (2 * length.filter(on_y & (pl.col("copies") >= 0.5)).sum() > length.filter(on_y).sum()).over(
        "sample"
    )
    # Where X has one copy throughout and Y has none, the sample may also be a man who has lost his Y.
    has_two_x = (on_x & (pl.col("copies") >= 1.5)).any().over("sample")
    return (
        pl.when(is_male & (on_x | on_y))
        .then(1)
        .when(on_y)
        .then(pl.when(has_two_x).then(0).otherwise(1))
        .otherwise(2)
    )


def _own_calls(frame: pl.DataFrame, table: Table, column: int) -> dict[str, str | None] | None:
    """The state for each word in the column; None if it holds something else, as a BED name may."""
    words = cells.distinct(frame["state"])
    # GATK writes a loss as "-", which elsewhere stands for nothing.
    is_gatk = table.keys[column] == "call"
    states = {
        word: state_of(word)
        for word in words
        if not cells.is_missing(word.strip()) or (is_gatk and word == "-")
    }
    unknown = [word for word, state in states.items() if not state]
    # Without a sign, numbers are copy numbers or a model's states.
    if all(word.strip().isdigit() for word in states) and not (is_gatk and words == ["0"]) and frame.height:
        return None
    if unknown and table.has_header and len(unknown) < len(states):
        row = frame.filter(pl.col("state") == unknown[0])["row"][0]
        raise table.fault(row, column, f"{unknown[0]!r} is none of {listed(_WORDS)}")
    return None if unknown else states


def _state_by_sign(change: pl.Expr, threshold: float) -> pl.Expr:
    return (
        pl.when((change.abs() < threshold) | (change == 0))
        .then(pl.lit("neutral"))
        .when(change < 0)
        .then(pl.lit("loss"))
        .when(change > 0)
        .then(pl.lit("gain"))
    )
