"""parsicnv fit"""

import argparse
from pathlib import Path

from parsicnv.cli.console import ProgressBar, say
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.settings import (
    add_coverage_options,
    add_genome_options,
    add_method_options,
    add_reference_option,
    add_threads_option,
    chosen_genome,
    chosen_method,
    coverage_options,
)
from parsicnv.pipeline.cohort import fit_files

_METHODS = ("auto", "phmm", "hmm")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... -o JSON [--method NAME] [options]"
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="BAM or CRAM files, counts, or log-ratios"
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="JSON", help="the model file")
    parser.add_argument("--method", choices=_METHODS, help="by default auto, or phmm if --order is given")
    add_reference_option(parser)
    add_threads_option(parser)
    add_coverage_options(parser)
    add_reading_options(parser)
    add_genome_options(parser)
    add_method_options(parser, _METHODS)


def run(args: argparse.Namespace) -> None:
    with ProgressBar("training") as progress:
        model = fit_files(
            args.inputs,
            chosen_method(args),
            genome=chosen_genome(args),
            reading=reading_options(args),
            coverage=coverage_options(args),
            reference=args.reference,
            threads=args.threads,
            progress=progress,
            on_reading=say,
        )
    model.save(args.output)
    say(f"{model!r}\nwrote {args.output}: apply it with `parsicnv call --model`")
