"""parsicnv plot"""

import argparse
import gc
import inspect
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import polars as pl

from parsicnv.cli.console import counted, refuse_overwriting, say
from parsicnv.cli.flags import Flags, flag_name, given
from parsicnv.errors import InputError
from parsicnv.files.names import safe_name
from parsicnv.files.tsv import from_text
from parsicnv.io import read_features, read_probes, read_segments, read_table
from parsicnv.methods.registry import load_model
from parsicnv.plot.inputs import MAX_STACKED, choose
from parsicnv.results.folder import ResultFolder, load_result

_EACH = "{sample}"
_SEGMENT_FILE = re.compile(r"(\.seg|\.cns|segments\.tsv)(\.gz)?$", re.IGNORECASE)

Names = list[str] | None


def _profile(path: Path, samples: Names) -> object:
    if path.is_dir():
        return _result(path, samples)
    if _SEGMENT_FILE.search(path.name):
        segments = read_segments(path)
        return segments if "n_probes" in segments.columns else segments.with_columns(n_probes=0)
    return read_probes(path)


def _result(path: Path, samples: Names) -> object:
    return load_result(path, choose(list(ResultFolder(path).run["samples"]), samples, MAX_STACKED))


def _model(path: Path, samples: Names) -> object:
    return _result(path, samples) if path.is_dir() else load_model(path)


def _table(path: Path, _: Names) -> pl.DataFrame:
    if path.is_dir():
        raise InputError(f"{path} is a folder, and this plot needs a table; see parsicnv plot --help")
    return read_table(path).select(from_text(pl.all()))


def _segments(path: Path, _: Names) -> pl.DataFrame:
    return ResultFolder(path).segments if path.is_dir() else read_segments(path)


def _track(path: Path, samples: Names) -> pl.DataFrame:
    is_track = path.is_file() and {"loss", "gain"} <= set(_table(path, samples).columns)
    return (_table if is_track else _segments)(path, samples)


class _Kind(NamedTuple):
    summary: str
    read: Callable[[Path, Names], object]
    compares: bool = False


_KINDS = {
    "genome": _Kind("DIR, probes or segments, along all chromosomes", _profile),
    "region": _Kind("the same on --region, with probabilities, bands and genes", _profile),
    "stack": _Kind("several of these, one above the other", _profile, compares=True),
    "histogram": _Kind("DIR or probes, under the fitted emissions", _profile),
    "tree": _Kind("the state-context tree of DIR or a model file", _model),
    "densities": _Kind("the posterior of a DIR from --method bayes", _result),
    "traces": _Kind("its chains", _result),
    "events": _Kind("its events", _result),
    "frequency": _Kind("DIR, segments, or the track of `parsicnv frequency`", _track),
    "heatmap": _Kind("DIR or segments, with a row for each sample", _segments),
    "roc": _Kind("one or more tables of `parsicnv evaluate --table roc`", _table, compares=True),
    "accuracy": _Kind("the table of `parsicnv sweep`, against the leaves", _table),
    "pacf": _Kind("the table of `parsicnv pacf`", _table),
    "enrichment": _Kind("the table of `parsicnv enrich`", _table),
}
_FLAGS: dict[str, dict[str, Any]] = {
    "place": {"flag": "--region", "help": "7, 7:55-56M, 7:55,000,001-56,000,000 or a gene"},
    "genes": {"type": Path, "metavar": "FILE", "help": "GFF3, GTF or BED"},
    "bands": {"type": Path, "metavar": "FILE", "help": "UCSC's cytobands, for an ideogram"},
    "ylim": {"type": float, "nargs": 2, "metavar": ("LOW", "HIGH"), "help": "the log-ratios shown"},
    "model": {"type": Path, "metavar": "FILE", "help": "histogram: this model's emissions"},
    "log": {"flag": "--linear", "action": "store_false", "help": "histogram: count on a linear axis"},
    "chrom": {"help": "densities, traces: by default the autosome with most called probes"},
    "parameters": {
        "flag": "--parameter",
        "action": "append",
        "help": "traces: such as sigma_gain; repeatable",
    },
    "limit": {"type": float, "help": "heatmap: the log-ratio with the deepest colour; by default 1"},
    "state": {"choices": ("loss", "gain", "any"), "help": "roc: only this curve"},
    "max_fpr": {"type": float, "help": "roc: where the x-axis ends"},
    "measure": {"metavar": "COLUMN", "help": "accuracy: the column to draw"},
    "top": {"type": int, "help": "enrichment: the number of categories; by default 20"},
}
_FILE_READERS = {"genes": read_features, "bands": read_features, "model": load_model}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [KIND] SOURCE... -o IMAGE [options]"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "kinds, and what they draw (DIR is a result folder):\n" + "\n".join(
        f"  {name:<12}{kind.summary}" for name, kind in _KINDS.items()
    )
    add = parser.add_argument
    add(
        "words",
        nargs="+",
        metavar="[KIND] SOURCE",
        help="by default genome; region with --region; stack for several sources",
    )
    add(
        "-o",
        "--output",
        required=True,
        metavar="IMAGE",
        help=f".png, .svg or .pdf; with {_EACH} in its name, one for each sample of DIR",
    )
    add("--sample", action="append", metavar="NAME", help="only this sample; repeat it for more")
    add("--dpi", type=float, default=150, help="by default 150")
    flags = Flags(parser, "plot")
    for keyword, details in _FLAGS.items():
        flags.add(keyword, **details)


def run(args: argparse.Namespace) -> None:
    name, paths = _kind_and_sources(args)
    kind = _KINDS[name]
    refuse_overwriting(paths, Path(args.output))
    if len(paths) > 1 and not kind.compares:
        raise InputError(f"the plot {name} takes one source; the kinds are {', '.join(_KINDS)}")
    options = given(args, "plot")
    if name == "region" and "place" not in options:
        raise InputError("the plot region needs --region, such as --region 7:55-56M")
    options |= {
        keyword: read(options[keyword]) for keyword, read in _FILE_READERS.items() if keyword in options
    }
    jobs = {args.output: args.sample}
    if _EACH in args.output:
        every = list(ResultFolder(paths[0]).run["samples"])
        chosen = choose(every, args.sample, len(every))
        jobs = {args.output.replace(_EACH, safe_name(sample)): [sample] for sample in chosen}
    with ThreadPoolExecutor(1) as background:
        # Polars reads without the interpreter, which meanwhile loads matplotlib.
        loading = background.submit(_plots)
        for output, samples in jobs.items():
            sources = {label: kind.read(path, samples) for label, path in _labelled(paths).items()}
            source, plot = sources if len(sources) > 1 else sources.popitem()[1], loading.result()
            draw = getattr(plot, name)
            plot.save(draw(source, **_keywords(draw, options, samples)), output, dpi=args.dpi)
    say(f"wrote {output}" if len(jobs) == 1 else f"wrote {counted(len(jobs), 'image')} as {args.output}")


def _plots() -> ModuleType:
    """A third of matplotlib's loading time would go into looking for garbage among its classes."""
    gc.disable()
    try:
        import_module("parsicnv.plot.canvas")
        return import_module("parsicnv.plot")
    finally:
        gc.freeze()
        gc.enable()


def _kind_and_sources(args: argparse.Namespace) -> tuple[str, list[Path]]:
    first, *rest = args.words
    if first in _KINDS and rest:
        return first, [Path(word) for word in rest]
    if not Path(first).exists():
        wanted = "a source to draw" if first in _KINDS else f"a file, a folder or one of {', '.join(_KINDS)}"
        raise InputError(f"{first}: expected {wanted}")
    kind = "stack" if rest else "region" if "place" in given(args, "plot") else "genome"
    return kind, [Path(word) for word in args.words]


def _keywords(draw: Callable[..., object], options: dict[str, Any], samples: Names) -> dict[str, Any]:
    """The options and samples as keywords of a plot's function, which must take them all."""
    accepted = inspect.signature(draw).parameters
    keywords = options | ({"samples" if "samples" in accepted else "sample": samples} if samples else {})
    for keyword in keywords.keys() - accepted.keys():
        flag = _FLAGS.get(keyword, {}).get("flag", flag_name(keyword))
        raise InputError(f"the plot {draw.__name__} takes no {flag}")
    return keywords


def _labelled(paths: list[Path]) -> dict[str, Path]:
    """By their names or, where those clash, by their paths."""
    short = {path.resolve().name if path.is_dir() else path.stem: path for path in paths}
    return short if len(short) == len(paths) else {str(path): path for path in paths}
