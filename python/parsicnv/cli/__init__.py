"""The command line. Each command is a module here with `configure(parser)` and `run(args)`.

Any argument of type `Path` is an input, but for `output` and `best`. No command can replace its inputs.
"""

import argparse
import glob
import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from parsicnv._core import __version__
from parsicnv.cli.console import say
from parsicnv.errors import InputError

COMMANDS = {
    "call": "find losses and gains in reads, counts or log-ratios",
    "report": "write one HTML page to look through the calls",
    "plot": "draw calls, models and evaluations",
    "export": "write calls as SEG, CNVkit, BED, bedGraph, GFF3 or VCF",
    "coverage": "count the reads of BAM or CRAM files in bins or targets",
    "reference": "make a reference from normal samples",
    "genes": "give each gene's level and state in each sample",
    "arms": "call whole chromosome arms",
    "frequency": "find how often a cohort gains or loses each place",
    "groups": "find where two groups of samples differ",
    "inheritance": "tell which parent each of a child's calls comes from",
    "annotate": "name the genes, transposons and cytobands that calls hit",
    "enrich": "test which categories, superfamilies or terms calls hit more than chance",
    "compare": "count the calls that two arrays or methods share",
    "evaluate": "score calls against reference regions",
    "fit": "train one model on one or more samples",
    "sweep": "train models over orders and tree priors, and pick the best",
    "pacf": "show the partial autocorrelation, a guide to the model's order",
    "simulate": "write simulated log-ratios or reads with their truth",
}
INTERRUPTED = 130

_OUTPUTS = ("output", "best")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        args = _parser(arguments).parse_args(arguments)
        _expand_wildcards(args)
        with _messages_shown(verbose=args.verbose), _inputs_protected(args):
            status: int = args.run(args) or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        say("parsicnv: interrupted")
        return INTERRUPTED
    except (InputError, OSError, MemoryError) as error:
        # A reader such as `head` has had enough. Polars reports that as a plain OSError.
        if "Broken pipe" not in str(error):
            say(f"parsicnv: error: {str(error) or 'out of memory'}")
        return 1


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "parsicnv",
        description="Find DNA copy-number changes in arrays and sequencing data.",
        allow_abbrev=False,
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=f"parsicnv {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, allow_abbrev=False, suggest_on_error=True
        )
        # Only the chosen command is imported, to keep the start short.
        if name in arguments[:1]:
            module = import_module(f"{__name__}.{name}")
            command.set_defaults(run=module.run, arguments=list(arguments))
            command.add_argument("-v", "--verbose", action="store_true", help="log each step and its time")
            module.configure(command)
    return parser


def _expand_wildcards(args: argparse.Namespace) -> None:
    """Shells on Windows pass `*.tsv` on as it is."""

    def matches(path: Path) -> list[Path]:
        found = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
        return list(map(Path, found)) or [path]

    for paths in vars(args).values():
        if isinstance(paths, list) and paths and all(isinstance(path, Path) for path in paths):
            paths[:] = [match for path in paths for match in matches(path)]


def input_paths(args: argparse.Namespace) -> list[Path]:
    """Every file or folder that the command was given to read."""
    values = (value for name, value in vars(args).items() if name not in _OUTPUTS)
    each = (one for value in values for one in (value if isinstance(value, list) else [value]))
    return [path for path in each if isinstance(path, Path)]


@contextmanager
def _inputs_protected(args: argparse.Namespace) -> Iterator[None]:
    from parsicnv.files.atomic import protecting, refuse_input
    from parsicnv.results.layout import own_files

    with protecting(
        file for path in input_paths(args) for file in (own_files(path) if path.is_dir() else [path])
    ):
        # Writing would be refused too, but only after the work is done.
        for name in _OUTPUTS:
            if output := getattr(args, name, None):
                refuse_input(Path(output))
        yield


@contextmanager
def _messages_shown(*, verbose: bool) -> Iterator[None]:
    """Warnings appear as single lines on standard error, and so does the log if it is asked for."""
    log, handler = logging.getLogger("parsicnv"), logging.StreamHandler()
    handler.setFormatter(logging.Formatter("parsicnv: %(relativeCreated)6.0f ms: %(message)s"))
    if verbose:
        log.addHandler(handler)
        log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"parsicnv: warning: {message}")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
