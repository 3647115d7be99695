"""Decides which column of a table plays which role, such as the chromosome or the sample."""

import re
from collections.abc import Mapping, Sequence

from parsicnv.errors import InputError, listed
from parsicnv.io.read.columns import ROLES, first_of, key
from parsicnv.io.read.scales import look_like_log_ratios
from parsicnv.io.table import NeedsOptionError, Table, cells

# The index of the column that plays each role.
type Roles = dict[str, int]
# The columns that the user has named for some roles.
type Chosen = Mapping[str, str | Sequence[str]]

PLACE_ROLES = ("chrom", "start", "end", "position", "location")
LOCATION = r"^\s*([^:\s]+):\s*([0-9][0-9,]*)(?:\s*(?:-|\.\.)\s*([0-9][0-9,]*))?"

# A sample of a wide table may happen to have the name of one of these, as KB and Patient do.
_NEVER_LOG_RATIOS = (*PLACE_ROLES, "sample", "probe", "gene", "weight")
_SURE_LOCATIONS = ROLES["location"][:3]


def assign(table: Table, usual: Mapping[str, Sequence[str]], chosen: Chosen) -> Roles:
    """The user's `chosen` columns, and for the other roles the first of their `usual` names that is there."""
    picked = {role: chosen_columns(table, chosen, role) for role in chosen}
    taken = {column for columns in picked.values() for column in columns}
    free_keys = ["" if column in taken else name for column, name in enumerate(table.keys)]
    roles = {role: columns[0] for role, columns in picked.items() if columns and role != "ignore"}
    for role, names in usual.items():
        while role not in roles and (column := first_of(free_keys, names)) is not None:
            free_keys[column] = ""
            if not (role in _NEVER_LOG_RATIOS and _holds_measurements(table, column, role)):
                roles[role] = column
    _keep_one_way_to_place(table, roles, chosen)
    for role in (*PLACE_ROLES, "sample", "value"):
        if role in roles and role not in chosen:
            twins = [
                column for column, name in enumerate(free_keys) if name and name == table.keys[roles[role]]
            ]
            if any(table.top(twin) != table.top(roles[role]) for twin in twins):
                raise NeedsOptionError(
                    f"several columns are called {table.label(roles[role])}",
                    "columns",
                    example=f"{role}={roles[role] + 1}, by its number",
                    mend="rename all but one",
                )
    return roles


def chosen_columns(table: Table, chosen: Chosen, role: str) -> list[int]:
    names = chosen.get(role, [])
    return [_find_column(table, name) for name in ([names] if isinstance(names, str) else names)]


def describe_columns(table: Table) -> str:
    """The end of a message about a missing column."""
    if table.has_header:
        return f"the columns are: {listed(filter(None, table.names))}"
    return f"the table has no header, so its columns are numbered 1 to {len(table.names)}"


def has_place(roles: Roles) -> bool:
    return "location" in roles or ("chrom" in roles and ("start" in roles or "position" in roles))


def require_place(table: Table, roles: Roles, further_advice: str = "") -> None:
    if not has_place(roles):
        role, what = ("start", "start or position") if "chrom" in roles else ("chrom", "chromosome")
        raise NeedsOptionError(
            f"there is no {what} column; {describe_columns(table)}",
            "columns",
            example=f"{role}=NAME{further_advice}",
        )


def _find_column(table: Table, name: str) -> int:
    """A column by its name, exact or loose, or by its number from 1."""
    if name in table.names:
        return table.names.index(name)
    if key(name) and key(name) in table.keys:
        return table.keys.index(key(name))
    if re.fullmatch("[1-9][0-9]{0,5}", name) and int(name) <= len(table.names):
        return int(name) - 1
    raise InputError(f"there is no column {name!r}; {describe_columns(table)}")


def _holds_measurements(table: Table, column: int, role: str) -> bool:
    """Whether a column's values contradict the role that its name suggests."""
    top = table.top(column)
    decimals = {cell for cell in top if re.fullmatch(r"\D?[0-9][.,][0-9]+", cell)}
    if not table.has_header or 2 * len(decimals) < len(set(top)) or not decimals:
        return False
    if role == "sample" and sum(len(cell) > len("1.0") for cell in decimals) > max(2, len(top) / 2):
        return True
    return look_like_log_ratios(table.scattered(column))


def _keep_one_way_to_place(table: Table, roles: Roles, chosen: Chosen) -> None:
    """A place is told by a start and an end, by a position, or by text such as `chr1:100-160`."""
    if "position" in roles and "start" in roles:
        del roles["start" if "position" in chosen else "position"]
    if "position" in roles and "end" in roles and "end" not in chosen:
        del roles["end"]
    location = roles.pop("location", None)
    if "location" not in chosen:
        if has_place(roles):
            return
        if location is not None and "chrom" in roles and cells.mostly_numbers(table.top(location) or ["?"]):
            roles["position"] = location
            return
        location = _find_location(table, roles, location)
    if location is not None:
        for role in PLACE_ROLES:
            roles.pop(role, None)
        roles["location"] = location


def _find_location(table: Table, roles: Roles, named: int | None) -> int | None:
    """Any column of text such as `chr1:100-160` will do, and the names of sequencing bins often are that."""
    candidates = [
        column for column in (named, roles.get("position"), roles.get("probe"), 0) if column is not None
    ]
    for column, examples in table.examples(candidates if table.names else []).items():
        if any(re.match(LOCATION, cell) for cell in examples):
            return column
    return named if named is not None and table.keys[named] in _SURE_LOCATIONS else None
