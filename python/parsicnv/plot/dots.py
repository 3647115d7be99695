"""A scatter plot whose cost hardly depends on the number of points."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from parsicnv.data.sample import Floats

type Pixels = NDArray[np.uint8]

# Points are counted in chunks whose temporary arrays stay in the cache.
_CHUNK = 1 << 15
_SHADES = 64


class Dots(Artist):
    """Counts points into pixels each time it is drawn, so it stays sharp at any zoom and resolution.

    Every point leaves a full dot. Each layer has a colour for a lone point and one for its most crowded
    pixel, and covers the layers before it in `colors`.
    """

    def __init__(
        self, x: Floats, y: Floats, layer: Pixels, colors: dict[int, tuple[str, str]], size: float
    ) -> None:
        super().__init__()
        self._x, self._y, self._layer, self._size = x, y, layer, size
        ramps = [
            np.linspace((*to_rgb(lone), 1), (*to_rgb(dense), 1), _SHADES) for lone, dense in colors.values()
        ]
        self._ramps = np.rint(255 * np.array(ramps)).astype(np.uint8).view(np.uint32)[..., 0]
        self._order = list(colors)
        self._cached: tuple[Any, Pixels] | None = None
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        ax = self.axes
        if not self.get_visible() or not isinstance(ax, Axes):
            return
        zoom = renderer.get_image_magnification()
        width, height = (max(1, round(side * zoom)) for side in ax.bbox.size)
        radius = self._size / 2 * ax.figure.dpi / 72 * zoom
        view = (width, height, radius, ax.get_xlim(), ax.get_ylim())
        if self._cached is None or self._cached[0] != view:
            self._cached = view, self._paint(*view)
        context = renderer.new_gc()
        context.set_clip_rectangle(ax.bbox.frozen())
        renderer.draw_image(
            context, round(ax.bbox.x0 * zoom) / zoom, round(ax.bbox.y0 * zoom) / zoom, self._cached[1]
        )
        context.restore()

    def _paint(
        self, width: int, height: int, radius: float, xlim: tuple[float, float], ylim: tuple[float, float]
    ) -> Pixels:
        counts = np.zeros((len(self._ramps), height + 2, width + 2), np.uint32)
        for first in range(0, len(self._x), _CHUNK):
            part = slice(first, first + _CHUNK)
            cells = self._layer[part] * np.int32(height + 2)
            cells += _pixel(self._y[part], ylim, height)
            cells *= width + 2
            cells += _pixel(self._x[part], xlim, width)
            np.add.at(counts.ravel(), cells, np.uint32(1))
        image, reach = np.zeros((height, width), np.uint32), int(radius)
        for number, ramp in zip(self._order, self._ramps, strict=True):
            layer = counts[number, 1:-1, 1:-1]
            # Calls usually fill a small part of the plot, so only columns near points are worked on.
            near = np.convolve(layer.any(axis=0), np.ones(2 * reach + 1))[reach : reach + width] > 0
            columns = slice(None) if near.mean() > 0.5 else np.flatnonzero(near)
            if near.any():
                crowding = _count_within(layer[:, columns], radius)
                painted = _shades(ramp, int(crowding.max())).take(crowding)
                np.copyto(painted, image[:, columns], where=crowding == 0)
                image[:, columns] = painted
        return image.view(np.uint8).reshape(height, width, 4)


def _pixel(values: Floats, limits: tuple[float, float], size: int) -> NDArray[np.int32]:
    """Each value's pixel, from 1 to `size`. What is missing or out of view goes to a margin."""
    scale = size / (limits[1] - limits[0])
    scaled = values - (limits[0] - 1 / scale)
    scaled *= scale
    return np.fmin(np.fmax(scaled, 0, out=scaled), size + 1, out=scaled).astype(np.int32)


def _count_within(counts: NDArray[np.uint32], radius: float) -> NDArray[np.uint32]:
    """The number of points within `radius` of each pixel."""
    across, total, half = counts.copy(), np.zeros(counts.shape, np.uint32), 0
    # The disc's rows widen towards its middle, so each one's sum grows from the last one's.
    for rise in range(int(radius), -1, -1):
        while half < int((radius**2 - rise**2) ** 0.5):
            half += 1
            across[:, half:] += counts[:, :-half]
            across[:, :-half] += counts[:, half:]
        total[rise:] += across[: -rise or None]
        if rise:
            total[:-rise] += across[rise:]
    return total


def _shades(ramp: NDArray[np.uint32], most: int) -> NDArray[np.uint32]:
    """The colour for each number of points."""
    depth = ((np.arange(most + 1) - 1).clip(0) / max(most - 1, 12)) ** 0.5
    return np.asarray(ramp[(depth * (len(ramp) - 1)).astype(np.intp)])
