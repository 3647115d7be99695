"""The panels that show annotation: an ideogram, and genes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from parsicnv.data.frames import require_columns
from parsicnv.data.sample import Floats
from parsicnv.plot.canvas import boxes, plain, points_across, text_points
from parsicnv.plot.colors import GENE, HIGHLIGHT, INK, MUTED, RULE
from parsicnv.plot.inputs import genes_and_exons
from parsicnv.plot.ruler import Ruler

_STAINS = {
    "gneg": "#ffffff",
    "gpos25": "#d3d5d9",
    "gpos33": "#c4c7cc",
    "gpos50": "#a3a8af",
    "gvar": "#e3e5e8",
}
_DARK_STAINS = {"gpos66": "#7c828b", "gpos75": "#6d737c", "gpos100": "#33383f", "gpos": "#33383f"}
_NARROW_STAINS = ("acen", "stalk")
_TEXT = 7
_GENE_ROWS, _MAX_NAMED = 5, 150
_ARROWS = {"+": "{} →", "-": "← {}"}


class _NamedGene(NamedTuple):
    number: int
    text: str
    middle: float
    left: float
    right: float


def draw_ideogram(ax: Axes, bands: pl.DataFrame, ruler: Ruler) -> None:
    """The ideogram lines up with the probes of a whole chromosome, and a frame on it marks a region."""
    require_columns(bands, ["name", "stain"], "the cytobands")
    whole = Ruler.over([bands, pl.DataFrame({"chrom": ruler.names, "start": 0, "end": 1})], ruler.names[0])
    bands, start, end = whole.place(bands.with_columns(pl.col("name", "stain").fill_null("")).sort("start"))
    ax.set_axis_off()
    ax.set_ylim(-0.25, 1.25)
    if bands.is_empty():
        return
    stains = bands["stain"].to_list()
    inset = np.where(np.isin(stains, _NARROW_STAINS), 0.3, 0)
    colors = [(_STAINS | _DARK_STAINS).get(stain, MUTED) for stain in stains]
    ax.add_collection(boxes(start, end, inset, 1 - inset, colors), autolim=False)
    x, y = np.column_stack([start, end]).ravel(), np.repeat(inset, 2)
    ax.fill(np.append(x, x[::-1]), np.append(y, 1 - y[::-1]), fill=False, edgecolor=MUTED, linewidth=0.7)
    low, high = ruler.limits if ruler.is_whole else (-0.002 * end[-1], 1.002 * end[-1])
    ax.set_xlim(low, high)
    scale = (high - low) / points_across(ax)
    for name, stain, left, right in zip(
        bands["name"], stains, start.clip(low), end.clip(max=high), strict=True
    ):
        if stain not in _NARROW_STAINS and right - left > text_points(name, _TEXT) * scale:
            color = "white" if stain in _DARK_STAINS else INK
            ax.text((left + right) / 2, 0.47, plain(name), ha="center", va="center", size=_TEXT, color=color)
    if not ruler.is_whole:
        ax.add_patch(
            Rectangle((ruler.limits[0], -0.17), ruler.span, 1.34, fill=False, color=HIGHLIGHT, linewidth=1.8)
        )


class GeneTrack:
    """Names as many genes as fit: the `wanted` ones, then those in the shortest calls, then the longest.

    Among hundreds it names only the first two kinds, for any others would be an arbitrary choice.
    """

    def __init__(
        self, features: pl.DataFrame, ruler: Ruler, calls: pl.DataFrame, wanted: Sequence[str], points: float
    ) -> None:
        genes, exons = genes_and_exons(features)
        genes, start, end = ruler.place(genes)
        self._bases_per_point = ruler.span / points
        self._start, self._end = start.clip(*ruler.limits), end.clip(*ruler.limits)
        self._exons = ruler.place(exons)[1:]
        names, strands = _texts(genes, "name"), _texts(genes, "strand")
        self._is_wanted = names.str.to_lowercase().is_in([name.lower() for name in wanted]).to_numpy()
        rank = np.where(self._is_wanted, 0, _call_lengths(ruler, calls, start, end))
        ranked = np.lexsort((start - end, rank))
        if len(ranked) > _MAX_NAMED:
            ranked = ranked[rank[ranked] < ruler.span / 20][:_MAX_NAMED]
        self._rows: list[list[_NamedGene]] = []
        for number in ranked.tolist():
            self._add(number, _ARROWS.get(strands[number], "{}").format(plain(names[number])), ruler)

    @property
    def inches(self) -> float:
        return 0.3 * (len(self._rows) + 0.9) if len(self._start) else 0

    def draw(self, ax: Axes) -> None:
        unnamed = np.ones(len(self._start), np.bool_)
        for y, row in enumerate(self._rows):
            for gene in row:
                self._draw_gene(ax, gene, y)
                unnamed[gene.number] = False
        step = self._bases_per_point / 2
        left, right = np.unique(np.stack([self._start, self._end])[:, unnamed] // step, axis=1) * step
        ax.add_collection(boxes(left, right + step / 2, -0.8, -0.45, RULE), autolim=False)
        ax.set(ylim=(len(self._rows) - 0.1, -1 if unnamed.any() else -0.6), yticks=[])
        if unnamed.any():
            ax.set_yticks([-0.62], [f"{unnamed.sum():,} {'more' if self._rows else 'genes'}"])
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)

    def _add(self, number: int, text: str, ruler: Ruler) -> None:
        """Puts the gene in the first row that has room, if any has."""
        start, end, half_width = (
            self._start[number],
            self._end[number],
            (text_points(text, _TEXT) / 2 + 1) * self._bases_per_point,
        )
        middle = np.clip((start + end) / 2, ruler.limits[0] + half_width, ruler.limits[1] - half_width)
        gene = _NamedGene(
            number,
            text,
            middle,
            min(start, middle - half_width),
            max(end, middle + half_width) + 2 * self._bases_per_point,
        )
        for row in self._rows:
            if all(other.right < gene.left or gene.right < other.left for other in row):
                row.append(gene)
                return
        if len(self._rows) < _GENE_ROWS:
            self._rows.append([gene])

    def _draw_gene(self, ax: Axes, gene: _NamedGene, y: int) -> None:
        start, end = self._start[gene.number], self._end[gene.number]
        exons = (self._exons[0] >= start) & (self._exons[1] <= end)
        left, right = np.append(start, self._exons[0][exons]), np.append(end, self._exons[1][exons])
        half = np.append(0.03 if exons.any() else 0.11, np.full(exons.sum(), 0.15))
        right = np.maximum(right, left + 0.7 * self._bases_per_point)
        ax.add_collection(boxes(left, right, y - half, y + half, GENE), autolim=False)
        weight = "bold" if self._is_wanted[gene.number] else "normal"
        ax.text(
            gene.middle,
            y + 0.2,
            gene.text,
            ha="center",
            va="top",
            size=_TEXT,
            color=INK,
            style="italic",
            weight=weight,
        )


def _texts(frame: pl.DataFrame, column: str) -> pl.Series:
    blank = pl.repeat("", frame.height, eager=True)
    return frame.get_column(column, default=blank).cast(pl.String).fill_null("")


def _call_lengths(ruler: Ruler, calls: pl.DataFrame, start: Floats, end: Floats) -> Floats:
    """The length of the first call that each gene overlaps, or infinity if it overlaps none."""
    _, left, right = ruler.place(calls.sort("start"))
    first = np.searchsorted(np.maximum.accumulate(right), start, "right")
    widths: Floats = np.append(right - left, np.inf)[first]
    return np.where(np.append(left, np.inf)[first] < end, widths, np.inf)
