"""The small figures of a sample, in the units of an SVG image: its histogram, bias and purity fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from parsicnv.data.intervals import runs
from parsicnv.data.sample import Floats
from parsicnv.plot.colors import BARS, FIT_SHADES, STAGE_COLORS
from parsicnv.plot.distribution import Histogram
from parsicnv.plot.fits import COVARIATES, PuritySurface, bias_reach


class Shape(NamedTuple):
    path: str
    color: str
    line_width: float
    """A shape without a line is filled."""


@dataclass
class Chart:
    caption: str
    x_label: str
    y_label: str
    x_limits: tuple[float, float]
    y_limits: tuple[float, float]
    width: int = 210
    height: int = 150
    is_logarithmic: bool = False
    """Whether y is the decimal logarithm of the numbers that the axis shows."""
    shapes: list[Shape] = field(default_factory=list)
    marks: list[tuple[float, float]] = field(default_factory=list)
    """The places of numbered marks."""
    key: dict[str, str] = field(default_factory=dict)

    def across(self, x: Floats) -> Floats:
        low, high = self.x_limits
        return np.asarray((x - low) / ((high - low) or 1) * self.width).round(1)

    def down(self, y: Floats) -> Floats:
        low, high = self.y_limits
        return np.asarray((high - y) / ((high - low) or 1) * self.height).round(1)

    def add_line(self, x: Floats, y: Floats, color: str, line_width: float = 2) -> None:
        known = np.isfinite(x + y)
        if points := list(
            map("{:g} {:g}".format, self.across(x[known]).tolist(), self.down(y[known]).tolist(), strict=True)
        ):
            self.shapes.append(Shape("M" + " ".join(points), color, line_width))

    def x_ticks(self) -> Iterator[tuple[float, float]]:
        values = _round_numbers(*self.x_limits, self.width // 45)
        return zip(values.tolist(), self.across(values).tolist(), strict=True)

    def y_ticks(self) -> Iterator[tuple[float, float]]:
        values = np.arange(0, self.y_limits[1]) if self.is_logarithmic else _round_numbers(*self.y_limits, 6)
        shown = 10**values if self.is_logarithmic else values
        return zip(shown.tolist(), self.down(values).tolist(), strict=True)


def histogram_chart(histogram: Histogram) -> Chart:
    def heights(counts: Floats) -> Floats:
        return np.asarray(np.log10(np.maximum(counts, 0.4)))

    edges, most = histogram.edges, 2 * max(histogram.counts.max(), 5)
    caption = f"Probes, and the {histogram.caption}" if histogram.caption else "Probes"
    y_limits = (np.log10(0.5), np.log10(most))
    chart = Chart(
        caption, "log₂ ratio", "probes", (edges[0], edges[-1]), y_limits, 420, 190, is_logarithmic=True
    )
    chart.add_line(
        np.repeat(edges, 2), heights(np.pad(np.repeat(histogram.counts, 2), 1)), BARS, line_width=0
    )
    for name, color, counts in histogram.curves:
        # Where a curve runs below the axis, only the points next to its visible parts are needed.
        needed = np.convolve(counts > 0.4, np.ones(3), "same") > 0
        chart.add_line(histogram.grid[needed], heights(counts[needed]), color)
        chart.key[name] = color
    return chart


def bias_charts(bias: pl.DataFrame) -> Iterator[Chart]:
    """A chart for each covariate of one kind of bins."""
    reach, caption = bias_reach(bias), f"{bias['bins'][0]} bins".capitalize()
    for part in bias.partition_by("covariate"):
        curves, covariate = part.sort("value"), part["covariate"][0]
        x = curves["value"].to_numpy()
        chart = Chart(
            caption, COVARIATES.get(covariate, covariate), "bias (log₂)", (x[0], x[-1]), (-reach, reach)
        )
        for stage, color in STAGE_COLORS.items():
            chart.add_line(x, curves[stage].to_numpy(), color)
            chart.key[stage] = color
        yield chart


def purity_chart(surface: PuritySurface, solutions: pl.DataFrame | None) -> Chart:
    x_edges, y_edges = surface.ploidy_edges, surface.purity_edges
    limits = (x_edges[0], x_edges[-1]), (y_edges[0], y_edges[-1])
    chart = Chart("The darker, the better the fit", "ploidy", "purity", *limits, 320, 220)
    shades = np.rint(surface.closeness * (len(FIT_SHADES) - 1)).astype(np.int64)
    rows, columns = np.indices(shades.shape).reshape(2, -1)
    # Neighbouring cells of one shade become one rectangle, which keeps the page small.
    spans = runs(rows, shades.ravel())
    x, y, row = chart.across(x_edges), chart.down(y_edges), rows[spans.start]
    corners = np.column_stack([x[columns[spans.start]], y[row], x[columns[spans.end - 1] + 1], y[row + 1]])
    for shade, color in list(enumerate(FIT_SHADES))[1:]:
        own = corners[shades.ravel()[spans.start] == shade].tolist()
        chart.shapes.append(
            Shape("".join("M{0:g} {1:g}H{2:g}V{3:g}H{0:g}".format(*box) for box in own), color, 0)
        )
    if solutions is not None:
        x, y = chart.across(solutions["ploidy"].to_numpy()), chart.down(solutions["purity"].to_numpy())
        chart.marks = list(zip(x.tolist(), y.tolist(), strict=True))
    return chart


def _round_numbers(low: float, high: float, most: int) -> Floats:
    """At most so many steps of 1, 2 or 5 times a power of ten, between the limits."""
    least_step = ((high - low) or 1) / most
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least_step))
    step = steps[steps >= least_step][0]
    return np.asarray(np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0)
