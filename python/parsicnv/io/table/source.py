"""Where a table's bytes come from: a file, a compressed file, a pipe or a workbook."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import polars as pl

from parsicnv.errors import InputError
from parsicnv.io.table.errors import FilePath

MAX_BYTES = 32 * 2**30
MAX_BYTES_IN_MEMORY = 4 * 2**30
MAX_LINE = 16 * 2**20

_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_COMPRESSED_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz")
_PARQUET, _XLSX, _XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_CHUNK_BYTES = 2**20
_BYTES_A_LINE = 32
_IN_MEMORY = "for what is unpacked into memory; save it as a plain file, or split it by sample"


@dataclass(frozen=True)
class Source:
    """A file on disk or bytes in memory, neither of them compressed."""

    content: Path | bytes
    lines_before: int = 0
    """Where this is a part of a larger file, the number of lines above it."""

    @classmethod
    def of(cls, path: FilePath) -> Self:
        file = Path(path).expanduser()
        if file.is_dir():
            raise InputError("this is a folder; name the files in it")
        if not file.is_file():
            # A pipe can be read only once.
            with file.open("rb") as pipe:
                return cls(_read_into_memory(pipe))._unpacked()._as_utf8()
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**30} GiB; split it by sample")
        return cls(file.absolute())._unpacked()._as_utf8()

    @property
    def is_parquet(self) -> bool:
        return self.starts_with(_PARQUET)

    @property
    def is_workbook(self) -> bool:
        return self.starts_with(_XLSX, _XLS)

    def starts_with(self, *signatures: bytes) -> bool:
        with self._open() as stream:
            return stream.read(16).startswith(signatures)

    def lines(self) -> Iterator[str]:
        """The lines as text, with their line ends."""
        with io.TextIOWrapper(self._open(), "utf-8-sig", errors="replace", newline="") as text:
            while line := text.readline(MAX_LINE):
                if "\0" in line:
                    raise InputError("this is a binary file, not text; export it as a table")
                if len(line) == MAX_LINE:
                    raise InputError(f"a line is longer than the limit of {MAX_LINE // 2**20} MiB")
                yield line

    def numbered_lines(self) -> pl.DataFrame:
        """The trimmed `text` of each line that is not blank, with its number as `line`."""
        whole = pl.Series("text", [self.read().decode("utf-8-sig", errors="replace")])
        lines = whole.str.replace_all("\r\n?", "\n").str.split("\n").explode().str.strip_chars()
        return lines.to_frame().with_row_index("line", 1).filter(pl.col("text") != "")

    def scattered_lines(self, count: int) -> list[str]:
        """At most `count` lines from evenly spaced places, found without reading what lies between them."""
        lines = []
        with self._open() as stream:
            size, reached = stream.seek(0, os.SEEK_END), 0
            for offset in range(0, size, size // count + 1):
                if offset >= reached:
                    stream.seek(offset)
                    stream.readline(MAX_LINE)
                    reached = stream.tell()
                    lines.append(stream.readline(MAX_LINE).decode(errors="replace"))
        return lines

    def last_bytes(self) -> bytes:
        with self._open() as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - 4))
            return stream.read()

    def read(self) -> bytes:
        if isinstance(self.content, bytes):
            return self.content
        with self._open() as stream:
            return _read_into_memory(stream)

    def sheets(self, only: str | None) -> dict[str, Source]:
        """A workbook's sheets as tab-separated text, with a line for each row."""
        import fastexcel

        if self.starts_with(_XLSX):
            with self._open() as stream, zipfile.ZipFile(stream) as archive:
                _check_fits_in_memory(sum(member.file_size for member in archive.infolist()))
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

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def _unpacked(self) -> Self:
        # Polars would unpack gzip by itself, but to any size, and it aborts when memory runs out.
        for signature, unpack in _UNPACKERS.items():
            if self.starts_with(signature):
                with self._open() as packed, unpack(packed) as stream:
                    return type(self)(_read_into_memory(stream))
        return self

    def _as_utf8(self) -> Self:
        """Excel saves "Unicode text" as UTF-16."""
        if self.starts_with(codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return type(self)(self.read().decode("utf-16").encode())
        return self


def plain_name(path: FilePath) -> str:
    """A file's name without the suffix of its compression."""
    name = Path(os.fsencode(path).decode(errors="backslashreplace"))
    return name.stem if name.suffix.lower() in _COMPRESSED_SUFFIXES else name.name


def stem(path: FilePath) -> str:
    """A file's name without the suffixes of its type and its compression."""
    return Path(plain_name(path)).stem


def _read_into_memory(stream: IO[bytes]) -> bytes:
    whole = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        _check_fits_in_memory(whole.tell() + len(chunk))
        whole.write(chunk)
    content = whole.getvalue()
    # A row takes as much room in columns however short its text is, so the lines have a limit of their own.
    most_lines = _memory_limit() // _BYTES_A_LINE
    if len(content) > most_lines and max(content.count(b"\n"), content.count(b"\r")) > most_lines:
        raise InputError(f"it has more than the limit of {most_lines:,} lines {_IN_MEMORY}")
    return content


def _check_fits_in_memory(size: int) -> None:
    if size > (limit := _memory_limit()):
        raise InputError(f"its content is larger than the limit of {limit // 2**20:,} MiB {_IN_MEMORY}")


def _memory_limit() -> int:
    if sys.platform != "win32":
        import resource

        # Libraries and threads take half of a small address space, and columns need more room than text.
        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            return min(MAX_BYTES_IN_MEMORY, address_space // 32)
    return MAX_BYTES_IN_MEMORY
