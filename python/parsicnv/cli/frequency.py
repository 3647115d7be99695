"""parsicnv frequency"""

import argparse

from parsicnv.analysis.annotation import annotate
from parsicnv.analysis.recurrence import frequency
from parsicnv.cli import studies
from parsicnv.cli.console import emit
from parsicnv.cli.flags import Flags, given
from parsicnv.results.folder import ResultFolder


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_cohort(parser)
    studies.add_features(parser, required=False)
    add = Flags(parser, "frequency", frequency).add
    add("extreme", "count deep losses and amplifications alone")
    add("n_samples", "the cohort's size, for a list that lacks the samples without calls", type=int)
    add("overlap", "how much of a feature a sample's calls must cover", metavar="SHARE")
    add("max_q", "regions up to this q are recurrent", metavar="Q")
    add("rotations", "how often to shift each sample's calls around the genome")
    add("seed", "for the rotations")
    studies.add_table_choice(parser, ("track", "regions", "features"), "features if given, else track")


def run(args: argparse.Namespace) -> None:
    table = args.table or ("features" if args.features else "track")
    segments, options = studies.read_cohort(args), given(args, "frequency")
    if all(path.is_dir() for path in args.calls):
        options.setdefault("n_samples", sum(len(ResultFolder(path).names) for path in args.calls))
    if table == "features":
        # This table has no q, so it needs no rotations.
        options["rotations"] = 1
        found = frequency(segments, studies.read_genes(args), **options).features
    else:
        found = getattr(frequency(segments, **options), table)
        if args.features:
            found = annotate(found, studies.read_features_of(args), per="segment")
    assert found is not None
    emit(found, args.output)
