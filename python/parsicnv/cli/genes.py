"""parsicnv genes"""

import argparse

import polars as pl

from parsicnv.analysis.genes import MATRIX_VALUES, gene_matrix, gene_table, genes, genes_by_sample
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
        features = _named(gene_table(segments, features, segments), args.gene)
    if args.matrix:
        emit(gene_matrix(segments, features, value=args.matrix, **given(args, "genes")), args.output)
        return
    tables = genes_by_sample(segments, features, **given(args, "genes"))
    if args.only:
        is_wanted = pl.any_horizontal(pl.col("state", "class").cast(pl.String).is_in(args.only))
        tables = (table.filter(is_wanted) for table in tables)
    emit(tables, args.output)


def _named(genes: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The rows of a gene table that have one of these names, in any letter case."""
    capitals = genes["gene"].str.to_uppercase()
    if unknown := [name for name in names if name.upper() not in capitals]:
        raise InputError(f"no gene is named {listed(unknown)}")
    # Each row gets an id of its own, so that places of one name stay apart.
    return genes.with_row_index("id").filter(capitals.is_in([name.upper() for name in names]))
