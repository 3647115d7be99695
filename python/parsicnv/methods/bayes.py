"""The four-state Bayesian hidden Markov model."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Final, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from parsicnv import _core
from parsicnv.data.frames import GAIN, PROBABILITIES
from parsicnv.data.sample import Indices, Sample
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, seed_option
from parsicnv.methods.segmentation import Codes, Segmentation
from parsicnv.options import check_number, option

CLASSES: Final = ("loss", "neutral", "gain", "amplification")
EVENTS: Final = (
    "focal_aberration",
    "outlier",
    "high_level_amplification",
    "transition_point",
    "whole_chromosome",
)
PARAMETERS: Final = (
    *(f"{kind}_{name}" for kind in ("mean", "sigma") for name in CLASSES),
    *(f"{source}_to_{target}" for source in CLASSES for target in CLASSES),
)
POOLED: Final = "all"
"""The `chrom` of parameters that all chromosomes share."""

MAX_DRAW_ROWS = 10_000_000
_DEFAULT_DRAW_ROWS = 400_000
_DEFAULT_PROBE_SWEEPS = 1_500_000_000

Arrays = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class BayesianHMM(Method):
    """Loss, neutral, one-copy gain and amplification, sampled by Markov chain Monte Carlo.

    `result.tables` gets `events`, `draws` and `diagnostics`, and `result.samples` gets `converged`.
    """

    name: ClassVar[str] = "bayes"

    pooled: bool = option(False, "share the parameters between all chromosomes")
    min_probes: int = option(10, "a shorter chromosome shares its neighbour's parameters", low=1, high=10**9)
    chains: int = option(4, "the number of Markov chains", low=1, high=64)
    burn_in: int = option(250, "the sweeps discarded at the start of a chain", low=0, high=10**9)
    draws: int | None = option(
        None, "the sweeps kept of each chain; 500, or fewer for many contigs", kind=int, low=4, high=10_000
    )
    max_sweeps: int | None = option(
        None, "the sweeps after which a chain gives up; by the profile's size", kind=int, low=4, high=10**9
    )
    max_rhat: float = option(1.05, "the largest R-hat that counts as converged", low=1)
    min_ess: float = option(100.0, "the least effective sample size that counts as converged", low=0)
    seed: int = seed_option()
    max_focal_probes: int = option(20, "the longest run of amplified probes that is focal", low=1, high=10**9)
    min_log2: float = option(-2.0, "lower log-ratios count as this", low=-1000, high=0)
    max_log2: float = option(8.0, "higher log-ratios count as this", low=0, high=1000)
    barrier: float | None = option(
        None, "no loss is above it, no gain below its negative; by the noise", kind=float, low=0
    )
    epsilon: float = option(0.1, "the neutral mean lies within this of 0", low=1e-6, high=100)
    min_change: float | None = option(
        None, "the other means lie at least this far from 0; by the noise", kind=float, low=1e-6, high=100
    )
    concentration: float = option(1.0, "the Dirichlet prior of every transition", low=0.01, high=1e9)
    precision_shape: float = option(1.0, "the shape of the precisions' Gamma prior", low=0.01, high=1e9)
    precision_rate: float = option(1.0, "the rate of the precisions' Gamma prior", low=1e-6, high=1e6)
    min_precision: float | None = option(
        None,
        "the least precision of all but amplification; 6, or by the noise",
        kind=float,
        low=1e-6,
        high=1e6,
    )
    prior_means: tuple[float, float, float, float] = (-1.0, 0.0, 0.58, 1.0)
    """The centres of the means' priors. The third is also the upper bound of the gain mean."""
    prior_sds: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 2.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, low in (("prior_means", -100.0), ("prior_sds", 1e-6)):
            values = getattr(self, name)
            if not isinstance(values, tuple | list | np.ndarray) or len(values) != len(CLASSES):
                raise InputError(f"{name} must be four numbers, for {', '.join(CLASSES)}; got {values!r}")
            for value in values:
                check_number(f"each of {name}", value, low, 100)
            object.__setattr__(self, name, tuple(map(float, values)))
        if not self.epsilon <= (self.min_change or self.epsilon) < self.prior_means[GAIN]:
            raise InputError(
                f"min_change must be at least epsilon, and both below the third of prior_means; got "
                f"epsilon={self.epsilon}, min_change={self.min_change}, prior_means={self.prior_means}"
            )

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        observed = sample.observed
        chromosomes, groups = self._chromosomes(observed)
        settled = self._settled(len(observed), len(groups), sample.noise)
        found = _core.sample_posterior(observed, chromosomes, settled, runner)
        loss, neutral, gain, amplification = found["probabilities"]
        of_states = (loss, neutral, np.minimum(gain + amplification, 1))
        states = np.argmax(of_states, axis=0)
        classes = (states + ((states == GAIN) & (amplification > gain))).astype(np.uint8)
        calls = Segmentation.from_path(observed, classes)
        return replace(
            calls,
            states=np.minimum(calls.states, GAIN),
            segment_columns={"class": _named(calls.states, CLASSES)},
            probe_columns={
                **dict(zip(PROBABILITIES, of_states, strict=True)),
                "p_amplification": amplification,
            },
            summary={
                "converged": bool(found["converged"].all()),
                "sweeps": int(found["sweeps"].max()),
                "max_rhat": float(found["rhat"].max()),
                "min_ess": float(found["ess"].min()),
            },
            tables={
                "events": _events(found, observed, classes),
                "draws": _draws(found, groups, self.chains),
                "diagnostics": _diagnostics(found, groups),
            },
        ).spread(sample)

    def _chromosomes(self, sample: Sample) -> tuple[list[tuple[int, int, int, bool]], pl.Series]:
        """Each chromosome's sequences, its group, and whether it informs the group; and the groups' names."""
        firsts = np.flatnonzero(np.append(True, sample.chroms[1:] != sample.chroms[:-1]))
        stops = np.append(firsts[1:], len(sample.chroms))
        leads = (sample.offsets[stops] - sample.offsets[firsts] >= self.min_probes) & (not self.pooled)
        groups = np.maximum(np.cumsum(leads) - 1, 0)
        trains = sample.autosomal[firsts] | leads
        names = pl.Series("chrom", sample.chroms[firsts[leads]] if leads.any() else [POOLED])
        return list(zip(*(part.tolist() for part in (firsts, stops, groups, trains)), strict=True)), names

    def _settled(self, probes: int, groups: int, noise: float) -> Self:
        """With the options filled in whose defaults depend on the profile."""
        draws = self.draws or min(max(_DEFAULT_DRAW_ROWS // (groups * self.chains), 100), 500)
        if groups * self.chains * draws > MAX_DRAW_ROWS:
            raise InputError(
                f"{draws:,} draws of {self.chains} chains on {groups:,} chromosomes are more than "
                f"the limit of {MAX_DRAW_ROWS:,}; pool the chromosomes, or keep fewer draws"
            )
        sweeps = min(max(_DEFAULT_PROBE_SWEEPS // probes, 2_000), 64_000)
        # States nearer or narrower than the noise would describe the noise itself.
        return replace(
            self,
            draws=draws,
            max_sweeps=self.max_sweeps or max(sweeps, self.burn_in + draws),
            barrier=min(3 * noise, -0.75 * self.min_log2) if self.barrier is None else self.barrier,
            min_change=self.min_change or max(self.epsilon, min(1.5 * noise, 0.8 * self.prior_means[GAIN])),
            min_precision=self.min_precision or min(max((1.25 * noise) ** -2, 1e-6), 6),
        )


def _named(codes: Codes, names: tuple[str, ...]) -> pl.Series:
    return pl.Series(codes, dtype=pl.UInt8).cat.to(pl.Enum(names))


def _range_sums(values: NDArray[Any], starts: Indices, stops: Indices) -> NDArray[Any]:
    """Unlike segments, the ranges may overlap."""
    return np.add.reduceat(np.append(values, 0), np.column_stack([starts, stops]).ravel())[::2]


def _events(found: Arrays, sample: Sample, classes: Codes) -> pl.DataFrame:
    starts, stops = found["event_starts"], found["event_stops"]
    sizes = [_range_sums(classes == code, starts, stops) for code in range(len(CLASSES))]
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    return pl.DataFrame(
        {
            "chrom": pl.Series(sample.chroms).gather(sample.sequence_of(starts)),
            "start": sample.starts[starts],
            "end": sample.ends[stops - 1],
            "event": _named(found["event_kinds"], EVENTS),
            "probability": found["event_probabilities"],
            "class": _named(np.argmax(sizes, axis=0).astype(np.uint8), CLASSES),
            "n_probes": stops - starts,
            "log2": _range_sums(sample.values * weights, starts, stops) / _range_sums(weights, starts, stops),
        }
    )


def _draws(found: Arrays, groups: pl.Series, chains: int) -> pl.DataFrame:
    group, chain, draw = np.indices(found["draws"][0].reshape(len(groups), chains, -1).shape).reshape(3, -1)
    columns = dict(zip(PARAMETERS, found["draws"], strict=True))
    return pl.DataFrame({"chrom": groups.gather(group), "chain": chain, "draw": draw, **columns})


def _diagnostics(found: Arrays, groups: pl.Series) -> pl.DataFrame:
    group, parameter = np.indices((len(groups), len(PARAMETERS))).reshape(2, -1)
    draws = [column.reshape(len(groups), -1) for column in found["draws"]]
    return pl.DataFrame(
        {
            "chrom": groups.gather(group),
            "parameter": pl.Series(PARAMETERS).gather(parameter),
            "mean": np.column_stack([column.mean(axis=1) for column in draws]).ravel(),
            "sd": np.column_stack([column.std(axis=1, ddof=1) for column in draws]).ravel(),
            "rhat": found["rhat"],
            "ess": found["ess"],
            "sweeps": found["sweeps"][group],
        }
    )
