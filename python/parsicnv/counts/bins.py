"""The bins that a sample and its reference share: checked, in genome order, and as the core's arrays."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Self

import numpy as np
import polars as pl

from parsicnv._core import BinSignal, Inheritance
from parsicnv.counts.coverage_sites import split_sites
from parsicnv.data.assembly import sex_with_two_x
from parsicnv.data.chromosomes import chrom_key, chrom_keys, natural_order
from parsicnv.data.frames import Probes
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_frame, as_probes
from parsicnv.data.sample import Floats, Indices, Mask
from parsicnv.errors import InputError

PLACE: Final = ("chrom", "start", "end")
COVARIATES: Final = ("gc", "mappability")
# Log-ratios come first, so that counts which have been normalised stay as they are.
SIGNALS: Final = {"log2": BinSignal.LogRatio, "count": BinSignal.Count, "depth": BinSignal.Depth}
SIGNAL_NOUNS: Final = {"log2": "log-ratios", "count": "counts", "depth": "depths"}

_INHERITANCE = {
    "x": Inheritance.BothSexes,
    "z": Inheritance.BothSexes,
    "y": Inheritance.OneSex,
    "w": Inheritance.OneSex,
}
# Off-target bins are hundreds of times as long as targets. Bins of one kind seldom fall into two groups whose
# typical lengths differ by this factor.
_OFF_TARGET_FACTOR = 20
# Fewer bins than this do not make a kind of their own.
_FEWEST_OF_A_KIND = 10


def signal_of(frame: pl.DataFrame) -> str:
    """The name of the column that is normalised."""
    for name in SIGNALS:
        if name in frame.columns:
            return name
    raise InputError(f"the bins lack a column count, depth or log2; they have: {', '.join(frame.columns)}")


def as_bins(counts: Probes) -> pl.DataFrame:
    """`as_counts`, without the rows in which `coverage` gives the alleles at sites."""
    return split_sites(as_counts(counts))[0]


def as_counts(counts: Probes) -> pl.DataFrame:
    """Like `as_probes`, for a frame that may hold counts or depths instead of log-ratios."""
    frame = as_frame(counts)
    if signal_of(frame) == "log2":
        return as_probes(frame)
    return as_probes(frame.with_columns(log2=pl.lit(None, pl.Float64))).drop("log2")


def sorted_bins(frame: pl.DataFrame) -> pl.DataFrame:
    """One sample's rows in genome order. Those at one place go by their names, to pair up between samples."""
    names, offsets = _chromosomes(frame)
    order, starts = natural_order(names), frame["start"].to_numpy()
    rises = starts[1:] > starts[:-1]
    rises[[offset - 1 for offset in offsets[1:-1]]] = True
    if names == order and rises.all():
        return frame
    labels = [name for name in ("probe", "gene") if frame.schema.get(name) == pl.String]
    return frame.sort(pl.col("chrom").cast(pl.Enum(order)), "start", "end", *labels, maintain_order=True)


def _chromosomes(frame: pl.DataFrame) -> tuple[list[str], list[int]]:
    """The name of each run of one chromosome, and the rows at which the runs begin and end."""
    runs = frame["chrom"].rle().struct.unnest()
    return runs["value"].to_list(), [0, *itertools.accumulate(runs["len"].to_list())]


def require_same_bins(frame: pl.DataFrame, expected: pl.DataFrame, owner: str) -> None:
    """Both are in genome order. Chromosomes may be spelled differently."""
    if all(frame[name].equals(expected[name]) for name in PLACE):
        return
    own, other = (f.select(chrom_keys(f["chrom"]), "start", "end") for f in (frame, expected))
    if own.equals(other):
        return
    shared = min(own.height, other.height)
    differs = np.any([(own[name][:shared] != other[name][:shared]).to_numpy() for name in PLACE], axis=0)
    row = int(differs.argmax()) if differs.any() else shared
    raise InputError(
        f"its {frame.height:,} bins do not match the {expected.height:,} of {owner}: it has"
        f" {_place(frame, row)} in place of {_place(expected, row)}. All samples need the same bins: "
        "count them in one command, or with the same targets and bin size"
    )


def _place(frame: pl.DataFrame, row: int) -> str:
    return "{}:{}-{}".format(*frame.select(PLACE).row(row)) if row < frame.height else "no further bin"


def signal_values(frame: pl.DataFrame, signal: str) -> Floats:
    """The column as numbers, with NaN where they are missing."""
    values = _numbers(frame, signal)
    if signal == "log2":
        return values
    _refuse(frame, signal, (values < 0) | np.isinf(values), "it must be finite and not negative")
    # A cell has any number of mitochondria and plastids, so their reads tell of no change.
    names, offsets = _chromosomes(frame)
    in_organelle = np.repeat([chrom_key(name) in ("m", "pt") for name in names], np.diff(offsets))
    if in_organelle.any() and (values[~in_organelle] > 0).any():
        return np.where(in_organelle, np.nan, values)
    return values


def given_weights(frame: pl.DataFrame) -> Floats | None:
    if "weight" not in frame.columns:
        return None
    weights = _numbers(frame, "weight")
    _refuse(frame, "weight", (weights < 0) | np.isinf(weights), "it must be finite and not negative")
    return weights


def has_values(frame: pl.DataFrame, name: str) -> bool:
    return name in frame.columns and frame[name].null_count() < frame.height


def _numbers(frame: pl.DataFrame, name: str) -> Floats:
    column = frame[name]
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Null)):
        raise InputError(f"the column {name} holds {column.dtype}, not numbers")
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        _refuse(frame, name, (numbers.is_null() & column.is_not_null()).to_numpy(), "it must be a number")
    return np.ascontiguousarray(numbers.to_numpy())


def _refuse(frame: pl.DataFrame, name: str, is_wrong: Mask, rule: str) -> None:
    if is_wrong.any():
        row = int(is_wrong.argmax())
        raise InputError(f"the {name} at {_place(frame, row)} is {frame[name][row]!r}; {rule}")


def _shares(frame: pl.DataFrame, name: str) -> Floats | None:
    """GC content or mappability from 0 to 1, also where it is given in percent; None if it is unknown."""
    if not has_values(frame, name):
        return None
    values = _numbers(frame, name)
    _refuse(frame, name, values > 100, "it must be a share or a percentage")
    # Tracks mark a gap in the assembly with -1, or with a GC content of 0.
    known = values > 0 if name == "gc" else values >= 0
    if not known.any():
        return None
    return np.where(known, values / (100 if values[known].max() > 1.5 else 1), np.nan)


def off_target_bins(frame: pl.DataFrame) -> Mask:
    """As the column `target` says, or else the long bins where the lengths fall into two distant groups."""
    if frame.schema.get("target") == pl.Boolean:
        return ~frame["target"].fill_null(True).to_numpy()
    lengths = np.maximum(frame["end"].to_numpy() - frame["start"].to_numpy(), 1)
    none = np.zeros(len(lengths), dtype=np.bool_)
    if len(lengths) < 2 * _FEWEST_OF_A_KIND or lengths.max() < _OFF_TARGET_FACTOR * lengths.min():
        return none
    # Otsu's threshold: the cut of the sorted log lengths that leaves the least variance within the groups.
    ordered = np.sort(lengths)
    logs, below = np.log(ordered), np.arange(1, len(lengths))
    between = np.cumsum(logs - logs.mean())[:-1] ** 2 / (below * (len(lengths) - below))
    short, long = np.split(ordered, [between.argmax() + 1])
    distant = long[len(long) // 2] >= _OFF_TARGET_FACTOR * short[len(short) // 2]
    if not distant or min(len(short), len(long)) < _FEWEST_OF_A_KIND:
        return none
    is_long: Mask = lengths > short[-1]
    return is_long if _is_sparser(frame, is_long, lengths) else none


def _is_sparser(frame: pl.DataFrame, is_long: Mask, lengths: Indices) -> bool:
    """Whether the long bins hold far fewer reads a base than the short ones, as after capture."""
    if (signal := next((name for name in ("count", "depth") if name in frame.columns), None)) is None:
        return True
    density = np.nan_to_num(_numbers(frame, signal)) / (lengths if signal == "count" else 1)
    return bool(4 * np.median(density[is_long]) <= np.median(density[~is_long]))


def pseudoautosomal_bins(frame: pl.DataFrame, genome: Genome | None) -> tuple[Mask, Mask]:
    """The bins of X or Z that start in a pseudoautosomal region, and those across an edge."""
    in_region, on_edge = np.zeros((2, frame.height), dtype=np.bool_)
    if genome is None or genome.pseudoautosomal is None:
        return in_region, on_edge
    names, offsets = _chromosomes(frame)
    for name, role in genome.assembly.sex_roles(names).items():
        if _INHERITANCE[role] == Inheritance.BothSexes:
            rows = slice(offsets[(at := names.index(name))], offsets[at + 1])
            starts, ends = frame["start"][rows].to_numpy(), frame["end"][rows].to_numpy()
            for start, end in genome.assembly.pseudoautosomal_spans(name, role):
                in_region[rows] |= (start <= starts) & (starts < end)
                on_edge[rows] |= ((starts < start) & (start < ends)) | ((starts < end) & (end < ends))
    return in_region, on_edge


def stated_x_copies(frame: pl.DataFrame, normals: list[str], genome: Genome | None) -> list[int | None]:
    """Each normal's copies of X or Z, by the sex that is stated under its name or else for the reference.

    One `sex` for all samples says nothing of the normals, since a run gives them the same genome.
    """
    genome = genome or Genome()
    with_two = sex_with_two_x(genome.assembly.sex_roles(_chromosomes(frame)[0]))
    by_name = genome.sex if isinstance(genome.sex, Mapping) else {}
    sexes = (by_name.get(name) or genome.reference_sex for name in normals)
    return [None if sex is None else 1 + (sex == with_two) for sex in sexes]


@dataclass(frozen=True, eq=False)
class Layout:
    """What the core needs to know of bins that are in genome order."""

    signal: BinSignal
    offsets: list[int]
    """Chromosome i is `offsets[i]:offsets[i + 1]`. Pseudoautosomal regions count as chromosomes."""
    inheritance: list[Inheritance]
    sizes: Floats
    off_target: Mask
    gc: Floats | None
    mappability: Floats | None

    @classmethod
    def of(cls, frame: pl.DataFrame, signal: str, genome: Genome | None) -> Self:
        names, offsets = _chromosomes(frame)
        roles = (genome or Genome()).assembly.sex_roles(names)
        inheritance = [_INHERITANCE.get(roles.get(name, ""), Inheritance.Autosomal) for name in names]
        # Both sexes have two copies of a pseudoautosomal region, so it is an autosome of its own.
        in_region, _ = pseudoautosomal_bins(frame, genome)
        edges = np.union1d(offsets, np.flatnonzero(in_region[1:] != in_region[:-1]) + 1)
        owners = np.searchsorted(offsets, edges[:-1], side="right") - 1
        sizes = (frame["end"].to_numpy() - frame["start"].to_numpy()).astype(np.float64)
        _refuse(frame, "end", sizes < 0, "it must not lie before the start")
        return cls(
            signal=SIGNALS[signal],
            offsets=edges.tolist(),
            inheritance=[
                Inheritance.Autosomal if in_region[first] else inheritance[owner]
                for first, owner in zip(edges[:-1].tolist(), owners.tolist(), strict=True)
            ],
            sizes=sizes,
            off_target=off_target_bins(frame),
            gc=_shares(frame, "gc"),
            mappability=_shares(frame, "mappability"),
        )
