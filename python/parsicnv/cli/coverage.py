"""parsicnv coverage"""

import argparse
from pathlib import Path

import polars as pl

from parsicnv.cli.console import ProgressBar, counted, emit, say
from parsicnv.cli.settings import add_coverage_options, add_threads_option, coverage_options
from parsicnv.counts.coverage import count_reads
from parsicnv.counts.coverage_sites import split_sites
from parsicnv.files.atomic import replacing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="BAM", help="BAM or CRAM files; they share bins"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="TSV or .parquet; by default, standard output"
    )
    add_threads_option(parser)
    add_coverage_options(parser)


def run(args: argparse.Namespace) -> None:
    with ProgressBar("counting reads") as progress:
        counts = count_reads(args.inputs, coverage_options(args), threads=args.threads, progress=progress)
    write_table(counts, args.output)
    for sample in counts.partition_by("sample"):
        say(_summary(sample))


def write_table(table: pl.DataFrame, path: Path | None) -> None:
    """As Parquet if the name asks for it, and otherwise as TSV."""
    if path and path.suffix.lower() == ".parquet":
        with replacing(path) as draft:
            table.write_parquet(draft)
    else:
        emit(table, path)


def _summary(sample: pl.DataFrame) -> str:
    bins, sites = split_sites(sample)
    parts = []
    if "target" in bins.columns:
        targets, bins = bins.filter("target"), bins.filter(~pl.col("target"))
        parts.append(f"{counted(int(targets['count'].sum()), 'read')} on {counted(targets.height, 'target')}")
    if bins.height:
        size = (bins["end"] - bins["start"]).to_numpy().max()
        reads = counted(int(bins["count"].sum()), "read")
        parts.append(f"{reads} in {counted(bins.height, 'bin')} of up to {size:,} bases")
    if sites is not None:
        parts.append(f"alleles at {counted(sites.height, 'site')}")
    return f"{sample['sample'][0]}: {'; '.join(parts)}"
