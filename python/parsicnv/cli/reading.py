"""The options of every command that reads probes."""

import argparse
from collections import defaultdict

from parsicnv.io.read.columns import ROLES, UNITS
from parsicnv.io.read.formats import FORMATS
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.scales import SCALES


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading", "By default all this is worked out from the file."
    ).add_argument
    add("--format", dest="input_format", choices=FORMATS, metavar="NAME", help=", ".join(FORMATS))
    add(
        "--column",
        dest="input_columns",
        action="append",
        default=[],
        type=_pair,
        metavar="ROLE=NAME",
        help=f"a column, by name or number, for one of {', '.join(ROLES)} or ignore; repeat it for more",
    )
    add("--scale", choices=SCALES, help="of the values; neutral is 1 for linear and 2 for copies")
    add("--position-unit", choices=UNITS, type=str.lower)
    add("--one-based", action=argparse.BooleanOptionalAction, help="whether a chromosome's first base is 1")
    add("--probe-map", metavar="FILE", help="a table or GEO platform that gives each probe's place")
    add("--dye-swap", action="store_true", help="the ratios are reference over test")
    add("--sample-name", metavar="NAME", help="for a file of one sample")
    add("--rename-chrom", action="append", default=[], type=_pair, metavar="OLD=NEW", help="such as 23=X")
    add("--sheet", metavar="NAME", help="of a workbook")


def reading_options(args: argparse.Namespace) -> ReadOptions:
    columns = defaultdict(list)
    for role, name in args.input_columns:
        columns[role].append(name)
    return ReadOptions(
        format=args.input_format,
        columns=columns,
        scale=args.scale,
        position_unit=args.position_unit,
        one_based=args.one_based,
        probe_map=args.probe_map,
        dye_swap=args.dye_swap,
        sample_name=args.sample_name,
        rename_chroms=dict(args.rename_chrom),
        sheet=args.sheet,
    )


def _pair(text: str) -> tuple[str, str]:
    left, equals, right = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no '='")
    return left, right
