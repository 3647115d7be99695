"""Figures, panels, text and files. Nothing here touches pyplot or matplotlib's global settings."""

import zlib
from collections.abc import Mapping, Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Final

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator
from matplotlib.transforms import Affine2D, ScaledTranslation, blended_transform_factory
from matplotlib.typing import ColorType

from parsicnv.data.sample import Floats
from parsicnv.errors import InputError
from parsicnv.files.atomic import replacing
from parsicnv.options import check_number
from parsicnv.plot.colors import INK, MUTED, RULE

MARKERS: Final = "osD^vPX<>"
SMALL, NORMAL, LARGE = 8, 9, 11
WIDE = 12.0

# Without dates, the same plot gives the same file. Packing a PNG harder would double the time of a plot.
_FORMATS: Final[dict[str, dict[str, Any]]] = {
    "png": {"pil_kwargs": {"compress_level": 1, "compress_type": zlib.Z_RLE}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_DPI, _MAX_PIXELS = 150, 200_000_000
_LONGEST_NAME = 60


class _NotebookAxes(Axes):
    """Shows its figure as the last value of a notebook's cell."""

    def _repr_png_(self) -> bytes:
        return png_of(self)


def axes_for(ax: Axes | None, width: float, height: float, *, fitted: bool = True) -> Axes:
    """Returns `ax`, or a new figure's axes. Sizes are in inches; `fitted` margins cost a second drawing."""
    if ax is None:
        figure = Figure((width, height), _DPI, layout="constrained" if fitted else None)
        if not fitted:
            figure.set_layout_engine("none")
            figure.subplots_adjust(0.8 / width, 0.58 / height, 1 - 0.15 / width, 1 - 0.36 / height)
        ax = figure.add_subplot(axes_class=_NotebookAxes)
    return _styled(ax)


def room_of(ax: Axes) -> SubplotSpec:
    """The part of the figure that `ax` takes, to be divided among panels."""
    left, bottom, right, top = ax.get_position().extents
    return ax.get_subplotspec() or ax.figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)[0]


def add_panel(ax: Axes, room: SubplotSpec) -> Axes:
    return _styled(ax.figure.add_subplot(room))


def panels(ax: Axes, heights: Sequence[float], main: int = 0, gaps: Sequence[float] = ()) -> list[Axes]:
    """Divides the room of `ax` into rows, with `gaps` between them. It becomes row `main` itself."""
    sizes = np.full(2 * len(heights) - 1, 0.04 * np.mean(heights))
    sizes[::2], sizes[1 : 2 * len(gaps) : 2] = heights, gaps
    grid = room_of(ax).subgridspec(len(sizes), 1, height_ratios=sizes, hspace=0)
    ax.set_subplotspec(grid[2 * main])
    return [ax if row == main else add_panel(ax, grid[2 * row]) for row in range(len(heights))]


def beside(ax: Axes, gap: float, width: float, height: float = 1) -> Axes:
    """Narrow axes to the right of `ax`. The gap and the width are in points, the height a share of `ax`."""
    corner = ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    edge = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans + corner
    return ax.inset_axes((gap, 0, width, height), transform=blended_transform_factory(edge, ax.transAxes))


def color_bar(ax: Axes, image: ScalarMappable, meaning: str, extend: str) -> None:
    bar = ax.figure.colorbar(image, cax=ax, extend=extend)
    bar.set_label(meaning, size=SMALL, color=INK)
    ax.tick_params(labelsize=SMALL, color=RULE, labelcolor=MUTED)
    ax.spines[:].set_visible(False)


def share_x(rows: Sequence[Axes]) -> None:
    """Gives the rows one x-axis, which only the last row labels."""
    for row in rows[:-1]:
        row.sharex(rows[-1])
        row.tick_params(axis="x", labelbottom=False, length=0)


def points_across(ax: Axes) -> float:
    return float(ax.bbox.width * 72 / ax.figure.dpi)


def text_points(text: str, size: float = SMALL) -> float:
    """About how wide the text is; measuring it would need a renderer."""
    return 0.66 * size * len(text)


def plain(name: object) -> str:
    """Users' text, on one line and safe from mathtext."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}…{text[-_LONGEST_NAME // 2 :]}"
    return text.replace("$", r"\$")


def label(ax: Axes, title: str = "", x: str = "", y: str = "") -> None:
    if title:
        # A fixed height spares matplotlib the search for one.
        ax.set_title(title, loc="left", fontsize=LARGE, color=INK, y=1)
    if x:
        ax.set_xlabel(x, fontsize=NORMAL, color=INK)
    if y:
        ax.set_ylabel(y, fontsize=NORMAL, color=INK)


def log_axis(ax: Axes) -> None:
    """A logarithmic x-axis with plain numbers."""
    ax.set_xscale("log")
    ax.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_locator=NullLocator()
    )


def boxes(
    left: Floats, right: Floats, bottom: Floats | float, top: Floats | float, colors: str | list[str]
) -> PolyCollection:
    corners = np.stack(np.broadcast_arrays(left, bottom, left, top, right, top, right, bottom), axis=-1)
    return PolyCollection(corners.reshape(-1, 4, 2), facecolors=colors, linewidths=0)  # type: ignore[arg-type]


def swatch(color: ColorType, marker: str = "s") -> Line2D:
    return Line2D([], [], color=color, marker=marker, markersize=5, linestyle="none")


def legend(ax: Axes, entries: Mapping[str, Artist], place: str = "above", title: str | None = None) -> None:
    """`place` is one of matplotlib's; or `above` or `inside`, for one row at the upper right corner."""
    where: dict[str, Any] = {"loc": place}
    if place in ("above", "inside"):
        where = {"loc": "lower right" if place == "above" else "upper right", "bbox_to_anchor": (1, 1)}
        where |= {"ncols": len(entries), "borderaxespad": 0, "handletextpad": 0.1, "columnspacing": 0.8}
    if entries:
        sizes: dict[str, Any] = {"fontsize": SMALL, "title_fontsize": SMALL, "alignment": "left"}
        ax.legend(entries.values(), entries, title=title, frameon=False, labelcolor=INK, **sizes, **where)


def image_format(path: str | PathLike[str]) -> str:
    if (suffix := Path(path).suffix[1:].lower()) not in _FORMATS:
        raise InputError(f"cannot tell the image format of {path}; end its name in .png, .svg or .pdf")
    return suffix


def save(plot: Axes | Figure, path: str | PathLike[str], *, dpi: float = _DPI) -> None:
    """Writes the whole figure as PNG, SVG or PDF. In the last two, dense probes are an image."""
    kind, figure = image_format(path), figure_of(plot)
    check_number("dpi", dpi, 30, int((_MAX_PIXELS / figure.get_size_inches().prod()) ** 0.5))
    editable: Any = {"svg.fonttype": "none", "svg.hashsalt": "parsicnv", "pdf.fonttype": 42}
    with rc_context(editable), replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=dpi, **_FORMATS[kind])


def png_of(ax: Axes) -> bytes:
    """The whole figure, at a screen's resolution."""
    image = BytesIO()
    figure_of(ax).savefig(image, format="png", dpi=100)
    return image.getvalue()


def figure_of(plot: Axes | Figure) -> Figure:
    figure: Any = plot.figure
    while figure is not figure.figure:
        figure = figure.figure
    assert isinstance(figure, Figure)
    return figure


def _styled(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(RULE)
    ax.tick_params(which="both", color=RULE, labelcolor=MUTED, labelsize=SMALL)
    return ax
