"""The report: one HTML file, written a sample at a time."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from parsicnv._core import __version__
from parsicnv.analysis.annotation import BuildWarning, annotate
from parsicnv.analysis.inputs import by_sample
from parsicnv.calling.quality import FLAGS, with_flags
from parsicnv.errors import InputError
from parsicnv.files.atomic import replacing
from parsicnv.plot.colors import COLORS, CROWDED, DARK, LONE
from parsicnv.plot.inputs import Samples, choose, genes_and_exons
from parsicnv.plot.places import PLACE_RULES
from parsicnv.plot.scales import AXIS_RULES
from parsicnv.reporting.packing import LEVEL_STEPS, MISSING, Packer
from parsicnv.reporting.rendering import model_fragment, template
from parsicnv.results.folder import ResultFolder
from parsicnv.results.result import Result
from parsicnv.runtime.threads import Progress

_COHORT_COLUMNS = r"^(sample|flags|n_probes|n_losses|n_gains|share_\w+|noise|autocorrelation|shift)$"


def report(
    source: Result | ResultFolder | str | PathLike[str],
    path: str | PathLike[str],
    *,
    samples: Samples = None,
    genes: pl.DataFrame | None = None,
    bands: pl.DataFrame | None = None,
    method: object = None,
    title: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes one HTML file that needs no network: the cohort, and each sample's genome, calls and model.

    Args:
        source: A result, or a result folder, which is read one sample at a time.
        genes: From `read_features`; each call then lists its genes, and can be found by them.
        bands: Cytobands, from `read_features`; each call then names its bands.
        method: The method that made a result, to show among the settings. A folder knows that itself.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page; end {path} in .html")
    if isinstance(source, str | PathLike):
        source = ResultFolder(source)
    load: Callable[[str], Result]
    if isinstance(source, ResultFolder):
        load, run, title = source.load, source.run, title or source.path.resolve().name
    elif isinstance(source, Result):
        load, run = (
            _loader(source),
            {"command": None if method is None else f"pc.call(probes, pc.{method!r})"},
        )
    else:
        raise InputError(f"a report needs a result or a result folder; got {type(source).__name__}")
    every = source.samples["sample"].to_list()
    cohort = with_flags(source.samples).filter(pl.col("sample").is_in(choose(every, samples, len(every))))
    features = [
        frame for frame in (bands, None if genes is None else genes_and_exons(genes)[0]) if frame is not None
    ]
    page = template("report.html").generate(
        title=title or "Copy-number calls",
        cohort=cohort,
        flags=FLAGS,
        run=run,
        settings=dict(
            _flattened(run.get("settings") or {"method": ", ".join(cohort["method"].unique().sort())})
        ),
        version=run.get("parsicnv", __version__),
        constants={
            "samples": cohort.select(pl.col(_COHORT_COLUMNS)).to_dicts(),
            "flags": {name: flag.meaning for name, flag in FLAGS.items()},
            "colors": {"plain": COLORS, "dark": DARK, "lone": LONE, "crowded": CROWDED},
            "axes": AXIS_RULES._asdict(),
            "places": PLACE_RULES,
            "levelSteps": LEVEL_STEPS,
            "missing": MISSING,
        },
        blocks=_blocks(cohort["sample"].to_list(), load, features, progress),
    )
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _blocks(
    names: list[str], load: Callable[[str], Result], features: list[pl.DataFrame], progress: Progress | None
) -> Iterator[tuple[str, str]]:
    packer, doubts = Packer(), list[str]()
    for number, name in enumerate(names):
        result = load(name)
        calls, notes = _annotated_calls(result.segments, features)
        texts = {"model": model_fragment(result.models.get(name), result), "warnings": notes}
        yield from packer.blocks(number, result.probes, result.segments, calls, texts)
        doubts = doubts or notes
        if progress:
            progress((number + 1) / len(names))
    for doubt in doubts:
        warnings.warn(doubt, BuildWarning, stacklevel=1)


def _annotated_calls(segments: pl.DataFrame, features: list[pl.DataFrame]) -> tuple[pl.DataFrame, list[str]]:
    """With any warnings about the genome build, which the report's readers must see too."""
    is_call, place = segments["state"] != "neutral", ("chrom", "start", "end")
    with warnings.catch_warnings(record=True, action="always", category=BuildWarning) as caught:
        named = [annotate(segments.select(place), frame, per="segment").drop(place) for frame in features]
    calls = (
        segments.drop("sample").with_columns(column for frame in named for column in frame).filter(is_call)
    )
    return calls, list(
        dict.fromkeys(str(warning.message) for warning in caught if warning.category is BuildWarning)
    )


def _loader(result: Result) -> Callable[[str], Result]:
    segments, probes, samples = map(by_sample, (result.segments, result.probes, result.samples))
    tables = {key: by_sample(table) for key, table in result.tables.items()}

    def load(name: str) -> Result:
        own = {key: parts[name] for key, parts in tables.items() if name in parts}
        return Result(segments[name], probes[name], samples[name], result.models, own)

    return load


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Those that are set."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value
