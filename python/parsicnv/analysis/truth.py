"""Reference regions, and the labels that they give to probes."""

from collections.abc import Collection

import numpy as np
import polars as pl

from parsicnv.analysis.inputs import (
    CHANGES,
    as_regions,
    as_segments,
    by_sample,
    on_same_chromosomes,
    pair_samples,
    state_codes,
)
from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, STATE, Probes, state_series
from parsicnv.data.intervals import Axis, Spans
from parsicnv.data.probes import as_probes
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError
from parsicnv.options import check_choice, check_number


def label_probes(
    probes: Probes, truth: pl.DataFrame, *, coverage: float = 0.75, state: str | None = None
) -> pl.DataFrame:
    """The probes with `truth`: the state whose regions cover at least `coverage` of each, or else neutral.

    Args:
        truth: Regions with `chrom`, `start`, `end` and `state`. With a `sample` column they apply to those
            samples, and the probes of any other get no label; without one, to all.
        state: `loss` or `gain`: the state of regions that have no such column.
    """
    check_number("coverage", coverage, 0, 1)
    frame, axis = as_regions(as_probes(probes), "the probes"), Axis()
    parts = by_sample(frame.select("sample", "chrom", "start", "end").with_row_index("row"))
    labels = pl.repeat(None, frame.height, dtype=pl.UInt8, eager=True)
    for sample, regions in regions_by_sample(truth, frame, parts, state).items():
        found = label(axis.place(parts[sample]), axis.place(regions), state_codes(regions["state"]), coverage)
        labels.scatter(parts[sample]["row"], state_series(found).to_physical())
    return frame.with_columns(truth=labels.cat.to(STATE))


def regions_by_sample(
    truth: pl.DataFrame, measured: pl.DataFrame, samples: Collection[str], state: str | None
) -> dict[str, pl.DataFrame]:
    """The regions of each sample that has a truth. `measured` holds their probes or calls."""
    regions = as_regions(truth, "the reference regions")
    if state is not None:
        check_choice("state", state, CHANGES)
    if "state" not in regions.columns:
        if state is None:
            raise InputError("the reference regions have no state: say whether their state is loss or gain")
        regions = regions.with_columns(state=pl.lit(state))
    regions = on_same_chromosomes(measured, regions, "the probes or calls and the reference regions")
    checked = as_segments(regions, "the reference regions")
    if "sample" not in regions.columns or regions.is_empty():
        return dict.fromkeys(samples, checked)
    parts = by_sample(checked)
    pairs = pair_samples(samples, parts, "the probes or calls and the reference regions")
    return {sample: parts[other] for sample, other in pairs.items()}


def label(probes: Spans, regions: Spans, states: Indices, coverage: float) -> Indices:
    lost, gained = (probes.covered_by(regions[states == state]) / probes.length for state in (LOSS, GAIN))
    most = np.maximum(lost, gained)
    return np.where((most >= coverage) & (most > 0), np.where(lost >= gained, LOSS, GAIN), NEUTRAL)
