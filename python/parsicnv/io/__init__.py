"""Reading and writing files."""

from parsicnv.io.read.features import read_features
from parsicnv.io.read.formats.counts import group_inputs
from parsicnv.io.read.formats.registry import FORMATS
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.pedigree import read_pedigree
from parsicnv.io.read.probes import read_input, read_probes
from parsicnv.io.read.reading import Reading
from parsicnv.io.read.segments import read_segments
from parsicnv.io.read.tables import read_table
from parsicnv.io.read.tracks import read_track
from parsicnv.io.write.exports import export

__all__ = [
    "FORMATS",
    "ReadOptions",
    "Reading",
    "export",
    "group_inputs",
    "read_features",
    "read_input",
    "read_pedigree",
    "read_probes",
    "read_segments",
    "read_table",
    "read_track",
]
