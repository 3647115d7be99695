"""From bytes to typed columns. Nothing here knows what a column means."""

from parsicnv.io.table.base import Table, Wanted
from parsicnv.io.table.cells import Kind
from parsicnv.io.table.errors import FilePath, NeedsOptionError, naming_file
from parsicnv.io.table.source import Source, stem

__all__ = [
    "FilePath",
    "Kind",
    "NeedsOptionError",
    "Source",
    "Table",
    "Wanted",
    "naming_file",
    "stem",
]
