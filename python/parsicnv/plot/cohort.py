"""How often a cohort gains or loses each place."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from parsicnv.analysis import recurrence
from parsicnv.analysis.inputs import as_regions
from parsicnv.data.frames import Names
from parsicnv.data.genes import probe_genes
from parsicnv.errors import InputError
from parsicnv.plot.canvas import WIDE, axes_for, label, legend, points_across, swatch
from parsicnv.plot.colors import COLORS, LIGHT, MUTED
from parsicnv.plot.inputs import checked_genes, numbers, table_of
from parsicnv.plot.labels import asked_genes, draw_labels, labels_at, with_headroom
from parsicnv.plot.pixels import highest_by_column
from parsicnv.plot.places import Place
from parsicnv.plot.ruler import Ruler
from parsicnv.results.result import Result


def frequency(
    source: Any,
    place: Place | None = None,
    *,
    genes: pl.DataFrame | None = None,
    labels: Names = None,
    extreme: bool = False,
    n_samples: int | None = None,
    max_q: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """The share of samples with a gain, upwards, and with a loss, downwards. Recurrent places are darker.

    Args:
        source: What `frequency` returned, or its track; or a result or segments, which are counted first.
        genes: From `read_features`, for `place` and `labels`. By default those that a result's probes name.
        labels: The genes to label.
        extreme: Count deep losses and amplifications alone.
        n_samples: The size of the cohort, for a list of calls that lacks the samples without any.
    """
    if genes is None and (place or labels) and isinstance(source, Result):
        genes = probe_genes(source.probes)
    if isinstance(source, Result) or "state" in getattr(source, "columns", ()):
        source = recurrence.frequency(source, extreme=extreme, n_samples=n_samples)
    elif extreme or n_samples:
        raise InputError("these frequencies are counted already; extreme and n_samples need segments")
    track = as_regions(table_of(source, "track", ["loss", "gain"], "the frequencies"), "the frequencies")
    genes = None if genes is None else checked_genes(genes, track)
    ruler = Ruler.over([track], place, genes)
    track, start, end = ruler.place(track)
    ax = axes_for(ax, WIDE, 3.8)
    ruler.shade(ax)
    columns = int(points_across(ax))
    edges, key, reach = np.linspace(*ruler.limits, columns + 1), {}, 0.05
    shares = {state: np.nan_to_num(numbers(track, state)) for state in ("gain", "loss")}
    for state, sign in (("gain", 1), ("loss", -1)):
        recurrent = numbers(track, f"q_{state}") <= max_q if f"q_{state}" in track.columns else False
        for name, color, values in (
            (state, LIGHT[state], shares[state]),
            (f"recurrent {state}", COLORS[state], shares[state] * recurrent),
        ):
            if (highest := highest_by_column(ruler.limits, start, end, values, columns)).any():
                ax.stairs(sign * highest, edges, fill=True, color=color, linewidth=0)
                key[name], reach = swatch(color), max(reach, highest.max())
    # A gene's label leads to the more common of its two changes.
    heights = track.with_columns(
        log2=np.where(shares["loss"] > shares["gain"], -shares["loss"], shares["gain"])
    )
    asked = asked_genes(genes, labels)
    found = [] if asked is None else labels_at(asked, heights, ruler)
    ax.axhline(0, color=MUTED, linewidth=0.7)
    ax.set_ylim(with_headroom((-1.06 * reach, 1.06 * reach), found))
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10], symmetric=True).tick_values(-reach, reach)
    ax.set_yticks([tick for tick in ticks if abs(tick) <= 1.06 * reach])
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * abs(share):.3g}%"))
    ruler.draw(ax)
    draw_labels(ax, found)
    size = f"{source.n_samples:,} samples" if hasattr(source, "n_samples") else ""
    changes = "a deep loss or an amplification" if extreme else "a loss or a gain"
    label(ax, "  ·  ".join(filter(None, [size, ruler.title])), y=f"samples with {changes}")
    legend(ax, key)
    return ax
