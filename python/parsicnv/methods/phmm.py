"""The parsimonious higher-order HMM (Seifert et al. 2012), and its first-order form (Seifert et al. 2009)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from parsicnv import _core
from parsicnv.data.sample import Floats, Sample
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, seed_option
from parsicnv.methods.context_tree import ContextTree
from parsicnv.methods.hmm_defaults import (
    default_stickiness,
    df_option,
    preset_option,
    set_fields,
    settle_options,
    stickiness_option,
)
from parsicnv.methods.hmm_model import (
    Decoding,
    HMMModel,
    Outliers,
    class_codes,
    core_classes,
    decoding_option,
    permutations_option,
    state_names,
)
from parsicnv.methods.segmentation import Segmentation
from parsicnv.options import check_number, option

type Trees = Literal["searched", "complete", "fused"]
type PerState = Sequence[float] | None

# Each keyword of the method, and the field of `_core.EmissionPrior` that it sets.
_EMISSION_PRIORS = {
    "prior_means": "center",
    "prior_mean_weights": "center_weight",
    "prior_sd_shapes": "shape",
    "prior_sd_scales": "scale",
}
_PER_STATE = (*_EMISSION_PRIORS, "start_means", "start_sds", "equilibrium")
_NEUTRAL_SHARE = 0.9
_START_DF = 8.0
# Weak changes and blurred edges pass for tails of the noise, so the prior leans toward lighter ones.
# For each probe, this lowers 1 / df by about 0.06.
_DF_PENALTY = 0.08
# The outliers' scale, in standard deviations of the noise.
_OUTLIER_SCALE = 8.0

_PLAIN_BAUM_WELCH = {"stickiness": 0.0, "accelerate": False, "tol": 1e-3}
PRESETS: dict[str, dict[str, Any]] = {
    # This paper leaves its priors to a supplement, so the means are anchored by the data.
    "seifert2012": _PLAIN_BAUM_WELCH,
    "seifert2009": {
        **_PLAIN_BAUM_WELCH,
        "prior_means": (-2.5, 0, 1.5),
        "prior_mean_weights": (10_000, 1_000, 7_500),
        "prior_sd_shapes": (20_000, 1, 1_000),
        "prior_sd_scales": (1e-4, 1e-4, 1e-4),
        # The paper's Dirichlet parameters, less 1.
        "pseudocounts": (10 / 3 - 1, 10 / 9 - 1),
        "start_means": (-2.5, 0, 1.5),
        "start_sds": (1, 1, 0.5),
        "equilibrium": (0.2, 0.75, 0.05),
        "switch_rate": 0.025,
    },
}


def _order_option(default: int) -> int:
    return option(default, "how many earlier states the next one depends on", low=0, high=2**31)


def _trees_option(default: Trees) -> Trees:
    meaning = "search for the most parsimonious trees, keep all contexts apart, or fuse them all"
    return option(default, meaning, choices=("searched", "complete", "fused"))


@dataclass(frozen=True, kw_only=True)
class PHMM(Method):
    """A higher-order HMM whose contexts share transition probabilities wherever the data allow.

    The tails, priors and starting values that are left out follow from the sample. `df=None` gives Gaussian
    states alone, and `preset` a paper's whole model.

    Attributes:
        classes: Each state's class, from `loss` over `neutral` to `gain`. It replaces `states`.
        prior_means: Each state's eta, where its mean is anchored.
        prior_mean_weights: Each state's epsilon: how many probes that anchor is worth.
        prior_sd_shapes: Each state's r.
        prior_sd_scales: Each state's alpha. The prior's variance is about alpha / r.
        pseudocounts: What each table's add up to, spread evenly; or, for the start distribution and then
            each transition matrix, one number for all its cells or an array of its shape.
        start_means: By default the prior means.
        start_sds: By default the noise.
        equilibrium: The starting model's share of each state.
        switch_rate: The starting model leaves a state with this probability over the state's share.
        start_tables: The start distribution and each transition matrix, in place of `equilibrium`.
    """

    name: ClassVar[str] = "phmm"

    order: int = _order_option(4)
    log_phi: float = option(
        -5.0, "what each leaf adds to the log-prior: lower gives smaller trees", low=-1e12, high=1e12
    )
    trees: Trees = _trees_option("searched")
    states: int = option(3, "the number of hidden states", low=0, high=2**31)
    df: float | Literal["auto", "none"] | None = df_option(
        "degrees of freedom of heavy tails", float, 0.5, 10_000
    )
    outliers: bool | None = option(
        None, "give every state an outlier component; only where df is auto", kind=bool
    )
    stickiness: float | None = stickiness_option()
    preset: str | None = preset_option(PRESETS)
    accelerate: bool | None = option(None, "extrapolate the steps of EM; yes", kind=bool)
    max_iter: int = option(200, "the most passes over the data", low=1, high=1_000_000)
    tol: float | None = option(
        None, "stop when a pass gains less log-posterior; a millionth for each probe", kind=float, low=0
    )
    restarts: int = option(1, "training runs, of which the best is kept", low=1, high=10_000)
    seed: int = seed_option()
    decoding: Decoding = decoding_option("posterior")
    permutations: int = permutations_option(0)

    classes: Sequence[str] | None = None
    prior_means: PerState = None
    prior_mean_weights: PerState = None
    prior_sd_shapes: PerState = None
    prior_sd_scales: PerState = None
    pseudocounts: float | Sequence[ArrayLike] | None = None
    start_means: PerState = None
    start_sds: PerState = None
    equilibrium: PerState = None
    switch_rate: float | None = None
    start_tables: Sequence[ArrayLike] | None = None

    def __post_init__(self) -> None:
        settle_options(self, PRESETS)
        if self.classes is not None:
            set_fields(self, states=len(class_codes(self.classes)), classes=tuple(self.classes))
        _core.check_hmm_size(self.states, self.order)
        # Tuples keep a method comparable and hashable, whatever it was given.
        for name in _PER_STATE:
            if (values := getattr(self, name)) is not None:
                set_fields(self, **{name: _nested(_shaped(name, values, (self.states,)))})
        if self.switch_rate is not None:
            check_number("switch_rate", self.switch_rate, 0, 1)
        for name in ("pseudocounts", "start_tables"):
            if (given := getattr(self, name)) is not None:
                tables = self._tables(name, given)
                set_fields(self, **{name: tuple(map(_nested, tables)) if np.iterable(given) else given})

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        return self.fit(sample, runner).segment(sample, runner)

    def fit(self, sample: Sample, runner: _core.Runner) -> HMMModel:
        structure = {
            "searched": _core.TreeStructure.Searched(self.log_phi),
            "complete": _core.TreeStructure.Complete(),
            "fused": _core.TreeStructure.Fused(),
        }[self.trees]
        restarts = self.fit_path(sample, [structure], runner)
        return max((model for [model] in restarts), key=lambda model: model.log_posterior[-1])

    def fit_path(
        self, sample: Sample, structures: Sequence[_core.TreeStructure], runner: _core.Runner
    ) -> list[list[HMMModel]]:
        """For each restart, a model with each of the structures, each begun from the one before."""
        noise, sample = sample.noise, sample.autosomes
        probes = int(np.count_nonzero(sample.present))
        priors = self._emission_priors(sample, noise)
        has_outliers = self.df == "auto" if self.outliers is None else self.outliers
        outliers = Outliers(_OUTLIER_SCALE * noise) if has_outliers else None
        training = _core.HmmTraining(
            max_iter=self.max_iter,
            # A tolerance for each probe keeps the number of passes from growing with the profile.
            tol=max(1e-3, 1e-6 * probes) if self.tol is None else self.tol,
            restarts=self.restarts,
            seed=self.seed,
            accelerate=self.accelerate is None or bool(self.accelerate),
            df_penalty=_DF_PENALTY * probes if self.df == "auto" else None,
        )
        start = self._start(sample, noise, priors, outliers)
        pseudocounts = self._tables(
            "pseudocounts", _core.PSEUDOCOUNTS if self.pseudocounts is None else self.pseudocounts
        )
        fits = start.train(
            sample, pseudocounts, self._stickiness(probes), priors, structures, training, runner
        )
        return [[self._model(fit, outliers) for fit in restart] for restart in fits]

    def _emission_priors(self, sample: Sample, noise: float) -> list[_core.EmissionPrior]:
        # Means that were given, or that a paper's model leaves free, are not kept away from the baseline.
        is_free = self.prior_means or self.start_means or self.preset
        priors = []
        for state, default in enumerate(
            _core.EmissionPrior.for_sample(sample, core_classes(self._classes()), noise)
        ):
            fields = {
                field: getattr(default, field) if (given := getattr(self, name)) is None else given[state]
                for name, field in _EMISSION_PRIORS.items()
            }
            lowest, highest = (
                (-math.inf, math.inf) if is_free else (default.lowest_mean, default.highest_mean)
            )
            priors.append(_core.EmissionPrior(**fields, lowest_mean=lowest, highest_mean=highest))
        return priors

    def _stickiness(self, probes: int) -> float:
        if self.stickiness is not None:
            return self.stickiness
        # A mixture cannot stay in a state, and pseudocounts that were given are the whole prior.
        return 0.0 if self.trees == "fused" or self.pseudocounts is not None else default_stickiness(probes)

    def _start(
        self, sample: Sample, noise: float, priors: Sequence[_core.EmissionPrior], outliers: Outliers | None
    ) -> _core.Hmm:
        # The papers start every state as wide as all the data.
        sd = max(float(sample.observed.values.std()), noise) if self.preset else noise
        emissions = _core.Emissions(
            core_classes(self._classes()),
            self.start_means or [prior.center for prior in priors],
            self.start_sds or [sd] * self.states,
            _START_DF if isinstance(self.df, str) else self.df,
            outliers,
        )
        if self.start_tables is not None:
            return _core.Hmm(self._tables("start_tables", self.start_tables), emissions)
        neutral = np.array(self._classes()) == "neutral"
        shares = np.where(
            neutral, _NEUTRAL_SHARE / neutral.sum(), (1 - _NEUTRAL_SHARE) / max(1, np.sum(~neutral))
        )
        equilibrium = self.equilibrium or (shares / shares.sum()).tolist()
        switch_rate = min(equilibrium) / 50 if self.switch_rate is None else self.switch_rate
        return _core.Hmm.sticky(self.order, equilibrium, switch_rate, emissions)

    def _model(self, fit: _core.HmmFit, outliers: Outliers | None) -> HMMModel:
        classes = tuple(self._classes())
        start, *transitions = (
            np.reshape(table, (self.states,) * axes) for axes, table in enumerate(fit.tables, 1)
        )
        return HMMModel(
            center=self.center,
            classes=classes,
            start=start,
            transitions=tuple(transitions),
            trees=tuple(ContextTree.from_lists(leaves, state_names(classes)) for leaves in fit.trees),
            means=np.array(fit.means),
            sds=np.array(fit.sds),
            df=fit.df,
            outliers=replace(outliers, rate=fit.outlier_rate) if outliers and fit.outlier_rate else None,
            log_posterior=tuple(fit.log_posterior),
            converged=fit.converged,
            decoding=self.decoding,
            permutations=self.permutations,
            seed=self.seed,
        )

    def _classes(self) -> Sequence[str]:
        losses = max(1, (self.states - 1) // 2)
        return self.classes or ("loss",) * losses + ("neutral",) + ("gain",) * (self.states - losses - 1)

    def _tables(self, name: str, given: Any) -> list[Floats]:
        shapes = [(self.states,) * (length + 1) for length in range(self.order + 1)]
        if not np.iterable(given):
            check_number(name, given, 0)
            return [np.full(shape, given / self.states ** len(shape)) for shape in shapes]
        if len(given := list(given)) != len(shapes):
            raise InputError(
                f"{name} needs {len(shapes)} entries: the start's, and one for each transition matrix"
            )
        return [_shaped(name, table, shape) for table, shape in zip(given, shapes, strict=True)]


@dataclass(frozen=True, kw_only=True)
class HMM(PHMM):
    """The first-order HMM whose Viterbi segments get a `score`, a `score_value` and a `q_value`.

    `preset="seifert2009"` gives the paper's model, whose priors suit an Arabidopsis tiling array of its size
    alone.
    """

    name: ClassVar[str] = "hmm"

    order: int = _order_option(1)
    trees: Trees = _trees_option("complete")
    decoding: Decoding = decoding_option("viterbi")
    permutations: int = permutations_option(100)


def _shaped(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    try:
        return np.broadcast_to(np.asarray(values, dtype=np.float64), shape)
    except TypeError, ValueError:
        raise InputError(f"{name} must be numbers in the shape {shape}; got {values!r}") from None


def _nested(array: Floats) -> tuple[Any, ...]:
    return tuple(array.tolist() if array.ndim == 1 else map(_nested, array))
