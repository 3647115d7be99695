"""Decides which column of a table plays which role."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from parsicnv.errors import InputError, listed
from parsicnv.io.read.columns import ROLES, VAGUE_VALUES, first_of, is_annotation, key
from parsicnv.io.table import cells
from parsicnv.io.table.reader import Table

Roles = dict[str, int]
Chosen = Mapping[str, str | Sequence[str]]

PLACE_ROLES = ("chrom", "start", "end", "position", "location")
LOCATION = r"^\s*([^:\s]+):\s*([0-9][0-9,]*)(?:\s*(?:-|\.\.)\s*([0-9][0-9,]*))?"

_LOG_RATIO = r"log[ ._]?r[ ._]?ratio|log[ ._]?(?:2|10)?[ ._]?ratio|log2r?|log10|logr|lrr"
# Such as `S1.Log R Ratio`, `log2_S1` and `Log2Ratio (S1.OSCHP)`.
_SAMPLE_VALUES = re.compile(rf"(.+?)[ ._:-]+(?:{_LOG_RATIO})|(?:{_LOG_RATIO})[ ._:(-]+(.+?)\)?", re.I)
_DERIVED = re.compile(r"weighted|smooth(ed)?|segmented|error|pvalue|sd|stdev|stddev")


def find_column(table: Table, name: str) -> int | None:
    """By its name, exact or loose, or by its number from 1."""
    if name in table.names:
        return table.names.index(name)
    if key(name) and key(name) in table.keys:
        return table.keys.index(key(name))
    return int(name) - 1 if re.fullmatch("[1-9][0-9]{0,5}", name) and int(name) <= len(table.names) else None


def chosen_columns(table: Table, chosen: Chosen, role: str) -> list[int]:
    names = chosen.get(role, [])
    found = []
    for name in [names] if isinstance(names, str) else names:
        if (column := find_column(table, name)) is None:
            raise InputError(f"there is no column {name!r}; {columns_are(table)}")
        found.append(column)
    return found


def columns_are(table: Table) -> str:
    if table.has_header:
        return f"the columns are: {listed(filter(None, table.names))}"
    return f"the table has no header, so its columns are numbered 1 to {len(table.names)}"


def assign(table: Table, usual: Mapping[str, Sequence[str]], chosen: Chosen) -> Roles:
    """The user's `chosen` columns, and for the other roles the first of their `usual` names that is there."""
    picked = {role: chosen_columns(table, chosen, role) for role in chosen}
    taken = {column for columns in picked.values() for column in columns}
    keys = ["" if at in taken else name for at, name in enumerate(table.keys)]
    roles = {role: columns[0] for role, columns in picked.items() if columns and role != "ignore"}
    for role, names in usual.items():
        if role not in roles and (column := first_of(keys, names)) is not None:
            roles[role], keys[column] = column, ""
    if "sample" in roles and "sample" not in chosen and _are_measurements(table.top(roles["sample"])):
        del roles["sample"]
    _settle_place(table, roles, chosen)
    for role in (*PLACE_ROLES, "sample", "value"):
        if role in roles and role not in chosen and table.keys.count(table.keys[roles[role]]) > 1:
            same = [at for at, name in enumerate(keys) if name == table.keys[roles[role]]]
            if any(table.top(at) != table.top(roles[role]) for at in same):
                raise InputError(
                    f"several columns are called {table.label(roles[role])}; choose one by its number, as in"
                    f" --column {role}={roles[role] + 1}"
                )
    return roles


def has_place(roles: Roles) -> bool:
    return "location" in roles or ("chrom" in roles and ("start" in roles or "position" in roles))


def require_place(table: Table, roles: Roles, otherwise: str = "", *, hint: bool = True) -> None:
    if not has_place(roles):
        role, what = ("start", "start or position") if "chrom" in roles else ("chrom", "chromosome")
        fix = f"; name it with --column {role}=NAME{otherwise}" if hint else ""
        raise InputError(f"there is no {what} column; {columns_are(table)}{fix}")


def value_columns(table: Table, roles: Roles, chosen: Chosen, has_coverage: bool) -> dict[int, str | None]:
    """The columns of values, each with the name of its sample, or None if it has no name of its own."""
    if picked := chosen_columns(table, chosen, "value"):
        return _named(table, roles, picked)
    used = {*roles.values(), *chosen_columns(table, chosen, "ignore")}
    free = [at for at in range(len(table.names)) if at not in used]
    if "value" in roles:
        return {roles["value"]: None}
    if marked := [at for at in free if _marked_sample(table.names[at])]:
        return _named(table, roles, marked)
    unknown = [at for at in free if not is_annotation(table.names[at]) and not _has_role(table.keys[at])]
    examples = table.examples(unknown if table.has_header else [])
    numeric = [at for at, some in examples.items() if cells.mostly_numbers(some)]
    vague = [at for at in numeric if table.keys[at] in VAGUE_VALUES and len(table.keys[at]) > 2]
    if has_coverage and not any(cell.startswith("-") for at in numeric for cell in examples[at]):
        return {}
    if not numeric:
        raise InputError(
            f"there is no column of log-ratios; {columns_are(table)}; name it with --column value=NAME"
        )
    if len(numeric) > 1 and ("sample" in roles or vague):
        raise InputError(
            f"the log-ratios could be in any of {listed(table.names[at] for at in numeric)};"
            " name them with --column value=NAME"
        )
    return _named(table, roles, numeric)


def _named(table: Table, roles: Roles, columns: list[int]) -> dict[int, str | None]:
    if "sample" in roles and len(columns) > 1:
        raise InputError(
            f"a table with a sample column has one column of values, not {listed(map(table.label, columns))};"
            " choose with --column value=NAME"
        )
    only = table.keys[columns[0]] if len(columns) == 1 else None
    if "sample" in roles or only in ROLES["value"] + VAGUE_VALUES or (only and not table.has_header):
        return {columns[0]: None}
    names = {at: _marked_sample(table.names[at]) or table.names[at] or str(at + 1) for at in columns}
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"several columns are called {listed(twice)}; each sample needs a name of its own")
    return dict(names)


def _marked_sample(name: str) -> str | None:
    marked = _SAMPLE_VALUES.fullmatch(name)
    if not marked or key(name) in ROLES["value"]:
        return None
    sample = marked[1] or marked[2]
    return None if _DERIVED.fullmatch(key(sample)) else sample


def _are_measurements(top: list[str]) -> bool:
    """A wide table's sample may well be called `patient`."""
    decimals = {cell for cell in top if re.fullmatch(r"-?[0-9][.,][0-9]{2,}", cell)}
    return len(decimals) > max(2, len(top) / 2)


def _has_role(name: str) -> bool:
    return any(name in names for role, names in ROLES.items() if role not in ("value", "sample"))


def _settle_place(table: Table, roles: Roles, chosen: Chosen) -> None:
    """Leaves one way to tell the place: start and end, a position, or text such as `chr1:100-160`."""
    if "position" in roles and "start" in roles:
        del roles["start" if "position" in chosen else "position"]
    if "position" in roles and "end" in roles and "end" not in chosen:
        del roles["end"]
    located = roles.pop("location", None)
    if "location" not in chosen:
        if has_place(roles):
            return
        # Any column of such text will do, as the probe names of sequencing bins are.
        suspects = [at for at in (located, roles.get("position"), roles.get("probe"), 0) if at is not None]
        if located is not None and "chrom" in roles and cells.mostly_numbers(table.top(located) or ["?"]):
            roles["position"] = located
            return
        examples = table.examples(suspects if table.names else [])
        found = (at for at, some in examples.items() if any(re.match(LOCATION, cell) for cell in some))
        is_location = located is not None and table.keys[located] in ROLES["location"][:3]
        located = next(found, located if is_location else None)
    if located is not None:
        for role in PLACE_ROLES:
            roles.pop(role, None)
        roles["location"] = located
