"""The entry to the calling stage."""

from dataclasses import replace

import polars as pl

from parsicnv.calling.copy_numbers import copy_numbers, stated_tumour
from parsicnv.calling.frames import named_after, probe_frame, segment_frame
from parsicnv.calling.quality import qc_flags, quality_figures
from parsicnv.calling.states import classes_of, states_of
from parsicnv.data.sample import Sample
from parsicnv.methods.segmentation import Segmentation
from parsicnv.results.result import Result


def call_segments(probes: pl.DataFrame, sample: Sample, segments: Segmentation, method: str) -> Result:
    """Says what each segment's level means. `probes` and `sample` are what `prepare` gave."""
    levels = segments.levels(sample)
    states = states_of(segments, levels)
    segments = replace(segments, states=states).trimmed(sample).widened(sample)
    columns = {"class": classes_of(states, levels), **segments.segment_columns}
    tumour = segments.tumour or stated_tumour(sample.facts)
    if tumour and "copy_number" not in columns:
        normal_copies = sample.normal_copies[sample.sequence_of(segments.starts)]
        columns["copy_number"] = copy_numbers(tumour, levels, normal_copies)
    called = segment_frame(sample, replace(segments, segment_columns=columns), states, levels)

    summary = {"sample": sample.name, "method": method, **quality_figures(sample, segments, called)}
    summary["sex"] = sample.sex
    if tumour:
        summary |= {"purity": float(tumour.purity), "ploidy": float(tumour.ploidy)}
    figures = pl.DataFrame([summary | dict(segments.summary)], schema_overrides={"sex": pl.String})
    return Result(
        called,
        probe_frame(probes, sample, segments, states),
        figures.with_columns(qc_flags=pl.lit(qc_flags(figures, segments.flags))),
        {sample.name: segments.model} if segments.model else {},
        {name: named_after(sample, table) for name, table in segments.tables.items()},
    )
