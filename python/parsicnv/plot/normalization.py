"""Bias and noise before and after normalising."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from parsicnv.data.frames import Samples
from parsicnv.errors import InputError
from parsicnv.plot.canvas import add_panel, axes_for, label, legend, plain, room_of, swatch
from parsicnv.plot.colors import RULE, STAGE_COLORS
from parsicnv.plot.fits import COVARIATES, bias_reach
from parsicnv.plot.inputs import as_names, choose, sample_names
from parsicnv.results.result import Result


def bias(
    result: Result, samples: Samples = None, *, sample: str | None = None, ax: Axes | None = None
) -> Axes:
    """Each sample's noise, and its log-ratios against GC and the like, before and after normalising.

    A curve is the median distance of the bins from their segments' levels, so real changes do not bend it.
    """
    if not isinstance(result, Result) or "noise_before" not in result.samples.columns:
        raise InputError("this plot needs a result that was normalised: of counts, or with GC or a reference")
    normalized = result.samples.drop_nulls("noise_before")
    names = choose(sample_names(normalized), as_names(samples, sample), normalized.height)
    is_chosen = pl.col("sample").is_in(names)
    curves = result.tables["bias"].filter(is_chosen) if "bias" in result.tables else None
    parts = {} if curves is None else curves.partition_by("bins", "covariate", as_dict=True)
    kinds, covariates = (list(dict.fromkeys(key[part] for key in parts)) for part in (0, 1))
    rows = max(len(kinds), 1)
    ax = axes_for(ax, max(2 + 2.6 * len(covariates), 4), 0.8 + 2.4 * rows)
    grid = room_of(ax).subgridspec(rows, len(covariates) + 1, width_ratios=[0.6] + [1] * len(covariates))
    ax.set_subplotspec(grid[:, 0])
    # The more samples there are, the fainter each is drawn.
    style = {"alpha": max(len(names) ** -0.4, 0.15), "linewidths": 1.8 if len(names) == 1 else 1}
    _draw_noise(ax, normalized.filter(is_chosen), style)
    for (kind, covariate), part in parts.items():
        panel = add_panel(ax, grid[kinds.index(kind), 1 + covariates.index(covariate)])
        assert curves is not None
        _draw_curves(panel, part, curves.filter(bins=kind), style)
        bins = "" if kind == "all" else f", {kind}"
        is_first = covariate == next(other for own, other in parts if own == kind)
        label(panel, x=COVARIATES.get(covariate, plain(covariate)), y=f"bias (log₂){bins}" * is_first)
        if (kind, covariate) == next(iter(parts)):
            legend(panel, {stage: swatch(color) for stage, color in STAGE_COLORS.items()})
    label(ax, plain(names[0]) if len(names) == 1 else f"{len(names):,} samples")
    return ax


def _draw_noise(ax: Axes, samples: pl.DataFrame, style: dict[str, float]) -> None:
    noise = samples.select("noise_before", "noise_after").to_numpy()
    ax.add_collection(
        LineCollection([[(0, before), (1, after)] for before, after in noise], colors=RULE)
    ).set(**style)
    for x, color in enumerate(STAGE_COLORS.values()):
        ax.plot(
            np.full(len(noise), x), noise[:, x], "o", color=color, ms=5, mew=0, alpha=style["alpha"] ** 0.5
        )
    ax.set(xlim=(-0.4, 1.4), ylim=(0, 1.08 * np.nanmax(noise, initial=0.01)))
    ax.set_xticks([0, 1], list(STAGE_COLORS))
    label(ax, y="noise (log₂)")


def _draw_curves(ax: Axes, curves: pl.DataFrame, whole_row: pl.DataFrame, style: dict[str, float]) -> None:
    """All panels of a row have one y-axis, so that the larger bias looks larger."""
    by_sample = curves.sort("value").partition_by("sample")
    for stage, color in STAGE_COLORS.items():
        lines = [own.select("value", stage).to_numpy() for own in by_sample]
        ax.add_collection(LineCollection(lines, colors=color)).set(**style)
    reach = bias_reach(whole_row)
    ax.axhline(0, color=RULE, linewidth=0.7, zorder=0)
    ax.autoscale_view(scaley=False)
    ax.set_ylim(-reach, reach)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
