"""The former home of these names, until its last importers have moved."""

from parsicnv.io.read.tables import open_table
from parsicnv.io.table.base import Table, Wanted

__all__ = ["Table", "Wanted", "open_table"]
