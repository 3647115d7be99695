"""Reading and writing files."""

from parsicnv.io.exports import export
from parsicnv.io.features import read_features
from parsicnv.io.formats import FORMATS
from parsicnv.io.options import ReadOptions
from parsicnv.io.probes import read_input, read_probes
from parsicnv.io.reading import Reading
from parsicnv.io.segments import read_segments
from parsicnv.io.table import read_table

__all__ = [
    "FORMATS",
    "ReadOptions",
    "Reading",
    "export",
    "read_features",
    "read_input",
    "read_probes",
    "read_segments",
    "read_table",
]
