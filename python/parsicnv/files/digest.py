"""Checksums, by which a run tells a changed input or a damaged result."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

_END_BYTES = 2**16

_started: dict[Path, Future[str]] = {}


def file_digest(path: Path) -> str:
    """The SHA-256 of the file."""
    return started.result() if (started := _started.pop(path, None)) else _sha256(path)


@contextmanager
def digesting_ahead(paths: Iterable[Path]) -> Iterator[None]:
    """Works these digests out on another core, while a command is still loading its libraries."""
    background = ThreadPoolExecutor(1)
    _started.update({path: background.submit(_sha256, path) for path in paths if path.is_file()})
    try:
        yield
    finally:
        _started.clear()
        background.shutdown(wait=False, cancel_futures=True)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(path: Path) -> str:
    """Stands in for the digest of reads or a genome, which would take as long as the work on them.

    It is made of the file's size, the time of its last change, and its two ends.
    """
    status = path.stat()
    with path.open("rb") as file:
        head = file.read(_END_BYTES)
        file.seek(max(status.st_size - _END_BYTES, 0))
        ends = hashlib.sha256(head + file.read()).hexdigest()
    return json_digest([status.st_size, status.st_mtime_ns, ends])


def json_digest(content: object) -> str:
    """The SHA-256 of plain JSON values."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
