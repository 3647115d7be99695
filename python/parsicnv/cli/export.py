"""parsicnv export"""

import argparse
from pathlib import Path

from parsicnv.cli.console import refuse_overwriting, say
from parsicnv.io.read.segments import read_segments
from parsicnv.io.write.exports import EXPORTERS, export


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="DIR", help="a result folder, or a file of segments")
    parser.add_argument("--format", choices=EXPORTERS, help="by default, the output's suffix tells it")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="PATH",
        help="a file; or a folder for a file for each sample, as cns and bedgraph need with several samples",
    )
    parser.add_argument(
        "--sample", action="append", metavar="NAME", help="only this sample; repeat it for more"
    )


def run(args: argparse.Namespace) -> None:
    refuse_overwriting([args.source], Path(args.output))
    segments = read_segments(args.source)
    files = export(segments, args.output, args.format, samples=args.sample)
    say(
        f"wrote {files[0]}"
        if len(files) == 1
        else f"wrote {len(files):,} files, one a sample, to {args.output}"
    )
