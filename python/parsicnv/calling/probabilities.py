"""Keeps a model's probabilities true to what calling knows and the model did not.

The probes' probabilities are changed in place where they are arrays, as copies would double their memory.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from parsicnv.calling.states import signed_states
from parsicnv.data.frames import PROBABILITIES
from parsicnv.data.sample import Floats, RivalBaseline, Sample
from parsicnv.methods.segmentation import Codes, Segmentation


def with_states(segments: Segmentation, states: Codes) -> Segmentation:
    """Where a level has overruled the model's state, the two states trade their probabilities."""
    own = segments.states
    if own is not None and not np.array_equal(own, states) and (columns := _probabilities(segments)):
        for at in np.flatnonzero(own != states):
            probes = slice(segments.starts[at], segments.stops[at])
            before, after = columns[own[at]][probes], columns[states[at]][probes]
            before[:], after[:] = after.copy(), before.copy()
        segments = _with_probabilities(segments, columns)
    return replace(segments, states=states)


def with_rival(sample: Sample, segments: Segmentation, levels: Floats, rival: RivalBaseline) -> Segmentation:
    """Mixes in the states that the segments would have if the rival were the baseline."""
    from_rival, share = levels - rival.distance, rival.probability
    rival_states = signed_states(from_rival, np.abs(from_rival) > abs(rival.distance) / 2)
    if "confidence" in segments.segment_columns:
        own = pl.Series(segments.segment_columns["confidence"])
        mixed = own * (1 - share) + pl.Series(share * (rival_states == segments.states), dtype=own.dtype)
        segments = replace(segments, segment_columns={**segments.segment_columns, "confidence": mixed})
    if columns := _probabilities(segments):
        for state, column in enumerate(columns):
            column *= 1 - share
            np.add(
                column, share, out=column, where=segments.per_probe(rival_states == state, len(sample), False)
            )
        segments = _with_probabilities(segments, columns)
    return segments


def _probabilities(segments: Segmentation) -> list[Floats]:
    """Each state's probability at the probes, if the model gives it, as an array that may be changed."""
    columns = [segments.probe_columns[name] for name in PROBABILITIES if name in segments.probe_columns]
    return [np.require(column, requirements="W") for column in columns]


def _with_probabilities(segments: Segmentation, columns: list[Floats]) -> Segmentation:
    changed = {
        name: pl.Series(column, nan_to_null=True) if np.isnan(column).any() else column
        for name, column in zip(PROBABILITIES, columns, strict=True)
    }
    return replace(segments, probe_columns={**segments.probe_columns, **changed})
