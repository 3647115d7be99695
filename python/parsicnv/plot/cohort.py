"""Many samples at once: how often each place is changed, and a heat map."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from parsicnv import analysis
from parsicnv.analysis.inputs import Calls, as_regions, as_segments
from parsicnv.data.frames import NEUTRAL
from parsicnv.data.sample import Floats
from parsicnv.options import check_number
from parsicnv.plot.canvas import SMALL, WIDE, axes_for, label, legend, plain, points_across, swatch
from parsicnv.plot.colors import COLORS, DARK, INK, LIGHT, MUTED, RULE
from parsicnv.plot.inputs import Samples, choose, numbers, sample_names, state_codes, table_of
from parsicnv.plot.places import Place
from parsicnv.plot.ruler import Ruler
from parsicnv.plot.tracks import LOG_RATIO
from parsicnv.results.result import Result

MAX_ROWS = 20_000

_SCALE = [DARK["loss"], COLORS["loss"], LIGHT["loss"], "white", LIGHT["gain"], COLORS["gain"], DARK["gain"]]
_HEAT = LinearSegmentedColormap.from_list("parsicnv", _SCALE, 255)
_NAMED_ROWS = 80
# Segments that come without a level are drawn as one copy less or more.
_USUAL_LEVELS = np.array([-1, 0, 0.58])


def frequency(
    source: Any, place: Place | None = None, *, max_q: float = 0.05, ax: Axes | None = None
) -> Axes:
    """The share of samples with a gain, upwards, and with a loss, downwards. Recurrent places are darker.

    Args:
        source: What `frequency` returned, or its track; or a result or segments, which are counted first.
    """
    if isinstance(source, Result) or "state" in getattr(source, "columns", ()):
        source = analysis.frequency(source)
    track = as_regions(table_of(source, "track", ["loss", "gain"], "the frequencies"), "the frequencies")
    ruler = Ruler.over([track], place)
    track, start, end = ruler.place(track)
    ax = axes_for(ax, WIDE, 3.8)
    ruler.shade(ax)
    columns = int(points_across(ax))
    step, column = _cells(ruler, start, end, columns)
    edges, key, reach = np.linspace(*ruler.limits, columns + 1), {}, 0.05
    for state, sign in (("gain", 1), ("loss", -1)):
        shares = np.nan_to_num(numbers(track, state))
        recurrent = numbers(track, f"q_{state}") <= max_q if f"q_{state}" in track.columns else False
        for name, color, values in (
            (state, LIGHT[state], shares),
            (f"recurrent {state}", COLORS[state], shares * recurrent),
        ):
            highest = np.zeros(columns)
            np.maximum.at(highest, column, values[step])
            if highest.any():
                ax.stairs(sign * highest, edges, fill=True, color=color, linewidth=0)
                key[name], reach = swatch(color), max(reach, highest.max())
    ax.axhline(0, color=MUTED, linewidth=0.7)
    ax.set_ylim(-1.06 * reach, 1.06 * reach)
    ax.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], symmetric=True))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * abs(share):.3g}%"))
    ruler.draw(ax)
    size = f"{source.n_samples:,} samples" if hasattr(source, "n_samples") else ""
    label(ax, "  ·  ".join(filter(None, [size, ruler.title])), y="samples with a loss or a gain")
    legend(ax, key)
    return ax


def heatmap(
    calls: Calls,
    place: Place | None = None,
    samples: Samples = None,
    *,
    limit: float = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """A row for each sample, with its calls coloured by their level.

    Args:
        samples: Which, and in what order.
        limit: The log-ratio that gets the deepest colour.
    """
    check_number("limit", limit, 1e-3)
    segments = as_segments(calls)
    names = list(dict.fromkeys(choose(sample_names(segments), samples, MAX_ROWS)))
    ruler = Ruler.over([segments], place)
    segments, start, end = ruler.place(segments.filter(pl.col("sample").is_in(names)))
    height = float(np.clip(0.16 * len(names), 1.2, 0.16 * _NAMED_ROWS))
    ax = axes_for(ax, WIDE, height + 0.8)
    states = state_codes(segments)
    levels = numbers(segments, "log2") if "log2" in segments.columns else np.full(len(states), np.nan)
    levels = np.where(np.isnan(levels) | (states == NEUTRAL), _USUAL_LEVELS[states], levels)
    # With fewer cells than pixels, and the strongest call winning each cell, none is lost in drawing.
    shape = min(len(names), int(ax.bbox.height * 100 / ax.figure.dpi)), int(points_across(ax))
    rows = (
        segments["sample"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp)
        * shape[0]
        // len(names)
    )
    segment, column = _cells(ruler, start, end, shape[1])
    highest, lowest = np.zeros((2, *shape))
    np.maximum.at(highest, (rows[segment], column), levels[segment])
    np.minimum.at(lowest, (rows[segment], column), levels[segment])
    image = ax.imshow(
        np.where(highest > -lowest, highest, lowest),
        _HEAT,
        vmin=-limit,
        vmax=limit,
        aspect="auto",
        interpolation="none",
        extent=(*ruler.limits, len(names) - 0.5, -0.5),
    )
    borders = ruler.layout.edges[ruler.wide_chromosomes[:-1] + 1]
    ax.vlines(borders, -0.5, len(names) - 0.5, color=RULE, linewidth=0.5)
    named = range(len(names) if len(names) <= _NAMED_ROWS else 0)
    ax.set_yticks(named, [plain(names[row]) for row in named])
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.spines[:].set(visible=True, color=RULE)
    ruler.draw(ax)
    label(ax, ruler.title, y="" if named else f"{len(names):,} samples")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.012, 0, 0.012, min(1, 2 / height))), extend="both")
    bar.set_label(LOG_RATIO, size=SMALL, color=INK)
    bar.ax.tick_params(labelsize=SMALL, color=RULE, labelcolor=MUTED)
    bar.ax.spines[:].set_visible(False)
    return ax


def _cells(
    ruler: Ruler, start: Floats, end: Floats, columns: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each pair of an interval and a column that it touches."""
    first, last = (
        ((x - ruler.limits[0]) * (columns / ruler.span)).clip(0, columns - 1).astype(np.intp)
        for x in (start, np.maximum(end - 1e-3, start))
    )
    sizes = last - first + 1
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return rows, np.arange(len(rows)) + (first - np.cumsum(sizes) + sizes)[rows]
