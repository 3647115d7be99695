"""Allele fractions and copy numbers along a ruler."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from parsicnv.data.frames import NEUTRAL
from parsicnv.plot.canvas import label, legend, points_across, swatch
from parsicnv.plot.colors import ALLELE_COLORS, RULE
from parsicnv.plot.inputs import Profile, numbers
from parsicnv.plot.ruler import Ruler
from parsicnv.plot.scales import AXIS_RULES
from parsicnv.plot.tracks import draw_dots, draw_lines


def draw_allele_fractions(ax: Axes, profile: Profile, ruler: Ruler) -> None:
    """Draws each site's fraction, and each segment's on both sides of one half."""
    assert profile.alleles is not None
    ruler.shade(ax)
    ax.set(xlim=ruler.limits, ylim=(-0.04, 1.04))
    ax.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    label(ax, y="allele fraction")
    sites, start, end = ruler.place(profile.alleles)
    draw_dots(ax, (start + end) / 2, sites["baf"].to_numpy(), np.full(len(start), NEUTRAL, np.uint8))
    if "baf" not in profile.segments.columns:
        return
    segments, start, end = ruler.place(profile.segments)
    fraction = numbers(segments, "baf")
    has_loh = segments.get_column("loh", default=pl.repeat(False, segments.height, eager=True))
    is_loh = has_loh.fill_null(False).to_numpy()
    for color, rows in ((ALLELE_COLORS["total"], ~is_loh), (ALLELE_COLORS["loh"], is_loh)):
        for side in (fraction[rows], 1 - fraction[rows]):
            draw_lines(ax, [start[rows], end[rows]], [side, side], color, 1.8)


def draw_copy_numbers(ax: Axes, profile: Profile, ruler: Ruler) -> None:
    """Draws the total a little above its number and the minor allele's a little below, so that both show."""
    segments, start, end = ruler.place(profile.segments)
    middle, least_width = (start + end) / 2, ruler.span / points_across(ax)
    start, end = np.minimum(start, middle - least_width), np.maximum(end, middle + least_width)
    highest = np.ceil(np.nanmax(numbers(segments, "copy_number"), initial=0))
    top = float(np.clip(highest, *AXIS_RULES.copies_shown))
    ruler.shade(ax)
    ax.set(xlim=ruler.limits, ylim=(-0.1 * top, 1.3 * top), axisbelow=True)
    ax.set_yticks([tick for tick in MaxNLocator(5, integer=True).tick_values(0, top) if 0 <= tick <= top])
    ax.grid(axis="y", color=RULE, linewidth=0.4, alpha=0.6)
    label(ax, y="copies")
    key = {}
    for name, column, side in (("total", "copy_number", 1), ("minor", "minor_copy_number", -1)):
        if column in segments.columns and profile.segments[column].count():
            copies, color = numbers(segments, column), ALLELE_COLORS[name]
            beyond = copies > top
            height = np.where(beyond, np.nan, copies + 0.02 * side * top)
            draw_lines(ax, [start, end], [height, height], color, 2.4)
            ax.plot(middle[beyond], np.full(beyond.sum(), 1.08 * top), "^", color=color, ms=4, mew=0)
            key[name] = swatch(color)
    if len(key) > 1:
        has_loh = "loh" in segments.columns and segments["loh"].any()
        legend(ax, key | ({"LOH": swatch(ALLELE_COLORS["loh"])} if has_loh else {}), "inside")
