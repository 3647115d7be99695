"""The four-state Bayesian hidden Markov model."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Final, Literal, Self

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.frames import GAIN, LOSS, PROBABILITIES, STATES
from parsicnv.data.sample import Sample
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, seed_option
from parsicnv.methods.bayes_tables import CLASSES, as_enum, diagnostics_table, draws_table, events_table
from parsicnv.methods.hmm_defaults import (
    default_stickiness,
    df_option,
    preset_option,
    set_fields,
    settle_options,
    stickiness_option,
)
from parsicnv.methods.hmm_model import Outliers, core_classes
from parsicnv.methods.phmm import PHMM
from parsicnv.methods.segmentation import Segmentation
from parsicnv.options import check_number, option

POOLED: Final = "all"
"""The `chrom` of parameters that all chromosomes share."""

PRESETS: Final[dict[str, dict[str, object]]] = {
    "guha2008": {
        "pooled": False,
        "min_probes": 1,
        "stationary_start": True,
        "min_change": 0.1,
        "separation": 3.0,
        "min_amplification": 0.0,
        "barrier": 1000.0,
        "min_log2": -1000.0,
        "max_log2": 1000.0,
        "stickiness": 0.0,
        "precision_shape": 1.0,
        "precision_rate": 1.0,
        "min_precision": 6.0,
    }
}

MAX_DRAW_ROWS = 10_000_000
# The default numbers of draws and sweeps shrink on large profiles, to stay near these amounts of work.
_DRAW_ROWS = 400_000
_PROBE_DRAWS = 20_000_000
_PROBE_SWEEPS = 1_500_000_000
# Lighter tails than these call the same changes, and only take longer.
_LARGEST_LEARNT_DF = 15
# Under a weaker prior, a rare state narrows to fit any run of probes that are quieter than their weights say.
_LEAST_PRECISION_SHAPE = 100.0
# A mean's bound is at most this share of its prior's centre, or else so many times the noise.
_ROOM, _NOISE_MARGIN = 0.8, 2.5


@dataclass(frozen=True)
class Chromosome:
    first_sequence: int
    stop_sequence: int
    group: int
    """Consecutive chromosomes of one group share their parameters."""
    trains: bool
    """Whether it informs them."""


@dataclass(frozen=True)
class Calibration:
    """What the sampler takes from the data before it starts."""

    df: int | None
    outliers: Outliers | None
    min_loss: float
    """How far below 0 the loss mean must lie."""
    min_gain: float
    precision_shape: float
    start_means: tuple[float, float, float, float]
    start_sd: float


@dataclass(frozen=True, kw_only=True)
class BayesianHMM(Method):
    """Loss, neutral, one-copy gain and amplification, sampled by Markov chain Monte Carlo.

    `result.tables` gets `events`, `draws` and `diagnostics`, and `result.samples` gets `converged`.
    """

    name: ClassVar[str] = "bayes"

    df: int | Literal["auto", "none"] | None = df_option("odd degrees of freedom of heavy tails", int, 1, 31)
    preset: str | None = preset_option(PRESETS)
    pooled: bool | None = option(None, "share the parameters between all chromosomes; yes", kind=bool)
    min_probes: int | None = option(
        None, "a shorter chromosome shares its neighbour's parameters; 10", kind=int, low=1, high=10**9
    )
    chains: int = option(8, "the number of Markov chains; eight cost as much as one", low=1, high=64)
    burn_in: int | None = option(
        None,
        "the sweeps discarded at the start of a chain; 250, or fewer for many probes",
        kind=int,
        low=0,
        high=10**9,
    )
    draws: int | None = option(
        None, "the sweeps kept of each chain; 500, or fewer for many probes", kind=int, low=4, high=10_000
    )
    max_sweeps: int | None = option(
        None, "the sweeps after which a chain gives up; by the profile's size", kind=int, low=4, high=10**9
    )
    max_rhat: float = option(1.05, "the largest R-hat that counts as converged", low=1)
    min_ess: float = option(100.0, "the least effective sample size that counts as converged", low=0)
    seed: int = seed_option()
    max_focal_probes: int = option(20, "the longest run of amplified probes that is focal", low=1, high=10**9)
    min_log2: float | None = option(None, "lower log-ratios count as this; -2", kind=float, low=-1000, high=0)
    max_log2: float | None = option(None, "higher log-ratios count as this; 8", kind=float, low=0, high=1000)
    barrier: float | None = option(
        None, "no loss is above it, no gain below its negative; for Gaussian states", kind=float, low=0
    )
    epsilon: float = option(0.1, "the neutral mean lies within this of 0", low=1e-6, high=100)
    min_change: float | None = option(
        None, "the other means lie at least this far from 0; by the data", kind=float, low=1e-6, high=100
    )
    separation: float | None = option(
        None,
        "the least distance of amplification from gain, in the gain's sigmas; 1.5",
        kind=float,
        low=0.01,
        high=100,
    )
    min_amplification: float | None = option(
        None,
        "the least mean of amplification; midway between the last two prior means",
        kind=float,
        low=0,
        high=100,
    )
    concentration: float = option(1.0, "the Dirichlet prior of every transition", low=0.01, high=1e9)
    stickiness: float | None = stickiness_option()
    stationary_start: bool | None = option(
        None, "start each sequence in the stationary distribution, not in a learnt one; no", kind=bool
    )
    precision_shape: float | None = option(
        None, "the shape of the precisions' Gamma prior; by the size", kind=float, low=0.01, high=1e9
    )
    precision_rate: float | None = option(
        None, "the rate of the precisions' Gamma prior; by the noise", kind=float, low=1e-9, high=1e9
    )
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
        settle_options(self, PRESETS)
        if isinstance(self.df, int) and self.df % 2 == 0:
            raise InputError(f"df must be odd for the Bayesian HMM; got {self.df}")
        for name, low in (("prior_means", -100.0), ("prior_sds", 1e-6)):
            values = getattr(self, name)
            if not isinstance(values, tuple | list | np.ndarray) or len(values) != len(CLASSES):
                raise InputError(f"{name} must be four numbers, for {', '.join(CLASSES)}; got {values!r}")
            for value in values:
                check_number(f"each of {name}", value, low, 100)
            set_fields(self, **{name: tuple(map(float, values))})
        if not self.epsilon <= (self.min_change or self.epsilon) < self.prior_means[GAIN]:
            raise InputError(
                f"min_change must be at least epsilon, and both below the third of prior_means; got "
                f"epsilon={self.epsilon}, min_change={self.min_change}, prior_means={self.prior_means}"
            )

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        observed = sample.observed
        chromosomes, groups = self._chromosomes(observed)
        calibration = self._calibration(sample, runner)
        settings = self._with_defaults(len(observed), len(groups), sample.noise, calibration)
        posterior = _core.sample_posterior(observed, chromosomes, settings, calibration, runner)
        loss, neutral, gain, amplification = posterior.probabilities
        by_state = (loss, neutral, np.minimum(gain + amplification, 1))
        states = np.argmax(by_state, axis=0)
        classes = (states + ((states == GAIN) & (amplification > gain))).astype(np.uint8)
        runs = Segmentation.from_path(observed, classes)
        run_classes = classes[runs.starts]
        return replace(
            runs,
            states=np.minimum(run_classes, GAIN),
            segment_columns={"class": as_enum(run_classes, CLASSES)},
            probe_columns={
                **dict(zip(PROBABILITIES, by_state, strict=True)),
                "p_amplification": amplification,
            },
            summary={
                "converged": posterior.converged,
                "sweeps": int(posterior.sweeps.max()),
                "max_rhat": float(posterior.rhat.max()),
                "min_ess": float(posterior.ess.min()),
            },
            tables={
                "events": events_table(posterior, observed, classes),
                "draws": draws_table(posterior, groups, self.chains),
                "diagnostics": diagnostics_table(posterior, groups),
            },
        ).spread(sample)

    def _chromosomes(self, sample: Sample) -> tuple[list[Chromosome], pl.Series]:
        """The chromosomes in their groups, and the groups' names."""
        firsts = np.flatnonzero(np.append(True, sample.chroms[1:] != sample.chroms[:-1]))
        stops = np.append(firsts[1:], len(sample.chroms))
        is_long = sample.offsets[stops] - sample.offsets[firsts] >= (self.min_probes or 10)
        starts_group = is_long & (self.pooled is not None and not self.pooled)
        groups = np.maximum(np.cumsum(starts_group) - 1, 0)
        trains = sample.autosomal[firsts] | starts_group
        names = pl.Series("chrom", sample.chroms[firsts[starts_group]] if starts_group.any() else [POOLED])
        return list(
            map(Chromosome, firsts.tolist(), stops.tolist(), groups.tolist(), trains.tolist(), strict=True)
        ), names

    def _calibration(self, sample: Sample, runner: _core.Runner) -> Calibration:
        """Bounds the means by the anchors of all HMMs, and takes the tails from a quick fit of order 1."""
        loss, _, gain = _core.EmissionPrior.for_sample(sample.autosomes, core_classes(STATES), sample.noise)
        # A bound leaves room for a change of one copy, unless the noise would pass for one.
        min_loss, min_gain = (
            max(self.epsilon, min(anchored, max(_ROOM * abs(one_copy), _NOISE_MARGIN * sample.noise)))
            for anchored, one_copy in (
                (-loss.highest_mean, self.prior_means[LOSS]),
                (gain.lowest_mean, self.prior_means[GAIN]),
            )
        )
        gaussian = Calibration(
            df=None,
            outliers=None,
            min_loss=self.min_change or min_loss,
            min_gain=self.min_change or min(min_gain, 100 * _ROOM),
            precision_shape=gain.shape,
            start_means=(loss.center, 0.0, gain.center, self.prior_means[-1]),
            start_sd=sample.noise,
        )
        if self.df is None:
            return gaussian
        pilot = PHMM(order=1, trees="complete", df=self.df, outliers=True, tol=1e-5 * len(sample)).fit(
            sample, runner
        )
        assert pilot.df is not None
        df = min(2 * math.floor(pilot.df / 2) + 1, _LARGEST_LEARNT_DF) if self.df == "auto" else int(self.df)
        return replace(gaussian, df=df, outliers=pilot.outliers)

    def _with_defaults(self, probes: int, groups: int, noise: float, calibration: Calibration) -> Self:
        """With every option that was left out filled in to suit the profile."""
        by_size = min(max(_PROBE_DRAWS // probes, 70), 500)
        draws = self.draws or min(max(_DRAW_ROWS // (groups * self.chains), 100), by_size)
        if groups * self.chains * draws > MAX_DRAW_ROWS:
            raise InputError(
                f"{draws:,} draws of {self.chains} chains on {groups:,} chromosomes are more than "
                f"the limit of {MAX_DRAW_ROWS:,}; pool the chromosomes, or keep fewer draws"
            )
        burn_in = by_size // 2 if self.burn_in is None else self.burn_in
        min_log2 = -2.0 if self.min_log2 is None else self.min_log2
        shape = self.precision_shape or max(calibration.precision_shape / groups, _LEAST_PRECISION_SHAPE)
        loss, neutral, gain, amplification = self.prior_means
        if self.min_change is None:
            gain = min(max(gain, calibration.min_gain / _ROOM), 100)
        defaults = {
            "min_amplification": max((gain + amplification) / 2, 0),
            "max_sweeps": max(min(max(_PROBE_SWEEPS // probes, 2_000), 16_000), burn_in + draws),
            "separation": 1.5,
            "max_log2": 8.0,
            # The outlier component does the barrier's job for heavy-tailed states.
            "barrier": 1000.0 if calibration.outliers else min(3 * noise, -0.75 * min_log2),
            "stickiness": default_stickiness(probes / groups),
            "precision_rate": min(shape * noise**2, 1e9),
            "min_precision": min(max((1.25 * noise) ** -2, 1e-6), 6),
        }
        left_out: dict[str, Any] = {
            name: value for name, value in defaults.items() if getattr(self, name) is None
        }
        return replace(
            self,
            df=calibration.df,
            prior_means=(loss, neutral, gain, amplification),
            draws=draws,
            burn_in=burn_in,
            stationary_start=bool(self.stationary_start),
            min_log2=min_log2,
            precision_shape=shape,
            **left_out,
        )
