"""parsicnv coverage"""

import argparse
from pathlib import Path

import polars as pl

from parsicnv.cli.console import ProgressBar, counted, emit, refuse_overwriting, say
from parsicnv.cli.settings import add_threads_option
from parsicnv.counts.coverage import MIN_MAPQ, CoverageOptions, count_reads, split_sites
from parsicnv.files.atomic import replacing


def add_coverage_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("counting reads").add_argument
    add("--fasta", type=Path, metavar="FILE", help="the genome, for GC content and for CRAM files")
    add("--targets", type=Path, metavar="BED", help="the captured regions of an exome or a panel")
    add(
        "--bin-size",
        type=int,
        metavar="N",
        help="in bases, also between targets; by default it follows the depth",
    )
    add("--sites", type=Path, metavar="VCF", help="variants at which the alleles are counted too")
    add(
        "--min-mapq",
        type=int,
        default=MIN_MAPQ,
        metavar="N",
        help=f"the least mapping quality (default {MIN_MAPQ})",
    )


def coverage_options(args: argparse.Namespace) -> CoverageOptions:
    return CoverageOptions(args.fasta, args.bin_size, args.targets, args.sites, args.min_mapq)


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
    refuse_overwriting(filter(None, [*args.inputs, args.fasta, args.targets, args.sites]), args.output)
    with ProgressBar("counting reads") as progress:
        counts = count_reads(args.inputs, coverage_options(args), threads=args.threads, progress=progress)
    if args.output and args.output.suffix.lower() == ".parquet":
        with replacing(args.output) as draft:
            counts.write_parquet(draft)
    else:
        emit(counts, args.output)
    for sample in counts.partition_by("sample"):
        say(_summary(sample))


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
