"""What the plots and the report share: colours, what they show of models, and the numbers of a histogram."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, Protocol, runtime_checkable

import numpy as np
import polars as pl

from parsicnv.data.frames import STATES, require_columns
from parsicnv.data.sample import Floats
from parsicnv.errors import InputError, listed

# Blue and vermilion after Okabe and Ito, which stay apart under every common kind of colour blindness.
COLORS: Final = {"loss": "#0072b2", "neutral": "#8a8f98", "gain": "#d55e00"}
LIGHT: Final = {"loss": "#7dbbe6", "neutral": "#c3c7cd", "gain": "#f2ac78"}
DARK: Final = {"loss": "#003f6b", "neutral": "#24282e", "gain": "#8a3300"}
CLASS_COLORS: Final = COLORS | {"amplification": "#7b2d6b"}
# Of a probe that is alone on its pixel, and of the most crowded pixel.
LONE: Final = {"loss": "#5ba8dc", "neutral": "#b0b5bc", "gain": "#ee9a5c"}
CROWDED: Final = {"loss": "#1f83c0", "neutral": "#6d737c", "gain": "#dd6c14"}

MAX_STACKED = 24

Samples = str | Sequence[str] | None

_LOWEST_SHOWN, _HIGHEST_SHOWN = -4.0, 6.0
_QUANTILE_VALUES = 100_000


class Tree(Protocol):
    @property
    def leaves(self) -> Sequence[Sequence[frozenset[int]]]: ...


@runtime_checkable
class MarkovModel(Protocol):
    """A hidden Markov model, as far as it is drawn."""

    classes: Sequence[str]
    state_names: Sequence[str]
    means: Floats
    sds: Floats
    df: float | None
    transitions: Sequence[Floats]
    trees: Sequence[Tree]


class Context(NamedTuple):
    states: tuple[tuple[int, ...], ...]
    """A leaf's sets of states, newest first."""
    next: Floats


def choose(names: Sequence[str], samples: Samples, most: int) -> list[str]:
    """The samples asked for, or else all."""
    chosen = list(names if samples is None else [samples] if isinstance(samples, str) else samples)
    if unknown := set(chosen) - set(names):
        raise InputError(
            f"there is no sample {listed(sorted(map(str, unknown)))}; the samples are {listed(names)}"
        )
    if not chosen:
        raise InputError("there is no sample to draw")
    if len(chosen) > most:
        limit = "one sample" if most == 1 else f"at most {most} samples"
        raise InputError(f"this plot shows {limit}, not {len(chosen):,}; choose among {listed(chosen)}")
    return chosen


def genes_and_exons(features: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of a gene model, transcripts and their other parts are left out."""
    require_columns(features, ["chrom", "start", "end"], "the genes")
    if "type" not in features.columns:
        return features, features.clear()
    kind = features["type"].cast(pl.String)
    is_gene = kind.str.ends_with("gene")
    return (
        (features.filter(is_gene), features.filter(kind == "exon"))
        if is_gene.any()
        else (features, features.clear())
    )


def markov_part(model: object) -> MarkovModel | None:
    """The model itself, or the one that it holds for short changes."""
    part = getattr(model, "short_changes", model)
    return part if isinstance(part, MarkovModel) else None


def contexts(model: MarkovModel) -> list[Context]:
    """The leaves of the model's last tree, siblings together, each with the next state's probabilities."""
    leaves = (leaf for tree in model.trees[-1:] for leaf in tree.leaves)
    paths = sorted(tuple(tuple(sorted(states)) for states in reversed(leaf)) for leaf in leaves)
    return [Context(path, model.transitions[-1][tuple(states[0] for states in path[::-1])]) for path in paths]


def state_colors(classes: Sequence[str]) -> list[str]:
    """Where a class has several states, the one furthest from neutral is the darkest."""
    colors = []
    for name in STATES:
        count = list(classes).count(name)
        shades = [(COLORS, DARK, LIGHT)[at % 3][name] for at in range(count)]
        colors += shades[::-1] if name == "loss" else shades
    return colors


def shown_range(values: Iterable[Floats], levels: Iterable[Floats] = ()) -> tuple[float, float]:
    """Holds nearly all values and every level, but does not let wild ones flatten the rest."""
    marks = [-0.6, 0.6]
    for part in values:
        some = part[:: len(part) // _QUANTILE_VALUES + 1]
        if len(some := some[np.isfinite(some)]):
            marks += np.quantile(some, [0.001, 0.999] if len(some) > 500 else [0, 1]).tolist()
    for part in levels:
        marks += [np.nanmin(part, initial=0), np.nanmax(part, initial=0)]
    low, high = max(min(marks), _LOWEST_SHOWN), min(max(marks), _HIGHEST_SHOWN)
    return low - 0.12 * (high - low), high + 0.12 * (high - low)


class Curve(NamedTuple):
    name: str
    color: str
    counts: Floats
    """The probes that it expects in a bin, at each of the histogram's `grid`."""


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Floats
    counts: Floats
    grid: Floats
    curves: list[Curve]
    caption: str


def histogram_of(values: Floats, segments: pl.DataFrame, model: object, noise: float | None) -> Histogram:
    """With the model's emissions or else with each state's segment levels, spread by the noise."""
    levels = segments["log2"].to_numpy()
    low, high = shown_range([values], [levels])
    counts, edges = np.histogram(values, int(np.clip(2 * len(values) ** 0.45, 20, 120)), (low, high))
    grid, width = np.linspace(low, high, 300), edges[1] - edges[0]
    curves, caption = [], ""
    if isinstance(model, MarkovModel):
        caption = "fitted emissions"
        sizes = _mixture_sizes(_densities(edges[:-1] + width / 2, model.means, model.sds, model.df), counts)
        expected = _densities(grid, model.means, model.sds, model.df) * sizes[:, None] * width
        curves = list(map(Curve, model.state_names, state_colors(model.classes), expected))
    elif noise:
        caption = "segment levels under Gaussian noise"
        for state in STATES:
            own = segments.filter(pl.col("state") == state)
            sizes, steps = np.histogram(own["log2"], 1000, (low, high), weights=own["n_probes"])
            if sizes.any():
                densities = _densities(grid, (steps[1:] + steps[:-1]) / 2, np.array([max(noise, width / 2)]))
                curves.append(Curve(state, COLORS[state], sizes @ densities * width))
    return Histogram(edges, counts, grid, curves, caption)


def _densities(at: Floats, means: Floats, sds: Floats, df: float | None = None) -> Floats:
    """One row a mean: Gaussian, or Student-t with `df` degrees of freedom."""
    squares = ((at - means[:, None]) / sds[:, None]) ** 2
    if df is None:
        return np.asarray(np.exp(-squares / 2) / (sds[:, None] * math.sqrt(2 * math.pi)))
    peak = math.exp(math.lgamma((df + 1) / 2) - math.lgamma(df / 2)) / math.sqrt(df * math.pi)
    return np.asarray(peak * (1 + squares / df) ** (-(df + 1) / 2) / sds[:, None])


def _mixture_sizes(densities: Floats, counts: Floats) -> Floats:
    """How many probes each state must have to explain the histogram, by expectation-maximisation."""
    sizes = np.ones(len(densities))
    for _ in range(100):
        joint = densities * sizes[:, None]
        sizes = joint / np.maximum(joint.sum(axis=0), 1e-300) @ counts
    return sizes
