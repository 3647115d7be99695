"""Reading and writing files."""

from parsicnv.io.read.features import read_features
from parsicnv.io.read.formats import FORMATS
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.probes import read_input, read_probes
from parsicnv.io.read.reading import Reading
from parsicnv.io.read.segments import read_segments
from parsicnv.io.table.reader import read_table
from parsicnv.io.write.exports import export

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
