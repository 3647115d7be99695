"""The columns of a sample sheet, as strips of colour beside a heat map."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.legend import Legend
from matplotlib.transforms import offset_copy

from parsicnv.data.frames import Names, natural_key, require_columns
from parsicnv.errors import InputError, listed
from parsicnv.plot.canvas import SMALL, figure_of, plain, swatch
from parsicnv.plot.colors import GROUPS, INK
from parsicnv.plot.inputs import as_names

_MAX_COLUMNS = 8
_NUMBERS = LinearSegmentedColormap.from_list("numbers", ["#e6efe9", "#00513c"])


def sheet_columns(
    names: Sequence[str], sheet: pl.DataFrame | None, columns: Names, fitted: pl.DataFrame | None
) -> pl.DataFrame:
    """The columns to show, with a row for each of `names`. `fitted` is a result's frame of samples."""
    given, found = (_rows_of(names, frame) for frame in (sheet, fitted))
    known = found | given
    chosen = as_names(columns)
    if chosen is None:
        useful = [name for name, column in given.items() if column.drop_nulls().n_unique() > 1]
        chosen = [name for name in useful if _can_show(given[name])][:_MAX_COLUMNS]
    for name in chosen:
        if name not in known:
            raise InputError(
                f"the samples have no column {name}; their columns are: {listed(known) or 'none'}"
            )
        if not _can_show(known[name]):
            raise InputError(
                f"the column {name} has more than {len(GROUPS)} groups, too many to tell by colour"
            )
    return pl.DataFrame([known[name] for name in dict.fromkeys(chosen)])


def draw_sheet(heat_map: Axes, ax: Axes, facts: pl.DataFrame) -> None:
    """Draws a strip for each column on `ax`, and a line of its key below the heat map."""
    image = np.zeros((facts.height, facts.width, 4))
    for number, column in enumerate(facts):
        colors, key = _colors_and_key(column)
        image[:, number] = [colors.get(value, to_rgba("white")) for value in column]
        _draw_key(heat_map, number, column.name, key)
    ax.imshow(image, aspect="auto", interpolation="nearest")
    ax.vlines(np.arange(facts.width + 1) - 0.5, -0.5, facts.height - 0.5, color="white", linewidth=1.5)
    ax.set_xticks(range(facts.width), list(map(plain, facts.columns)), rotation=90, size=SMALL, color=INK)
    ax.set(yticks=[], xlim=(-0.5, facts.width - 0.5), ylim=(facts.height - 0.5, -0.5))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _rows_of(names: Sequence[str], sheet: pl.DataFrame | None) -> dict[str, pl.Series]:
    """Each column of the sheet in the order of `names`, as numbers if it holds only numbers."""
    if sheet is None:
        return {}
    require_columns(sheet, ["sample"], "the sample sheet's rows")
    sheet = sheet.select(~pl.selectors.nested()).cast(pl.String).filter(pl.col("sample").is_in(names))
    if sheet.is_empty():
        raise InputError(f"the sample sheet names none of the samples {listed(names)}")
    if (repeated := sheet["sample"].is_duplicated()).any():
        raise InputError(
            f"sample {sheet['sample'].filter(repeated)[0]!r} has several rows in the sample sheet"
        )
    rows = pl.DataFrame({"sample": names}).join(sheet, "sample", "left", maintain_order="left")
    columns = {}
    for texts in rows.drop("sample"):
        values = texts.cast(pl.Float64, strict=False)
        columns[texts.name] = values if values.is_finite().sum() == texts.count() else texts
    return columns


def _can_show(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.drop_nulls().n_unique() <= len(GROUPS)


def _colors_and_key(column: pl.Series) -> tuple[dict[object, tuple[float, ...]], dict[str, Artist]]:
    """Groups get colours of their own, and numbers get shades from the lowest to the highest."""
    values = column.drop_nulls().unique().to_list()
    if column.dtype.is_numeric() and values:
        values.sort()
        low, span = values[0], values[-1] - values[0] or 1
        colors = {value: _NUMBERS((value - low) / span) for value in values}
        explained = values if len(values) <= 5 else [values[0], values[len(values) // 2], values[-1]]
        key = {f"{value:.4g}": colors[value] for value in explained}
    else:
        key = colors = dict(zip(sorted(values, key=natural_key), map(to_rgba, GROUPS), strict=False))
    return colors, {plain(text): swatch(color) for text, color in key.items()}


def _draw_key(ax: Axes, line: int, name: str, key: dict[str, Artist]) -> None:
    below = offset_copy(ax.transAxes, figure_of(ax), y=-40 - 14 * line, units="points")
    key_line = Legend(
        ax,
        [swatch("none"), *key.values()],
        [f"{plain(name)}:", *key],
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=below,
        ncols=len(key) + 1,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
        borderaxespad=0,
        handlelength=0.8,
        handletextpad=0.3,
        columnspacing=1,
    )
    ax.add_artist(key_line).set_clip_on(False)
