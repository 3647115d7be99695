"""How to read a file, where it does not say so itself or says it wrongly."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from parsicnv.errors import InputError
from parsicnv.io.read.columns import ROLES, UNITS
from parsicnv.io.read.formats.registry import FORMATS
from parsicnv.io.read.scales import SCALES
from parsicnv.options import check_choice

_ROLES_OF_SEVERAL_COLUMNS = ("value", "ignore")


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left as None is worked out from the file."""

    format: str | None = None
    """A key of `parsicnv.io.FORMATS`."""
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict, hash=False)
    """The column, by name or by number from 1, for any of `sample`, `chrom`, `start`, `end`, `position`,
    `location`, `value`, `weight`, `probe` and `gene`. `value` and `ignore` take several."""
    scale: str | None = None
    """`log2`, `log10`, `ln`, `linear` (neutral is 1), `copies` (neutral is 2), `counts` or `depths`."""
    position_unit: str | None = None
    """`bp`, `kb` or `mb`."""
    one_based: bool | None = None
    """Whether the file counts a chromosome's first base as 1."""
    probe_map: str | None = None
    """A second file that gives each probe's place."""
    dye_swap: bool = False
    """The file has reference over test, so every log-ratio changes its sign."""
    sample_name: str | None = None
    """The name for a file's only sample."""
    rename_chroms: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Such as `{"23": "X"}`."""
    sheet: str | None = None
    """The sheet of a workbook."""

    def __post_init__(self) -> None:
        for name in ("columns", "rename_chroms"):
            if not isinstance(getattr(self, name), Mapping):
                raise InputError(f"{name} must be a dictionary; got {getattr(self, name)!r}")
        plain = {
            "columns": {role: _column_names(role, names) for role, names in self.columns.items()},
            "rename_chroms": {str(old): str(new) for old, new in self.rename_chroms.items()},
            "probe_map": self.probe_map and os.fspath(self.probe_map),
            "position_unit": self.position_unit and str(self.position_unit).lower(),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        choices: dict[str, Collection[object]] = {
            "format": FORMATS,
            "scale": SCALES,
            "position_unit": UNITS,
            "one_based": (True, False),
        }
        for name, allowed in choices.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), allowed)
        check_choice("dye_swap", self.dye_swap, (True, False))

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        for name in keywords:
            check_choice("a reading option", name, [option.name for option in fields(cls)])
        return cls(**keywords)


def _column_names(role: str, names: object) -> str | list[str]:
    check_choice("a column's role", role, [*ROLES, "ignore"])
    several = [str(name) for name in names] if isinstance(names, list | tuple) else [str(names)]
    if role in _ROLES_OF_SEVERAL_COLUMNS:
        return several
    if len(several) != 1:
        raise InputError(f"only one column can be the {role}; got {several}")
    return several[0]
