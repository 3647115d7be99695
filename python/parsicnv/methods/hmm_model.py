"""A fitted hidden Markov model of any order."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, PROBABILITIES, STATES, Probes, state_series, with_series
from parsicnv.data.probes import as_probes
from parsicnv.data.sample import Floats, Sample
from parsicnv.errors import InputError
from parsicnv.methods.base import Model, seed_option
from parsicnv.methods.context_tree import ContextTree
from parsicnv.methods.segmentation import Codes, Segmentation, segment_sizes, segment_sums
from parsicnv.options import check_number, option
from parsicnv.preprocess.prepare import Center, prepare_each
from parsicnv.runtime.threads import runner_for

type Decoding = Literal["posterior", "viterbi"]
MAX_PERMUTATIONS = 1_000_000
MAX_SAMPLED = 200_000_000


def decoding_option(default: Decoding) -> Decoding:
    meaning = "call each probe by its most probable state, or by the most probable path"
    return option(default, meaning, choices=("posterior", "viterbi"))


def permutations_option(default: int) -> int:
    meaning = "shuffles that give each segment a Score-value and a q-value; any implies Viterbi decoding"
    return option(default, meaning, low=0, high=MAX_PERMUTATIONS)


def class_codes(classes: Sequence[str]) -> list[int]:
    """Each state's index into `STATES`."""
    codes = [STATES.index(name) if name in STATES else -1 for name in classes] if np.iterable(classes) else []
    if -1 in codes or codes != sorted(codes) or NEUTRAL not in codes:
        raise InputError(
            f"classes must run from loss over neutral to gain, with a neutral one; got {classes!r}"
        )
    return codes


def core_classes(classes: Sequence[str]) -> list[_core.StateClass]:
    by_code = (_core.StateClass.Loss, _core.StateClass.Neutral, _core.StateClass.Gain)
    return [by_code[code] for code in class_codes(classes)]


@dataclass(frozen=True)
class Outliers:
    """Probes far from their state's mean, which follow a Cauchy distribution around 0."""

    scale: float
    rate: float = 0.0005
    """Their share of the probes in every state. Training starts at the default."""
    extreme_rate: float = 0.05
    """The share of a loss's or gain's other probes that follow the Cauchy's half on that side."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class HMMModel(Model):
    """What `PHMM` and `HMM` fit. States are numbered by their means."""

    name: ClassVar[str] = "phmm"

    classes: tuple[str, ...]
    """Whether each state is a loss, neutral or a gain."""
    start: Floats
    """The first state's probabilities; at order 0, every state's."""
    transitions: tuple[Floats, ...]
    """The l-th has l + 1 axes: oldest state first, next state last. The last one serves all later steps."""
    trees: tuple[ContextTree, ...]
    """One for each of `transitions`."""
    means: Floats
    sds: Floats
    df: float | None = None
    """The degrees of freedom of Student-t emissions; None for Gaussian ones."""
    outliers: Outliers | None = None
    log_posterior: tuple[float, ...] = ()
    """One value for each pass of training."""
    converged: bool = False
    decoding: Decoding = decoding_option("posterior")
    permutations: int = permutations_option(0)
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(class_codes(self.classes)) != len(self.means):
            raise InputError("a model needs one class for each state")
        # Building the engine checks the numbers.
        self._engine()
        if [tree.height for tree in self.trees] != list(range(1, self.order + 1)):
            raise InputError("a model needs one tree for each transition matrix")

    @property
    def order(self) -> int:
        return len(self.transitions)

    @property
    def state_names(self) -> tuple[str, ...]:
        return state_names(self.classes)

    @property
    def n_leaves(self) -> int:
        """The leaves of the last tree, which are the distinct rows of transition probabilities."""
        return len(self.trees[-1].leaves) if self.trees else 1

    @property
    def n_parameters(self) -> int:
        rows = 1 + sum(len(tree.leaves) for tree in self.trees)
        return rows * (len(self.means) - 1) + 2 * len(self.means) + (self.outliers is not None)

    def log_likelihood(self, probes: Probes, *, threads: int | None = None) -> float:
        """The sum over the samples, each centred as in training."""
        runner = runner_for(threads)
        return sum(
            self._engine().log_likelihood(sample, runner) for _, sample in prepare_each(probes, self.center)
        )

    def posterior(self, probes: Probes, *, threads: int | None = None) -> pl.DataFrame:
        """The probes, in genome order, with `p_loss`, `p_neutral` and `p_gain`."""
        runner = runner_for(threads)
        return self._with_columns(
            probes, lambda sample: _probability_columns(self.probabilities(sample, runner)[0])
        )

    def viterbi(self, probes: Probes, *, threads: int | None = None) -> pl.DataFrame:
        """The probes, in genome order, with the `state` of the most probable path."""
        runner = runner_for(threads)
        return self._with_columns(
            probes, lambda sample: self._state_columns(self._engine().viterbi(sample, runner))
        )

    def sample(self, n: int, seed: int = 0) -> pl.DataFrame:
        """One simulated chromosome of `n` probes, with each probe's true `state`."""
        check_number("n", n, 1, MAX_SAMPLED, whole=True)
        check_number("seed", seed, 0, 2**64 - 1, whole=True)
        drawn = self._engine().sample(n, seed, runner_for(None))
        return as_probes(drawn.values).with_columns(**self._state_columns(drawn.path))

    def densities(self, log2: Floats) -> Floats:
        """Each state's density at these centred log-ratios, outliers included: one row a state."""
        return np.exp(self._emissions().log_densities(np.asarray(log2, dtype=np.float64)))

    def probabilities(self, sample: Sample, runner: _core.Runner) -> tuple[Floats, float]:
        """A prepared sample's posteriors, with a row for each of `STATES`, and its log-likelihood."""
        posterior = np.empty((len(self.means), len(sample)))
        log_likelihood = self._engine().posterior(sample, posterior, runner)
        if self.classes != STATES:
            members = np.array(self.classes) == np.array(STATES)[:, None]
            posterior = np.minimum([posterior[member].sum(axis=0) for member in members], 1.0)
        return posterior, log_likelihood

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        posterior, log_likelihood = self.probabilities(sample, runner)
        if self.decoding == "viterbi" or self.permutations:
            path = self._classes_of(self._engine().viterbi(sample, runner))
        else:
            path = most_probable(posterior)
        runs = self._runs(sample, path, posterior)
        states = np.asarray(runs.states)
        sums = [segment_sums(row, runs.starts, sample) for row in posterior]
        columns = {"confidence": pl.Series(np.choose(states, sums) / segment_sizes(runs.starts, sample))}
        if self.permutations:
            scores = segment_sums(sample.values, runs.starts, sample)
            rated = self._engine().rate_segments(
                sample.observed,
                core_classes(self.classes),
                states,
                scores,
                self.permutations,
                self.seed,
                runner,
            )
            columns["score"] = pl.Series(scores)
            columns["score_value"] = pl.Series(rated.score_values, nan_to_null=True)
            columns["q_value"] = pl.Series(rated.q_values, nan_to_null=True)
        summary = {
            "order": self.order,
            "leaves": self.n_leaves,
            "log_likelihood": log_likelihood,
            "iterations": len(self.log_posterior),
            "converged": self.converged,
        }
        probabilities = _probability_columns(posterior)
        return replace(
            runs, segment_columns=columns, probe_columns=probabilities, summary=summary, model=self
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "classes": list(self.classes),
            "means": self.means.tolist(),
            "sds": self.sds.tolist(),
            "df": self.df,
            **({"outliers": asdict(self.outliers)} if self.outliers else {}),
            "start": self.start.tolist(),
            "transitions": [table.tolist() for table in self.transitions],
            "trees": [tree.to_lists() for tree in self.trees],
            "log_posterior": list(self.log_posterior),
            "converged": self.converged,
            "decoding": self.decoding,
            "permutations": self.permutations,
            "seed": self.seed,
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any], center: Center) -> Self:
        classes = tuple(content["classes"])
        _core.check_hmm_size(len(classes), len(content["transitions"]))

        def array(values: Any, dimensions: int = 1) -> Floats:
            return np.array(values, dtype=np.float64).reshape((len(classes),) * dimensions)

        return cls(
            center=center,
            classes=classes,
            start=array(content["start"]),
            transitions=tuple(array(table, at) for at, table in enumerate(content["transitions"], 2)),
            trees=tuple(ContextTree.from_lists(leaves, state_names(classes)) for leaves in content["trees"]),
            means=array(content["means"]),
            sds=array(content["sds"]),
            # Format version 1 has no outliers.
            outliers=Outliers(**content["outliers"]) if "outliers" in content else None,
            log_posterior=tuple(map(float, content["log_posterior"])),
            converged=bool(content["converged"]),
            **{name: content[name] for name in ("df", "decoding", "permutations", "seed")},
        )

    def __repr__(self) -> str:
        tails = "Gaussian" if self.df is None else f"Student-t ({self.df:.3g} df)"
        if self.outliers:
            tails += f" with {self.outliers.rate:.2%} outliers"
        ending = "converged" if self.converged else "not converged"
        states = zip(self.state_names, self.means, self.sds, strict=True)
        return "\n".join(
            [
                f"HMMModel of order {self.order}, {tails}; {ending} after {len(self.log_posterior)} passes",
                *(f"  {name:<9} mean {mean:+.3f}  sd {sd:.3f}" for name, mean, sd in states),
                *map(repr, self.trees[-1:]),
            ]
        )

    def _runs(self, sample: Sample, path: Codes, posterior: Floats) -> Segmentation:
        """The path's runs. One on the wrong side of 0 takes the nearest state, and `posterior` follows.

        A wide Gaussian state wins both far tails, and would make a deep deletion a gain.
        """
        runs = Segmentation.from_path(sample, path)
        states, levels = np.asarray(runs.states), runs.levels(sample)
        is_wrong = np.where(states == LOSS, levels > 0, (states == GAIN) & (levels < 0))
        if not is_wrong.any():
            return runs
        nearest = self._classes_of(np.abs(levels[:, None] - self.means).argmin(axis=1).astype(np.uint8))
        corrected = runs.per_probe(np.where(is_wrong, nearest, states), len(sample), NEUTRAL)
        moved = np.flatnonzero(runs.per_probe(is_wrong, len(sample), False) & (corrected != path))
        old, new = (path[moved], moved), (corrected[moved], moved)
        posterior[new], posterior[old] = np.minimum(posterior[new] + posterior[old], 1), 0
        return Segmentation.from_path(sample, corrected)

    def _emissions(self) -> _core.Emissions:
        classes = core_classes(self.classes)
        return _core.Emissions(classes, self.means.tolist(), self.sds.tolist(), self.df, self.outliers)

    def _engine(self) -> _core.Hmm:
        return _core.Hmm([self.start, *self.transitions], self._emissions())

    def _with_columns(
        self, probes: Probes, columns: Callable[[Sample], dict[str, pl.Series]]
    ) -> pl.DataFrame:
        parts = prepare_each(probes, self.center)
        return pl.concat(with_series(frame, sample.per_row(columns(sample))) for frame, sample in parts)

    def _classes_of(self, path: Codes) -> Codes:
        return path if self.classes == STATES else np.array(class_codes(self.classes), dtype=np.uint8)[path]

    def _state_columns(self, path: Codes) -> dict[str, pl.Series]:
        finer = {} if self.classes == STATES else {"hidden_state": pl.Series(path)}
        return {"state": state_series(self._classes_of(path)), **finer}


def most_probable(posterior: Floats) -> Codes:
    """Each probe's most probable state; neutral wins ties. Far faster than `argmax` across three rows."""
    loss, neutral, gain = posterior
    is_loss, is_gain = (loss > neutral) & (loss >= gain), (gain > neutral) & (gain > loss)
    codes: Codes = is_gain.view(np.uint8) + np.uint8(NEUTRAL) - is_loss.view(np.uint8)
    return codes


def _probability_columns(posterior: Floats) -> dict[str, pl.Series]:
    return {name: pl.Series(row) for name, row in zip(PROBABILITIES, posterior, strict=True)}


def state_names(classes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        name if classes.count(name) == 1 else f"{name}{classes[: at + 1].count(name)}"
        for at, name in enumerate(classes)
    )
