"""parsicnv compare"""

import argparse
from pathlib import Path

import polars as pl

from parsicnv.analysis.comparison import compare
from parsicnv.cli import studies
from parsicnv.cli.console import emit
from parsicnv.cli.flags import Flags, given
from parsicnv.errors import InputError, listed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="FIRST", help=studies.CALLS_HELP)
    parser.add_argument("second", type=Path, metavar="SECOND", help="likewise; it may be the same")
    parser.add_argument(
        "--samples", nargs=2, metavar="NAME", help="one sample of each; by default they pair by name"
    )
    studies.add_call_options(parser)
    add = Flags(parser, "compare", compare).add
    add("overlap", "how much of a call the other side must cover", metavar="SHARE")
    add("slack", "lengthen the other side's calls at both ends", metavar="BASES")
    studies.add_table_choice(parser, ("summary", "calls"), "summary")


def run(args: argparse.Namespace) -> None:
    paths, samples = (args.first, args.second), args.samples or (None, None)
    first, second = (_segments(path, sample, args) for path, sample in zip(paths, samples, strict=True))
    comparison = compare(first, second, **given(args, "compare"))
    emit(getattr(comparison, args.table or "summary"), args.output)


def _segments(path: Path, sample: str | None, args: argparse.Namespace) -> pl.DataFrame:
    segments = studies.read_calls(path, args)
    if sample is not None and sample not in (names := segments["sample"].unique(maintain_order=True)):
        raise InputError(f"{path} has no sample {sample}; it has {listed(names)}")
    return segments if sample is None else segments.filter(sample=sample)
