"""Errors in reading: they name the file, and say which option would solve them."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from parsicnv.errors import InputError
from parsicnv.runtime.forks import refuse_dead_pool

type FilePath = str | os.PathLike[str]

_UNREADABLE = (
    OSError,
    EOFError,
    UnicodeDecodeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


@dataclass(eq=False)
class NeedsOptionError(InputError):
    """A problem that a reading option would solve.

    Only a command's main input has such options, so the message names no flag. It says how to mend the file
    itself, and a caller that has the options replaces that with its own advice.
    """

    problem: str
    option: Literal["sheet", "columns", "position_unit", "scale"]
    example: str = ""
    """What to pass for the option."""
    mend: str = ""
    """How to change the file instead."""

    def __post_init__(self) -> None:
        # An exception is rebuilt from its arguments when it comes back from a worker process.
        self.args = (self.problem, self.option, self.example, self.mend)

    def __str__(self) -> str:
        return f"{self.problem}; {self.mend}" if self.mend else self.problem


@contextmanager
def naming_file(path: FilePath) -> Iterator[None]:
    """Turns whatever goes wrong in reading into an `InputError` that starts with the file's name."""
    refuse_dead_pool()
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of one file; got a {type(path).__name__}")
    if "\0" in str(path):
        raise InputError(f"{path!r} cannot be a file's name")
    try:
        yield
    except NeedsOptionError as error:
        raise replace(error, problem=f"{path}: {error.problem}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _UNREADABLE as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot be read: {cause}") from None
