"""Reading pedigrees from PED files."""

import re

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.read.columns import ROLES, first_of
from parsicnv.io.read.places import tidy_names
from parsicnv.io.read.sample_sheet import SEXES
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Source, Table, cells, naming_file

_NAMES = {
    "sample": (
        "iid",
        "individualid",
        "indid",
        "personid",
        "child",
        "proband",
        *ROLES["sample"],
        "id",
        "name",
    ),
    "father": ("father", "fatherid", "paternalid", "paternal", "pat", "pid", "dad", "dadid", "sire"),
    "mother": ("mother", "motherid", "maternalid", "maternal", "mat", "mid", "mom", "momid", "dam"),
    "sex": ("sex", "gender"),
}
# The first column is the family, and the sixth the phenotype.
_PED_COLUMNS = {"sample": 1, "father": 2, "mother": 3, "sex": 4}
_SEX_CODES = {1.0: "male", 2.0: "female"}
_SCHEMA = dict.fromkeys(_NAMES, pl.String)


def read_pedigree(path: FilePath) -> pl.DataFrame:
    """A row for each person: `sample`, `father`, `mother` and `sex`, with null for what is unknown.

    Reads PED and PLINK's `.fam`, whose columns are the family, the person, the father, the mother and the sex
    (1 is male and 2 female), and any table whose header names a sample, a father and a mother.
    """
    with naming_file(path):
        table, roles = _open(Source.of(path))
        people: dict[str, tuple[str, str | None, str | None, str | None]] = {}
        text = table.read({role: (column, "text") for role, column in roles.items()})
        is_comment = table.read({"first": (0, "text")})["first"].str.starts_with("#").fill_null(False)
        for row, texts in enumerate(text.iter_rows()):
            sample, father, mother, *sex = tidy_names(table, [cell or "" for cell in texts])
            if is_comment[row] or not (sample or father or mother):
                continue
            if not sample or (not table.has_header and not mother and not any(sex)):
                raise InputError(f"{table.where(row)} lacks the person, the father or the mother")
            person = (sample, _parent(father), _parent(mother), _sex_of("".join(sex)))
            if people.setdefault(sample, person) != person:
                raise InputError(
                    f"{table.where(row)}: {sample!r} is listed twice; names must be unique in the file"
                )
        pedigree = pl.DataFrame(list(people.values()), _SCHEMA, orient="row")
        _check_parents(pedigree)
        return pedigree


def _open(source: Source) -> tuple[Table, dict[str, int]]:
    known = {name for names in _NAMES.values() for name in names}
    table = open_table(source, known=known)
    found = {role: first_of(table.keys, names) for role, names in _NAMES.items()}
    named = {role: column for role, column in found.items() if column is not None}
    # People may be called father and mother, but a header has no code of a sex or an unknown parent.
    if named.keys() >= {"sample", "father", "mother"} and not any(map(str.isdigit, table.names)):
        table.require_rows()
        return table, named
    table = open_table(source, header=False)
    if not (source.is_workbook or source.is_parquet) and any(
        " " in row[0] or not row[-1] for row in table.rows
    ):
        # PED allows any mix of tabs and spaces.
        lines = (
            re.sub(r"[ \t]+", "\t", line.lstrip(" \t")) if line.count("\t") < 4 else line
            for line in source.lines()
        )
        table = open_table(Source("".join(lines).encode()), header=False)
    table.require_rows()
    if len(table.names) < len(_PED_COLUMNS) + 1:
        raise InputError(
            "a PED file has columns for the family, the person, the father, the mother and the sex;"
            f" this one has only {len(table.names)}"
        )
    return table, _PED_COLUMNS


def _sex_of(cell: str) -> str | None:
    numbers = cells.numbers_among([cell])
    return _SEX_CODES.get(numbers[0]) if numbers else SEXES.get(cell.lower())


def _parent(name: str) -> str | None:
    return None if cells.numbers_among([name]) in ([0], [-9]) or cells.is_missing(name) else name


def _check_parents(pedigree: pl.DataFrame) -> None:
    sexes = dict(pedigree.select("sample", "sex").iter_rows())
    for child, father, mother, _ in pedigree.iter_rows():
        if child in (father, mother):
            raise InputError(f"{child!r} is listed as their own parent")
        if father and father == mother:
            raise InputError(f"{father!r} is listed as both the father and the mother of {child!r}")
        for parent, role, wrong_sex in ((father, "father", "female"), (mother, "mother", "male")):
            if sexes.get(parent) == wrong_sex:
                raise InputError(f"{parent!r} is the {role} of {child!r}, but is listed as {wrong_sex}")
