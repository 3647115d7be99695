"""parsicnv genes"""

import argparse

import polars as pl

from parsicnv.analysis.genes import MATRIX_VALUES, gene_matrix, genes, genes_by_sample
from parsicnv.calling.states import CLASSES
from parsicnv.cli import studies
from parsicnv.cli.console import add_table_output, emit
from parsicnv.cli.flags import Flags, given
from parsicnv.errors import InputError, listed


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_cohort(parser)
    studies.add_features(parser, required=False, help="GFF3, GTF or BED; by default the probes' own genes")
    add = parser.add_argument
    add("--gene", nargs="+", action="extend", metavar="NAME", help="only these genes")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument(
        "--only", nargs="+", choices=CLASSES, help="only these rows; a loss or gain includes the extreme ones"
    )
    shape.add_argument("--matrix", choices=MATRIX_VALUES, help="write this as a matrix of genes by samples")
    Flags(parser, "genes", genes).add("overlap", "how much of a gene a call must cover", metavar="SHARE")
    add_table_output(parser)


def run(args: argparse.Namespace) -> None:
    segments, features = studies.read_cohort(args), studies.read_genes(args)
    if args.gene:
        features = _named(features, args.gene)
    if args.matrix:
        emit(gene_matrix(segments, features, value=args.matrix, **given(args, "genes")), args.output)
        return
    tables = genes_by_sample(segments, features, **given(args, "genes"))
    if args.only:
        is_wanted = pl.any_horizontal(pl.col("state", "class").cast(pl.String).is_in(args.only))
        tables = (table.filter(is_wanted) for table in tables)
    emit(tables, args.output)


def _named(features: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The features with one of these names or ids, in any letter case."""
    labels = features.select(pl.col("^(name|id)$").cast(pl.String).str.to_uppercase())
    known = set(pl.concat(labels.get_columns()))
    if unknown := [name for name in names if name.upper() not in known]:
        raise InputError(f"no gene is named {listed(unknown)}")
    wanted = [name.upper() for name in names]
    return features.filter(labels.select(pl.any_horizontal(pl.all().is_in(wanted))).to_series())
