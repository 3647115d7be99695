"""The x-axis: a genome laid end to end, or a region of one chromosome."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from parsicnv.data.layout import Layout
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError
from parsicnv.plot.canvas import boxes, label, plain, points_across, text_points
from parsicnv.plot.colors import SHADE
from parsicnv.plot.places import Place, find_region
from parsicnv.plot.scales import AXIS_RULES, position_unit

# With more chromosomes than this, their names stay on one line.
_MAX_STAGGERED = 50


class _Tick(NamedTuple):
    x: float
    half_width: float
    line: int
    name: str


@dataclass(frozen=True, eq=False)
class Ruler:
    """The part of a layout that is in view. On one chromosome, x is the position in bases."""

    layout: Layout
    limits: tuple[float, float]
    is_whole: bool = True

    @classmethod
    def over(
        cls, frames: Iterable[pl.DataFrame], place: Place | None = None, genes: pl.DataFrame | None = None
    ) -> Self:
        """A ruler that spans all the frames' rows, or only `place`."""
        layout = Layout(frames)
        if not layout.names:
            raise InputError("there is nothing to draw: the table is empty")
        if place is None and len(layout.names) > 1:
            return cls(layout, (0, layout.edges[-1]))
        chrom, limits = find_region(layout.names[0] if place is None else place, layout.names, genes)
        number = layout.names.index(chrom)
        first, last = int(layout.first_bases[number]), int(layout.lengths[number])
        margin = 0.005 * (last - first)
        low, high = limits or (0 if first < last / 3 else first - margin, last + margin)
        alone = Layout([pl.DataFrame({"chrom": [chrom], "start": 0, "end": int(high)})])
        return cls(alone, (low, high), is_whole=limits is None)

    @property
    def names(self) -> list[str]:
        return self.layout.names

    @property
    def span(self) -> float:
        return self.limits[1] - self.limits[0]

    @property
    def title(self) -> str:
        """The region in view. A whole chromosome or genome needs none, for the axis names it."""
        low, high = self.limits
        return "" if self.is_whole else f"{plain(self.names[0])}:{low + 1:,.0f}-{high:,.0f}"

    @property
    def wide_chromosomes(self) -> Indices:
        return np.flatnonzero(self.layout.lengths > self.span * AXIS_RULES.narrowest_chromosome)

    def place(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Floats, Floats]:
        """The rows in view, and the x of their starts and ends."""
        start, end = self.layout.place(frame)
        seen = (start < self.limits[1]) & (end > self.limits[0])
        return (frame, start, end) if seen.all() else (frame.filter(seen), start[seen], end[seen])

    def shade(self, ax: Axes) -> None:
        """Shades every other chromosome, of those wide enough to see."""
        edges, shaded = self.layout.edges, self.wide_chromosomes[1::2]
        stripes = boxes(edges[shaded], edges[shaded + 1], 0, 1, SHADE)
        stripes.set(transform=ax.get_xaxis_transform(), zorder=0)
        ax.add_collection(stripes, autolim=False)

    def draw(self, ax: Axes) -> None:
        ax.set_xlim(self.limits)
        if len(self.names) > 1:
            ticks = self._ticks(points_across(ax))
            ax.set_xticks([tick.x for tick in ticks], ["\n" * tick.line + tick.name for tick in ticks])
            ax.tick_params(axis="x", length=0)
            label(ax, x="chromosome" if len(self.names) < 100 else f"{len(self.names):,} sequences")
            return
        unit, size = position_unit(self.span)
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / size:,.12g}"))
        label(ax, x=f"position on chromosome {_short(self.names[0])} ({unit})")

    def _ticks(self, points: float) -> list[_Tick]:
        """Names the longest chromosomes first, and others where there is room, perhaps a line lower."""
        edges, wide = self.layout.edges, self.wide_chromosomes
        longest_first = wide[np.argsort(-self.layout.lengths[wide], kind="stable")]
        evenly_spaced = np.searchsorted(edges, np.linspace(0, self.span, 17)[1:-1:2]) - 1
        lines = {0, 1} if len(self.names) <= _MAX_STAGGERED else {0}
        ticks: list[_Tick] = []
        for number in dict.fromkeys([*longest_first, *evenly_spaced]):
            name, x = _short(self.names[number]), (edges[number] + edges[number + 1]) / 2
            half_width = (text_points(name) + 1) / 2 * self.span / points
            taken = {tick.line for tick in ticks if abs(x - tick.x) < half_width + tick.half_width}
            if lines - taken and x + half_width < 1.012 * self.span:
                ticks.append(_Tick(x, half_width, min(lines - taken), name))
        return sorted(ticks)


def _short(chrom: str) -> str:
    return plain(re.sub(r"(?i)^chr(?=\w{1,5}$)", "", chrom))
