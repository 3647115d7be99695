"""How well each purity and ploidy explain a tumour."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import FuncNorm, LinearSegmentedColormap

from parsicnv.errors import InputError
from parsicnv.plot.canvas import SMALL, axes_for, beside, color_bar, label, plain
from parsicnv.plot.colors import FIT_SHADES, HIGHLIGHT, INK
from parsicnv.plot.fits import PuritySurface
from parsicnv.plot.inputs import choose, sample_names
from parsicnv.results.result import Result

_SHADES = LinearSegmentedColormap.from_list("fit", FIT_SHADES[::-1])


def purity(result: Result, sample: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The fit over purity and ploidy, with the best solutions numbered."""
    if "purity_grid" not in getattr(result, "tables", ()):
        raise InputError("this plot needs a result in which the purity was estimated")
    (name,) = choose(sample_names(result.tables["purity_grid"]), sample, 1)
    surface = PuritySurface.of(result.tables["purity_grid"].filter(sample=name))
    ax = axes_for(ax, 7, 4.8)
    scale = FuncNorm((np.log1p, np.expm1), 0, surface.worst_shown)
    edges = surface.ploidy_edges, surface.purity_edges
    image = ax.pcolormesh(*edges, surface.shortfall, cmap=_SHADES, norm=scale, rasterized=True)
    bar = beside(ax, 8, 9)
    color_bar(bar, image, "log-likelihood below the best", "max")
    ticks = [0, *(10**power for power in range(int(np.log10(surface.worst_shown)) + 1))]
    bar.set_yticks(ticks, [f"{tick:,}" for tick in ticks])
    solutions = result.tables["solutions"].filter(sample=name).select("ploidy", "purity", "probability")
    for number, (x, y, probability) in enumerate(solutions.iter_rows(), 1):
        ax.plot(x, y, "o", ms=7, mfc="none", mec=HIGHLIGHT, mew=1.5, clip_on=False)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1.5, "alpha": 0.85}
        text = f"{number}: {probability:.0%}"
        ax.annotate(text, (x, y), (8, -9), textcoords="offset points", size=SMALL, color=INK, bbox=backing)
    fitted = result.samples.filter(sample=name).row(0, named=True)
    figures = [
        f"{key} {fitted[key]:.2f}" if fitted.get(key) else f"{key} unknown" for key in ("purity", "ploidy")
    ]
    label(ax, f"{plain(name)}  ·  {', '.join(figures)}", "ploidy", "purity")
    return ax
