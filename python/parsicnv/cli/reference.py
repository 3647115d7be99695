"""parsicnv reference"""

import argparse
from pathlib import Path

from parsicnv.cli.console import ProgressBar, say
from parsicnv.cli.flags import Flags
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.settings import (
    add_coverage_options,
    add_sex_chromosome_options,
    add_threads_option,
    chosen_genome,
    coverage_options,
)
from parsicnv.data.facts import SEXES
from parsicnv.pipeline.inputs import InputReader


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s NORMAL... -o FILE [options]"
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="NORMAL",
        help="BAM or CRAM files, or counts, depths or log-ratios",
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="the reference")
    flags = Flags(parser, "genome")
    add_sex_chromosome_options(flags)
    flags.add("reference_sex", "of all normals, where the data cannot tell it", choices=SEXES, type=str.lower)
    add_threads_option(parser)
    add_coverage_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    reader = InputReader(reading_options(args), coverage_options(args))
    with ProgressBar("making the reference") as progress:
        reference = reader.reference_of(args.inputs, chosen_genome(args), args.threads, progress)
    reference.save(args.output)
    say(reference.describe())
    say(f"wrote {args.output}: use it with `parsicnv call --reference`")
