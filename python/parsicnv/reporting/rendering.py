"""The templates, which escape all that they are given."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from parsicnv.data.sample import Floats
from parsicnv.plot.colors import CLASS_COLORS, state_colors
from parsicnv.plot.distribution import Histogram, histogram_of
from parsicnv.plot.markov import contexts, markov_part
from parsicnv.results.result import Result

if TYPE_CHECKING:
    from jinja2 import Template

_WIDTH, _HEIGHT = 440, 190
_MAX_ROWS = 256


@cache
def template(name: str) -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["asset"] = lambda file: Markup(
        (files(__package__) / "templates" / file).read_text("utf-8")
    )
    environment.filters["number"] = _number
    return environment.get_template(name)


def model_fragment(model: object, sample: Result | None = None) -> str:
    """A model's states and contexts; given a sample, also its histogram and what was fitted."""
    markov = markov_part(model)
    description = [] if model is None else repr(model).splitlines()[:1]
    return template("model.html").render(
        description=description + (repr(markov).splitlines()[:1] if markov and markov is not model else []),
        is_part=markov is not model,
        markov=markov,
        colors=state_colors(markov.classes) if markov else [],
        contexts=contexts(markov) if markov else [],
        max_rows=_MAX_ROWS,
        histogram=sample and _drawing(_histogram(sample, model)),
        figures=_fitted_figures(sample.samples) if sample else {},
        posterior=_posterior(sample.tables["diagnostics"])
        if sample and "diagnostics" in sample.tables
        else None,
    )


def _fitted_figures(row: pl.DataFrame) -> dict[str, object]:
    """The method's own columns, which follow those that every method has."""
    own = row.columns[row.columns.index("share_called") + 1 :]
    return {name.replace("_", " "): row[name][0] for name in ("method", *own) if row[name][0] is not None}


def _posterior(diagnostics: pl.DataFrame) -> pl.DataFrame:
    levels = (
        pl.col("mean").filter(pl.col("parameter") == f"mean_{name}").first().alias(name)
        for name in CLASS_COLORS
    )
    return diagnostics.group_by("chrom", maintain_order=True).agg(
        *levels, pl.max("rhat").alias("largest R-hat")
    )


def _histogram(sample: Result, model: object) -> Histogram:
    return histogram_of(
        sample.probes["centered"].to_numpy(), sample.segments, model, sample.samples["noise"][0]
    )


def _drawing(histogram: Histogram) -> dict[str, object]:
    """In the units of an SVG image, with counts on a logarithmic axis."""
    low, high = histogram.edges[[0, -1]]
    most = 2 * max(histogram.counts.max(), 5)

    def across(values: Floats) -> Floats:
        return np.asarray((values - low) / (high - low) * _WIDTH)

    def up(counts: Floats) -> Floats:
        return np.asarray(_HEIGHT * (1 - np.log(2 * np.maximum(counts, 0.4)) / np.log(2 * most)))

    def points(values: Floats, counts: Floats) -> str:
        return " ".join(map("{:.1f},{:.1f}".format, across(values).tolist(), up(counts).tolist()))

    step = 0.5 if high - low < 5 else 1.0
    x_ticks, y_ticks = (
        np.arange(np.ceil(low / step), high / step) * step + 0.0,
        np.power(10.0, np.arange(np.log10(most)), dtype=np.float64),
    )
    return {
        "width": _WIDTH,
        "height": _HEIGHT,
        "caption": histogram.caption,
        "bars": points(np.repeat(histogram.edges, 2), np.pad(np.repeat(histogram.counts, 2), 1)),
        "curves": [(name, color, points(histogram.grid, counts)) for name, color, counts in histogram.curves],
        "x_ticks": zip(x_ticks, across(x_ticks).round(1), strict=True),
        "y_ticks": zip(y_ticks, up(y_ticks).round(1), strict=True),
    }


def _number(value: object) -> object:
    """As a table shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 or isinstance(value, int) else f"{value:.3g}"
    return "" if value is None else value
