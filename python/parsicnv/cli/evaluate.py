"""parsicnv evaluate"""

import argparse
from collections.abc import Iterator

import polars as pl

from parsicnv.analysis.evaluation import Evaluation, evaluate
from parsicnv.analysis.inputs import by_sample, pair_samples
from parsicnv.cli import studies
from parsicnv.cli.console import emit
from parsicnv.cli.filters import filtered
from parsicnv.cli.flags import Flags, given
from parsicnv.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_calls_with_probes(parser)
    studies.add_truth_options(parser)
    add = Flags(parser, "evaluate", evaluate).add
    add("overlap", "how much of a segment the other side must cover", metavar="SHARE")
    add("tolerance", "how far a breakpoint may be off: 2 probes or, without probes, 10,000 bases", type=int)
    add("fpr", "false-positive rates at which to give the true-positive rate", type=float, nargs="+")
    add("tpr", "true-positive rates at which to give the false-positive rate", type=float, nargs="+")
    studies.add_table_choice(parser, ("summary", "roc", "thresholds"), "summary")


def run(args: argparse.Namespace) -> None:
    table = args.table or "summary"
    if table != "summary" and not args.probes and not args.calls.is_dir():
        raise InputError(f"the table {table} needs the probes: give --probes, or a result folder")
    if table != "thresholds" and not args.truth:
        raise InputError("give the reference regions with --truth; only --table thresholds needs none")
    tables = [getattr(evaluation, table) for evaluation in _evaluations(args)]
    emit(pl.concat(tables, how="diagonal_relaxed"), args.output)


def _evaluations(args: argparse.Namespace) -> Iterator[Evaluation]:
    options = given(args, "evaluate") | given(args, "truth")
    if not (folder := studies.result_folder(args)):
        segments = studies.read_calls(args.calls, args)
        truth = studies.read_truth(args, set(segments["sample"]))
        yield evaluate(segments, truth, probes=studies.read_given_probes(args), **options)
        return
    truth = studies.read_truth(args, folder.names)
    truth_of = dict.fromkeys(folder.names, truth)
    if truth is not None and "sample" in truth.columns:
        parts = by_sample(truth)
        pairs = pair_samples(folder.names, parts, "the calls and the reference regions")
        truth_of = {sample: parts[name] for sample, name in pairs.items()}
    for sample, regions in truth_of.items():
        yield evaluate(filtered(folder.load(sample), args), regions, **options)
