"""parsicnv reference"""

import argparse
from pathlib import Path

from parsicnv.cli.console import ProgressBar, counted, say
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.settings import add_coverage_options, add_threads_option, coverage_options
from parsicnv.counts.reference import Reference
from parsicnv.data.genome import Genome
from parsicnv.errors import listed
from parsicnv.pipeline.inputs import InputReader

_REASONS = {
    "empty": "too few bins with reads or values",
    "noisy": "far noisier than the others",
    "aberrant": "far more changes than the others",
    "repeated": "the same values as another",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s NORMAL... -o FILE [options]"
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="NORMAL",
        help="BAM or CRAM files, or counts, depths or log-ratios",
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="the reference")
    parser.add_argument(
        "--sex-chromosomes", nargs="*", metavar="NAME", help="X first; by default those named X, Y, Z or W"
    )
    add_threads_option(parser)
    add_coverage_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    reader = InputReader(reading_options(args), coverage_options(args))
    genome = Genome(sex_chromosomes=args.sex_chromosomes)
    with ProgressBar("making the reference") as progress:
        reference = reader.reference_of(args.inputs, genome, args.threads, progress)
    reference.save(args.output)
    say(_account(reference))
    say(f"wrote {args.output}: use it with `parsicnv call --reference`")


def _account(reference: Reference) -> str:
    lines = [f"{counted(len(reference), 'normal')} in {counted(reference.bins.height, 'bin')}"]
    for status, reason in _REASONS.items():
        if names := reference.normals.filter(status=status)["sample"].to_list():
            lines.append(f"set aside {listed(names)}: {reason}")
    return "\n".join(lines)
