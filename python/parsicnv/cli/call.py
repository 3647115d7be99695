"""parsicnv call"""

import argparse
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from parsicnv.cli.console import ProgressBar, counted, say
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.settings import (
    add_genome_options,
    add_method_options,
    add_threads_option,
    chosen_genome,
    chosen_method,
)
from parsicnv.errors import InputError
from parsicnv.files.tsv import from_text
from parsicnv.methods.registry import METHODS
from parsicnv.pipeline.cohort import CohortRun, call_files

if TYPE_CHECKING:
    from concurrent.futures import Executor

_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... -o DIR [--method NAME | --model FILE] [options]"
    parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="files of log-ratios, in any format"
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="the result folder")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--method", choices=METHODS, help="by default auto, or phmm if --order is given")
    how.add_argument("--model", metavar="FILE", help="call with this model from `parsicnv fit`")
    add_threads_option(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="send the files to this Dask cluster")
    add_reading_options(parser)
    add_genome_options(parser)
    add_method_options(parser, METHODS)


def run(args: argparse.Namespace) -> int:
    method, genome, reading = chosen_method(args), chosen_genome(args), reading_options(args)
    with _cluster(args.scheduler) as executor, ProgressBar("calling") as progress:
        done = call_files(
            args.inputs,
            args.output,
            method,
            genome=genome,
            reading=reading,
            threads=args.threads,
            executor=executor,
            progress=progress,
            command=shlex.join(["parsicnv", *args.arguments]),
        )
    _tell_readings(done.readings)
    if done.called or done.skipped:
        _tell_summary(done, args.output)
    for failure in done.failures:
        say(f"parsicnv: error: {failure}")
    if not (done.called or done.skipped) and (args.output / "segments.tsv").exists():
        say(f"nothing was called, so {args.output} still holds the results of an earlier run")
    return 1 if done.failures else 0


@contextmanager
def _cluster(address: str | None) -> Iterator["Executor | None"]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: install parsicnv with pip install ".[dask]"') from None
    try:
        client = Client(address)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]


def _tell_readings(readings: list[str]) -> None:
    """The first of each layout; `sample.json` keeps them all."""
    layouts = {tuple(reading.splitlines()[1:3]): reading for reading in reversed(readings)}
    shown = readings if len(readings) <= 3 else [*reversed(layouts.values())][:_SHOWN]
    for reading in shown:
        say(reading)
    if len(shown) < len(readings):
        say(f"... and {counted(len(readings) - len(shown), 'more file')}")


def _tell_summary(done: CohortRun, folder: Path) -> None:
    with (folder / "samples.tsv").open("rb") as file:
        samples = pl.read_csv(
            file, separator="\t", schema_overrides={"sample": pl.String}, infer_schema_length=None
        )
    for row in samples.head(_SHOWN).with_columns(from_text(pl.col("sample"))).iter_rows(named=True):
        calls = f"{counted(row['n_losses'], 'loss', 'losses')} and {counted(row['n_gains'], 'gain')}"
        share = f"{row['share_called']:.1%} of {counted(row['n_probes'], 'probe')}"
        say(f"{row['sample']}: {calls} on {share}; noise {row['noise']:.3f}")
    if samples.height > _SHOWN:
        say(f"... and {counted(samples.height - _SHOWN, 'more sample')}")
    if "converged" in samples.columns and (unsettled := samples["converged"].eq(False).sum()):
        say(f"warning: the fit did not converge for {counted(int(unsettled), 'sample')}; see samples.tsv")
    skipped = f" ({len(done.skipped):,} done before)" if done.skipped else ""
    written = f"{counted(samples.height, 'sample')}{skipped}"
    say(f"wrote {written} to {folder}: see segments.tsv, or run `parsicnv report`")
