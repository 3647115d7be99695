"""parsicnv groups"""

import argparse
from pathlib import Path

from parsicnv.analysis.annotation import annotate
from parsicnv.analysis.groups import groups
from parsicnv.cli import studies
from parsicnv.cli.console import add_table_output, emit
from parsicnv.cli.flags import Flags, given
from parsicnv.io.read.sample_sheet import read_sheet


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_cohort(parser)
    add = parser.add_argument
    add("--sample-sheet", required=True, type=Path, metavar="FILE", help="a table with a row for each sample")
    add("--by", required=True, metavar="COLUMN", help="the sheet's column that names each sample's group")
    studies.add_features(parser, required=False, help="compare these genes or cytobands, and not regions")
    add("--per-gene", action="store_true", help="compare the genes that the probes name")
    keyword = Flags(parser, "groups", groups).add
    keyword("between", "the two groups, if there are more", nargs=2, metavar="GROUP")
    keyword("extreme", "count deep losses and amplifications alone")
    keyword("overlap", "how much of a feature a sample's calls must cover", metavar="SHARE")
    keyword("permutations", "how often to shuffle the groups")
    keyword("seed", "for the shuffles")
    add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    segments, sheet = studies.read_cohort(args), read_sheet(args.sample_sheet)
    features = studies.read_genes(args) if args.features or args.per_gene else None
    found = groups(segments, sheet, args.by, features, **given(args, "groups"))
    if features is None and (genes := studies.genes_of_probes(args)) is not None:
        found = annotate(found, genes, per="segment")
    emit(found, args.output)
