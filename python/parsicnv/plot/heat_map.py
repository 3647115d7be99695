"""Every sample's calls as a row of colours, with like samples together."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap

from parsicnv.analysis.inputs import Calls, as_segments
from parsicnv.data.frames import NEUTRAL, Names, Samples
from parsicnv.data.genes import probe_genes
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError
from parsicnv.options import check_number
from parsicnv.plot.canvas import LARGE, SMALL, WIDE, axes_for, beside, color_bar, label, plain, points_across
from parsicnv.plot.colors import COLORS, DARK, INK, LIGHT, MUTED, RULE
from parsicnv.plot.inputs import as_names, checked_genes, choose, numbers, sample_names, state_codes
from parsicnv.plot.labels import asked_genes
from parsicnv.plot.pixels import touched_columns
from parsicnv.plot.places import Place
from parsicnv.plot.ruler import Ruler
from parsicnv.plot.sheet import draw_sheet, sheet_columns
from parsicnv.plot.tracks import LOG_RATIO
from parsicnv.results.result import Result

MAX_ROWS = 20_000
# Clustering compares every pair of samples, so its time and memory grow with their square.
MAX_CLUSTERED = 5000

_SCALE = [DARK["loss"], COLORS["loss"], LIGHT["loss"], "white", LIGHT["gain"], COLORS["gain"], DARK["gain"]]
_HEAT = LinearSegmentedColormap.from_list("parsicnv", _SCALE, 255)
_NAMED_ROWS, _CLUSTERING_BINS = 80, 500
# Segments that come without a level are drawn as one copy less or more.
_USUAL_LEVELS = np.array([-1, 0, 0.58])
# These sizes are in points.
_STRIP_WIDTH, _DENDROGRAM_WIDTH = 11, 45


def heatmap(
    calls: Calls,
    place: Place | None = None,
    samples: Samples = None,
    *,
    sample: str | None = None,
    cluster: bool | None = None,
    sample_sheet: pl.DataFrame | None = None,
    columns: Names = None,
    genes: pl.DataFrame | None = None,
    labels: Names = None,
    limit: float = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """A row for each sample, with its calls coloured by their level.

    Args:
        samples: Which, and in what order.
        cluster: Whether to put like samples together. By default yes, unless `samples` gives their order.
        sample_sheet: A frame with the column `sample`, whose other columns are shown beside the rows.
        columns: Which of them, or of a result's `samples`. By default those of the sheet that tell groups
            apart or hold numbers.
        genes: From `read_features`, for `place` and `labels`. By default those that a result's probes name.
        labels: The genes to mark above the map.
        limit: The log-ratio that gets the deepest colour.
    """
    check_number("limit", limit, 1e-3)
    segments, samples = as_segments(calls), as_names(samples, sample)
    names = choose(sample_names(segments), samples, MAX_ROWS)
    if cluster is None:
        cluster = samples is None and len(names) <= MAX_CLUSTERED
    if cluster and len(names) > MAX_CLUSTERED:
        raise InputError(f"at most {MAX_CLUSTERED:,} samples can be clustered, not {len(names):,}")
    if genes is not None:
        genes = checked_genes(genes, segments)
    elif (place or labels) and isinstance(calls, Result):
        genes = probe_genes(calls.probes)
    ruler = Ruler.over([segments], place, genes)
    facts = sheet_columns(names, sample_sheet, columns, getattr(calls, "samples", None))
    cells = _Cells(segments, names, ruler, limit)
    order, links = _clustered(cells.mean_levels()) if cluster else (np.arange(len(names)), None)

    height = float(np.clip(0.16 * len(names), 1.6, 0.16 * _NAMED_ROWS if len(names) <= _NAMED_ROWS else 7))
    ax = axes_for(ax, WIDE, height + 0.8 + 0.22 * facts.width)
    # With fewer cells than pixels, and the strongest call winning each cell, none is lost in drawing.
    shape = min(len(names), int(ax.bbox.height * 100 / ax.figure.dpi)), int(points_across(ax))
    extent = (*ruler.limits, len(names) - 0.5, -0.5)
    levels = cells.strongest_levels(order, shape)
    image = ax.imshow(
        levels, _HEAT, vmin=-limit, vmax=limit, aspect="auto", interpolation="none", extent=extent
    )
    _draw_axes(ax, [names[row] for row in order], ruler, asked_genes(genes, labels))
    used = 4.0
    if facts.width:
        draw_sheet(ax, beside(ax, used, _STRIP_WIDTH * facts.width), facts[order])
        used += _STRIP_WIDTH * facts.width + 2
    if links is not None:
        _draw_dendrogram(beside(ax, used, _DENDROGRAM_WIDTH), links, order)
        used += _DENDROGRAM_WIDTH
    color_bar(beside(ax, used + 8, 9, min(1, 2 / height)), image, LOG_RATIO, "both")
    return ax


class _Cells:
    """The calls in view, to be counted into the cells of an image."""

    def __init__(self, segments: pl.DataFrame, names: list[str], ruler: Ruler, limit: float) -> None:
        calls = segments.filter(pl.col("sample").is_in(names))
        calls, self._start, self._end = ruler.place(calls.filter(state_codes(calls) != NEUTRAL))
        levels = numbers(calls, "log2") if "log2" in calls.columns else np.full(calls.height, np.nan)
        self._levels = np.where(np.isnan(levels), _USUAL_LEVELS[state_codes(calls)], levels)
        self._rows = calls["sample"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
        self._n_samples, self._limits, self._limit = len(names), ruler.limits, limit

    def strongest_levels(self, order: Indices, shape: tuple[int, int]) -> Floats:
        call, column = touched_columns(self._limits, self._start, self._end, shape[1])
        row = (np.argsort(order) * shape[0] // self._n_samples)[self._rows[call]]
        highest, lowest = np.zeros((2, *shape))
        np.maximum.at(highest, (row, column), self._levels[call])
        np.minimum.at(lowest, (row, column), self._levels[call])
        return np.where(highest > -lowest, highest, lowest)

    def mean_levels(self) -> Floats:
        """Each sample's mean level in equal bins. Levels count only as far as the colours show them."""
        call, column = touched_columns(self._limits, self._start, self._end, _CLUSTERING_BINS)
        edges = np.linspace(*self._limits, _CLUSTERING_BINS + 1)
        overlap = np.minimum(self._end[call], edges[column + 1]) - np.maximum(
            self._start[call], edges[column]
        )
        weighted = self._levels[call].clip(-self._limit, self._limit) * overlap / (edges[1] - edges[0])
        means = np.zeros((self._n_samples, _CLUSTERING_BINS))
        np.add.at(means, (self._rows[call], column), weighted)
        return means


def _clustered(levels: Floats) -> tuple[Indices, Floats | None]:
    """The order of the samples by Ward's method, and SciPy's table of its merges."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(levels) < 3:
        return np.arange(len(levels)), None
    links = linkage(levels, "ward")
    return leaves_list(links).astype(np.int64), links


def _draw_dendrogram(ax: Axes, links: Floats, order: Indices) -> None:
    """SciPy's own drawing recurses, which fails on the deep tree of many samples without a call."""
    heights, rows = [0.0] * len(order), np.argsort(order).astype(float).tolist()
    forks = []
    for first, second, height, _ in links.tolist():
        children = [(heights[int(child)], rows[int(child)]) for child in (first, second)]
        forks.append([children[0], (height, children[0][1]), (height, children[1][1]), children[1]])
        heights.append(height)
        rows.append((children[0][1] + children[1][1]) / 2)
    ax.add_collection(LineCollection(forks, colors=MUTED, linewidths=0.6))
    ax.set(xlim=(0, 1.03 * heights[-1] or 1), ylim=(len(order) - 0.5, -0.5))
    ax.set_axis_off()


def _draw_axes(ax: Axes, names: list[str], ruler: Ruler, marked: pl.DataFrame | None) -> None:
    borders = ruler.layout.edges[ruler.wide_chromosomes[:-1] + 1]
    ax.vlines(borders, -0.5, len(names) - 0.5, color=RULE, linewidth=0.5)
    named = names if len(names) <= _NAMED_ROWS else []
    ax.set_yticks(range(len(named)), list(map(plain, named)))
    ax.tick_params(axis="y", length=0, labelcolor=INK)
    ax.spines[:].set(visible=True, color=RULE)
    ruler.draw(ax)
    label(ax, y="" if named else f"{len(names):,} samples")
    if marked is not None:
        _mark_genes(ax, marked, ruler)
    ax.set_title(ruler.title, loc="left", fontsize=LARGE, color=INK)


def _mark_genes(ax: Axes, genes: pl.DataFrame, ruler: Ruler) -> None:
    """Names the genes above the map. Those too close together for a name each share one tick."""
    genes, start, end = ruler.place(genes)
    ticks = pl.DataFrame({"x": (start + end) / 2, "name": genes["name"]}).sort("x")
    is_apart = pl.col("x").diff().fill_null(0) > SMALL * ruler.span / points_across(ax)
    ticks = ticks.group_by(tick=is_apart.cum_sum(), maintain_order=True).agg(
        pl.mean("x"), pl.col("name").str.join(", ")
    )
    above = ax.secondary_xaxis("top")
    above.set_xticks(
        ticks["x"], list(map(plain, ticks["name"])), size=SMALL, color=INK, style="italic", rotation=90
    )
    above.spines[:].set_visible(False)
