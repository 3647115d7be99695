"""The parsimonious higher-order HMM (Seifert et al. 2012), and its first-order form (Seifert et al. 2009)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from parsicnv import _core
from parsicnv.data.sample import Floats, Sample
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, seed_option
from parsicnv.methods.hmm_model import Decoding, HMMModel, class_codes, decoding_option, permutations_option
from parsicnv.methods.segmentation import Segmentation
from parsicnv.options import check_number, option

Trees = Literal["searched", "complete", "fused"]
PerState = Sequence[float] | None

_EMISSION_PRIORS = ("prior_means", "prior_mean_weights", "prior_sd_shapes", "prior_sd_scales")
_PER_STATE = (*_EMISSION_PRIORS, "start_means", "start_sds", "equilibrium")
_NEUTRAL_SHARE = 0.9

PRESETS: dict[str, dict[str, Any]] = {
    "seifert2009": {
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
        "tol": 1e-3,
    }
}


def _order_option(default: int) -> int:
    return option(default, "how many earlier states the next one depends on", low=0, high=2**31)


def _trees_option(default: Trees) -> Trees:
    meaning = "search for the most parsimonious trees, keep all contexts apart, or fuse them all"
    return option(default, meaning, choices=("searched", "complete", "fused"))


@dataclass(frozen=True, kw_only=True)
class PHMM(Method):
    """A higher-order HMM whose contexts share transition probabilities wherever the data allow.

    Priors and starting values that are left out follow from the sample's size and noise.

    Attributes:
        classes: Each state's class, from `loss` over `neutral` to `gain`. It replaces `states`.
        prior_means: Each state's eta, where its mean is anchored.
        prior_mean_weights: Each state's epsilon: how many probes that anchor is worth.
        prior_sd_shapes: Each state's r.
        prior_sd_scales: Each state's alpha. The prior's variance is about alpha / r.
        pseudocounts: What each table's add up to, spread evenly; or, for the start distribution and then
            each transition matrix, one number for all its cells or an array of its shape.
        start_means: By default the prior means.
        start_sds: By default the data's.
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
    df: float | None = option(
        None, "degrees of freedom of heavy-tailed emissions", kind=float, low=0.5, high=10_000
    )
    max_iter: int = option(200, "the most passes over the data", low=1, high=1_000_000)
    tol: float | None = option(
        None, "stop when a pass gains less log-posterior; 0.001, or by the size", kind=float, low=0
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
        super().__post_init__()
        if self.classes is not None:
            self._set(states=len(class_codes(self.classes)), classes=tuple(self.classes))
        _core.check_hmm_size(self.states, self.order)
        # Tuples keep a method comparable and hashable, whatever it was given.
        for name in _PER_STATE:
            if (values := getattr(self, name)) is not None:
                self._set(**{name: _nested(_shaped(name, values, (self.states,)))})
        if self.switch_rate is not None:
            check_number("switch_rate", self.switch_rate, 0, 1)
        for name in ("pseudocounts", "start_tables"):
            if (given := getattr(self, name)) is not None:
                tables = self._tables(name, given)
                self._set(**{name: tuple(map(_nested, tables)) if np.iterable(given) else given})

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        return self.fit(sample, runner).segment(sample, runner)

    def fit(self, sample: Sample, runner: _core.Runner) -> HMMModel:
        fits = self._train(sample, [self.log_phi if self.trees == "searched" else self.trees], runner)
        return self._model(max((fit for [fit] in fits), key=lambda fit: fit["log_posterior"][-1]))

    def fit_path(
        self, sample: Sample, steps: Sequence[float | str], runner: _core.Runner
    ) -> list[list[HMMModel]]:
        """For each restart, a model for each step (a `log_phi` or "complete"), begun from the last."""
        return [[self._model(fit) for fit in path] for path in self._train(sample, steps, runner)]

    def _train(
        self, sample: Sample, steps: Sequence[float | str], runner: _core.Runner
    ) -> list[list[dict[str, Any]]]:
        sample = sample.autosomes
        priors = np.array(_core.emission_priors(sample, class_codes(self._classes())))
        for column, name in enumerate(_EMISSION_PRIORS):
            priors[:, column] = getattr(self, name) or priors[:, column]
        pseudocounts = self._tables(
            "pseudocounts", _core.PSEUDOCOUNTS if self.pseudocounts is None else self.pseudocounts
        )
        start = self._start(sample, priors[:, 0].tolist())
        training = self if self.tol is not None else replace(self, tol=_default_tol(len(sample)))
        return start.train(sample, pseudocounts, priors.tolist(), list(steps), training, runner)

    def _start(self, sample: Sample, prior_means: list[float]) -> _core.Hmm:
        means = self.start_means or prior_means
        sds = self.start_sds or [max(float(sample.observed.values.std()), _core.MIN_NOISE)] * self.states
        if self.start_tables is not None:
            return _core.Hmm(self._tables("start_tables", self.start_tables), means, sds, self.df)
        neutral = np.array(self._classes()) == "neutral"
        shares = np.where(
            neutral, _NEUTRAL_SHARE / neutral.sum(), (1 - _NEUTRAL_SHARE) / max(1, np.sum(~neutral))
        )
        equilibrium = self.equilibrium or (shares / shares.sum()).tolist()
        switch_rate = min(equilibrium) / 2 if self.switch_rate is None else self.switch_rate
        return _core.Hmm.sticky(self.order, equilibrium, switch_rate, means, sds, self.df)

    def _model(self, fit: dict[str, Any]) -> HMMModel:
        settings = {name: getattr(self, name) for name in ("df", "decoding", "permutations", "seed")}
        return HMMModel.from_dict({"classes": self._classes(), **settings, **fit}, self.center)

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

    def _set(self, **fields: object) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True, kw_only=True)
class HMM(PHMM):
    """The first-order HMM whose Viterbi segments get a `score`, a `score_value` and a `q_value`.

    `preset="seifert2009"` fills the priors and starting values that are left out with the paper's,
    which suit an Arabidopsis tiling array of its size and no other data.
    """

    name: ClassVar[str] = "hmm"

    order: int = _order_option(1)
    trees: Trees = _trees_option("complete")
    decoding: Decoding = decoding_option("viterbi")
    permutations: int = permutations_option(100)
    preset: str | None = option(
        None, "a paper's own priors and starting values", kind=str, choices=tuple(PRESETS)
    )

    def __post_init__(self) -> None:
        preset = PRESETS.get(str(self.preset), {})
        self._set(**{name: value for name, value in preset.items() if getattr(self, name) is None})
        super().__post_init__()


def _default_tol(probes: int) -> float:
    """On many probes, training would creep on long after its calls have stopped changing."""
    return 1e-3 if probes <= 1_000_000 else 1e-8 * probes


def _shaped(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    try:
        return np.broadcast_to(np.asarray(values, dtype=np.float64), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers in the shape {shape}; got {values!r}") from None


def _nested(array: Floats) -> tuple[Any, ...]:
    return tuple(array.tolist() if array.ndim == 1 else map(_nested, array))
