"""parsicnv call

The pipeline is imported when the command runs, so that `--help` answers without loading Polars.
"""

import argparse
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

from parsicnv.cli.console import ProgressBar
from parsicnv.cli.flags import Flags, file_or_name, given
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.settings import (
    add_coverage_options,
    add_genome_options,
    add_method_options,
    add_reference_option,
    add_threads_option,
    chosen_genome,
    chosen_method,
    coverage_options,
)
from parsicnv.errors import InputError
from parsicnv.files.digest import digesting_ahead
from parsicnv.methods.registry import METHOD_NAMES

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from parsicnv.pipeline.inputs import Tracks


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... -o DIR [--reference FILE...] [--fasta FILE] [--targets BED] [options]"
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="BAM or CRAM files, counts, or log-ratios")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="the result folder")
    add_reference_option(parser)
    add("--fresh", action="store_true", help="start afresh: remove the samples that the folder holds")
    add_coverage_options(parser)
    _add_allele_options(parser)
    add_genome_options(parser)
    running = parser.add_argument_group("methods and machines")
    how = running.add_mutually_exclusive_group()
    how.add_argument("--method", choices=METHOD_NAMES, help="by default auto, or phmm if --order is given")
    how.add_argument("--model", type=Path, metavar="FILE", help="call with this model from `parsicnv fit`")
    add_threads_option(running)
    running.add_argument("--scheduler", metavar="ADDRESS", help="send the files to this Dask cluster")
    track = Flags(parser.add_argument_group("tracks, for tables without these columns"), "tracks").add
    track("gc", "GC content, as wiggle or bedGraph; or give --fasta", type=Path, metavar="FILE")
    track("mappability", "likewise", type=Path, metavar="FILE")
    add_reading_options(parser)
    add_method_options(parser, METHOD_NAMES)


def _add_allele_options(parser: argparse.ArgumentParser) -> None:
    add = Flags(parser.add_argument_group("alleles"), "alleles").add
    add(
        "files",
        "a VCF with allelic depths, or a table of allele fractions or counts",
        flag="--alleles",
        nargs="+",
        action="extend",
        type=Path,
        metavar="FILE",
    )
    add(
        "normal",
        "the matched normal: its reads, its alleles, or its name in the VCF",
        type=file_or_name,
        metavar="FILE|NAME",
    )
    add("tumour", "the sample to take from a VCF of several", metavar="NAME")


def run(args: argparse.Namespace) -> int:
    with digesting_ahead(path for path in args.inputs if path.suffix.lower() not in (".bam", ".cram")):
        return _call(args)


def _call(args: argparse.Namespace) -> int:
    from parsicnv.cli.summary import print_run
    from parsicnv.pipeline.cohort import call_files
    from parsicnv.pipeline.inputs import AlleleOptions

    method, genome, reading = chosen_method(args), chosen_genome(args), reading_options(args)
    with (
        _cluster(args.scheduler) as executor,
        ProgressBar("calling") as progress,
        warnings.catch_warnings(record=True) as warned,
    ):
        done = call_files(
            args.inputs,
            args.output,
            method,
            reference=args.reference,
            alleles=AlleleOptions(**given(args, "alleles")),
            genome=genome,
            reading=reading,
            coverage=coverage_options(args),
            tracks=cast("Tracks", given(args, "tracks")),
            fresh=args.fresh,
            threads=args.threads,
            executor=executor,
            progress=progress,
            command=shlex.join(["parsicnv", *args.arguments]),
        )
    print_run(done, args.output, [str(warning.message) for warning in warned])
    return 1 if done.failures else 0


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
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
