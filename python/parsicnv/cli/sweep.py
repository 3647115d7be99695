"""parsicnv sweep"""

import argparse
from pathlib import Path

from parsicnv.cli.console import ProgressBar, emit, say
from parsicnv.cli.flags import Flags, given
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.settings import (
    add_genome_options,
    add_method_options,
    add_threads_option,
    chosen_genome,
    method_options,
)
from parsicnv.cli.studies import add_table_choice, add_truth_options, read_truth
from parsicnv.io import read_input
from parsicnv.methods.phmm import PHMM
from parsicnv.pipeline.sweep import sweep


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a file of log-ratios")
    options = Flags(parser, "sweep", sweep)
    options.add("orders", "the orders to train", type=int, nargs="+", metavar="N")
    options.add("log_phis", "the tree priors to train", type=float, nargs="+", metavar="X")
    options.add("restarts", "training runs for each")
    options.add("complete", "train complete trees too")
    parser.add_argument("--best", type=Path, metavar="JSON", help="save the model with the lowest BIC here")
    add_truth_options(parser)
    add_table_choice(parser, ("models", "spread"), "models")
    add_threads_option(parser)
    add_reading_options(parser)
    add_genome_options(parser)
    add_method_options(parser, ["phmm"], skip=("order", "log_phi", "trees", "restarts"))


def run(args: argparse.Namespace) -> None:
    reading = read_input(args.input, reading_options(args))
    say(reading.describe())
    with ProgressBar("training") as progress:
        found = sweep(
            reading.probes,
            **given(args, "sweep"),
            **given(args, "truth"),
            threads=args.threads,
            method=PHMM(**method_options(args)),
            truth=read_truth(args, reading.samples),
            genome=chosen_genome(args),
            progress=progress,
        )
    emit(found.spread if args.table == "spread" else found.table, args.output)
    if args.best:
        found.best.save(args.best)
    say(repr(found))
