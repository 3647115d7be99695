"""Probes and calls along the genome or a region."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl
from matplotlib.axes import Axes

from parsicnv.analysis.annotation import checked_features
from parsicnv.data.frames import STATES, Names, Samples, natural_key
from parsicnv.errors import InputError
from parsicnv.options import check_number
from parsicnv.plot.alleles import draw_allele_fractions, draw_copy_numbers
from parsicnv.plot.canvas import WIDE, axes_for, label, legend, panels, plain, points_across, share_x, swatch
from parsicnv.plot.colors import COLORS
from parsicnv.plot.features import GeneTrack, draw_ideogram
from parsicnv.plot.inputs import MAX_STACKED, Profile, Source, as_names, known_genes, profiles
from parsicnv.plot.labels import Label, asked_genes, draw_labels, gene_labels, with_headroom
from parsicnv.plot.places import Place
from parsicnv.plot.ruler import Ruler
from parsicnv.plot.scales import shown_range
from parsicnv.plot.tracks import draw_probabilities, draw_profile

type Limits = tuple[float, float] | None

# These heights are in inches.
_TITLE_GAP, _TRACK_GAP, _MARGINS = 0.36, 0.12, 0.94
_PLOT_POINTS = 66 * WIDE


class _Track(NamedTuple):
    inches: float
    draw: Callable[[Axes], None]
    gap_above: float = _TRACK_GAP


def genome(
    source: Source,
    samples: Samples = None,
    *,
    sample: str | None = None,
    genes: pl.DataFrame | None = None,
    labels: Names = None,
    ylim: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Probes and segments along all chromosomes, with a panel for each sample.

    Args:
        source: A result, probes that are not called yet, or segments.
        samples: One name or several; by default all.
        sample: One name, in place of `samples`.
        genes: From `read_features`. By default the genes that the probes name, if they name any.
        labels: The genes to label; by default the amplified and deleted ones. An empty list labels none.
        ylim: By default it holds every segment and nearly every probe. What lies beyond is a triangle.
    """
    return stack(source, None, samples, sample=sample, genes=genes, labels=labels, ylim=ylim, ax=ax)


def stack(
    sources: Mapping[str, Source] | Source,
    place: Place | None = None,
    samples: Samples = None,
    *,
    sample: str | None = None,
    genes: pl.DataFrame | None = None,
    labels: Names = None,
    ylim: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Methods or arrays, by name, one above the other on the same axes; or the samples of one source."""
    shown = _profiles_of_all(sources, as_names(samples, sample))
    genes = known_genes(genes, shown)
    ruler = ruler_over(shown, place, genes)
    asked = asked_genes(genes, labels)
    found = [gene_labels(profile.segments, genes, asked, ruler) for profile in shown]

    def limits(compared: Sequence[Profile], named: Sequence[Label]) -> tuple[float, float]:
        plain_limits = y_limits(compared, ruler, ylim)
        return with_headroom(plain_limits, named) if ylim is None else plain_limits

    # Over a whole genome, one sample's amplification would flatten the profiles of all the others.
    is_shared = isinstance(sources, Mapping) or place is not None
    shared = limits(shown, [one for own in found for one in own]) if is_shared else None
    tracks = [
        _tracks(profile, ruler, shared or limits([profile], own), 2.56 if len(shown) == 1 else 1.7)
        for profile, own in zip(shown, found, strict=True)
    ]
    groups = _draw(tracks, ruler, ax)
    for (row, *_), profile, own in zip(groups, shown, found, strict=True):
        label(row, plain(profile.name))
        draw_labels(row, own)
    title_and_key(groups[0][0], shown[0], ruler)
    return groups[0][0]


def region(
    source: Source,
    place: Place,
    samples: Samples = None,
    *,
    sample: str | None = None,
    bands: pl.DataFrame | None = None,
    genes: pl.DataFrame | None = None,
    labels: Names = None,
    ylim: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Probes, segments and probabilities on a chromosome or a part of it. Several samples are stacked.

    Args:
        place: `"7"`; `"7:55,000,001-56,000,000"` or `"7:55-56M"`, as genome browsers count;
            `("7", 55_000_000, 56_000_000)`, as the frames count; or the name of a gene.
        bands: Cytobands, from `read_features`, for an ideogram.
        genes: Genes or other features, from `read_features`. By default those that the probes name.
        labels: The genes to name first, in bold.
    """
    shown = profiles(source, as_names(samples, sample), MAX_STACKED)
    genes = known_genes(genes, shown)
    ruler = ruler_over(shown, place, genes)
    if bands is not None:
        bands = checked_features(bands, shown[0].extent)
        if ruler.is_whole:
            ruler = Ruler.over([bands, *(profile.extent for profile in shown)], ruler.names[0])
    limits, is_alone = y_limits(shown, ruler, ylim), len(shown) == 1
    tracks = [_tracks(profile, ruler, limits, 2.7 if is_alone else 1.4) for profile in shown]
    for own, profile in zip(tracks, shown, strict=True):
        if profile.has_probabilities and is_alone:
            own.append(_Track(0.75, partial(draw_probabilities, profile=profile, ruler=ruler)))
    asked_genes(genes, labels)
    if genes is not None:
        calls = pl.concat(profile.segments for profile in shown).filter(pl.col("state") != "neutral")
        wanted = [str(place), *(as_names(labels) or ())]
        gene_track = GeneTrack(genes, ruler, calls, wanted, points_across(ax) if ax else _PLOT_POINTS)
        if gene_track.inches:
            tracks[-1].append(_Track(gene_track.inches, gene_track.draw))
    ideogram = None if bands is None else _Track(0.3, partial(draw_ideogram, bands=bands, ruler=ruler))
    groups = _draw(tracks, ruler, ax, ideogram)
    for (row, *_), profile in zip(groups, shown, strict=True):
        label(row, plain(profile.name))
    title_and_key(groups[0][0], shown[0], ruler)
    return groups[0][0]


def title_and_key(ax: Axes, profile: Profile, ruler: Ruler) -> None:
    """Names the sample and the region, and explains the colours if the probes are called."""
    label(ax, "  ·  ".join(filter(None, [plain(profile.name), ruler.title])))
    if "state" in profile.probes.columns:
        legend(ax, {state: swatch(COLORS[state], "o") for state in STATES})


def ruler_over(shown: Sequence[Profile], place: Place | None, genes: pl.DataFrame | None = None) -> Ruler:
    return Ruler.over((profile.extent for profile in shown), place, genes)


def y_limits(shown: Sequence[Profile], ruler: Ruler, ylim: Limits) -> tuple[float, float]:
    if ylim is not None:
        check_number("the lower of ylim", ylim[0])
        check_number("the upper of ylim", ylim[1], ylim[0] + 1e-6)
        return ylim
    frames = [[profile.probes for profile in shown], [profile.segments for profile in shown]]
    if len(ruler.names) == 1:
        frames = [[ruler.place(frame)[0] for frame in kind] for kind in frames]
    return shown_range(*([frame["log2"].to_numpy() for frame in kind] for kind in frames))


def _profiles_of_all(sources: Mapping[str, Source] | Source, samples: Samples) -> list[Profile]:
    if not isinstance(sources, Mapping):
        return profiles(sources, samples, MAX_STACKED)
    found = [
        (name, one) for name, source in sources.items() for one in profiles(source, samples, MAX_STACKED)
    ]
    if not 0 < len(found) <= MAX_STACKED:
        raise InputError(f"a stack has 1 to {MAX_STACKED} panels, not {len(found)}; choose a sample")
    if len(found) > len(sources):
        # The methods are easiest to compare when each sample's panels lie together.
        found.sort(key=lambda pair: natural_key(pair[1].name))
    return [replace(profile, name=f"{profile.name}  ·  {name}") for name, profile in found]


def _tracks(profile: Profile, ruler: Ruler, ylim: tuple[float, float], inches: float) -> list[_Track]:
    """The log-ratios, and below them the allele fractions and copy numbers if the sample has any."""
    tracks = [_Track(inches, partial(draw_profile, profile=profile, ruler=ruler, ylim=ylim), _TITLE_GAP)]
    if profile.alleles is not None:
        tracks.append(_Track(0.55 * inches, partial(draw_allele_fractions, profile=profile, ruler=ruler)))
    if profile.has_copy_numbers:
        tracks.append(_Track(0.5 * inches, partial(draw_copy_numbers, profile=profile, ruler=ruler)))
    return tracks


def _draw(
    groups: list[list[_Track]], ruler: Ruler, ax: Axes | None, ideogram: _Track | None = None
) -> list[list[Axes]]:
    """Draws each sample's group of tracks, and returns their axes. The first track is drawn on `ax`."""
    above = [ideogram] if ideogram else []
    tracks = above + [track for group in groups for track in group]
    heights, gaps = [track.inches for track in tracks], [track.gap_above for track in tracks[1:]]
    ax = axes_for(ax, WIDE, sum(heights) + sum(gaps) + _MARGINS, fitted=False)
    rows = panels(ax, heights, len(above), gaps)
    share_x(rows[len(above) :])
    for row, track in zip(rows, tracks, strict=True):
        track.draw(row)
    ruler.draw(rows[-1])
    remaining = iter(rows[len(above) :])
    return [[next(remaining) for _ in group] for group in groups]
