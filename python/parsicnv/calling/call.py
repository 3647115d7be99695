"""The entry to the calling stage."""

from dataclasses import replace
from typing import cast

import polars as pl

from parsicnv.calling.copy_numbers import copy_numbers, stated_tumour
from parsicnv.calling.frames import named_after, probe_frame, sample_frame, segment_frame
from parsicnv.calling.probabilities import with_rival, with_states
from parsicnv.calling.quality import qc_flags, quality_figures
from parsicnv.calling.states import classes_of, states_of
from parsicnv.data.facts import Tumour
from parsicnv.data.sample import Floats, Sample
from parsicnv.methods.base import Model
from parsicnv.methods.segmentation import Codes, Columns, Segmentation
from parsicnv.results.result import Result


def call_segments(probes: pl.DataFrame, sample: Sample, segments: Segmentation, method: str) -> Result:
    """Says what each segment's level means. `probes` and `sample` are what `prepare` gave."""
    levels = segments.levels(sample)
    states = states_of(sample, segments, levels)
    tumour = segments.tumour or stated_tumour(sample.facts)
    segments = replace(segments, segment_columns=_meanings(sample, segments, states, levels, tumour))
    segments = with_states(segments, states).trimmed(sample).widened(sample)
    # A fit of purity and ploidy has weighed the baselines itself.
    rival = None if segments.tumour or segments.shift else sample.rival
    if rival:
        segments = with_rival(sample, segments, levels, rival)

    called = segment_frame(sample, segments, states, levels)
    summary = {
        "sample": sample.name,
        "method": method,
        **quality_figures(sample, segments, called),
        "rival_shift": rival and sample.shift + rival.distance,
        "rival_probability": rival and rival.probability,
        "sex": sample.sex,
        **({"purity": float(tumour.purity), "ploidy": float(tumour.ploidy)} if tumour else {}),
        **segments.summary,
    }
    summary["qc_flags"] = qc_flags(summary, sample.flags + segments.flags)
    return Result(
        called,
        probe_frame(probes, sample, segments, states),
        sample_frame(summary),
        {sample.name: cast(Model, segments.model)} if segments.model else {},
        {name: named_after(sample, table) for name, table in segments.tables.items()},
    )


def _meanings(
    sample: Sample, segments: Segmentation, states: Codes, levels: Floats, tumour: Tumour | None
) -> Columns:
    """The method's columns of the segments, with those that say what each level means."""
    classes, sequences = classes_of(states, levels), sample.sequence_of(segments.starts)
    if "class" in segments.segment_columns:
        # A method's own class stands where its state does.
        own = pl.Series(segments.segment_columns["class"]).cast(pl.String).cast(classes.dtype)
        classes = own.zip_with(pl.Series(states == segments.states), classes)
    columns = {"class": classes, **segments.segment_columns} | {"class": classes}
    if tumour and "copy_number" not in columns:
        columns["copy_number"] = copy_numbers(tumour, levels, sample.normal_copies[sequences])
    if sample.normal_levels is not None:
        columns["normal_log2"] = sample.normal_levels[sequences]
    return columns
