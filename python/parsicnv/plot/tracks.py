"""The panels that show one sample along a ruler: its probes and segments, and its probabilities."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, STATES
from parsicnv.data.sample import Floats
from parsicnv.plot.canvas import NORMAL, label, points_across
from parsicnv.plot.colors import COLORS, CROWDED, DARK, HIGHLIGHT, LONE, MUTED, RULE
from parsicnv.plot.dots import Dots, Pixels
from parsicnv.plot.inputs import Profile, state_codes
from parsicnv.plot.ruler import Ruler

LOG_RATIO = "log₂ ratio"

_LAYERS = ("neutral", "loss", "gain")
# Up to this many points are drawn as shapes; more become an image.
_MAX_SHAPES = 3000


def draw_profile(ax: Axes, profile: Profile, ruler: Ruler, ylim: tuple[float, float]) -> None:
    ruler.shade(ax)
    ax.set(xlim=ruler.limits, ylim=ylim)
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.axhline(0, color=RULE, linewidth=0.7, zorder=1)
    if profile.rival_baseline is not None:
        ax.axhline(profile.rival_baseline, color=HIGHLIGHT, linewidth=1, linestyle="dashed", zorder=2.6)
    label(ax, y=LOG_RATIO)
    probes, x, end = ruler.place(profile.probes)
    x += end
    x /= 2
    y, states = probes["log2"].to_numpy(), state_codes(probes)
    draw_dots(ax, x, y, states)
    _mark_beyond(ax, x, y, states, ruler, COLORS | {"neutral": LONE["neutral"]}, 3.5)
    _draw_segments(ax, profile, ruler)
    if not np.isfinite(y).any() and profile.probes.height:
        ax.text(
            0.5,
            0.8,
            "no probe has a value here",
            transform=ax.transAxes,
            ha="center",
            color=MUTED,
            size=NORMAL,
        )


def draw_dots(ax: Axes, x: Floats, y: Floats, states: Pixels) -> None:
    """Draws a dot for each probe. The more there are, the smaller they get."""
    crowding = max(len(x), 1) / points_across(ax)
    _scatter(ax, x, y, states, (LONE, CROWDED), float(np.clip(3.1 * crowding**-0.17, 1.5, 5)), zorder=2)


def draw_probabilities(ax: Axes, profile: Profile, ruler: Ruler) -> None:
    """Gains point up and losses down. Where probes share a column, the highest shows."""
    probes, start, end = ruler.place(profile.probes)
    columns = int(2 * points_across(ax))
    across = ((start + end) / 2 - ruler.limits[0]) * (columns / ruler.span)
    column = across.clip(0, columns - 1).astype(np.intp)
    filled = np.flatnonzero(np.bincount(column, minlength=columns))
    x = ruler.limits[0] + (filled + 0.5) * (ruler.span / columns)
    ruler.shade(ax)
    for state, sign in (("gain", 1), ("loss", -1)):
        highest = np.zeros(columns)
        np.fmax.at(highest, column, probes[f"p_{state}"].to_numpy())
        shown = highest[filled] > 0.005
        width = float(np.clip(1.5 * points_across(ax) / max(len(filled), 1), 0.8, 2))
        draw_lines(ax, [x[shown]] * 2, [0 * x[shown], sign * highest[filled][shown]], COLORS[state], width)
    ax.axhline(0, color=RULE, linewidth=0.7)
    ax.set_ylim(-1.1, 1.1)
    ax.set_yticks([-1, 0, 1], ["loss 1", "0", "gain 1"])
    label(ax, y="probability")


def _draw_segments(ax: Axes, profile: Profile, ruler: Ruler) -> None:
    """A segment too short for a line is a dot, if it is a call."""
    segments, start, end = ruler.place(profile.segments)
    level, states = segments["log2"].to_numpy(), state_codes(segments)
    start, end = start.clip(*ruler.limits), end.clip(*ruler.limits)
    long = end - start > 2 * ruler.span / points_across(ax)
    for code, width in ((NEUTRAL, 1.2), (LOSS, 2.2), (GAIN, 2.2)):
        own = long & (states == code)
        draw_lines(ax, [start[own], end[own]], [level[own]] * 2, DARK[STATES[code]], width)
    middle, short = (start + end) / 2, ~long & (states != NEUTRAL)
    size = float(np.clip(9 * max(short.sum(), 1) ** -0.2, 1.6, 4))
    colors = (DARK, DARK) if short.sum() <= _MAX_SHAPES else (COLORS, DARK)
    _scatter(ax, middle[short], level[short], states[short], colors, size, zorder=4)
    _mark_beyond(ax, middle, level, states, ruler, DARK, 5)


def draw_lines(ax: Axes, x: list[Floats], y: list[Floats], color: str, width: float) -> None:
    """Draws lines from the first to the second of `x` and `y`. As one path they are drawn far sooner."""
    if len(x[0]):
        xs, ys = (np.column_stack([*ends, np.full(len(x[0]), np.nan)]).ravel() for ends in (x, y))
        ax.plot(xs, ys, color=color, linewidth=width, solid_capstyle="butt", zorder=3)


def _scatter(
    ax: Axes,
    x: Floats,
    y: Floats,
    states: Pixels,
    colors: tuple[dict[str, str], dict[str, str]],
    size: float,
    zorder: int,
) -> None:
    lone, crowded = colors
    if len(x) > _MAX_SHAPES:
        ramps = {STATES.index(state): (lone[state], crowded[state]) for state in _LAYERS}
        ax.add_artist(Dots(x, y, states, ramps, size)).set_zorder(zorder)
        return
    for state in _LAYERS:
        if (own := states == STATES.index(state)).any():
            ax.plot(x[own], y[own], "o", color=lone[state], markersize=size, markeredgewidth=0, zorder=zorder)


def _mark_beyond(
    ax: Axes, x: Floats, y: Floats, states: Pixels, ruler: Ruler, colors: dict[str, str], size: float
) -> None:
    """What lies beyond the y-axis is a triangle at its edge, so that nothing goes unseen."""
    low, high = ax.get_ylim()
    step, inset = ruler.span / points_across(ax), 0.015 * (high - low)
    for rows, edge, marker in (
        (np.flatnonzero(y < low + inset / 2), low + inset, "v"),
        (np.flatnonzero(y > high - inset / 2), high - inset, "^"),
    ):
        for state in _LAYERS:
            own = x[rows[states[rows] == STATES.index(state)]]
            if len(at := own[np.unique(own // step, return_index=True)[1]]):
                ax.plot(at, np.full(len(at), edge), marker, color=colors[state], ms=size, mew=0, zorder=5)
