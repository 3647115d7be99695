"""The report: one HTML file, written a sample at a time."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from parsicnv._core import __version__
from parsicnv.analysis.annotation import BuildWarning, annotate
from parsicnv.analysis.filters import filter_calls
from parsicnv.analysis.inputs import by_sample
from parsicnv.calling.quality import FLAGS, with_flags
from parsicnv.data.frames import STATES, Samples, chosen_samples
from parsicnv.data.genes import probe_genes
from parsicnv.data.layout import Layout
from parsicnv.errors import InputError
from parsicnv.files.atomic import replacing
from parsicnv.files.tsv import FORMULA
from parsicnv.options import check_number
from parsicnv.plot import colors
from parsicnv.plot.inputs import allele_sites, checked_genes, genes_and_exons
from parsicnv.plot.places import PLACE_RULES
from parsicnv.plot.scales import AXIS_RULES
from parsicnv.reporting.packing import ENCODING, FLANKING_PROBES, Block, Packer
from parsicnv.reporting.rendering import sample_fragment, template
from parsicnv.results.folder import ResultFolder
from parsicnv.results.result import Result
from parsicnv.runtime.threads import Progress

# At about 1.3 bytes a probe, a page of this many can still be sent by e-mail.
MAX_PROBES = 10_000_000

# The page's script is handed the rules that the plots follow, so that the two cannot drift apart.
_RULES = {
    "states": STATES,
    "flags": {name: flag.meaning for name, flag in FLAGS.items()},
    "colors": {name.lower(): value for name, value in vars(colors).items() if name.isupper()},
    "axes": AXIS_RULES._asdict(),
    "places": PLACE_RULES,
    "encoding": ENCODING._asdict(),
    "flanking_probes": FLANKING_PROBES,
    "formula": FORMULA,
}


def report(
    source: Result | ResultFolder | str | PathLike[str],
    path: str | PathLike[str],
    *,
    samples: Samples = None,
    genes: pl.DataFrame | None = None,
    bands: pl.DataFrame | None = None,
    filters: Mapping[str, Any] | None = None,
    max_probes: int = MAX_PROBES,
    method: object = None,
    title: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Writes one HTML file that needs no network: the cohort, and each sample's genome, calls and model.

    Args:
        source: A result, or a result folder, whose probes are read one sample at a time.
        samples: One name or several; by default all.
        genes: From `read_features`, to list, search and draw. By default the genes that the probes name.
        bands: Cytobands, from `read_features`; each call then names its bands.
        filters: Keywords of `filter_calls`. The page leaves those calls out, and says so.
        max_probes: About how many probes the page holds, of all samples together. Beyond that they are
            thinned evenly, except near breakpoints.
        method: The method that made a result, to show among the settings. A folder knows that itself.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page; end {path} in .html")
    check_number("max_probes", max_probes, 1, whole=True)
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
    if genes is None:
        genes = source.genes if isinstance(source, ResultFolder) else probe_genes(source.probes)
    is_chosen = pl.col("sample").is_in(chosen_samples(source.samples["sample"].to_list(), samples))
    segments, cohort = source.segments.filter(is_chosen), with_flags(source.samples).filter(is_chosen)
    packer, filters = Packer(Layout([segments]), math.ceil(max_probes / cohort.height)), filters or {}
    if filters:
        # The segments stand in for the probes here, which are not read until their sample is written.
        kept = filter_calls(Result(segments, segments, cohort), **filters)
        segments, cohort = kept.segments, kept.samples
    segments, genes, doubts = _annotated(segments, genes, bands)

    def blocks() -> Iterator[Block]:
        yield packer.cohort(cohort, segments, genes)
        segments_of = by_sample(segments)
        for number, name in enumerate(cohort["sample"]):
            result = filter_calls(load(name), **filters) if filters else load(name)
            alleles = allele_sites(result, result.probes, name)
            yield packer.segments(number, segments_of.get(name, segments.clear()))
            yield from packer.sample(number, result, alleles, sample_fragment(result))
            if progress:
                progress((number + 1) / cohort.height)

    settings = run.get("settings") or {"method": ", ".join(cohort["method"].unique().sort())}
    page = template("report.html").generate(
        title=title or "Copy-number calls",
        cohort=cohort,
        doubts=doubts,
        filters=filters,
        run=run,
        settings=dict(_flattened(settings)),
        version=run.get("parsicnv", __version__),
        rules=_RULES,
        blocks=blocks(),
    )
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)
    for doubt in doubts:
        warnings.warn(doubt, BuildWarning, stacklevel=2)


def _annotated(
    segments: pl.DataFrame, genes: pl.DataFrame | None, bands: pl.DataFrame | None
) -> tuple[pl.DataFrame, pl.DataFrame | None, list[str]]:
    """The segments with their bands, the checked genes, and any warnings of a wrong genome build.

    Those who read the report did not see the command's messages, so the warnings belong on the page.
    """
    with warnings.catch_warnings(record=True, action="always", category=BuildWarning) as caught:
        if genes is not None:
            genes = genes_and_exons(checked_genes(genes, segments))[0]
        if bands is not None:
            named = annotate(segments.select("chrom", "start", "end"), bands, per="segment")
            segments = segments.with_columns(bands=named["bands" if "bands" in named.columns else "features"])
    doubts = (str(warning.message) for warning in caught if warning.category is BuildWarning)
    return segments, genes, list(dict.fromkeys(doubts))


def _loader(result: Result) -> Callable[[str], Result]:
    segments, probes, samples = map(by_sample, (result.segments, result.probes, result.samples))
    tables = {key: by_sample(table) for key, table in result.tables.items()}

    def load(name: str) -> Result:
        own = {key: parts[name] for key, parts in tables.items() if name in parts}
        return Result(segments[name], probes[name], samples[name], result.models, own)

    return load


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """The settings that have a value, with nested names joined by dots."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value
