"""The flags that leave calls out, which every export and analysis takes."""

import argparse
import re
from pathlib import Path

import polars as pl

from parsicnv.analysis.filters import filter_calls
from parsicnv.cli.flags import Flags, given
from parsicnv.io import read_features
from parsicnv.results.result import Result

_UNITS = {"": 1, "k": 10**3, "m": 10**6}


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    add = Flags(parser.add_argument_group("calls to leave out"), "filter").add
    add("min_size", "those shorter than this, such as 5000, 50kb or 1Mb", type=bases, metavar="BASES")
    add("min_probes", "those on fewer probes or bins", type=int)
    add("min_confidence", "those with a lower confidence, from 0 to 1", type=float)
    add("exclude", "those that lie at least half in these regions", type=Path, metavar="BED")


def filtered[Filtered: (Result, pl.DataFrame)](calls: Filtered, args: argparse.Namespace) -> Filtered:
    """The result or segments without the calls that the flags leave out."""
    options = given(args, "filter")
    if isinstance(options.get("exclude"), Path):
        # A cohort is filtered one sample at a time, and the regions are read for the first.
        options["exclude"] = vars(args)["filter.exclude"] = read_features(options["exclude"])
    return filter_calls(calls, **options) if options else calls


def bases(text: str) -> int:
    if not (size := re.fullmatch(r"([0-9.e]+) ?([km]?)(bp?)?", text.lower())):
        raise ValueError(text)
    return round(float(size[1]) * _UNITS[size[2]])
