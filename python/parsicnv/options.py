"""Declaring and checking options."""

import math
import numbers
from collections.abc import Collection
from dataclasses import field, fields
from typing import Any, NamedTuple

from parsicnv.errors import InputError


class Option(NamedTuple):
    """A single-valued field of a method: checked on construction, and offered on the command line."""

    help: str
    kind: type
    low: float
    high: float
    choices: Collection[str]


def option[T](
    default: T,
    help: str,
    *,
    kind: type | None = None,
    low: float = -math.inf,
    high: float = math.inf,
    choices: Collection[str] = (),
) -> T:
    """A dataclass field. `kind` is needed where the default is None or one of `choices` beside numbers."""
    return field(
        default=default, metadata={"option": Option(help, kind or type(default), low, high, choices)}
    )


def options_of(method: Any) -> dict[str, tuple[Option, object]]:
    """Each option of a method or its class, with its default."""
    return {f.name: (f.metadata["option"], f.default) for f in fields(method) if "option" in f.metadata}


def check_options(method: Any) -> None:
    for name, (declared, default) in options_of(method).items():
        value = getattr(method, name)
        if value is None and default is None:
            continue
        if declared.kind is bool:
            check_choice(name, value, (True, False))
        elif declared.kind is str or (declared.choices and isinstance(value, str)):
            check_choice(name, value, declared.choices)
        else:
            check_number(name, value, declared.low, declared.high, whole=declared.kind is int)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}; got {value!r}")


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    is_number = isinstance(value, numbers.Integral if whole else numbers.Real) and not isinstance(value, bool)
    if is_number and low <= value <= high and abs(value) != math.inf:
        return
    limits = [
        f"at {side} {limit:,}" for side, limit in (("least", low), ("most", high)) if math.isfinite(limit)
    ]
    wanted = " ".join(
        ["a whole number" if whole else "a finite number", *limits[:1], *(f"and {x}" for x in limits[1:])]
    )
    raise InputError(f"{name} must be {wanted.replace('number at', 'number of at')}; got {value!r}")
