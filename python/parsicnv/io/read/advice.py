"""Adds to a reading error the flag that solves it, for the inputs to which the reading options apply."""

from collections.abc import Iterator
from contextlib import contextmanager

from parsicnv.errors import InputError
from parsicnv.io.table import NeedsOptionError

_ADVICE = {
    "sheet": "choose one with --sheet",
    "columns": "name it with --column {}",
    "position_unit": "give their unit with --position-unit bp, kb or mb",
    "scale": "pass --scale linear if neutral is 1, --scale copies if it is 2, or --scale log2",
}


@contextmanager
def advising_flags() -> Iterator[None]:
    try:
        yield
    except NeedsOptionError as error:
        raise InputError(f"{error.problem}; {_ADVICE[error.option].format(error.example)}") from None
