"""parsicnv enrich"""

import argparse
from pathlib import Path

import polars as pl

from parsicnv.analysis.enrichment import ALTERNATIVES, NULLS, UNITS, enrich
from parsicnv.cli import studies
from parsicnv.cli.console import add_table_output, emit
from parsicnv.cli.filters import filtered
from parsicnv.cli.flags import Flags, given
from parsicnv.io.read.terms import read_terms


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_calls_with_probes(parser)
    studies.add_features(parser)
    parser.add_argument(
        "--terms", type=Path, metavar="FILE", help="test these terms: GAF, or a gene-to-term table"
    )
    add = Flags(parser, "enrich", enrich).add
    add(
        "by",
        "the features' column to test; by default superfamily if all have one, or type",
        metavar="COLUMN",
    )
    add("unit", "what to count; by default probes for types, else features", choices=UNITS)
    add("null", "turn the calls along each chromosome, or draw random sets as in the paper", choices=NULLS)
    add("alternative", "greater tests over-representation alone", choices=ALTERNATIVES)
    add("rotations", "how often to turn the calls")
    add("seed", "for the rotations")
    add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    features = studies.read_features_of(args)
    terms = read_terms(args.terms) if args.terms else None
    options = given(args, "enrich")
    if folder := studies.result_folder(args):
        table = pl.concat(
            enrich(filtered(folder.load(name), args), features, terms, **options) for name in folder.names
        )
    else:
        segments = studies.read_calls(args.calls, args)
        table = enrich(segments, features, terms, probes=studies.read_given_probes(args), **options)
    emit(table, args.output)
