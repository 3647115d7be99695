"""parsicnv inheritance"""

import argparse
from pathlib import Path

import polars as pl

from parsicnv.analysis.inheritance import families_among, inheritance
from parsicnv.cli.console import add_table_output, emit
from parsicnv.cli.filters import add_filter_options, filtered
from parsicnv.cli.flags import Flags, given
from parsicnv.io.read.pedigree import read_pedigree
from parsicnv.results.folder import ResultFolder
from parsicnv.results.result import Result, stack


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a result folder with children and parents")
    parser.add_argument("--pedigree", required=True, type=Path, metavar="FILE", help="a PED file")
    Flags(parser, "inheritance", inheritance).add("min_probability", "below it, the origin is unknown")
    add_table_output(parser)
    add_filter_options(parser)


def run(args: argparse.Namespace) -> None:
    folder, pedigree = ResultFolder(args.folder), read_pedigree(args.pedigree)
    tables = []
    # One family is in memory at a time.
    for child, parents in families_among(pedigree, folder.names).items():
        family = Result.concat([filtered(folder.load(child), args), *map(folder.load, filter(None, parents))])
        tables.append(
            inheritance(family, pedigree.filter(pl.col("sample") == child), **given(args, "inheritance"))
        )
    emit(stack(tables), args.output)
