"""Where a table's bytes come from: a file, a gzipped file, a pipe or a workbook."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, cast

import polars as pl

from parsicnv.errors import InputError
from parsicnv.runtime.forks import refuse_dead_pool

FilePath = str | os.PathLike[str]

MAX_BYTES = 32 * 2**30
MAX_LINE = 16 * 2**20

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PIECE = 2**24


@contextmanager
def naming_file(path: FilePath) -> Iterator[None]:
    """Makes whatever goes wrong in reading an `InputError` that starts with the file's name."""
    refuse_dead_pool()
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of one file; got a {type(path).__name__}")
    if "\0" in str(path):
        raise InputError(f"{path!r} cannot be a file's name")
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (
        OSError,
        EOFError,
        zlib.error,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: cannot be read: {cause}") from None


@dataclass(frozen=True)
class Source:
    """A file on disk or bytes in memory. `lines_before` counts the lines above a part of a larger file."""

    content: Path | bytes
    lines_before: int = 0

    @classmethod
    def of(cls, path: FilePath) -> Self:
        file = Path(path).expanduser()
        if file.is_dir():
            raise InputError("this is a folder; name the files in it")
        if not file.is_file():
            # A pipe can be read only once.
            with file.open("rb") as pipe:
                return cls(_read_all(pipe))
        _check_size(file.stat().st_size)
        return cls(file.absolute())

    @property
    def is_parquet(self) -> bool:
        return self._magic() == _PARQUET

    @property
    def is_workbook(self) -> bool:
        return self._magic() in _WORKBOOKS

    def lines(self) -> Iterator[str]:
        """The lines as text, with their ends."""
        with io.TextIOWrapper(self._unpacked(), "utf-8-sig", errors="replace", newline="") as text:
            while line := text.readline(MAX_LINE):
                if "\0" in line:
                    raise InputError(
                        "this is not UTF-8 text; export a binary file as a table, or save UTF-16 as UTF-8"
                    )
                if len(line) == MAX_LINE:
                    raise InputError(f"a line is longer than the limit of {MAX_LINE // 2**20} MiB")
                yield line

    def ending(self) -> bytes:
        """The last bytes, as they are stored."""
        with self._raw() as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - 4))
            return stream.read()

    def read(self) -> bytes:
        with self._unpacked() as stream:
            return _read_all(stream)

    def sheets(self, only: str | None) -> "dict[str, Source]":
        """A workbook's sheets as tab-separated text, with a line for each row."""
        import fastexcel

        try:
            book = fastexcel.read_excel(self.content)
            if only is not None and only not in book.sheet_names:
                raise InputError(f"there is no sheet {only!r}; the sheets are: {', '.join(book.sheet_names)}")
            sheets = {
                name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
                for name in ([only] if only else book.sheet_names)
            }
        except fastexcel.FastExcelError:
            raise InputError("this is a damaged workbook, or an archive that must be unpacked") from None
        one_line = pl.all().str.replace_all(r"\s+", " ")
        return {
            name: Source(cells.select(one_line).write_csv(separator="\t", include_header=False).encode())
            for name, cells in sheets.items()
            if not cells.is_empty()
        }

    def _raw(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def _magic(self) -> bytes:
        with self._raw() as stream:
            return stream.read(4)

    def _unpacked(self) -> IO[bytes]:
        if not self._magic().startswith(_GZIP):
            return self._raw()
        return cast(IO[bytes], gzip.open(self.content if isinstance(self.content, Path) else self._raw()))


def stem(path: FilePath) -> str:
    """A file's name without its type and `.gz`."""
    name = Path(os.fsencode(path).decode(errors="backslashreplace"))
    return (name.with_suffix("") if name.suffix.lower() in (".gz", ".bgz") else name).stem


def _read_all(stream: IO[bytes]) -> bytes:
    whole = io.BytesIO()
    while piece := stream.read(_PIECE):
        whole.write(piece)
        _check_size(whole.tell())
    return whole.getvalue()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**30} GiB; split it by sample")
