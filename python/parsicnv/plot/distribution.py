"""A histogram of log-ratios, and the counts that a model expects in it."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from parsicnv.data.frames import STATES
from parsicnv.data.sample import Floats
from parsicnv.plot.colors import COLORS, state_colors
from parsicnv.plot.markov import MarkovModel
from parsicnv.plot.scales import shown_range

_GRID_POINTS, _EM_ITERATIONS = 300, 100


class Curve(NamedTuple):
    name: str
    color: str
    counts: Floats
    """The number of probes expected in a bin around each point of the histogram's `grid`."""


class Histogram(NamedTuple):
    edges: Floats
    counts: Floats
    grid: Floats
    curves: list[Curve]
    caption: str


def histogram_of(values: Floats, segments: pl.DataFrame, model: object, noise: float | None) -> Histogram:
    """The curves are the model's emissions, or else each state's segment levels spread by the noise."""
    low, high = shown_range([values], [segments["log2"].to_numpy()])
    tallies, edges = np.histogram(values, int(np.clip(2 * len(values) ** 0.45, 20, 120)), (low, high))
    counts = tallies.astype(np.float64)
    grid, width = np.linspace(low, high, _GRID_POINTS), edges[1] - edges[0]
    if isinstance(model, MarkovModel):
        sizes = _mixture_sizes(model.densities(edges[:-1] + width / 2), counts)
        expected = model.densities(grid) * sizes[:, None] * width
        curves = list(map(Curve, model.state_names, state_colors(model.classes), expected, strict=True))
        return Histogram(edges, counts, grid, curves, "fitted emissions")
    curves = _spread_levels(segments, noise, grid, width) if noise else []
    return Histogram(edges, counts, grid, curves, "segment levels under Gaussian noise" if curves else "")


def _spread_levels(segments: pl.DataFrame, noise: float, grid: Floats, width: float) -> list[Curve]:
    step, curves = grid[1] - grid[0], []
    # This density comes from the standard library, as loading SciPy would double the time of a small report.
    density = NormalDist(sigma=max(noise, width / 2)).pdf
    kernel = [width * density(step * distance) for distance in range(1 - len(grid), len(grid))]
    for state in STATES:
        own = segments.filter(state=state)
        cells = np.append(grid, grid[-1] + step) - step / 2
        probes = np.histogram(own["log2"], cells, weights=own["n_probes"].cast(pl.Float64))[0]
        if probes.any():
            curves.append(Curve(state, COLORS[state], np.convolve(probes, kernel, "valid")))
    return curves


def _mixture_sizes(densities: Floats, counts: Floats) -> Floats:
    """How many probes each state must have to explain the histogram, by expectation-maximisation."""
    sizes = np.ones(len(densities))
    for _ in range(_EM_ITERATIONS):
        joint = densities * sizes[:, None]
        sizes = joint / np.maximum(joint.sum(axis=0), 1e-300) @ counts
    return sizes
