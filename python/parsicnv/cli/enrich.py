"""parsicnv enrich"""

import argparse
from pathlib import Path

import polars as pl

from parsicnv.analysis.enrichment import ALTERNATIVES, NULLS, UNITS, enrich
from parsicnv.cli import studies
from parsicnv.cli.console import add_table_output, emit
from parsicnv.io import read_segments
from parsicnv.io.read.terms import read_terms


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_calls_with_probes(parser)
    studies.add_features(parser)
    parser.add_argument(
        "--terms", type=Path, metavar="FILE", help="test these terms: GAF, or a gene-to-term table"
    )
    add = studies.Keywords(parser, enrich).add
    add(
        "by",
        "the features' column to test; by default superfamily if all have one, or type",
        metavar="COLUMN",
    )
    add("unit", "what to count; by default probes for types, else features", choices=UNITS)
    add("null", "turn the calls along each chromosome, or draw random sets as in the paper", choices=NULLS)
    add("alternative", "greater tests over-representation alone", choices=ALTERNATIVES)
    add("rotations", "how often to turn the calls", metavar="N")
    add("seed", "for the rotations", metavar="N")
    add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    studies.protect_inputs(args)
    features = studies.read_all_features(args.features, args.type)
    terms = read_terms(args.terms) if args.terms else None
    options = studies.keywords(args, "by unit null alternative rotations seed")
    if folder := studies.result_folder(args):
        table = pl.concat(
            enrich(folder.load(name), features, terms, **options) for name in folder.run["samples"]
        )
    else:
        segments = read_segments(args.calls, threshold=args.threshold)
        table = enrich(segments, features, terms, probes=studies.read_given_probes(args), **options)
    emit(table, args.output)
