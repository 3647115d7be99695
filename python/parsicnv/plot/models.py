"""What a model has learnt: its emissions and its state-context tree."""

import itertools
from textwrap import fill

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from parsicnv.errors import InputError
from parsicnv.plot.canvas import SMALL, axes_for, boxes, label, legend, plain, swatch
from parsicnv.plot.colors import BARS, INK, RULE, state_colors
from parsicnv.plot.distribution import histogram_of
from parsicnv.plot.inputs import Source, choose, profiles, sample_names
from parsicnv.plot.markov import Context, MarkovModel, contexts
from parsicnv.plot.tracks import LOG_RATIO
from parsicnv.results.result import Result

MAX_LEAVES = 1024

_EMPTY = "#e9ebee"
_NODE_WIDTH, _BAR_WIDTH = 0.5, 2.2
_MAX_NUMBERED = 100


def histogram(
    source: Source,
    sample: str | None = None,
    *,
    model: object = None,
    log: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """One sample's log-ratios under the emissions of `model`, or of the result's own.

    A method without emissions gets, for each state, its segments' levels spread by the sample's noise.

    Args:
        log: Count on a logarithmic axis, on which rare states show.
    """
    (profile,) = profiles(source, sample, 1)
    noise = None
    if isinstance(source, Result):
        model = model or source.models.get(profile.name)
        noise = source.samples.filter(pl.col("sample") == profile.name)["noise"].item()
    found = histogram_of(profile.values, profile.segments, model, noise)
    ax = axes_for(ax, 7, 4.2)
    ax.stairs(found.counts, found.edges, fill=True, color=BARS)
    lines: dict[str, Artist] = {}
    for name, color, counts in found.curves:
        (lines[name],) = ax.plot(found.grid, counts, color=color, linewidth=1.8)
    if len(lines) > 1:
        total = np.sum([curve.counts for curve in found.curves], axis=0)
        (lines["sum"],) = ax.plot(found.grid, total, color=INK, linewidth=0.9, linestyle=(0, (3, 2)))
    most = max(found.counts.max(), 1)
    ax.set(xlim=found.edges[[0, -1]], yscale="log" if log else "linear")
    ax.set_ylim((0.5, 3 * most) if log else (0, 1.15 * most))
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.tick_params(axis="y", which="minor", left=False, labelleft=False)
    label(ax, plain(profile.name), LOG_RATIO, "probes")
    legend(
        ax,
        lines,
        "upper left" if -found.edges[0] > found.edges[-1] else "upper right",
        fill(found.caption, 16),
    )
    return ax


def tree(model: object, sample: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The state-context tree of a model, or of a result's, with each leaf's probabilities for the next state.

    A node is a row of cells, one a state, in which its own states are filled.
    """
    if isinstance(model, Result):
        model = model.models.get(choose(sample_names(model.samples), sample, 1)[0])
    if not isinstance(model, MarkovModel) or not (leaves := contexts(model)):
        raise InputError(
            "there is no state-context tree here; the methods phmm and hmm fit one, from order 1"
        )
    if len(leaves) > MAX_LEAVES:
        raise InputError(
            f"a tree of {len(leaves):,} leaves is too large to draw; the limit is {MAX_LEAVES:,}"
        )
    order, colors = len(model.trees), state_colors(model.classes)
    ax = axes_for(ax, 4.6 + 0.9 * order, 1.3 + min(0.26 * len(leaves), 24))
    _draw_nodes(ax, leaves, colors)
    _draw_bars(ax, leaves, colors, left=order + 0.45)
    ax.set(xlim=(0.1, order + 0.5 + _BAR_WIDTH), ylim=(len(leaves) - 0.4, -0.6), yticks=[])
    depths = ["this probe", *(f"{back} before" for back in range(1, order))]
    ax.set_xticks([*range(1, order + 1), order + 0.45 + _BAR_WIDTH / 2], [*depths, "the next probe's state"])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    label(ax, f"Order {order}: {len(leaves):,} of {len(colors) ** order:,} possible leaves")
    legend(ax, dict(zip(model.state_names, map(swatch, colors), strict=True)))
    return ax


def _draw_nodes(ax: Axes, leaves: list[Context], colors: list[str]) -> None:
    heights: dict[tuple[tuple[int, ...], ...], float] = {}
    for depth in range(len(leaves[0].states) + 1):
        for path, rows in itertools.groupby(range(len(leaves)), lambda row: leaves[row].states[:depth]):  # noqa: B023
            heights[path] = float(np.mean(list(rows)))
    nodes = [(path, len(path), y) for path, y in heights.items() if path]
    links = [
        [
            (x - 1 + _NODE_WIDTH / 2, heights[path[:-1]]),
            (x - 0.5, heights[path[:-1]]),
            (x - 0.5, y),
            (x - _NODE_WIDTH / 2, y),
        ]
        for path, x, y in nodes
    ]
    ax.add_collection(LineCollection(links, colors=RULE, linewidths=0.9, zorder=0))
    cell = _NODE_WIDTH / len(colors)
    x, y = np.array([node[1:] for node in nodes]).T
    for state, color in enumerate(colors):
        left = x - _NODE_WIDTH / 2 + state * cell
        fills = [color if state in path[-1] else _EMPTY for path, _, _ in nodes]
        ax.add_collection(boxes(left + 0.05 * cell, left + 0.95 * cell, y - 0.3, y + 0.3, fills))


def _draw_bars(ax: Axes, leaves: list[Context], colors: list[str], left: float) -> None:
    shares, y = np.array([leaf.next for leaf in leaves]), np.arange(float(len(leaves)))
    ends = left + _BAR_WIDTH * np.cumsum(shares, axis=1)
    for color, share, end in zip(colors, shares.T, ends.T, strict=True):
        ax.add_collection(boxes(end - _BAR_WIDTH * share, end, y - 0.38, y + 0.38, color))
        for row in np.flatnonzero(share > 0.13).tolist() if len(leaves) <= _MAX_NUMBERED else ():
            text = f"{share[row]:.4f}" if share[row] > 0.99 else f"{share[row]:.2f}"
            ax.text(
                end[row] - _BAR_WIDTH * share[row] / 2,
                row,
                text,
                ha="center",
                va="center_baseline",
                color="white",
                size=SMALL,
            )
