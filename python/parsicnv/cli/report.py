"""parsicnv report"""

import argparse
from pathlib import Path

from parsicnv.cli.console import ProgressBar, say
from parsicnv.cli.filters import add_filter_options
from parsicnv.cli.flags import Flags, given
from parsicnv.io import read_features
from parsicnv.reporting import report


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a result folder")
    add("-o", "--output", type=Path, metavar="HTML", help="by default DIR/report.html")
    add("--sample", action="append", metavar="NAME", help="only this sample; repeat it for more")
    add(
        "--genes",
        type=Path,
        metavar="FILE",
        help="GFF3, GTF or BED; by default the genes that the probes name",
    )
    add("--bands", type=Path, metavar="FILE", help="UCSC's cytobands: name each call's bands")
    add("--title", help="by default the folder's name")
    Flags(parser, "report", report).add(
        "max_probes", "of all samples together; more are thinned, except near breakpoints"
    )
    add_filter_options(parser)


def run(args: argparse.Namespace) -> None:
    output = args.output or args.folder / "report.html"
    genes, bands = (read_features(path) if path else None for path in (args.genes, args.bands))
    filters = given(args, "filter")
    if "exclude" in filters:
        filters["exclude"] = read_features(filters["exclude"])
    with ProgressBar("writing") as progress:
        report(
            args.folder,
            output,
            samples=args.sample,
            genes=genes,
            bands=bands,
            filters=filters,
            title=args.title,
            progress=progress,
            **given(args, "report"),
        )
    say(f"wrote {output}: open it in a browser")
