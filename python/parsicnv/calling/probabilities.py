"""Keeps a model's probabilities true to what calling knows and the model did not."""

from dataclasses import replace

import numpy as np
import polars as pl

from parsicnv.calling.states import signed_states
from parsicnv.data.frames import NEUTRAL, PROBABILITIES
from parsicnv.data.sample import Floats, RivalBaseline, Sample
from parsicnv.methods.segmentation import Codes, Segmentation


def with_states(sample: Sample, segments: Segmentation, states: Codes) -> Segmentation:
    """Where a level has overruled the model's state, the two states trade their probabilities."""
    if segments.states is None or np.array_equal(segments.states, states):
        return replace(segments, states=states)
    columns = dict(segments.probe_columns)
    if PROBABILITIES[0] in columns:
        before, after = (
            segments.per_probe(codes, len(sample), NEUTRAL) for codes in (segments.states, states)
        )
        probes = np.flatnonzero(before != after)
        table = np.array([pl.Series(columns[name]).gather(probes).to_numpy() for name in PROBABILITIES])
        old, new, each = before[probes], after[probes], np.arange(len(probes))
        table[old, each], table[new, each] = table[new, each], table[old, each]
        for name, row in zip(PROBABILITIES, table, strict=True):
            columns[name] = pl.Series(columns[name]).clone().scatter(probes, pl.Series(row, nan_to_null=True))
    return replace(segments, states=states, probe_columns=columns)


def with_rival(sample: Sample, segments: Segmentation, levels: Floats, rival: RivalBaseline) -> Segmentation:
    """Mixes in the states that the segments would have if the rival were the baseline."""
    from_rival = levels - rival.distance
    rival_states = signed_states(from_rival, np.abs(from_rival) > abs(rival.distance) / 2)
    share, segment_columns, probe_columns = (
        rival.probability,
        dict(segments.segment_columns),
        dict(segments.probe_columns),
    )
    if "confidence" in segment_columns:
        agrees = pl.Series(share * (rival_states == segments.states))
        segment_columns["confidence"] = pl.Series(segment_columns["confidence"]) * (1 - share) + agrees
    for state, name in enumerate(PROBABILITIES):
        if name in probe_columns:
            by_rival = pl.Series(segments.per_probe(share * (rival_states == state), len(sample), 0))
            probe_columns[name] = pl.Series(probe_columns[name]) * (1 - share) + by_rival
    return replace(segments, segment_columns=segment_columns, probe_columns=probe_columns)
