"""The kinds of `parsicnv plot`, and how each reads what it draws."""

from collections.abc import Callable
from pathlib import Path
from typing import Final, NamedTuple

import polars as pl

from parsicnv.counts.coverage import is_alignment_file
from parsicnv.errors import InputError
from parsicnv.files.tsv import from_text
from parsicnv.io import ReadOptions, read_input, read_table
from parsicnv.io.read.advice import advising_flags
from parsicnv.io.read.formats.base import Traits
from parsicnv.io.read.formats.registry import holds_segments
from parsicnv.io.read.scales import to_log2
from parsicnv.io.read.segments import read_segment_file
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import Source, naming_file
from parsicnv.methods.registry import load_model
from parsicnv.plot.inputs import MAX_STACKED, choose
from parsicnv.results.folder import ResultFolder, load_result
from parsicnv.results.result import Result, stack


class Request(NamedTuple):
    path: Path
    samples: list[str] | None
    reading: ReadOptions
    """How to read a file of probes or segments."""


def _profile(request: Request) -> object:
    if request.path.is_dir():
        return _result(request)
    if _is_segment_file(request):
        segments = _segments(request)
        return segments if "n_probes" in segments.columns else segments.with_columns(n_probes=0)
    probes = read_input(request.path, request.reading).probes
    if "log2" not in probes.columns:
        raise InputError(f"{request.path} holds coverage; give it to `parsicnv call`, and plot the result")
    return probes


def _is_segment_file(request: Request) -> bool:
    # A pipe can be read only once, so it is taken for probes.
    if request.reading.format or not request.path.is_file() or is_alignment_file(request.path):
        return False
    with advising_flags(), naming_file(request.path):
        table = open_table(Source.of(request.path), sheet=request.reading.sheet)
        return holds_segments(Traits(table, request.path))


def _segments(request: Request) -> pl.DataFrame:
    with advising_flags():
        segments = read_segment_file(request.path, request.reading).segments
    if "log2" in segments.columns or "copy_number" not in segments.columns:
        return segments
    return segments.with_columns(log2=to_log2(pl.col("copy_number"), "copies"))


def _result(request: Request) -> object:
    return load_result(request.path, choose(ResultFolder(request.path).names, request.samples, MAX_STACKED))


def _cohort(request: Request) -> object:
    """The segments and figures of all samples. The plots of a cohort need none of their probes."""
    if not request.path.is_dir():
        return _segments(request)
    folder = ResultFolder(request.path)
    # A filter marks the probes of the calls that it leaves out, for which the segments stand in.
    return Result(folder.segments, folder.segments, folder.samples)


def _cohort_or_track(request: Request) -> object:
    is_track = request.path.is_file() and {"loss", "gain"} <= set(_table(request).columns)
    return _table(request) if is_track else _cohort(request)


def _bias(request: Request) -> object:
    folder = ResultFolder(request.path)
    samples = folder.samples
    rows = samples.iter_rows(named=True)
    curves = [folder.frame(row["sample"], "bias") for row in rows if row.get("noise_before") is not None]
    return Result(pl.DataFrame(), pl.DataFrame(), samples, tables={"bias": stack(curves)} if curves else {})


def _model(request: Request) -> object:
    return _result(request) if request.path.is_dir() else load_model(request.path)


def _table(request: Request) -> pl.DataFrame:
    if request.path.is_dir():
        raise InputError(f"{request.path} is a folder, and this plot needs a table; see parsicnv plot --help")
    return read_table(request.path).select(from_text(pl.all()))


class Kind(NamedTuple):
    summary: str
    read: Callable[[Request], object]
    draws_calls: bool = False
    compares: bool = False
    """Whether it takes several sources."""


KINDS: Final = {
    "genome": Kind("DIR, probes or segments, along all chromosomes", _profile, draws_calls=True),
    "region": Kind("the same on --region, with probabilities, bands and genes", _profile, draws_calls=True),
    "stack": Kind("several of these, one above the other", _profile, draws_calls=True, compares=True),
    "frequency": Kind(
        "DIR, segments, or the track of `parsicnv frequency`", _cohort_or_track, draws_calls=True
    ),
    "heatmap": Kind("DIR or segments, with a row for each sample", _cohort, draws_calls=True),
    "bias": Kind("bias and noise before and after normalising, of DIR", _bias),
    "purity": Kind("the fit over purity and ploidy, where DIR estimated them", _result),
    "histogram": Kind("DIR or probes, under the fitted emissions", _profile),
    "known": Kind("their log-ratios in the changes of --truth, beside the rest", _profile),
    "tree": Kind("the state-context tree of DIR or a model file", _model),
    "scores": Kind("the calls of a DIR of the method hmm, by length and level", _cohort, draws_calls=True),
    "densities": Kind("the posterior of a DIR of the method bayes", _result),
    "traces": Kind("its chains", _result),
    "events": Kind("its events", _result),
    "roc": Kind("one or more tables of `parsicnv evaluate --table roc`", _table, compares=True),
    "thresholds": Kind("those of `parsicnv evaluate --table thresholds`", _table, compares=True),
    "accuracy": Kind("the table of `parsicnv sweep`, against the leaves", _table),
    "pacf": Kind("the table of `parsicnv pacf`", _table),
    "enrichment": Kind("the table of `parsicnv enrich`", _table),
}
