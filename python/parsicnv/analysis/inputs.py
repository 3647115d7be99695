"""Checks what users pass to the analyses, and brings it into one form."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from parsicnv.calling.states import CLASSES, classes_of
from parsicnv.data.chromosomes import chrom_key, natural_order
from parsicnv.data.frames import (
    GAIN,
    LOSS,
    NEUTRAL,
    PROBABILITIES,
    STATE,
    STATES,
    UNNAMED_SAMPLE,
    Probes,
    require_columns,
)
from parsicnv.data.intervals import MAX_POSITION, Axis, Spans
from parsicnv.data.probes import as_frame, as_probes, split_samples
from parsicnv.data.sample import Indices
from parsicnv.errors import InputError, listed
from parsicnv.results.result import Result

# A result, or any tool's segments: `chrom`, `start`, `end`, `state` and perhaps `sample`.
type Calls = Result | pl.DataFrame
CHANGES = {"loss": LOSS, "gain": GAIN}

_PLACE = {"chrom": pl.String(), "start": pl.Int64(), "end": pl.Int64()}


def as_regions(regions: Any, what: str) -> pl.DataFrame:
    """The frame with a checked `chrom`, `start` and `end`."""
    if not isinstance(regions, pl.LazyFrame) and not hasattr(regions, "columns"):
        raise InputError(f"{what} must be a frame with chrom, start and end; got {type(regions).__name__}")
    frame = as_frame(regions)
    require_columns(frame, _PLACE, what)
    frame = frame.with_columns(_filled(frame[name], kind, what) for name, kind in _PLACE.items())
    start, end = frame["start"], frame["end"]
    if (wrong := (start < 0) | (end < start) | (end > MAX_POSITION)).any():
        row = wrong.arg_true()[0]
        raise InputError(
            f"{what} run from {start[row]} to {end[row]} in row {row}; "
            f"positions must rise, between 0 and {MAX_POSITION:,}"
        )
    return frame


def as_segments(calls: Calls, what: str = "the segments") -> pl.DataFrame:
    """The segments with a checked `sample` and `state`."""
    segments = as_regions(calls.segments if isinstance(calls, Result) else calls, what)
    if "centered" in segments.columns:
        raise InputError(f"{what} are a result's probes; pass the result, or its segments")
    require_columns(segments, ["state"], what)
    if "sample" not in segments.columns:
        segments = segments.select(pl.repeat(UNNAMED_SAMPLE, pl.len()).alias("sample"), pl.all())
    if segments.schema.get("class") == pl.Enum:
        # Results of the first release have fewer classes, and could not be joined with others.
        segments = segments.with_columns(pl.col("class").cast(pl.String).cast(pl.Enum(CLASSES), strict=False))
    return segments.with_columns(
        _filled(segments["sample"], pl.String(), what), _filled(segments["state"], STATE, what)
    )


def state_codes(states: pl.Series, what: str = "the segments") -> Indices:
    return _filled(states, STATE, what).to_physical().to_numpy().astype(np.int64)


def by_sample(frame: pl.DataFrame) -> dict[str, pl.DataFrame]:
    return {part["sample"][0]: part for part in split_samples(frame)}


def pair_samples(first: Collection[str], second: Collection[str], what: str) -> dict[str, str]:
    """The samples of the same name; or, where each side has only one, those two."""
    if len(first) == len(second) == 1:
        return dict(zip(first, second, strict=True))
    if shared := {name: name for name in first if name in second}:
        return shared
    raise InputError(f"{what} have no sample in common: {listed(first)} against {listed(second)}")


def on_same_chromosomes(first: pl.DataFrame, second: pl.DataFrame, what: str | None) -> pl.DataFrame:
    """`second`, with X and Y named as `first` names them where one of the two numbers them 23 and 24.

    Args:
        what: Names the two in the error if they share no chromosome. None allows that.
    """
    mine, theirs = ({chrom_key(name): name for name in frame["chrom"].unique()} for frame in (first, second))
    renamed = {theirs[letter]: mine[number] for number, letter in _numbered_sex_chromosomes(mine, theirs)}
    renamed |= {theirs[number]: mine[letter] for number, letter in _numbered_sex_chromosomes(theirs, mine)}
    if what and mine and theirs and not renamed and mine.keys().isdisjoint(theirs):
        found = " against ".join(listed(natural_order(names.values())) for names in (mine, theirs))
        raise InputError(f"{what} have no chromosome in common: {found}")
    return second.with_columns(pl.col("chrom").replace(renamed)) if renamed else second


def _numbered_sex_chromosomes(numbered: Collection[str], lettered: Collection[str]) -> list[tuple[str, str]]:
    # Human files count up to 26, for the pseudoautosomal regions and the mitochondria. Others have an
    # autosome 23.
    if "23" in lettered or any(key.isdecimal() and int(key) > 26 for key in numbered):
        return []
    pairs = (("23", "x"), ("24", "y"))
    return [
        (n, letter) for n, letter in pairs if n in numbered and letter in lettered and letter not in numbered
    ]


def in_genome_order(regions: pl.DataFrame, *ties: str) -> pl.DataFrame:
    order = pl.Enum(natural_order(regions["chrom"].unique()))
    return regions.sort(pl.col("chrom").cast(order), "start", *ties)


def with_class(segments: pl.DataFrame) -> pl.DataFrame:
    """The segments with `log2` and `class`, which those of other tools may lack."""
    level = segments.get_column("log2", default=pl.repeat(None, segments.height, eager=True))
    level = level.cast(pl.Float64, strict=False).alias("log2")
    by_level = classes_of(state_codes(segments["state"]).astype(np.uint8), level.to_numpy())
    own = segments.get_column("class", default=by_level).cast(pl.String).cast(by_level.dtype, strict=False)
    return segments.with_columns(level, own.fill_null(by_level).alias("class"))


def only_extreme(segments: pl.DataFrame) -> pl.DataFrame:
    """The segments, with every state neutral but those of deep losses and amplifications."""
    is_extreme = with_class(segments)["class"].is_in(["deep_loss", "amplification"])
    return segments.with_columns(state=pl.when(is_extreme).then("state").otherwise(pl.lit("neutral", STATE)))


@dataclass(frozen=True, eq=False)
class CalledProbes:
    """One sample's probes that have a value, in the order of the axis, with what was called on them."""

    sample: str
    frame: pl.DataFrame
    spans: Spans
    segments: pl.DataFrame
    segment: Indices
    """Each probe's row in `segments`, or -1."""
    state: Indices


class Measured:
    """Segments with their probes: a result's own, or others, which take their segment's state."""

    def __init__(self, calls: Calls, probes: Probes | None) -> None:
        segments = as_segments(calls)
        if probes is not None:
            # What an earlier result left in the frame says nothing about these segments.
            frame = as_probes(probes).drop("state", *PROBABILITIES, strict=False)
        elif isinstance(calls, Result):
            frame = calls.probes
        else:
            raise InputError(
                "this needs the probes too: give a whole result, or the probes beside the segments"
            )
        self.probes = as_regions(frame, "the probes").filter(pl.col("log2").is_finite())
        if self.probes.is_empty():
            raise InputError("no probe has a log-ratio")
        self.probes = on_same_chromosomes(segments, self.probes, "the segments and the probes")
        self._probes_of = by_sample(self.probes)
        self._segments_of = by_sample(segments) or dict.fromkeys(self._probes_of, segments)
        self.samples = pair_samples(self._segments_of, self._probes_of, "the segments and the probes")

    def called_probes(self, sample: str, axis: Axis) -> CalledProbes:
        probes, segments = self._probes_of[self.samples[sample]], self._segments_of[sample]
        spans = axis.place(probes)
        if np.any(spans.start[1:] < spans.start[:-1]):
            order = spans.order()
            probes, spans = probes[order], spans[order]
        segment = spans.first_overlap(axis.place(segments))
        if "state" in probes.columns:
            state = state_codes(probes["state"])
        else:
            state = np.append(state_codes(segments["state"]), NEUTRAL)[segment]
        return CalledProbes(sample, probes, spans, segments, segment, state)


def _filled(column: pl.Series, kind: pl.DataType, what: str) -> pl.Series:
    plain = column if column.dtype == kind or kind.is_numeric() else column.cast(pl.String)
    typed = plain.cast(kind, strict=False)
    if typed.has_nulls():
        row = typed.is_null().arg_true()[0]
        found = f"no {column.name}" if column[row] is None else f"the {column.name} {column[row]!r}"
        hint = f"; the states are {', '.join(STATES)}" * (kind == STATE)
        raise InputError(f"{what} have {found} in row {row}{hint}")
    return typed
