"""The former entry to the calling stage."""

import polars as pl

from parsicnv.calling.call import call_segments
from parsicnv.data.sample import Sample
from parsicnv.methods.segmentation import Segmentation
from parsicnv.results.result import Result


def assemble(probes: pl.DataFrame, sample: Sample, segments: Segmentation, method: str, _: object) -> Result:
    return call_segments(probes, sample, segments, method)
