"""Settles the scale of a table's values from its format, its names and the values themselves."""

import re
from collections.abc import Mapping

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read import scales
from parsicnv.io.read.columns import ROLES, VAGUE_VALUES
from parsicnv.io.read.formats.base import Format, Traits
from parsicnv.io.read.values import Values


def settle_scale(file: Traits, format: Format, values: Values, columns: Mapping[int, pl.Series]) -> str:
    """The scale of the `columns` of values. Where names and values disagree, the file is refused."""
    scale = values.scale or format.scale or _named_logarithm(file, values)
    if scale in ("linear", "copies", *scales.COVERAGE_COLUMNS):
        return scale
    appearances = {column: scales.appearance_of(series) for column, series in columns.items()}
    kinds = {appearances[column].kind for column, series in columns.items() if series.count()}
    if not scale and "copies" in format.tolerates and "copies" in kinds and not kinds & {"log", "counts"}:
        return "copies"
    if not scale and "counts" in format.tolerates:
        some = scales.subsample(next(iter(columns.values())))
        if some.any() and not (some % 1).any() and some[0] >= 0:
            return "counts"
        if kinds <= {"counts", "levels"}:
            return "depths"
    for column, appearance in appearances.items():
        top = file.table.top(column)
        is_whole = all(re.fullmatch(r"-?[0-9]+", cell) for cell in top)
        if appearance.kind == "log" and is_whole and len(top) > 9 and set(top) != {"0"}:
            is_generic = file.table.keys[column] in ROLES["value"] + VAGUE_VALUES
            appearance = (
                appearance if is_generic or not file.table.has_header else appearance._replace(kind="codes")
            )
        if appearance.kind == "log" or (format.scale and appearance.kind != "counts"):
            continue
        if appearance.kind == "copies" or is_whole or appearance.kind not in format.tolerates:
            raise scales.not_log_ratios(f"the values in column {file.table.label(column)}", appearance)
        values.notes.append("hardly any value is negative, which is unusual for log-ratios")
    return scale or "log2"


def _named_logarithm(file: Traits, values: Values) -> str | None:
    """The logarithm that the headings name, or else the lines above them, or else the file's name."""
    table = file.table
    named = {scale for column in values.samples for scale in scales.logarithms_in(table.names[column])}
    if len(named - {"ln"}) > 1:
        raise InputError("the columns name different logarithms; choose some with --column value=NAME")
    # LN is also the usual name for a sample from a lymph node.
    if not any(re.search("(?i)ratio|natural|base", table.names[column]) for column in values.samples):
        named.discard("ln")
    if named:
        return max(named)
    if scales.logarithms_in(table.preamble) == ["log10"]:
        values.notes.append("the values are taken as log10 ratios, as the text above the table says")
        return "log10"
    if scales.is_named_log10(file.path):
        values.notes.append("the values are taken as log10 ratios, as the file's name says")
        return "log10"
    if [table.keys[column] for column in values.samples] == ["logratio"]:
        values.notes.append("the column names no base, so it is taken as log2; Agilent's LogRatio is log10")
    return None
