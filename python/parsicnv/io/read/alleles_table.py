"""Allele fractions and counts in tables: plain columns, ASCAT's tables, GATK's counts and array files."""

import re

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.alleles_values import ALLELE_COLUMNS, COUNTS, NORMAL, as_fractions, no_counts
from parsicnv.io.read.columns import ROLES, SIGNALS, names_annotation
from parsicnv.io.read.formats.base import gatk_sample
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.places import PLACE, Coordinates, drop_unplaced, sample_names
from parsicnv.io.read.probes import read_input
from parsicnv.io.read.roles import PLACE_ROLES, Roles, assign, chosen_columns, describe_columns, require_place
from parsicnv.io.read.values import marked_sample
from parsicnv.io.table import FilePath, Table, cells, stem

# Each sample's rows: their places, and some of the ALLELE_COLUMNS.
type SitesBySample = dict[str, pl.DataFrame]

# FACETS' snp-pileup takes the normal as its first file, and the tumour as its second.
_FURTHER_NAMES = {
    "baf": ("vaf", "af", "allelefraction", "allelefrequency", "bafpercent"),
    "ref_count": ("refcounts", "refreads", "refdepth", "file2r"),
    "alt_count": ("altcounts", "altreads", "altdepth", "file2a"),
    "normal_baf": ("normalvaf", "normalaf"),
    "normal_ref_count": ("file1r",),
    "normal_alt_count": ("file1a",),
}
_NAMES = {role: ROLES[role] for role in ("sample", *PLACE_ROLES, "probe")} | {
    name: (*SIGNALS[name], *_FURTHER_NAMES[name]) for name in ALLELE_COLUMNS
}
_ARRAY_LOG_RATIO = re.compile(r"logrratio|log2ratio")


def is_array_file(table: Table) -> bool:
    """Illumina's, PennCNV's and Affymetrix's files have conventions that the reader of probes knows."""
    return any(map(_ARRAY_LOG_RATIO.search, table.keys))


def read_array_file(path: FilePath, options: ReadOptions) -> SitesBySample:
    probes = read_input(path, options).probes
    if not (names := [name for name in ALLELE_COLUMNS if name in probes.columns]):
        raise InputError(f"{path}: it has log-ratios, but no column of B-allele frequencies")
    samples = {}
    for (sample,), rows in (
        probes.select("sample", *PLACE, *names).partition_by("sample", as_dict=True).items()
    ):
        fractions = (
            as_fractions(rows[name], f"{name} of {sample}") for name in names if name.endswith("baf")
        )
        try:
            samples[str(sample)] = rows.drop("sample").with_columns(fractions)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return samples


def read_allele_table(table: Table, path: FilePath, options: ReadOptions) -> SitesBySample:
    table.require_rows()
    roles = assign(table, _NAMES, options.columns)
    require_place(table, roles)
    named = {name: roles[name] for name in ALLELE_COLUMNS if name in roles}
    for prefix in ("", NORMAL):
        if sum(prefix + name in named for name in COUNTS) == 1:
            raise InputError(
                f"counts need both {prefix}ref_count and {prefix}alt_count; {describe_columns(table)}"
            )
    if "value" in options.columns or not named.keys() & {"baf", "ref_count"}:
        wide = _fraction_columns(table, roles, options)
    else:
        wide = {}
    columns = named | {f"baf {column}": column for column in wide}

    places = Coordinates(
        table, roles, options.one_based, options.position_unit, renames=options.rename_chroms
    )
    others = {name: (column, _kind(table, name, column)) for name, column in columns.items()}
    frame = places.read(others | ({"sample": (roles["sample"], "text")} if "sample" in roles else {}))
    places.refuse_reversed(frame)
    if "sample" in roles:
        frame = frame.with_columns(sample_names(table, roles["sample"], frame)[0])
    frame = drop_unplaced(frame.with_row_index("row"), path, "site")
    frame = frame.with_columns(_values(table, frame, name, column) for name, column in columns.items())

    shared = [pl.col(name) for name in named if not wide or name.startswith(NORMAL)]
    if len(wide) > 1 or (wide and "sample" not in roles):
        return {
            name: frame.select(*PLACE, pl.col(f"baf {column}").alias("baf"), *shared)
            for column, name in wide.items()
        }
    values = [*(pl.col(f"baf {column}").alias("baf") for column in wide), *shared]
    if "sample" in roles:
        parts = frame.partition_by("sample", as_dict=True)
        return {str(name): rows.select(*PLACE, *values) for (name,), rows in parts.items()}
    return {gatk_sample(table) or stem(path): frame.select(*PLACE, *values)}


def _fraction_columns(table: Table, roles: Roles, options: ReadOptions) -> dict[int, str]:
    """In a table with a column for each sample, such as ASCAT's, those columns and their samples' names."""
    used = {*roles.values(), *chosen_columns(table, options.columns, "ignore")}
    free = [column for column in range(len(table.names)) if column not in used]
    marked = {column: name for column in free if (name := marked_sample(table.names[column], "baf"))}
    columns = chosen_columns(table, options.columns, "value") or list(marked)
    if not columns and table.has_header and "sample" not in roles:
        unknown = (column for column in free if not names_annotation(table.names[column]))
        examples = table.examples([column for column in unknown if table.keys[column] not in ROLES["value"]])
        columns = [column for column, some in examples.items() if some and _are_numbers(some)]
    if not columns:
        raise InputError(f"there is no column baf, nor ref_count and alt_count; {describe_columns(table)}")
    names = {column: marked.get(column, table.names[column]) for column in columns}
    if len(set(names.values())) < len(names) or (len(names) > 1 and "sample" in roles):
        raise InputError(f"each sample needs one column of allele fractions; {describe_columns(table)}")
    return names


def _are_numbers(examples: list[str]) -> bool:
    return cells.mostly_numbers([cell.rstrip(" %") for cell in examples])


def _kind(table: Table, name: str, column: int) -> cells.Kind:
    """Counts may be written as positions are, as in 1,280. Percentages are read as text first."""
    examples = table.scattered(column)
    if name.endswith("count"):
        return "position" if any(map(cells.has_thousands_marks, examples)) else "number"
    return "text" if any(cell.endswith("%") for cell in examples) else "number"


def _values(table: Table, frame: pl.DataFrame, name: str, column: int) -> pl.Series:
    """One column as fractions or counts."""
    values, lines = frame[name], frame["row"]
    if values.dtype == pl.String:
        parsed = cells.parse_numbers(values.str.strip_chars().str.strip_suffix("%"), "number")
        if len(rows := parsed.struct["bad"].arg_true()):
            raise table.fault(lines[rows[0]], column, f"{values[rows[0]][:60]!r} is not a percentage")
        values = parsed.struct["number"].alias(name) / 100
    if not name.endswith("count"):
        return as_fractions(values, table.label(column))
    if len(rows := no_counts(values)):
        raise table.fault(lines[rows[0]], column, f"{values[rows[0]]:g} is not a number of reads")
    return values.cast(pl.Int64)
