"""Which parent each of a child's calls comes from, judged by the parents' own probes under the call."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import polars as pl

from parsicnv.analysis.inputs import by_sample, with_class
from parsicnv.data.frames import require_columns
from parsicnv.data.intervals import Axis, Spans
from parsicnv.data.sample import Floats, Indices, Mask
from parsicnv.errors import InputError, listed
from parsicnv.options import check_number
from parsicnv.results.result import Result

PARENTS: Final = ("father", "mother")
ORIGIN: Final = pl.Enum(["father", "mother", "both", "de_novo", "unknown"])

# Whether the father and the mother carry the change, for each origin in the order of `ORIGIN`.
_CARRIES = np.array([[True, False, True, False], [False, True, True, False]])
# Truly new changes are rarer than this prior has them, but a false call in the child looks new as well.
_PRIOR = (0.43, 0.43, 0.04, 0.10)
# A child with no copy left has nearly always had a loss from each parent.
_PRIOR_OF_DEEP_LOSS = (0.09, 0.09, 0.80, 0.02)
# One change measured in two people differs by about this share of its level, beyond the noise.
_LEVEL_SPREAD = 0.15
# A carrier may have other copies than the child, as the parents of a child with none do. These are the sizes
# that such a change has on platforms from the most compressing array to a homozygous loss in sequencing.
_OTHER_LEVELS = np.geomspace(0.25, 4, 13)
# How often that is so, and for a child with no copy left how often it is not.
_OTHER_LEVEL_SHARE = 0.2
# The degrees of freedom of Student's t, whose tails keep one odd probe from giving certainty.
_DF = 5
_NOISE_WINDOWS = 200
_MAD_TO_SD = 1.4826


def inheritance(result: Result, pedigree: pl.DataFrame, *, min_probability: float = 0.9) -> pl.DataFrame:
    """The children's losses and gains, each with its `origin`: father, mother, both, de_novo or unknown.

    `father_log2` is the father's median under the call and `p_father` the probability that he carries it,
    whether or not it was called in him; likewise for the mother. `probability` is that of the likeliest
    origin.

    Args:
        pedigree: A frame of `sample`, `father` and `mother`, as from `read_pedigree`.
        min_probability: Below it, the origin is unknown.
    """
    check_number("min_probability", min_probability, 0, 1)
    if not isinstance(result, Result):
        raise InputError("inheritance needs a whole result, since it looks at the parents' probes")
    families = families_among(pedigree, result.samples["sample"].to_list())
    probes_of, calls_of, axis = by_sample(result.probes), by_sample(result.calls), Axis()
    tables = []
    for child, parents in families.items():
        calls = calls_of.get(child, result.calls.clear())
        spans = axis.place(calls)
        levels = _Levels.under(spans, probes_of[child], axis)
        evidence = [_Levels.under(spans, probes_of.get(name or ""), axis) for name in parents]
        tables.append(calls.with_columns(**_judge(calls, levels, evidence, min_probability)))
    return pl.concat(tables)


def families_among(pedigree: pl.DataFrame, samples: list[str]) -> dict[str, tuple[str | None, str | None]]:
    """The father and mother of each sample that has one of them among the samples; None for the other."""
    require_columns(pedigree, ["sample", *PARENTS], "the rows of the pedigree")
    rows, present = pedigree.select(pl.col("sample", *PARENTS).cast(pl.String)).rows(), set(samples)
    parents_of = {
        child: (father if father in present else None, mother if mother in present else None)
        for child, father, mother in rows
    }
    if families := {child: parents_of[child] for child in samples if any(parents_of.get(child, ()))}:
        return families
    raise InputError(
        f"no sample has a parent among the samples: they are {listed(samples)}, "
        f"and the pedigree has {listed(map(str, parents_of))}"
    )


@dataclass(frozen=True)
class _Levels:
    """One person's median log-ratio under each call, and its standard error; NaN without probes."""

    median: Floats
    error: Floats

    @classmethod
    def under(cls, calls: Spans, probes: pl.DataFrame | None, axis: Axis) -> _Levels:
        median, error = np.full((2, len(calls)), np.nan)
        if probes is not None:
            probes = probes.select("chrom", "start", "end", "centered").filter(pl.col("centered").is_finite())
            call, probe = calls.overlaps(axis.place(probes))
            values = probes["centered"]
            pairs = pl.DataFrame({"call": call, "value": values.gather(probe)})
            found, medians, sizes = pairs.group_by("call").agg(pl.median("value"), pl.len()).get_columns()
            median[found], error[found] = medians, _standard_errors(values.to_numpy(), sizes.to_numpy())
        return cls(median, error)


def _standard_errors(values: Floats, sizes: Indices) -> Floats:
    """How far the median of so many neighbouring probes strays from 0 anywhere in this person's genome.

    Measuring it takes in the waves, which a formula for independent probes would miss.
    """
    if not len(sizes):
        return np.empty(0)
    # Windows stay short beside the genome, so that the person's own changes fill few of them.
    longest = min(int(sizes.max()), max(len(values) // _NOISE_WINDOWS, 1))
    widths = 2 ** np.arange(longest.bit_length())
    spreads = []
    for width in widths:
        windows = np.lib.stride_tricks.sliding_window_view(values, int(width))
        medians = np.median(windows[:: max(len(windows) // _NOISE_WINDOWS, 1)], axis=1)
        spreads.append(_MAD_TO_SD * np.median(np.abs(medians)))
    return np.asarray(np.maximum(np.interp(np.log(sizes), np.log(widths), spreads), 1e-3))


def _judge(calls: pl.DataFrame, child: _Levels, parents: list[_Levels], least: float) -> dict[str, pl.Series]:
    is_deep = (with_class(calls)["class"] == "deep_loss").to_numpy()
    weights = np.where(is_deep[:, None], _PRIOR_OF_DEEP_LOSS, _PRIOR)
    for parent, is_carrier in zip(parents, _CARRIES, strict=True):
        odds = _carrier_odds(calls["log2"].to_numpy(), is_deep, child, parent)
        weights *= np.where(is_carrier, odds[:, None], 1)
    posterior = weights / weights.sum(axis=1, keepdims=True)
    probability = posterior.max(axis=1)
    origin = np.where(probability >= least, posterior.argmax(axis=1), len(_PRIOR))
    columns = {
        "origin": pl.Series(origin, dtype=pl.UInt8).cat.to(ORIGIN),
        "probability": pl.Series(probability),
    }
    for name, parent, is_carrier in zip(PARENTS, parents, _CARRIES, strict=True):
        columns[f"{name}_log2"] = pl.Series(parent.median, nan_to_null=True)
        columns[f"p_{name}"] = pl.Series(posterior[:, is_carrier].sum(axis=1))
    return columns


def _carrier_odds(called: Floats, is_deep: Mask, child: _Levels, parent: _Levels) -> Floats:
    """The likelihood of the parent's level if they carry the change, over that if they do not."""
    from scipy.stats import t as student

    def around(level: Floats, error: Floats) -> Floats:
        scale = np.hypot(error, _LEVEL_SPREAD * level)
        return np.asarray(student.pdf(parent.median, _DF, level, scale))

    others = around(_OTHER_LEVELS[:, None] * np.sign(called), parent.error).mean(axis=0)
    opposite = around(-_OTHER_LEVELS[:, None] * np.sign(called), parent.error).mean(axis=0)
    same = around(called, np.hypot(parent.error, np.nan_to_num(child.error)))
    other_share = np.where(is_deep, 1 - _OTHER_LEVEL_SHARE, _OTHER_LEVEL_SHARE)
    carrier = (1 - other_share) * same + other_share * others
    # A parent with the opposite change at the place is no carrier either.
    no_carrier = around(np.zeros(len(called)), parent.error) + _OTHER_LEVEL_SHARE * opposite
    return np.where(np.isnan(parent.median), 1, carrier / no_carrier)
