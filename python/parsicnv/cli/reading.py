"""The options that say how a file of probes or segments is read.

`--help` must start without Polars, so nothing from `parsicnv.io` is imported until a command runs.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from parsicnv.io.read.options import ReadOptions

_PROBE_ROLES = "sample, chrom, start, end, position, location, value, weight, probe, gene or ignore"
_SEGMENT_ROLES = "sample, chrom, start, end, location, value or ignore"


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """For a command whose input is probes or coverage."""
    add = _add_table_options(parser, _PROBE_ROLES, "; or counts or depths of reads").add_argument
    add("--format", dest="input_format", metavar="NAME", help="such as table, agilent, cnvkit or mosdepth")
    add(
        "--probe-map", type=Path, metavar="FILE", help="a table or GEO platform that gives each probe's place"
    )
    add("--dye-swap", action="store_true", help="the ratios are reference over test")
    add("--sample-name", metavar="NAME", help="for a file of one sample")


def add_segment_reading_options(parser: argparse.ArgumentParser) -> None:
    """For a command whose input may be another tool's segments."""
    _add_table_options(parser, _SEGMENT_ROLES)
    parser.set_defaults(input_format=None, probe_map=None, dye_swap=False, sample_name=None)


def reading_options(args: argparse.Namespace) -> ReadOptions:
    from parsicnv.io.read.options import ReadOptions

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


def _add_table_options(
    parser: argparse.ArgumentParser, roles: str, more_scales: str = ""
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("reading", "By default all this is worked out from the file.")
    add = group.add_argument
    add(
        "--column",
        dest="input_columns",
        action="append",
        default=[],
        type=_pair,
        metavar="ROLE=NAME",
        help=f"a column, by name or number, for one of {roles}; repeat it for more",
    )
    add("--scale", help=f"log2, log10, ln, linear (neutral is 1) or copies (neutral is 2){more_scales}")
    add("--position-unit", metavar="UNIT", help="bp, kb or mb")
    add("--one-based", action=argparse.BooleanOptionalAction, help="whether a chromosome's first base is 1")
    add("--rename-chrom", action="append", default=[], type=_pair, metavar="OLD=NEW", help="such as 23=X")
    add("--sheet", metavar="NAME", help="of a workbook")
    return group


def _pair(text: str) -> tuple[str, str]:
    left, equals, right = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no '='")
    return left, right
