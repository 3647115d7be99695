"""Output that appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".parsicnv-draft-"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path with the same suffix to write to, which becomes `path` if the block succeeds."""
    target = Path(path)
    if target.exists() and not target.is_file():
        # A device or pipe, such as /dev/stdout, is written in place; a folder fails with its own error.
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{DRAFT_PREFIX}{os.urandom(6).hex()}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)
