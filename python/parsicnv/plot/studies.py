"""The tables of the analyses: ROC curves, accuracy against leaves, partial autocorrelation and enrichment."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from parsicnv.data.frames import require_columns
from parsicnv.errors import InputError
from parsicnv.options import check_choice, check_number
from parsicnv.plot.canvas import MARKERS, axes_for, label, legend, log_axis, plain, swatch
from parsicnv.plot.colors import COLORS, INK, RULE, SERIES, SHADE
from parsicnv.plot.inputs import choose, numbers, sample_names, table_of

PLURALS = {"loss": "losses", "gain": "gains", "any": "losses and gains"}

_STATES = ("any", "loss", "gain")
_DASHES = ("solid", "dashed", "dotted")
_MAX_CURVES = len(SERIES) * len(_DASHES)
_SIGNIFICANT = 0.05


def roc(
    curves: Any,
    sample: str | None = None,
    *,
    state: str | None = None,
    max_fpr: float = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """ROC curves with their areas.

    Args:
        curves: What `evaluate` or `roc` returned, its frame, or several of these by name.
        state: `loss`, `gain` or `any`. By default each, but only one where samples or methods are compared.
        max_fpr: Where the x-axis ends; callers differ most below 0.05.
    """
    check_choice("state", state, (*_STATES, None))
    check_number("max_fpr", max_fpr, 1e-6, 1)
    parts = _roc_parts(curves if isinstance(curves, Mapping) else {"": curves}, sample, state)
    varying = [field for field in range(3) if len({key[field] for key in parts}) > 1]
    ax, lines = axes_for(ax, 5.4, 5), {}
    ax.plot([0, 1], [0, 1], color=RULE, linewidth=0.8, linestyle="dotted")
    for number, (key, part) in enumerate(parts.items()):
        fpr, tpr = numbers(part, "fpr"), numbers(part, "tpr")
        color = COLORS.get(key[2], INK) if varying == [2] else SERIES[number % len(SERIES)]
        name = ", ".join([*(plain(key[field]) for field in varying), f"AUC {np.trapezoid(tpr, fpr):.4f}"])
        (lines[name],) = ax.plot(
            fpr, tpr, color=color, linewidth=1.5, linestyle=_DASHES[number // len(SERIES)]
        )
    ax.set(xlim=(-0.01 * max_fpr, max_fpr), ylim=(0, 1.01))
    shared = [plain(part) for field, part in enumerate(next(iter(parts))) if part and field not in varying]
    title = "  ·  ".join(shared).replace("  ·  any", "  ·  losses and gains")
    label(ax, title, "false-positive rate", "true-positive rate")
    legend(ax, dict(lines), "lower right" if max_fpr > 0.5 else "center right")
    return ax


def accuracy(sweep: Any, *, measure: str | None = None, ax: Axes | None = None) -> Axes:
    """Each order's models by their number of leaves: the mean over restarts and priors, and their range.

    Args:
        sweep: What `sweep` returned, or its table.
        measure: One of its columns: by default the true-positive rate, at 1% false positives, of the state
            that the sweep was scored on; without a truth, `bic`.
    """
    table = table_of(sweep, "table", ["order", "trees", "leaves"], "the sweep's models")
    measure = measure or _usual_measure(table)
    require_columns(table, [measure], "the sweep's models")
    columns = {"order": "order", "leaves": "leaves", "value": measure}
    models = table.select("trees", **{name: numbers(table, source) for name, source in columns.items()})
    value = pl.col("value")
    ax, key = axes_for(ax, 7.5, 4.6), dict[str, Artist]()
    for number, own in enumerate(models.drop_nans().sort("order").partition_by("order")):
        color, marker = SERIES[number % len(SERIES)], MARKERS[number % len(MARKERS)]
        searched = own.filter(pl.col("trees") != "complete").group_by("leaves")
        x, mean, low, high = searched.agg(value.mean(), low=value.min(), high=value.max()).sort("leaves")
        ax.vlines(x, low, high, color=color, linewidth=0.8, alpha=0.6)
        (key[f"order {own['order'][0]:.0f}"],) = ax.plot(
            x, mean, color=color, marker=marker, ms=4, linewidth=1.2
        )
        complete = own.filter(pl.col("trees") == "complete").group_by("leaves").agg(value.mean())
        ax.plot(*complete, marker, color=color, markersize=9, markerfacecolor="none", markeredgewidth=1.2)
    if (models["trees"] == "complete").any():
        key["complete tree"] = Line2D(
            [], [], color=INK, marker="o", ms=8, markerfacecolor="none", linestyle="none"
        )
    log_axis(ax)
    meaning = "BIC" if measure == "bic" else plain(measure)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    if rate := re.fullmatch(r"tpr_(loss|gain|any)_at_(.+)pct", measure):
        meaning = f"{PLURALS[rate[1]]} found at {plain(rate[2])}% false positives"
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    label(ax, x="leaves of the state-context tree", y=meaning)
    legend(ax, key, "best")
    return ax


def pacf(table: pl.DataFrame, *, ax: Axes | None = None) -> Axes:
    """What `pacf` returned: the data's partial autocorrelation, and how closely each model follows it."""
    table = table_of(table, "", ["source", "lag", "pacf"], "the partial autocorrelations")
    ax, lines = axes_for(ax, 7, 4.2), dict[str, Artist]()
    ax.axhline(0, color=RULE, linewidth=0.7)
    models = 0
    for part in table.partition_by("source"):
        style: dict[str, Any] = {
            "color": SERIES[models % len(SERIES)],
            "marker": MARKERS[models % len(MARKERS)],
        }
        if (source := part["source"][0]) == "observed":
            style = {"color": INK, "marker": "o", "linewidth": 2.2, "markersize": 5, "zorder": 1.9}
        elif source == "shuffled":
            style = {"color": COLORS["neutral"], "linestyle": "dashed"}
            if "sd" in part.columns:
                lag, mean, sd = (numbers(part, column) for column in ("lag", "pacf", "sd"))
                ax.errorbar(lag, mean, sd, fmt="none", color=style["color"], elinewidth=1, capsize=3)
                source = "shuffled, ± sd"
        else:
            models += 1
        style = {"linewidth": 1.1, "markersize": 3.5} | style
        (lines[plain(source)],) = ax.plot(numbers(part, "lag"), numbers(part, "pacf"), **style)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    label(ax, x="lag (probes)", y="partial autocorrelation")
    legend(ax, lines, "upper right")
    return ax


def enrichment(
    table: pl.DataFrame, sample: str | None = None, *, top: int = 20, ax: Axes | None = None
) -> Axes:
    """What `enrich` returned: observed over expected hits of the `top` most significant categories."""
    check_number("top", top, 1, 200, whole=True)
    table = table_of(table, "", ["sample", "state", "category", "fold", "q"], "the enrichments")
    (name,) = choose(sample_names(table), sample, 1)
    table = table.with_columns(fold=numbers(table, "fold"), q=numbers(table, "q"))
    table = table.filter(pl.col("sample") == name, pl.col("fold").is_finite())
    best = (
        table.sort("q", maintain_order=True).unique("category", keep="first", maintain_order=True).head(top)
    )
    if best.is_empty():
        raise InputError(f"there is nothing to draw: {name} has no calls to test")
    best = best.sort("fold", descending=True, maintain_order=True)
    shown = table.join(best.select("category").with_row_index("row"), "category")
    reach = np.abs(np.log2(shown["fold"].filter(shown["fold"] > 0).to_numpy())).max(initial=0.9)
    floor = 2 ** (-1.15 * reach)
    ax = axes_for(ax, 8, 1.3 + 0.3 * best.height)
    for state, shift in (("loss", -0.17), ("gain", 0.17)):
        own = shown.filter(pl.col("state") == state)
        x, y, significant = (
            own["fold"].to_numpy().clip(floor),
            own["row"].to_numpy() + shift,
            numbers(own, "q") <= _SIGNIFICANT,
        )
        ax.hlines(y, 1, x, color=COLORS[state], linewidth=1, alpha=0.45)
        for marker, rows in (("o", x > floor), ("<", x <= floor)):
            faces = np.where(significant[rows], COLORS[state], "white").tolist()
            ax.scatter(
                x[rows], y[rows], 28, marker=marker, facecolors=faces, edgecolors=COLORS[state], zorder=3
            )
    for row in range(0, best.height, 2):
        ax.axhspan(row - 0.5, row + 0.5, color=SHADE, linewidth=0, zorder=0)
    ax.axvline(1, color=RULE, linewidth=0.9)
    ax.set_xscale("log", base=2)
    ax.xaxis.set(major_formatter="{x:.3g}", minor_locator=NullLocator())
    ax.set(xlim=(2 ** (-1.22 * reach), 2 ** (1.22 * reach)), ylim=(best.height - 0.5, -0.5))
    ax.set_yticks(range(best.height), [plain(name) for name in best["category"]])
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    label(ax, plain(name), f"observed / expected (filled where q ≤ {_SIGNIFICANT})")
    key = {state: swatch(COLORS[state], "o") for state in ("loss", "gain")}
    legend(ax, key | ({"none hit": swatch(RULE, "<")} if (shown["fold"] == 0).any() else {}))
    return ax


def _usual_measure(table: pl.DataFrame) -> str:
    """A sweep that was scored on one state has rates for it alone, or for it and `any`."""
    rates = {state: f"tpr_{state}_at_1pct" for state in _STATES}
    scored = [state for state, name in rates.items() if name in table.columns and table[name].count()]
    changes = [state for state in scored if state != "any"]
    return rates[changes[0] if len(changes) == 1 else scored[0]] if scored else "bic"


def _roc_parts(
    curves: Mapping[str, Any], sample: str | None, state: str | None
) -> dict[tuple[str, str, str], pl.DataFrame]:
    """Each curve by its source's name, its sample and its state."""
    parts: dict[Any, pl.DataFrame] = {}
    for name, source in curves.items():
        table = table_of(
            source, "curve" if hasattr(source, "curve") else "roc", ["fpr", "tpr"], "the ROC curves"
        )
        table = table.with_columns(
            pl.lit("").alias(key) for key in ("sample", "state") if key not in table.columns
        )
        table = table.filter(pl.col("sample").is_in(choose(sample_names(table), sample, _MAX_CURVES)))
        parts |= {
            (name, *key): part for key, part in table.partition_by("sample", "state", as_dict=True).items()
        }
    if state is None and len({key[:2] for key in parts}) > 1:
        state = next((one for one in _STATES if any(key[2] == one for key in parts)), None)
    parts = {key: part for key, part in parts.items() if state is None or key[2] in (state, "")}
    if not 0 < len(parts) <= _MAX_CURVES:
        raise InputError(f"this plot shows 1 to {_MAX_CURVES} curves, and the choice gives {len(parts)}")
    return parts
