"""parsicnv plot"""

import argparse
import gc
import inspect
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from parsicnv import plot
from parsicnv.cli.console import counted, say
from parsicnv.cli.filters import add_filter_options, filtered
from parsicnv.cli.flags import Flags, flag_name, given
from parsicnv.cli.plot_sources import KINDS, Request
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.cli.studies import read_truth
from parsicnv.errors import InputError
from parsicnv.files.names import file_names
from parsicnv.io import read_features, read_segments
from parsicnv.io.read.sample_sheet import read_sheet
from parsicnv.methods.registry import load_model
from parsicnv.plot.inputs import choose
from parsicnv.results.folder import ResultFolder
from parsicnv.results.result import Result

Names = list[str] | None

_EACH = "{sample}"
_FILE = {"type": Path, "metavar": "FILE"}
_REPEATED = {"action": "append", "metavar": "NAME"}
# Each flag gives the keyword of its name to the function of the plot.
_FLAGS: dict[str, dict[str, Any]] = {
    "place": {"flag": "--region", "help": "7, 7:55-56M, 7:55,000,001-56,000,000 or a gene"},
    "genes": {**_FILE, "help": "GFF3, GTF or BED; by default the genes that the probes name"},
    "labels": {
        "flag": "--label",
        "action": "extend",
        "nargs": "*",
        "metavar": "GENE",
        "help": "the genes to label, or none; by default the amplified and deleted ones",
    },
    "bands": {**_FILE, "help": "UCSC's cytobands, for an ideogram"},
    "ylim": {"type": float, "nargs": 2, "metavar": ("LOW", "HIGH"), "help": "the log-ratios shown"},
    "extreme": {"action": "store_true", "help": "frequency: count deep losses and amplifications alone"},
    "n_samples": {"type": int, "help": "frequency: the cohort's size, if a list lacks samples without calls"},
    "limit": {"type": float, "help": "heatmap: the log-ratio with the deepest colour; by default 1"},
    "cluster": {
        "action": argparse.BooleanOptionalAction,
        "help": "heatmap: put like samples together; by default unless --sample gives their order",
    },
    "sample_sheet": {**_FILE, "help": "heatmap: show its columns beside the samples"},
    "columns": {
        **_REPEATED,
        "flag": "--sheet-column",
        "help": "heatmap: only this one of them, or of samples.tsv",
    },
    "model": {**_FILE, "help": "histogram: this model's emissions"},
    "log": {"flag": "--linear", "action": "store_false", "help": "histogram: count on a linear axis"},
    "truth": {**_FILE, "help": "known: the reference regions, as for `parsicnv evaluate`"},
    "chrom": {"help": "densities, traces: by default the autosome with most called probes"},
    "parameters": {**_REPEATED, "flag": "--parameter", "help": "traces: such as sigma_gain"},
    "segments": {**_FILE, "help": "events: draw the levels of this result or these segments"},
    "state": {"choices": ("loss", "gain", "any"), "help": "known, roc, thresholds: only this state"},
    "max_fpr": {"type": float, "help": "roc: where the x-axis ends"},
    "measure": {"metavar": "COLUMN", "help": "accuracy: the column to draw"},
    "top": {"type": int, "help": "enrichment: the number of categories; by default 20"},
}
_FILE_READERS: dict[str, Callable[[Path], object]] = {
    "genes": read_features,
    "bands": read_features,
    "sample_sheet": read_sheet,
    "model": load_model,
    "truth": lambda path: read_truth(argparse.Namespace(truth=path)),
    "segments": read_segments,
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [KIND] SOURCE... -o IMAGE [options]"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "kinds, and what they draw (DIR is a result folder):\n" + "\n".join(
        f"  {name:<12}{kind.summary}" for name, kind in KINDS.items()
    )
    add = parser.add_argument
    usual_kinds = "by default genome; region with --region; stack for several sources"
    add("words", nargs="+", type=Path, metavar="[KIND] SOURCE", help=usual_kinds)
    formats = f".png, .svg or .pdf; with {_EACH} in its name, one for each sample of DIR"
    add("-o", "--output", required=True, metavar="IMAGE", help=formats)
    add("--sample", action="append", metavar="NAME", help="only this sample; repeat it for more")
    add("--dpi", type=float, default=150, help="by default 150")
    flags = Flags(parser, "plot")
    for keyword, details in _FLAGS.items():
        flags.add(keyword, **details)
    add_filter_options(parser)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    name, paths = _kind_and_sources(args)
    if len(paths) > 1 and not KINDS[name].compares:
        raise InputError(f"the plot {name} takes one source; the kinds are {', '.join(KINDS)}")
    images = {args.output: args.sample}
    if _EACH in args.output:
        every = ResultFolder(paths[0]).names
        stems = file_names(every)
        images = {
            args.output.replace(_EACH, stems[one]): [one] for one in choose(every, args.sample, len(every))
        }
    with ThreadPoolExecutor(1) as background:
        # Polars reads without the interpreter, which meanwhile loads matplotlib.
        loading = background.submit(_load_matplotlib)
        options = _options(args, name, paths[0])
        for output, samples in images.items():
            sources = {label: _read(name, path, samples, args) for label, path in _labelled(paths).items()}
            source = sources if len(sources) > 1 else sources.popitem()[1]
            loading.result()
            draw = getattr(plot, name)
            plot.save(draw(source, **_keywords(draw, options, samples)), output, dpi=args.dpi)
    say(f"wrote {output}" if len(images) == 1 else f"wrote {counted(len(images), 'image')} as {args.output}")


def _load_matplotlib() -> None:
    """A third of its loading time would go into looking for garbage among its classes."""
    gc.disable()
    try:
        import_module("parsicnv.plot.canvas")
    finally:
        gc.freeze()
        gc.enable()


def _kind_and_sources(args: argparse.Namespace) -> tuple[str, list[Path]]:
    first, *rest = args.words
    if str(first) in KINDS and rest:
        return str(first), rest
    if not first.exists():
        wanted = (
            "a source to draw" if str(first) in KINDS else f"a file, a folder or one of {', '.join(KINDS)}"
        )
        raise InputError(f"{first}: expected {wanted}")
    return "stack" if rest else "region" if "place" in given(args, "plot") else "genome", args.words


def _options(args: argparse.Namespace, name: str, source: Path) -> dict[str, Any]:
    """The keywords that the flags give, with their files read."""
    options = given(args, "plot")
    if name == "region" and "place" not in options:
        raise InputError("the plot region needs --region, such as --region 7:55-56M")
    options |= {
        keyword: read(options[keyword]) for keyword, read in _FILE_READERS.items() if keyword in options
    }
    may_name_gene = "genes" not in options and options.keys() & {"place", "labels"}
    if name in ("frequency", "heatmap") and may_name_gene and source.is_dir():
        options["genes"] = ResultFolder(source).genes
    return options


def _read(name: str, path: Path, samples: Names, args: argparse.Namespace) -> object:
    source = KINDS[name].read(Request(path, samples, reading_options(args)))
    if not (filters := given(args, "filter")):
        return source
    if KINDS[name].draws_calls and isinstance(source, Result):
        return filtered(source, args)
    if KINDS[name].draws_calls and isinstance(source, pl.DataFrame) and "state" in source.columns:
        return filtered(source, args)
    raise InputError(
        f"the plot {name} draws no calls of {path}, so it takes no {flag_name(next(iter(filters)))}"
    )


def _keywords(draw: Callable[..., object], options: dict[str, Any], samples: Names) -> dict[str, Any]:
    """The options and samples as keywords of a plot's function, which must take them all."""
    accepted = inspect.signature(draw).parameters
    keywords = options | ({"samples" if "samples" in accepted else "sample": samples} if samples else {})
    if refused := [keyword for keyword in keywords if keyword not in accepted]:
        flag = _FLAGS.get(refused[0], {}).get("flag", flag_name(refused[0]))
        raise InputError(f"the plot {draw.__name__} takes no {flag}")
    return keywords


def _labelled(paths: list[Path]) -> dict[str, Path]:
    """The sources by their names or, where those clash, by their paths."""
    short = {path.resolve().name if path.is_dir() else path.stem: path for path in paths}
    return short if len(short) == len(paths) else {str(path): path for path in paths}
