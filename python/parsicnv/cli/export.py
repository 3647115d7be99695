"""parsicnv export"""

import argparse
from pathlib import Path

from parsicnv.cli.console import say
from parsicnv.cli.filters import add_filter_options, filtered
from parsicnv.cli.reading import add_segment_reading_options, reading_options
from parsicnv.errors import InputError
from parsicnv.io.read.advice import advising_flags
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.segments import THRESHOLD, read_segment_file
from parsicnv.io.write.exports import EXPORTERS, content_of, write_content
from parsicnv.results.folder import ResultFolder


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="DIR", help="a result folder, or a file of segments")
    add("--format", choices=EXPORTERS, help="by default, the output's suffix tells it")
    add(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="a file; or a folder for a file for each sample, as cns and bedgraph need with several samples",
    )
    add("--sample", action="append", metavar="NAME", help="only this sample; repeat it for more")
    add("--fasta", type=Path, metavar="FILE", help="the genome, for chromosome lengths and a VCF's REF bases")
    add(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="LOG2",
        help="segments without a state are losses or gains from this log2 ratio on (default: %(default)s)",
    )
    add_filter_options(parser)
    add_segment_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    options = reading_options(args)
    if args.source.is_dir():
        if options != ReadOptions():
            raise InputError("the reading options apply to a file of segments, not to a result folder")
        folder = ResultFolder(args.source)
        content = content_of(filtered(folder.segments, args), folder)
    else:
        with advising_flags():
            segments, lengths = read_segment_file(args.source, options, args.threshold)
        content = content_of(filtered(segments, args), lengths=lengths)
    files = write_content(content, args.output, args.format, args.sample, args.fasta)
    say(
        f"wrote {files[0]}"
        if len(files) == 1
        else f"wrote {len(files):,} files, one a sample, to {args.output}"
    )
