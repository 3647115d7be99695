"""Output that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

DRAFT_PREFIX = ".parsicnv-draft-"


class WriteError(OSError):
    """Output could not be written, as on a full disk."""


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path with the same suffix to write to, which becomes `path` if the block succeeds."""
    target = Path(path)
    if target.exists() and not target.is_file():
        # A device or pipe, such as /dev/stdout, is written in place; a folder fails with its own error.
        yield target
        return
    target = target.resolve()
    draft = draft_beside(target)
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError("it is read-only")
        try:
            yield draft
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def draft_beside(target: Path) -> Path:
    return target.with_name(f"{DRAFT_PREFIX}{os.urandom(6).hex()}{target.suffix}")


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Names the user's path, not the draft's, in the error of a failed write."""
    try:
        yield
    except WriteError:
        raise
    except (OSError, pl.exceptions.ComputeError) as error:
        raise WriteError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
