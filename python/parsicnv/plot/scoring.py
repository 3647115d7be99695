"""How calls and log-ratios compare with a truth or with chance: three figures of the plant study."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from parsicnv.analysis.inputs import CHANGES, Calls, as_segments
from parsicnv.analysis.truth import label_probes
from parsicnv.data.frames import require_columns
from parsicnv.data.probes import as_probes
from parsicnv.errors import InputError
from parsicnv.options import check_choice, check_number
from parsicnv.plot.canvas import add_panel, axes_for, label, legend, log_axis, plain, room_of, swatch
from parsicnv.plot.colors import BARS, COLORS, DARK, RULE, SERIES
from parsicnv.plot.inputs import Source, choose, numbers, sample_names, table_of
from parsicnv.plot.scales import shown_range
from parsicnv.plot.studies import PLURALS
from parsicnv.plot.tracks import LOG_RATIO
from parsicnv.results.result import Result


def known(
    source: Source,
    truth: pl.DataFrame | None = None,
    sample: str | None = None,
    *,
    state: str | None = None,
    coverage: float = 0.75,
    ax: Axes | None = None,
) -> Axes:
    """The log-ratios of known changes beside the rest, each as a share of its own probes.

    Args:
        truth: Reference regions, as for `label_probes` with `state` and `coverage`. By default the probes'
            `truth` column.
    """
    check_choice("state", state, (*CHANGES, None))
    probes = source.probes.with_columns(log2="centered") if isinstance(source, Result) else as_probes(source)
    (name,) = choose(sample_names(probes), sample, 1)
    probes = probes.filter(sample=name)
    if truth is not None:
        probes = label_probes(probes, truth, coverage=coverage, state=state)
    if "truth" not in probes.columns:
        raise InputError("this plot needs the known changes: give reference regions as the truth")
    probes = probes.filter(pl.col("log2").is_finite()).select("log2", pl.col("truth").cast(pl.String))
    changes = [state] if state else list(CHANGES)
    groups = {change: probes.filter(truth=change)["log2"].to_numpy() for change in changes}
    rest = probes.filter(~pl.col("truth").is_in(changes))["log2"].to_numpy()
    if not (groups := {change: values for change, values in groups.items() if len(values)}):
        raise InputError(f"there is nothing to draw: no probe of {name} lies in a known change")
    bins = int(np.clip(4 * max(map(len, groups.values())) ** 0.45, 30, 100))
    edges = np.linspace(*shown_range([rest, *groups.values()]), bins + 1)
    ax = axes_for(ax, 7, 4.2)

    def shares(values: Any) -> Any:
        return np.histogram(values, edges)[0] / max(len(values), 1)

    key: dict[str, Artist] = {
        f"the rest ({len(rest):,})": ax.stairs(shares(rest), edges, fill=True, color=BARS)
    }
    for change, values in groups.items():
        outline = ax.stairs(shares(values), edges, color=COLORS[change], linewidth=1.6)
        key[f"known {PLURALS[change]} ({len(values):,})"] = outline
    ax.set_xlim(edges[0], edges[-1])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    label(ax, plain(name), LOG_RATIO, "share of the group's probes")
    legend(ax, key, "best")
    return ax


def scores(
    calls: Calls, sample: str | None = None, *, max_score: float = 0.01, ax: Axes | None = None
) -> Axes:
    """Each call by its length and level, coloured where its Score-value is at most `max_score`.

    The score is the product of the two, so the calls that pass lie beyond a hyperbola.
    """
    check_number("max_score", max_score, 0, 1)
    segments = as_segments(calls)
    if "score_value" not in segments.columns:
        raise InputError("this plot needs Score-values, which the method hmm gives")
    require_columns(segments, ["n_probes", "log2"], "the segments")
    (name,) = choose(sample_names(segments), sample, 1)
    ax = axes_for(ax, 7, 4.2)
    for state in CHANGES:
        own = segments.filter(sample=name, state=state)
        size, level = numbers(own, "n_probes"), numbers(own, "log2")
        passes = numbers(own, "score_value") <= max_score
        for rows, color in ((~passes, RULE), (passes, COLORS[state])):
            ax.plot(size[rows], level[rows], "o", color=color, markersize=3.5, markeredgewidth=0)
        if passes.any():
            lengths = np.geomspace(1, size.max(), 100)
            weakest = min(size[passes] * level[passes], key=abs)
            ax.plot(lengths, weakest / lengths, color=DARK[state], linewidth=1, scaley=False)
    ax.axhline(0, color=RULE, linewidth=0.7)
    ax.set_ylim(shown_range([], [numbers(segments.filter(sample=name), "log2")]))
    log_axis(ax)
    label(
        ax,
        plain(name),
        f"probes in the call (coloured where the Score-value ≤ {max_score:g})",
        f"mean {LOG_RATIO}",
    )
    legend(ax, {state: swatch(COLORS[state], "o") for state in CHANGES})
    return ax


def thresholds(
    evaluations: Any, sample: str | None = None, *, state: str | None = None, ax: Axes | None = None
) -> Axes:
    """The rates of a method when every probe beyond a log-ratio counts as truly changed.

    Args:
        evaluations: What `evaluate` returned, its `thresholds`, or several of these by name.
        state: `loss`, `gain` or `any`; by default the last of these that the table has.
    """
    check_choice("state", state, (*PLURALS, None))
    named = evaluations if isinstance(evaluations, Mapping) else {"": evaluations}
    if not 0 < len(named) <= len(SERIES):
        raise InputError(f"this plot shows 1 to {len(SERIES)} methods, not {len(named)}")
    rates = {"tpr": "true-positive rate", "precision": "precision", "fpr": "false-positive rate"}
    ax = axes_for(ax, 10, 3.4)
    grid = room_of(ax).subgridspec(1, len(rates))
    ax.set_subplotspec(grid[0])
    row, key = [ax, add_panel(ax, grid[1]), add_panel(ax, grid[2])], dict[str, Artist]()
    for (method, source), color in zip(named.items(), SERIES, strict=False):
        table = table_of(source, "thresholds", ["sample", "state", "delta", *rates], "the thresholds")
        (name,) = choose(sample_names(table), sample, 1)
        state = state or [one for one in PLURALS if one in table["state"].cast(pl.String)][-1]
        table = table.filter(pl.col("state").cast(pl.String) == state, sample=name)
        for panel, rate in zip(row, rates, strict=True):
            (key[plain(method)],) = panel.plot(numbers(table, "delta"), numbers(table, rate), color=color)
    for panel, meaning in zip(row, rates.values(), strict=True):
        panel.set_ylim(bottom=0)
        label(panel, x=f"threshold on the {LOG_RATIO}", y=meaning)
    label(ax, PLURALS[state or "any"])
    legend(ax, key if len(key) > 1 else {}, "lower right")
    return ax
