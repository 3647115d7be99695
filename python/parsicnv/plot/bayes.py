"""The Bayesian model's posterior: densities, traces and events."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from scipy.ndimage import gaussian_filter1d

from parsicnv.analysis.inputs import Calls, as_segments
from parsicnv.data.chromosomes import chrom_key, likely_sex_chromosomes
from parsicnv.data.frames import require_columns
from parsicnv.data.sample import Floats
from parsicnv.errors import InputError, listed
from parsicnv.plot.canvas import (
    SMALL,
    WIDE,
    axes_for,
    label,
    legend,
    log_axis,
    panels,
    plain,
    share_x,
    swatch,
)
from parsicnv.plot.colors import CLASS_COLORS, MUTED, SERIES
from parsicnv.plot.inputs import choose, profiles, sample_names
from parsicnv.plot.places import Place
from parsicnv.plot.profiles import Limits, ruler_over, title_and_key, y_limits
from parsicnv.plot.tracks import draw_profile
from parsicnv.results.result import Result

_CLASS_MARKERS = {"loss": "v", "neutral": "o", "gain": "^", "amplification": "D"}
_MEANS = tuple(f"mean_{name}" for name in CLASS_COLORS)
_EVENTS = ("whole_chromosome", "transition_point", "focal_aberration", "high_level_amplification", "outlier")


def densities(
    result: Result, chrom: str | None = None, sample: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """The posterior densities of the four states' means and standard deviations, each scaled to its peak.

    Args:
        chrom: Each has its own parameters, unless pooled. By default the autosome with most called probes.
    """
    draws, title = _draws(result, chrom, sample)
    ax = axes_for(ax, 7.5, 5)
    _, below = panels(ax, [1, 1])
    log_axis(below)
    for row, kind, meaning in ((ax, "mean", "mean"), (below, "sigma", "standard deviation")):
        for name, color in CLASS_COLORS.items():
            values = draws[f"{kind}_{name}"].to_numpy()
            x, y = _density(values if kind == "mean" else np.log(values))
            x = x if kind == "mean" else np.exp(x)
            row.fill_between(x, y, color=color, alpha=0.18, linewidth=0)
            row.plot(x, y, color=color, linewidth=1.4)
        row.set(ylim=(0, 1.08), yticks=[])
        label(row, x=f"{meaning} of the log₂ ratio", y="posterior density")
    label(ax, title)
    legend(ax, {name: swatch(color) for name, color in CLASS_COLORS.items()})
    return ax


def traces(
    result: Result,
    chrom: str | None = None,
    sample: str | None = None,
    *,
    parameters: Sequence[str] = _MEANS,
    ax: Axes | None = None,
) -> Axes:
    """Each chain's draws, with R-hat and the effective sample size. `chrom` is as for `densities`."""
    draws, title = _draws(result, chrom, sample)
    known = _table(result, "diagnostics", draws["sample"][0]).filter(pl.col("chrom") == draws["chrom"][0])
    figures = {name: rest for name, *rest in known.select("parameter", "rhat", "ess").iter_rows()}
    parameters = [parameters] if isinstance(parameters, str) else parameters
    if not parameters or not set(parameters) <= set(figures):
        raise InputError(f"parameters must be among {', '.join(figures)}; got {listed(parameters)}")
    ax = axes_for(ax, 9, 0.9 + 1.3 * len(parameters))
    rows = panels(ax, [1] * len(parameters))
    share_x(rows)
    chains = draws.partition_by("chain")
    for row, name in zip(rows, parameters, strict=True):
        for number, chain in enumerate(chains):
            row.plot(
                chain["draw"], chain[name], color=SERIES[number % len(SERIES)], linewidth=0.6, alpha=0.75
            )
        row.margins(x=0)
        label(row, y=name.replace("_", "\n", 1).replace("_", " "))
        note = "R-hat {:.3f}\nESS {:,.0f}".format(*figures[name])
        row.text(1.01, 0.5, note, transform=row.transAxes, va="center", size=SMALL, color=MUTED)
    label(ax, title)
    label(rows[-1], x="draw")
    if len(chains) <= len(SERIES):
        legend(ax, {f"chain {number}": swatch(SERIES[number]) for number in range(len(chains))})
    return ax


def events(
    result: Result,
    place: Place | None = None,
    sample: str | None = None,
    *,
    segments: Calls | None = None,
    ylim: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """The profile above a row for each kind of event. The more probable an event, the larger its mark.

    Args:
        segments: Another method's result or segments, whose levels are drawn in place of the model's own.
    """
    (profile,) = profiles(result, sample, 1)
    if segments is not None:
        others = as_segments(segments)
        require_columns(others, ["log2"], "the segments")
        (name,) = choose(sample_names(others), profile.name, 1)
        profile = replace(profile, segments=others.filter(sample=name))
    ruler = ruler_over([profile], place)
    found, start, end = ruler.place(_table(result, "events", profile.name))
    ax = axes_for(ax, WIDE, 5)
    _, below = rows = panels(ax, [2.6, 1.4])
    share_x(rows)
    draw_profile(ax, profile, ruler, y_limits([profile], ruler, ylim))
    ruler.shade(below)
    y = (
        found["event"]
        .cast(pl.String)
        .replace_strict(_EVENTS, range(len(_EVENTS)), return_dtype=pl.Float64)
        .to_numpy()
    )
    sizes, many = 48 * found["probability"].to_numpy() ** 1.5, found.height > 3000
    key: dict[str, Artist] = {}
    for name, color in CLASS_COLORS.items():
        own = (found["class"] == name).to_numpy()
        long = own & (end - start > ruler.span / 300)
        below.hlines(y[long], start[long], end[long], color=color, linewidth=2)
        x = (start + end)[own] / 2
        below.scatter(
            x, y[own], sizes[own], color, marker=_CLASS_MARKERS[name], linewidths=0, rasterized=many
        )
        key[name] = swatch(color, _CLASS_MARKERS[name])
    below.set_ylim(len(_EVENTS) - 0.4, -0.6)
    below.set_yticks(
        range(len(_EVENTS)), [name.replace("high_", "high-").replace("_", " ") for name in _EVENTS]
    )
    below.grid(axis="y", color="#e3e5e8", linewidth=0.6)
    below.set_axisbelow(True)
    ruler.draw(below)
    title_and_key(ax, profile, ruler)
    legend(ax, key)
    return ax


def _table(result: Result, name: str, sample: str) -> pl.DataFrame:
    if name not in getattr(result, "tables", ()):
        raise InputError(f"this plot needs a result of the Bayesian model (method bayes), which has {name}")
    return result.tables[name].filter(pl.col("sample") == sample)


def _draws(result: Result, chrom: str | None, sample: str | None) -> tuple[pl.DataFrame, str]:
    """The draws of one sample and chromosome, and a title for them."""
    _table(result, "draws", "")
    (name,) = choose(sample_names(result.samples), sample, 1)
    draws = _table(result, "draws", name)
    groups = {chrom_key(group): group for group in draws["chrom"].unique(maintain_order=True)}
    if list(groups) == ["all"]:
        return draws, f"{plain(name)}  ·  all chromosomes"
    if chrom is None:
        calls = result.calls.filter(pl.col("sample") == name).group_by("chrom", maintain_order=True)
        busiest = calls.agg(pl.sum("n_probes")).sort("n_probes", descending=True, maintain_order=True)
        chrom = min(
            [*busiest["chrom"], *groups.values()], key=likely_sex_chromosomes(groups.values()).__contains__
        )
    if (group := groups.get(chrom_key(str(chrom)))) is None:
        raise InputError(f"there are no draws for chromosome {chrom}, only for {listed(groups.values())}")
    return draws.filter(pl.col("chrom") == group), f"{plain(name)}  ·  chromosome {plain(group)}"


def _density(draws: Floats) -> tuple[Floats, Floats]:
    """A kernel estimate with a peak of 1. It ends with the draws, for the priors have hard bounds."""
    counts, edges = np.histogram(draws, 200, np.quantile(draws, [0.002, 0.998]).tolist())
    x = (edges[1:] + edges[:-1]) / 2
    spread = np.subtract(*np.quantile(draws, [0.75, 0.25])) / 1.34
    bandwidth = max(1.3 * spread * len(draws) ** -0.2, edges[1] - edges[0])
    y = gaussian_filter1d(counts.astype(float), bandwidth / (edges[1] - edges[0]), mode="reflect")
    return np.pad(x, 1, "edge"), np.pad(y / y.max(), 1)
