"""parsicnv arms"""

import argparse
from pathlib import Path

from parsicnv.analysis.arms import arms
from parsicnv.cli import studies
from parsicnv.cli.console import add_table_output, emit
from parsicnv.cli.flags import Flags, given
from parsicnv.io import read_features


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_cohort(parser)
    parser.add_argument("--bands", required=True, type=Path, metavar="FILE", help="UCSC's cytobands")
    Flags(parser, "arms", arms).add("overlap", "an arm is called where more of it is", metavar="SHARE")
    add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    emit(arms(studies.read_cohort(args), read_features(args.bands), **given(args, "arms")), args.output)
