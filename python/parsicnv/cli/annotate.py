"""parsicnv annotate"""

import argparse
from pathlib import Path

from parsicnv.analysis.annotation import VIEWS, annotate
from parsicnv.cli import studies
from parsicnv.cli.console import add_table_output, emit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calls", type=Path, nargs="+", metavar="CALLS", help=studies.CALLS_HELP)
    studies.add_features(parser)
    studies.Keywords(parser, annotate).add("per", "what a row stands for", choices=VIEWS)
    parser.add_argument("--neutral", action="store_true", help="annotate neutral segments too")
    studies.add_threshold(parser)
    add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    studies.protect_inputs(args)
    segments = studies.read_all_segments(args.calls, args.threshold)
    features = studies.read_all_features(args.features, args.type)
    emit(annotate(segments, features, per=args.per, neutral=args.neutral), args.output)
