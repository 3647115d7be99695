"""Output that appears whole or not at all, and never in the place of an input."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from parsicnv.errors import InputError

DRAFT_PREFIX = ".parsicnv-draft-"

_STREAMS = {"/dev/stdout": "/dev/fd/1", "/dev/stderr": "/dev/fd/2"}
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/([0-9]+)")

# The files that the running command reads, by device and inode, so that links to them count too.
_inputs: set[tuple[int, int]] = set()


class WriteError(OSError):
    """Output could not be written, as on a full disk."""


@contextmanager
def protecting(inputs: Iterable[Path]) -> Iterator[None]:
    """Within the block, `replacing` refuses these files."""
    _inputs.update(filter(None, map(_identity, inputs)))
    try:
        yield
    finally:
        _inputs.clear()


def refuse_input(output: Path) -> None:
    if _identity(output) in _inputs:
        raise InputError(
            f"the output {output} is an input too, and would replace the input; write it elsewhere"
        )


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path with the same suffix to write to, which becomes `path` if the block succeeds."""
    target = Path(path)
    refuse_input(target)
    if descriptor := _DESCRIPTOR.fullmatch(_STREAMS.get(str(target), str(target))):
        with _sending(int(descriptor[1])) as draft:
            yield draft
    elif target.exists() and not target.is_file():
        # A device or a named pipe is written in place. A folder fails with its own error.
        yield target
    else:
        with writing(path), _renaming(target.resolve()) as draft:
            yield draft


def draft_beside(target: Path) -> Path:
    return target.with_name(f"{DRAFT_PREFIX}{os.urandom(6).hex()}{target.suffix}")


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Names the user's path, not the draft's, in the error of a failed write."""
    from polars.exceptions import ComputeError

    try:
        yield
    except WriteError:
        raise
    except (OSError, ComputeError) as error:
        raise WriteError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def _renaming(target: Path) -> Iterator[Path]:
    draft = draft_beside(target)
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


@contextmanager
def _sending(descriptor: int) -> Iterator[Path]:
    """Writes to a stream that is open already. Opening it anew would empty a file that `>>` appends to."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "output")
        yield draft
        with draft.open("rb") as written, open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(written, stream)


def _identity(path: Path) -> tuple[int, int] | None:
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_dev, status.st_ino
