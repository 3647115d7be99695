"""The x-axis: a genome laid end to end, or a stretch of one chromosome."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from parsicnv.data.chromosomes import chrom_key, natural_order
from parsicnv.data.sample import Floats
from parsicnv.errors import InputError, listed
from parsicnv.options import check_number
from parsicnv.plot.canvas import SHADE, label, plain, points_across, text_points

# A chromosome; `7:55,000,001-56,000,000` or `7:55M-56M`, as genome browsers count; a gene's name;
# or a chromosome, a start and an end as in the frames.
Place = str | int | tuple[str, int, int]

_POSITION = r"\s*([0-9][0-9,_]{0,19}(?:\.[0-9]+)?)\s*([kmg]?)b?p?\s*"
_STRETCH = re.compile(rf"(.+):{_POSITION}-{_POSITION}", re.IGNORECASE)
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_LEAST_FLANK = 20_000
_MAX_STAGGERED = 50


@dataclass(frozen=True, eq=False)
class Ruler:
    """On one chromosome, x is the position in bases. All spellings of a chromosome get the same place."""

    names: list[str]
    edges: Floats
    """The x of each chromosome's base 0, and of the last one's end."""
    limits: tuple[float, float]
    is_whole: bool = True

    @classmethod
    def over(
        cls, frames: Iterable[pl.DataFrame], place: Place | None = None, genes: pl.DataFrame | None = None
    ) -> Self:
        """Spans all the frames' rows, or only `place`."""
        names: dict[str, str] = {}
        lows: dict[str, int] = {}
        highs: dict[str, int] = {}
        for frame in frames:
            for chrom, start, end in _extents(frame):
                name = names.setdefault(chrom_key(chrom), chrom)
                lows[name], highs[name] = (
                    min(start, lows.get(name, start)),
                    max(end, start + 1, highs.get(name, 0)),
                )
        order = natural_order(highs)
        if not order:
            raise InputError("there is nothing to draw: the table is empty")
        if place is None and len(order) > 1:
            edges = np.cumsum([0.0, *(highs[name] for name in order)])
            return cls(order, edges, (0, edges[-1]))
        chrom, stretch = _resolve(order[0] if place is None else place, names, genes)
        low, high = lows[chrom], highs[chrom]
        margin = 0.005 * (high - low)
        limits = stretch or (0 if low < high / 3 else low - margin, high + margin)
        return cls([chrom], np.array([0.0, high]), limits, is_whole=stretch is None)

    @property
    def span(self) -> float:
        return self.limits[1] - self.limits[0]

    @property
    def title(self) -> str:
        """Of a stretch; the axis names all else."""
        low, high = self.limits
        return "" if self.is_whole else f"{plain(self.names[0])}:{low + 1:,.0f}-{high:,.0f}"

    def place(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Floats, Floats]:
        """The rows in view, and the x of their starts and ends."""
        lengths, chroms = frame["chrom"].rle().struct.unnest()
        by_key = dict(zip(map(chrom_key, self.names), self.edges.tolist(), strict=False))
        by_name = {name: by_key.get(chrom_key(name), np.nan) for name in chroms.unique()}
        offsets = chroms.replace_strict(by_name, return_dtype=pl.Float64).cast(pl.Float64).to_numpy()
        start = np.repeat(offsets, lengths.to_numpy())
        end = start + frame["end"].to_numpy()
        start += frame["start"].to_numpy()
        seen = (start < self.limits[1]) & (end >= self.limits[0])
        return (frame, start, end) if seen.all() else (frame.filter(seen), start[seen], end[seen])

    def shade(self, ax: Axes) -> None:
        """Every other chromosome, of those wide enough to see."""
        wide = np.flatnonzero(np.diff(self.edges) > self.span / 300)[1::2]
        stripes = boxes(self.edges[wide], self.edges[wide + 1], 0, 1, SHADE)
        stripes.set(transform=ax.get_xaxis_transform(), zorder=0)
        ax.add_collection(stripes, autolim=False)

    def draw(self, ax: Axes) -> None:
        ax.set_xlim(self.limits)
        if len(self.names) > 1:
            ax.set_xticks(*self._ticks(points_across(ax)))
            ax.tick_params(axis="x", length=0)
            label(ax, x="chromosome" if len(self.names) < 100 else f"{len(self.names):,} sequences")
            return
        unit, size = ("Mb", 1e6) if self.span > 3e5 else ("kb", 1e3) if self.span > 2e3 else ("bp", 1)
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x / size:,.12g}"))
        label(ax, x=f"position on chromosome {_short(self.names[0])} ({unit})")

    def _ticks(self, points: float) -> tuple[list[float], list[str]]:
        """Names the longest chromosomes first, and others where there is room, perhaps a line lower."""
        middles, lengths = (self.edges[1:] + self.edges[:-1]) / 2, np.diff(self.edges)
        longest = np.argsort(-lengths, kind="stable")
        landmarks = np.searchsorted(self.edges, np.linspace(0, self.span, 17)[1:-1:2]) - 1
        lines = ["", "\n"] if len(self.names) <= _MAX_STAGGERED else [""]
        ticks: list[tuple[float, float, str, str]] = []
        for at in dict.fromkeys([*longest[lengths[longest] > self.span / 300], *landmarks]):
            name, x = _short(self.names[at]), middles[at]
            reach = (text_points(name) + 1) / 2 * self.span / points
            crowded = {line for other, room, line, _ in ticks if abs(x - other) < reach + room}
            if (free := [line for line in lines if line not in crowded]) and x + reach < 1.012 * self.span:
                ticks.append((x, reach, free[0], name))
        ticks.sort()
        return [tick[0] for tick in ticks], [line + name for _, _, line, name in ticks]


def boxes(
    left: Floats, right: Floats, bottom: Floats | float, top: Floats | float, colors: str | list[str]
) -> PolyCollection:
    corners = np.stack(np.broadcast_arrays(left, bottom, left, top, right, top, right, bottom), axis=-1)
    return PolyCollection(corners.reshape(-1, 4, 2), facecolors=colors, linewidths=0)  # type: ignore[arg-type]


def _extents(frame: pl.DataFrame) -> Iterable[tuple[str, int, int]]:
    return frame.group_by("chrom", maintain_order=True).agg(pl.min("start"), pl.max("end")).iter_rows()


def _short(chrom: str) -> str:
    return plain(re.sub(r"(?i)^chr(?=\w{1,5}$)", "", chrom))


def _resolve(
    place: Place, names: dict[str, str], genes: pl.DataFrame | None
) -> tuple[str, tuple[float, float] | None]:
    """The chromosome as the data spell it, and the stretch if not all of it."""
    if not isinstance(place, tuple | list):
        if chrom_key(str(place)) in names:
            return names[chrom_key(str(place))], None
        place = _parse(str(place)) or _around_gene(str(place), genes) or (str(place), 0, 1)
    if len(place) != 3:
        raise InputError(f"a region is a chromosome, a start and an end; got {place!r}")
    chrom, start, end = place
    if chrom_key(str(chrom)) not in names:
        raise InputError(
            f"{chrom} is no chromosome here ({listed(natural_order(names.values()))}), "
            "no region such as 7:55M-56M, and no name among the genes given"
        )
    check_number("a region's start", start, 0)
    check_number("a region's end", end, start + 1)
    return names[chrom_key(str(chrom))], (start, end)


def _parse(text: str) -> tuple[str, int, int] | None:
    if not (match := _STRETCH.fullmatch(text)):
        return None
    chrom, start, start_unit, end, end_unit = match.groups()
    # In 55-56M the unit serves both.
    first, last = (float(re.sub("[,_]", "", number)) for number in (start, end))
    first *= _UNITS[(start_unit or (end_unit if first <= last else "")).lower()]
    return chrom, max(round(first) - 1, 0), round(last * _UNITS[end_unit.lower()])


def _around_gene(name: str, genes: pl.DataFrame | None) -> tuple[str, int, int] | None:
    if genes is None or "name" not in genes.columns:
        return None
    named = pl.col("^(name|id)$").cast(pl.String).str.to_lowercase() == name.lower()
    for chrom, start, end in _extents(genes.filter(pl.any_horizontal(named))):
        flank = max(3 * (end - start), _LEAST_FLANK)
        return chrom, max(start - flank, 0), end + flank
    return None
