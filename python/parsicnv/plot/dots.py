"""A scatter plot whose cost hardly depends on the number of points."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from parsicnv.sample import Floats

Pixels = NDArray[np.uint8]

# Small enough for the temporaries to stay in the cache.
_CHUNK = 1 << 16
_SHADES = 64


class Dots(Artist):
    """Counts points into pixels each time it is drawn, so it stays sharp at any zoom and resolution.

    Every point leaves a full dot. Each layer has a colour for a lone point and one for its most crowded
    pixel, and covers the layers before it.
    """

    def __init__(
        self, x: Floats, y: Floats, layer: Pixels, colors: list[tuple[str, str]], size: float
    ) -> None:
        super().__init__()
        self._x, self._y, self._layer, self._size = x, y, layer, size
        ramps = [np.linspace((*to_rgb(lone), 1), (*to_rgb(dense), 1), _SHADES) for lone, dense in colors]
        self._palette = np.rint(255 * np.vstack([(1, 1, 1, 0), *ramps])).astype(np.uint8)
        self._layers = len(colors)
        self._last: tuple[Any, Pixels] | None = None
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        ax = self.axes
        if not self.get_visible() or not isinstance(ax, Axes):
            return
        zoom = renderer.get_image_magnification()
        width, height = (max(1, round(side * zoom)) for side in ax.bbox.size)
        radius = self._size / 2 * ax.figure.dpi / 72 * zoom
        view = (width, height, radius, ax.get_xlim(), ax.get_ylim())
        if self._last is None or self._last[0] != view:
            self._last = view, self._paint(*view)
        context = renderer.new_gc()
        context.set_clip_rectangle(ax.bbox.frozen())
        renderer.draw_image(
            context, round(ax.bbox.x0 * zoom) / zoom, round(ax.bbox.y0 * zoom) / zoom, self._last[1]
        )
        context.restore()

    def _paint(
        self, width: int, height: int, radius: float, xlim: tuple[float, float], ylim: tuple[float, float]
    ) -> Pixels:
        cells = np.empty(len(self._x), np.intp)
        for at in range(0, len(cells), _CHUNK):
            part = slice(at, at + _CHUNK)
            column, row = _pixel(self._x[part], xlim, width), _pixel(self._y[part], ylim, height)
            cells[part] = (self._layer[part] * (height + 2.0) + row) * (width + 2) + column
        shape = (self._layers, height + 2, width + 2)
        counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)[:, 1:-1, 1:-1]
        shades = np.zeros((height, width), np.uint8)
        for number, layer in enumerate(counts):
            if len(rows := np.flatnonzero(layer.any(axis=1))):
                band = slice(max(rows[0] - int(radius), 0), rows[-1] + int(radius) + 1)
                crowd = _spread(layer[band], radius)
                shades[band] = np.maximum(shades[band], _shade_of(int(crowd.max()), number)[crowd])
        return self._palette.view(np.uint32)[shades].view(np.uint8)


def _pixel(values: Floats, limits: tuple[float, float], size: int) -> Floats:
    """From 1 to `size`. What is missing or out of view goes to a margin on either side."""
    scaled = (values - limits[0]) * (size / (limits[1] - limits[0])) + 1
    return np.floor(np.fmin(np.fmax(scaled, 0), size + 1))


def _spread(counts: NDArray[np.intp], radius: float) -> NDArray[np.int32]:
    """The number of points within `radius` of each pixel."""
    reach, (height, width) = int(radius), counts.shape
    padded = np.pad(counts.astype(np.int32), reach)
    across, half = padded[:, reach : reach + width].copy(), 0
    total = np.zeros((height, width), np.int32)
    # The disc's rows widen towards its middle, so each one's sum grows from the last one's.
    for rise in range(reach, -1, -1):
        while half < int((radius**2 - rise**2) ** 0.5):
            half += 1
            for left in (reach - half, reach + half):
                across += padded[:, left : left + width]
        for top in {reach - rise, reach + rise}:
            total += across[top : top + height]
    return total


def _shade_of(most: int, layer: int) -> Pixels:
    """The palette's entry for each number of points."""
    depth = (np.arange(most) / max(most - 1, 12)) ** 0.5
    return np.append(0, 1 + layer * _SHADES + depth * (_SHADES - 1)).astype(np.uint8)
