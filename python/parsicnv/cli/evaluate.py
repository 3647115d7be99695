"""parsicnv evaluate"""

import argparse
from collections.abc import Iterator

import polars as pl

from parsicnv.analysis import Evaluation, evaluate
from parsicnv.analysis.inputs import by_sample, pair_samples
from parsicnv.cli import studies
from parsicnv.cli.console import emit
from parsicnv.errors import InputError
from parsicnv.io import read_segments


def configure(parser: argparse.ArgumentParser) -> None:
    studies.add_calls_with_probes(parser)
    studies.add_truth_options(parser)
    add = studies.Keywords(parser, evaluate).add
    add("overlap", "how much of a segment the other side must cover", metavar="SHARE")
    add("tolerance", "how far a breakpoint may be off: 2 probes or, without probes, 10,000 bases", type=int)
    add("fpr", "false-positive rates at which to give the true-positive rate", type=float, nargs="+")
    add("tpr", "true-positive rates at which to give the false-positive rate", type=float, nargs="+")
    studies.add_table_choice(parser, ("summary", "roc", "thresholds"), "summary")


def run(args: argparse.Namespace) -> None:
    studies.protect_inputs(args)
    table = args.table or "summary"
    if table != "summary" and not args.probes and not args.calls.is_dir():
        raise InputError(f"the table {table} needs the probes: give --probes, or a result folder")
    if table != "thresholds" and not args.truth:
        raise InputError("give the reference regions with --truth; only --table thresholds needs none")
    tables = [getattr(evaluation, table) for evaluation in _evaluations(args)]
    emit(pl.concat(tables, how="diagonal_relaxed"), args.output)


def _evaluations(args: argparse.Namespace) -> Iterator[Evaluation]:
    options = studies.keywords(args, "state coverage overlap tolerance fpr tpr")
    if not (folder := studies.result_folder(args)):
        segments = read_segments(args.calls, threshold=args.threshold)
        truth = studies.read_truth(args, set(segments["sample"]))
        yield evaluate(segments, truth, probes=studies.read_given_probes(args), **options)
        return
    samples = list(folder.run["samples"])
    truth = studies.read_truth(args, samples)
    if truth is not None and "sample" in truth.columns:
        samples = list(pair_samples(samples, by_sample(truth), "the calls and the reference regions"))
    for sample in samples:
        yield evaluate(folder.load(sample), truth, **options)
