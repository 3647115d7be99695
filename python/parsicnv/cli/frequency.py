"""parsicnv frequency"""

import argparse
from pathlib import Path

from parsicnv.analysis import annotate, frequency
from parsicnv.cli import studies
from parsicnv.cli.console import emit
from parsicnv.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calls", type=Path, nargs="+", metavar="CALLS", help=studies.CALLS_HELP)
    studies.add_features(parser, required=False)
    studies.add_threshold(parser)
    add = studies.Keywords(parser, frequency).add
    add("overlap", "how much of a feature a sample's calls must cover", metavar="SHARE")
    add("max_q", "regions up to this q are recurrent", metavar="Q")
    add("rotations", "how often to turn each sample's calls", metavar="N")
    add("seed", "for the rotations", metavar="N")
    studies.add_table_choice(parser, ("track", "regions", "features"), "features if given, else track")


def run(args: argparse.Namespace) -> None:
    studies.protect_inputs(args)
    table = args.table or ("features" if args.features else "track")
    if table == "features" and not args.features:
        raise InputError("the table features needs --features")
    segments = studies.read_all_segments(args.calls, args.threshold)
    features = studies.read_all_features(args.features, args.type) if args.features else None
    options = studies.keywords(args, "overlap max_q rotations seed")
    if table == "features":
        # This table has no q.
        options["rotations"] = 1
    found = getattr(frequency(segments, features, **options), table)
    if table != "features" and features is not None:
        found = annotate(found, features, per="segment")
    emit(found, args.output)
