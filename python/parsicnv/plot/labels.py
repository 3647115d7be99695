"""Labels that name genes along the genome."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from parsicnv.analysis.inputs import with_class
from parsicnv.data.frames import Names
from parsicnv.data.intervals import Axis
from parsicnv.errors import InputError, listed
from parsicnv.plot.canvas import plain, points_across, text_points
from parsicnv.plot.colors import INK, MUTED
from parsicnv.plot.inputs import as_names, genes_and_exons
from parsicnv.plot.ruler import Ruler

_MAX_LABELS, _MAX_GENES_NAMED = 12, 3
_STRONG_CLASSES = ("deep_loss", "amplification")
# A call on few genes is labelled if it has at least half the level of one copy gained in every cell.
_LEAST_LEVEL = 0.29
# These sizes are in points.
_TEXT, _LINE_HEIGHT = 7.5, 10
# A label tries these places in turn, each a line and a shift in its own widths.
_PLACES = [(line, shift) for shift in (0, 0.55, -0.55, 1.1, -1.1, 1.65, -1.65) for line in (0, 1)]


class Label(NamedTuple):
    text: str
    x: float
    level: float
    """The height to which its line leads. Below 0 it stands at the bottom, and otherwise at the top."""


def asked_genes(genes: pl.DataFrame | None, labels: Names) -> pl.DataFrame | None:
    """The genes that `labels` names, in any letter case, or None if the choice is left to the plot."""
    if (names := as_names(labels)) is None:
        return None
    named = _named(genes).with_columns(key=pl.col("name").str.to_lowercase())
    asked = named.filter(pl.col("key").is_in([name.lower() for name in names]))
    if unknown := [name for name in names if name.lower() not in asked["key"]]:
        reason = (
            "the genes have no such name" if named.height else "the probes name no genes, and none are given"
        )
        raise InputError(f"cannot label {listed(unknown)}: {reason}")
    return asked.group_by("name", "chrom", maintain_order=True).agg(pl.min("start"), pl.max("end"))


def gene_labels(
    segments: pl.DataFrame, genes: pl.DataFrame | None, asked: pl.DataFrame | None, ruler: Ruler
) -> list[Label]:
    """The labels of the genes asked for or, if there are none, of the strongest calls' genes."""
    if asked is not None:
        return labels_at(asked, segments, ruler)
    calls = ruler.place(segments.filter(pl.col("state") != "neutral"))[0]
    return [] if genes is None else _labels_of_calls(calls, _named(genes), ruler)


def labels_at(genes: pl.DataFrame, steps: pl.DataFrame, ruler: Ruler) -> list[Label]:
    """A label for each gene, which leads to the most extreme `log2` of the steps that overlap it."""
    genes, start, end = ruler.place(genes)
    axis = Axis()
    gene_rows, step_rows = axis.place(genes).overlaps(axis.place(steps))
    levels = steps["log2"].fill_nan(0).fill_null(0).to_numpy()[step_rows]
    return [
        Label(name, (start[row] + end[row]) / 2, max(levels[gene_rows == row], key=abs, default=0.0))
        for row, name in enumerate(genes["name"])
    ]


def with_headroom(limits: tuple[float, float], labels: Sequence[Label]) -> tuple[float, float]:
    """The limits of a y-axis, widened on each side that has labels."""
    low, high = limits
    room = 0.16 * (high - low)
    return (
        low - room * any(label.level < 0 for label in labels),
        high + room * any(label.level >= 0 for label in labels),
    )


def draw_labels(ax: Axes, labels: Sequence[Label]) -> None:
    """Sets the labels in two lines along the top and the bottom. Where they crowd, the first ones win."""
    (left, right), (low, high) = ax.get_xlim(), ax.get_ylim()
    x_per_point = (right - left) / points_across(ax)
    y_per_point = (high - low) / (ax.bbox.height * 72 / ax.figure.dpi)
    taken: dict[float, list[tuple[float, float]]] = {}
    for text, x, level in labels:
        half_width = (text_points(text, _TEXT) / 2 + 1) * x_per_point
        for line, shift in _PLACES:
            inset = (line + 0.6) * _LINE_HEIGHT * y_per_point
            y = low + inset if level < 0 else high - inset
            middle = float(np.clip(x + 2 * shift * half_width, left + half_width, right - half_width))
            if all(abs(middle - other) > half_width + reach for other, reach in taken.get(y, ())):
                taken.setdefault(y, []).append((middle, half_width))
                _draw_label(ax, plain(text), (middle, y), (x, float(np.clip(level, low, high))))
                break


def _draw_label(ax: Axes, text: str, place: tuple[float, float], target: tuple[float, float]) -> None:
    ax.plot(
        *zip(place, target, strict=True), color=MUTED, linewidth=0.5, zorder=2.5, scalex=False, scaley=False
    )
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
    ax.text(
        *place, text, ha="center", va="center", size=_TEXT, color=INK, style="italic", bbox=backing, zorder=6
    )


def _named(genes: pl.DataFrame | None) -> pl.DataFrame:
    if genes is None or "name" not in genes.columns:
        return pl.DataFrame(
            schema={"name": pl.String, "chrom": pl.String, "start": pl.Int64, "end": pl.Int64}
        )
    return (
        genes_and_exons(genes)[0].select(pl.col("name").cast(pl.String), "chrom", "start", "end").drop_nulls()
    )


def _labels_of_calls(calls: pl.DataFrame, genes: pl.DataFrame, ruler: Ruler) -> list[Label]:
    """Labels the amplifications and deep losses, and the calls that hit few genes, by falling strength."""
    axis = Axis()
    call_rows, gene_rows = axis.place(calls).overlaps(axis.place(genes))
    hits = pl.DataFrame({"row": call_rows, "name": genes["name"].gather(gene_rows)})
    hits = hits.group_by("row", maintain_order=True).agg(pl.col("name").unique(maintain_order=True))
    calls = with_class(calls)[hits["row"]].with_columns(names=hits["name"])
    is_strong = pl.col("class").is_in(_STRONG_CLASSES)
    is_focal = (pl.col("names").list.len() <= _MAX_GENES_NAMED) & (pl.col("log2").abs() >= _LEAST_LEVEL)
    calls = calls.filter(is_focal | is_strong).drop_nulls("log2")
    calls, start, end = ruler.place(calls.sort(-pl.col("log2").abs(), maintain_order=True))
    middles = (start.clip(*ruler.limits) + end.clip(*ruler.limits)) / 2
    labels, named = list[Label](), set[str]()
    for (names, level), middle in zip(calls.select("names", "log2").iter_rows(), middles, strict=True):
        if fresh := [name for name in names if name not in named]:
            named.update(fresh)
            labels.append(Label(_listing(fresh), middle, level))
        if len(labels) == _MAX_LABELS:
            break
    return labels


def _listing(names: list[str]) -> str:
    """Of many genes, only the outermost are named: the data cannot tell which of them matters."""
    if len(names) <= _MAX_GENES_NAMED:
        return ", ".join(names)
    return f"{names[0]} … {names[-1]} ({len(names):,})"
