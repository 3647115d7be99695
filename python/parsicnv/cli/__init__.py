"""The command line. Each command is a module here with `configure(parser)` and `run(args)`."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from parsicnv._core import __version__
from parsicnv.errors import InputError

COMMANDS = {
    "call": "find losses and gains",
    "fit": "train one model on one or more samples",
    "export": "write calls as SEG, CNVkit, BED, bedGraph, GFF3 or VCF",
    "report": "write one HTML page to look through the calls",
    "plot": "draw calls, models and evaluations",
    "annotate": "name the genes, transposons and cytobands that calls hit",
    "enrich": "test which categories, superfamilies or terms calls hit more than chance",
    "evaluate": "score calls against reference regions",
    "compare": "count the calls that two arrays or methods share",
    "frequency": "find how often a cohort gains or loses each place",
    "sweep": "train models over orders and tree priors, and pick the best",
    "pacf": "show the partial autocorrelation, a guide to the model's order",
    "simulate": "write a simulated profile with its truth",
}
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        args = _parser(arguments).parse_args(arguments)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(
                f"parsicnv: warning: {message}", file=sys.stderr
            )
            status: int = args.run(args) or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("parsicnv: interrupted", file=sys.stderr)
        return INTERRUPTED
    except (InputError, OSError, MemoryError) as error:
        # A reader such as `head` has had enough. Polars reports that as a plain OSError.
        if "Broken pipe" not in str(error):
            print(f"parsicnv: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "parsicnv", description="Find copy-number changes in log-ratio profiles."
    )
    parser.add_argument("--version", action="version", version=f"parsicnv {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        # Only the chosen command is imported, to keep the start short.
        if name in arguments[:1]:
            module = import_module(f"{__name__}.{name}")
            module.configure(command)
            command.set_defaults(run=module.run, arguments=list(arguments))
    return parser
