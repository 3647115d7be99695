"""The templates, which escape all that they are given, and the parts of pages made from them."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import polars as pl

from parsicnv.plot.colors import CLASS_COLORS, state_colors
from parsicnv.plot.distribution import histogram_of
from parsicnv.plot.fits import PuritySurface
from parsicnv.plot.markov import MarkovModel, contexts
from parsicnv.reporting.charts import bias_charts, histogram_chart, purity_chart
from parsicnv.results.result import Result

if TYPE_CHECKING:
    from jinja2 import Template

_MAX_ROWS = 256
# These columns of a result's samples are shown beside the figure that they belong to.
_NORMALIZATION = {
    "normalization": "steps",
    "n_normals": "normals",
    "n_masked": "masked bins",
    "noise_before": "noise before",
    "noise_after": "noise after",
}
_TUMOUR = {
    "purity": "purity",
    "purity_low": "purity from",
    "purity_high": "purity to",
    "ploidy": "ploidy",
    "ploidy_low": "ploidy from",
    "ploidy_high": "ploidy to",
    "compression": "compression",
}


@cache
def template(name: str) -> Template:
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


def model_fragment(model: object) -> str:
    """A model's states and contexts."""
    return template("model.html").render(_model_parts(model), histogram=None, figures={}, posterior=None)


def sample_fragment(result: Result) -> str:
    """All that was fitted to the result's one sample: its purity, its normalisation and its model."""
    row, tables = result.samples.row(0, named=True), result.tables
    model = result.models.get(row["sample"])
    histogram = histogram_of(result.probes["centered"].to_numpy(), result.segments, model, row["noise"])
    solutions = tables.get("solutions")
    has_grid = "purity_grid" in tables and tables["purity_grid"].height
    return template("sample.html").render(
        _model_parts(model),
        histogram=histogram_chart(histogram),
        figures=_fitted_figures(row),
        posterior=_posterior(tables["diagnostics"]) if "diagnostics" in tables else None,
        normalization=_labelled(row, _NORMALIZATION),
        tumour=_labelled(row, _TUMOUR),
        bias=map(bias_charts, tables["bias"].partition_by("bins")) if "bias" in tables else [],
        purity=purity_chart(PuritySurface.of(tables["purity_grid"]), solutions) if has_grid else None,
        solutions=None if solutions is None else solutions.drop("sample"),
    )


def _model_parts(model: object) -> dict[str, object]:
    markov = model if isinstance(model, MarkovModel) else None
    return {
        "description": "" if model is None else repr(model).splitlines()[0],
        "markov": markov,
        "colors": state_colors(markov.classes) if markov else [],
        "contexts": contexts(markov) if markov else [],
        "max_rows": _MAX_ROWS,
    }


def _labelled(row: dict[str, object], labels: dict[str, str]) -> dict[str, object]:
    return {label: row[name] for name, label in labels.items() if row.get(name) is not None}


def _fitted_figures(row: dict[str, object]) -> dict[str, object]:
    """The method's own columns, which follow the quality figures that every method has."""
    names = list(row)
    own = [
        name
        for name in names[names.index("share_called") + 1 :]
        if name not in (*_NORMALIZATION, *_TUMOUR, "qc_flags")
    ]
    return {name.replace("_", " "): row[name] for name in ("method", *own) if row[name] is not None}


def _posterior(diagnostics: pl.DataFrame) -> pl.DataFrame:
    levels = (
        pl.col("mean").filter(pl.col("parameter") == f"mean_{name}").first().alias(name)
        for name in CLASS_COLORS
    )
    return diagnostics.group_by("chrom", maintain_order=True).agg(
        *levels, pl.max("rhat").alias("largest R-hat")
    )


def _number(value: object) -> object:
    """A value as a table shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 or isinstance(value, int) else f"{value:.3g}"
    return "" if value is None else value
