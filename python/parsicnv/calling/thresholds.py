"""For methods without states of their own: how far from the baseline a level must lie to be a change."""

import math

import numpy as np

from parsicnv import _core
from parsicnv.data.sample import Floats, Indices, Mask, Sample
from parsicnv.methods.segmentation import Segmentation

# No level nearer than this is a change. It is one copy changed in about a tenth of the cells.
_SMALLEST_CHANGE = 0.07
# Segments further out than this are not taken to show what unchanged probes do.
_FURTHEST_UNCHANGED = 0.2
# A change must exceed what chance does by this many standard errors.
_MARGIN = 0.7
# A tumour's many shallow changes would pass for waves. But waves seldom hold so many probes this far out.
_WAVE_PROBES, _HIGHEST_WAVES = (20, 300), (0.3, 0.15)

_WINDOW_LENGTHS = (4, 32, 256)
_WINDOWS = 256
# The nearest quarter of Gaussian values lies within so many deviations. It is hardly moved by shallow
# changes.
_FIRST_QUARTILE = 0.319


def stands_out(sample: Sample, segments: Segmentation, summaries: _core.SegmentSummaries) -> Mask:
    """Whether each level lies further out than noise and waves put as many unchanged probes."""
    sizes, distances = segments.sizes(sample), np.abs(summaries.robust_means)
    unchanged = segments.per_probe(distances < _FURTHEST_UNCHANGED, len(sample), False) & sample.present
    # Among so many probes, noise alone reaches about this many standard errors somewhere.
    by_chance = math.sqrt(2 * math.log(max(int(sizes.sum()), 2)))
    by_noise = (by_chance + _MARGIN) * summaries.standard_errors
    by_waves = (by_chance + _MARGIN) * _scatter(sample, segments.shift, unchanged, sizes)
    highest_wave = np.interp(np.log(sizes), np.log(_WAVE_PROBES), _HIGHEST_WAVES, left=np.inf)
    is_far: Mask = distances > np.maximum(by_noise, np.minimum(by_waves, highest_wave)).clip(_SMALLEST_CHANGE)
    # The z-score bounds each probe's part, so that an outlier of a large array makes no call.
    return is_far & (np.abs(summaries.z_scores) > by_chance)


def _scatter(sample: Sample, baseline: float, unchanged: Mask, sizes: Indices) -> Floats:
    """The standard deviation of the level of so many neighbouring unchanged probes."""
    probes = np.flatnonzero(unchanged)
    # A length is measured only where several windows fit side by side.
    lengths = [length for length in _WINDOW_LENGTHS if 4 * length <= len(probes)]
    if not lengths:
        return np.zeros(len(sizes))
    deviations = []
    for length in lengths:
        count = min(_WINDOWS, 4 * len(probes) // length)
        firsts = np.linspace(0, len(probes) - length, count).astype(np.int64)
        starts, stops = probes[firsts], probes[firsts + length - 1] + 1
        windows = _core.summarize_segments(sample, starts, stops, baseline, sample.noise)
        quartile = np.sort(np.abs(windows.robust_means))[count // 4]
        deviations.append(max(quartile / _FIRST_QUARTILE, _core.MIN_NOISE))
    # Over longer segments waves average out further, but slowly, since some span whole chromosomes.
    lengths, deviations = [*lengths, 16 * lengths[-1]], [*deviations, deviations[-1] / 2]
    return np.asarray(np.exp(np.interp(np.log(sizes), np.log(lengths), np.log(deviations))))
