"""parsicnv annotate"""

import argparse

from parsicnv.analysis.annotation import VIEWS, annotate
from parsicnv.cli import studies
from parsicnv.cli.console import add_table_output, emit
from parsicnv.cli.flags import Flags, given


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_cohort(parser)
    studies.add_features(parser, required=False)
    Flags(parser, "annotate", annotate).add("per", "what a row stands for", choices=VIEWS)
    parser.add_argument("--neutral", action="store_true", help="annotate neutral segments too")
    add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    segments, features = studies.read_cohort(args), studies.read_genes(args)
    emit(annotate(segments, features, neutral=args.neutral, **given(args, "annotate")), args.output)
