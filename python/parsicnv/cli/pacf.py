"""parsicnv pacf"""

import argparse
from pathlib import Path
from typing import cast

import polars as pl

from parsicnv.analysis.autocorrelation import Sampler, pacf
from parsicnv.cli.console import ProgressBar, add_table_output, emit
from parsicnv.cli.flags import Flags, given
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.settings import add_threads_option
from parsicnv.io import read_input
from parsicnv.methods.phmm import PHMM
from parsicnv.pipeline.call import fit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", type=Path, metavar="INPUT", help="a file of probes; its samples are averaged"
    )
    parser.add_argument(
        "--orders",
        type=int,
        nargs="*",
        default=range(6),
        metavar="N",
        help="fit a model of each order; none if the list is empty (default: 0 to 5)",
    )
    add = Flags(parser, "pacf", pacf).add
    add("lags", "the longest distance, in probes")
    add("shuffles", "how many shuffled profiles to average")
    add("seed", "for shuffling, training and sampling")
    add_threads_option(parser)
    add_table_output(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    options = given(args, "pacf")
    methods = [PHMM(order=order, seed=options.get("seed", 0)) for order in dict.fromkeys(args.orders)]
    probes = read_input(args.input, reading_options(args)).probes
    models = (_fitted(probes, method, args.threads) for method in methods)
    emit(pacf(probes, models, **options), args.output)


def _fitted(probes: pl.DataFrame, method: PHMM, threads: int | None) -> Sampler:
    with ProgressBar(f"order {method.order}") as progress:
        return cast(Sampler, fit(probes, method, threads=threads, progress=progress))
