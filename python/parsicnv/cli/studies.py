"""What the commands that study calls share: their inputs, and their choice of table."""

import argparse
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import polars as pl

from parsicnv.analysis.truth import label_probes
from parsicnv.cli.console import add_table_output
from parsicnv.cli.filters import add_filter_options, filtered
from parsicnv.cli.flags import Flags
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.data.genes import probe_genes
from parsicnv.errors import InputError, listed
from parsicnv.io import ReadOptions, read_features, read_input, read_segments
from parsicnv.io.read.segments import THRESHOLD
from parsicnv.io.read.truth import read_labelled_probes
from parsicnv.io.table.source import stem
from parsicnv.results.folder import ResultFolder

CALLS_HELP = "a result folder, or any tool's segments (SEG, .cns, BED or a table)"


def add_cohort(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calls", type=Path, nargs="+", metavar="CALLS", help=CALLS_HELP)
    add_call_options(parser)


def add_call_options(parser: argparse.ArgumentParser) -> None:
    """The flags that say which segments are calls."""
    add_filter_options(parser)
    parser.add_argument(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="LOG2",
        help="segments without a state are losses or gains from this log2 ratio on (default: %(default)s)",
    )


def add_calls_with_probes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("calls", type=Path, metavar="CALLS", help=CALLS_HELP)
    parser.add_argument(
        "--probes", type=Path, metavar="FILE", help="the probes behind another tool's segments"
    )
    add_call_options(parser)
    add_reading_options(parser)


def add_truth_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--truth", type=Path, metavar="FILE", help="reference regions, or probes with a truth column")
    keyword = Flags(parser, "truth", label_probes).add
    keyword("state", "score only this state; regions without a state have it", choices=("loss", "gain"))
    keyword("coverage", "how much of a probe the regions must cover", metavar="SHARE")


def add_features(
    parser: argparse.ArgumentParser,
    *,
    required: bool = True,
    help: str = "GFF3, GTF, BED, UCSC cytobands or TAIR's transposons",
) -> None:
    parser.add_argument(
        "--features",
        type=Path,
        nargs="+",
        action="extend",
        required=required,
        metavar="FILE",
        help=help,
    )
    parser.add_argument(
        "--type", nargs="+", action="extend", help="keep only features of these types, such as gene"
    )


def add_table_choice(parser: argparse.ArgumentParser, tables: Sequence[str], default: str) -> None:
    parser.add_argument("--table", choices=tables, help=f"which table to write (default: {default})")
    add_table_output(parser)


def read_calls(path: Path, args: argparse.Namespace) -> pl.DataFrame:
    """The segments of a result folder or a file, less the calls that the flags leave out."""
    return filtered(read_segments(path, threshold=args.threshold), args)


def read_cohort(args: argparse.Namespace) -> pl.DataFrame:
    parts = [read_calls(path, args) for path in args.calls]
    files = Counter(name for part in parts for name in part["sample"].unique())
    if repeated := sorted(name for name, count in files.items() if count > 1):
        raise InputError(f"more than one input holds the sample {listed(repeated)}")
    return pl.concat(parts, how="diagonal_relaxed")


def result_folder(args: argparse.Namespace) -> ResultFolder | None:
    """The calls' folder, if its own probes serve. A cohort's are best read one sample at a time."""
    if not args.probes and reading_options(args) != ReadOptions():
        raise InputError("the reading options apply to --probes, which is not given")
    return ResultFolder(args.calls) if args.calls.is_dir() and not args.probes else None


def read_given_probes(args: argparse.Namespace) -> pl.DataFrame | None:
    return read_input(args.probes, reading_options(args)).probes if args.probes else None


def genes_of_probes(args: argparse.Namespace) -> pl.DataFrame | None:
    """The genes that the probes in the cohort's result folders name."""
    named = [ResultFolder(path).genes for path in args.calls if path.is_dir()]
    found = [genes for genes in named if genes is not None]
    return probe_genes(pl.concat(found).rename({"name": "gene"})) if found else None


def read_genes(args: argparse.Namespace) -> pl.DataFrame:
    """The features of `--features`, or else the probes' genes."""
    if (features := read_features_of(args) if args.features else genes_of_probes(args)) is None:
        raise InputError("the probes name no genes, so this needs --features")
    return features


def read_features_of(args: argparse.Namespace) -> pl.DataFrame:
    features, types = pl.concat(map(read_features, args.features), how="diagonal_relaxed"), args.type
    if not types:
        return features
    present = features["type"].unique(maintain_order=True).to_list()
    if missing := [name for name in types if name not in present]:
        raise InputError(f"no feature has the type {listed(missing)}; the types are: {', '.join(present)}")
    return features.filter(pl.col("type").is_in(list(types)))


def read_truth(args: argparse.Namespace, samples: Collection[str] = ()) -> pl.DataFrame | None:
    """The regions of `--truth`. A file without samples serves all, unless it is named after one."""
    if args.truth is None:
        return None
    if (labelled := read_labelled_probes(args.truth)) is not None:
        return labelled
    regions = read_segments(args.truth, threshold=getattr(args, "threshold", THRESHOLD))
    unnamed = (regions["sample"] == stem(args.truth)).all() and stem(args.truth) not in samples
    return regions.drop("sample") if unnamed else regions
