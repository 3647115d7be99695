"""Probes and calls along the genome or a region."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl
from matplotlib.axes import Axes

from parsicnv.analysis.annotation import checked_features
from parsicnv.data.frames import STATES, natural_key
from parsicnv.errors import InputError
from parsicnv.options import check_number
from parsicnv.plot.canvas import WIDE, axes_for, label, legend, panels, plain, points_across, share_x, swatch
from parsicnv.plot.colors import COLORS
from parsicnv.plot.features import GeneTrack, draw_ideogram
from parsicnv.plot.inputs import MAX_STACKED, Profile, Samples, Source, profiles
from parsicnv.plot.places import Place
from parsicnv.plot.ruler import Ruler
from parsicnv.plot.scales import shown_range
from parsicnv.plot.tracks import draw_probabilities, draw_profile

Limits = tuple[float, float] | None


def genome(source: Source, sample: Samples = None, *, ylim: Limits = None, ax: Axes | None = None) -> Axes:
    """Probes and segments along all chromosomes, with a panel for each sample.

    Args:
        source: A result, probes that are not called yet, or segments.
        sample: One or several; by default all.
        ylim: By default it holds every segment and nearly every probe. What lies beyond is a triangle.
    """
    return _stacked(profiles(source, sample, MAX_STACKED), None, ylim, ax)


def stack(
    sources: Mapping[str, Source] | Source,
    place: Place | None = None,
    sample: Samples = None,
    *,
    ylim: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Methods or arrays, by name, one above the other on the same axes; or the samples of one source."""
    if not isinstance(sources, Mapping):
        return _stacked(profiles(sources, sample, MAX_STACKED), place, ylim, ax)
    found = [(name, one) for name, source in sources.items() for one in profiles(source, sample, MAX_STACKED)]
    if not 0 < len(found) <= MAX_STACKED:
        raise InputError(f"a stack has 1 to {MAX_STACKED} panels, not {len(found)}; choose a sample")
    found.sort(key=lambda pair: natural_key(pair[1].name) if len(found) > len(sources) else ())
    return _stacked([replace(one, name=f"{one.name}  ·  {name}") for name, one in found], place, ylim, ax)


def region(
    source: Source,
    place: Place,
    sample: str | None = None,
    *,
    bands: pl.DataFrame | None = None,
    genes: pl.DataFrame | None = None,
    ylim: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """One sample's probes, segments and probabilities on a chromosome or a part of it.

    Args:
        place: `"7"`; `"7:55,000,001-56,000,000"` or `"7:55-56M"`, as genome browsers count;
            `("7", 55_000_000, 56_000_000)`, as the frames count; or the name of one of `genes`.
        bands: Cytobands, from `read_features`, for an ideogram.
        genes: Genes or other features, from `read_features`.
    """
    (profile,) = profiles(source, sample, 1)
    measured = profile.extent
    bands, genes = (None if frame is None else checked_features(frame, measured) for frame in (bands, genes))
    ruler = Ruler.over([measured], place, genes)
    if bands is not None and ruler.is_whole:
        ruler = Ruler.over([measured, bands], ruler.names[0])
    calls, points = (
        profile.segments.filter(pl.col("state") != "neutral"),
        points_across(ax) if ax else 66 * WIDE,
    )
    track = None if genes is None else GeneTrack(genes, ruler, calls, str(place), points)
    inches = {
        "bands": 0 if bands is None else 0.3,
        "probes": 2.8,
        "probabilities": 0.8 * profile.has_probabilities,
        "genes": track.inches if track else 0,
    }
    names = [name for name in inches if inches[name]]
    ax = axes_for(ax, WIDE, sum(inches.values()) + 0.9)
    rows = dict(
        zip(names, panels(ax, [inches[name] for name in names], names.index("probes"), 0.03), strict=True)
    )
    along = [row for name, row in rows.items() if name != "bands"]
    share_x(along)
    draw_profile(ax, profile, ruler, y_limits([profile], ruler, ylim))
    if bands is not None:
        draw_ideogram(rows["bands"], bands, ruler)
    if profile.has_probabilities:
        draw_probabilities(rows["probabilities"], profile, ruler)
    if track:
        track.draw(rows["genes"])
    ruler.draw(along[-1])
    title_and_key(next(iter(rows.values())), profile, ruler)
    return ax


def title_and_key(ax: Axes, profile: Profile, ruler: Ruler) -> None:
    """The title, and the key to the colours if anything is called."""
    label(ax, "  ·  ".join(filter(None, [plain(profile.name), ruler.title])))
    if "state" in profile.probes.columns:
        legend(ax, {state: swatch(COLORS[state], "o") for state in STATES})


def ruler_over(shown: Sequence[Profile], place: Place | None) -> Ruler:
    return Ruler.over((one.extent for one in shown), place)


def y_limits(shown: Sequence[Profile], ruler: Ruler, ylim: Limits) -> tuple[float, float]:
    if ylim is not None:
        check_number("the lower of ylim", ylim[0])
        check_number("the upper of ylim", ylim[1], ylim[0] + 1e-6)
        return ylim
    frames = [[one.probes for one in shown], [one.segments for one in shown]]
    if len(ruler.names) == 1:
        frames = [[ruler.place(frame)[0] for frame in kind] for kind in frames]
    return shown_range(*([frame["log2"].to_numpy() for frame in kind] for kind in frames))


def _stacked(shown: Sequence[Profile], place: Place | None, ylim: Limits, ax: Axes | None) -> Axes:
    ruler = ruler_over(shown, place)
    ax = axes_for(ax, WIDE, max(3.5, 0.6 + 2.0 * len(shown)), fitted=False)
    rows = panels(ax, [1] * len(shown), gap=0.24 if ax.figure.get_layout_engine() is None else 0.02)
    share_x(rows)
    limits = y_limits(shown, ruler, ylim)
    for row, profile in zip(rows, shown, strict=True):
        draw_profile(row, profile, ruler, limits)
        label(row, plain(profile.name))
    title_and_key(ax, shown[0], ruler)
    ruler.draw(rows[-1])
    return ax
