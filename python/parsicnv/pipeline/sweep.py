"""Choosing a model: the 2012 paper's sweep over orders, tree priors and restarts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from parsicnv._core import Runner, TreeStructure
from parsicnv.analysis.ranking import roc
from parsicnv.analysis.truth import label_probes
from parsicnv.data.frames import GAIN, LOSS, Probes
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_probes
from parsicnv.data.repeats import without_copies
from parsicnv.data.sample import Mask, Sample, pool
from parsicnv.errors import InputError
from parsicnv.methods.hmm_model import HMMModel
from parsicnv.methods.phmm import PHMM
from parsicnv.options import check_choice, check_number
from parsicnv.preprocess.prepare import prepare_each
from parsicnv.runtime.threads import Progress, run_each, runner_for

ORDERS = (1, 2, 3, 4, 5)
LOG_PHIS = (0.0, -5.0, -20.0, -50.0, -100.0)
_FALSE_POSITIVE_RATES = {"1pct": 0.01, "2.5pct": 0.025}
_SETTING = ("order", "trees", "log_phi")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    table: pl.DataFrame
    """One row a model: its setting, `restart`, `leaves`, `log_posterior`, `bic`, true-positive rates."""
    models: Sequence[HMMModel]
    """The models, in the order of the rows."""
    state: str | None = None
    """The one state that the true-positive rates were asked for, if any."""

    @property
    def best(self) -> HMMModel:
        """The model with the lowest BIC, which needs no truth."""
        return self.models[int(np.argmin(self.table["bic"].to_numpy()))]

    @property
    def spread(self) -> pl.DataFrame:
        """One row a setting: the mean and the standard deviation over its restarts."""
        figures = pl.col("leaves", "log_posterior", "bic", "^tpr_.*$")
        over_restarts = self.table.group_by(_SETTING, maintain_order=True)
        return over_restarts.agg(pl.len().alias("restarts"), figures.mean(), figures.std().name.suffix("_sd"))

    def __repr__(self) -> str:
        return f"Sweep of {len(self.models):,} models. The best:\n{self.best!r}"


def sweep(
    probes: Probes,
    orders: Iterable[int] = ORDERS,
    log_phis: Iterable[float] = LOG_PHIS,
    restarts: int = 3,
    *,
    complete: bool = True,
    method: PHMM | None = None,
    truth: pl.DataFrame | None = None,
    state: str | None = None,
    coverage: float = 0.75,
    genome: Genome | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Trains a model for each order, tree prior and restart, on all the samples' autosomes together.

    Each restart is carried from the highest `log_phi` to the lowest, so later models need few passes.

    Args:
        complete: Whether to train complete trees too, beside the parsimonious ones.
        method: Gives every other setting, such as `df`, `center` or `seed`.
        truth: Reference regions, as for `label_probes` with `state` and `coverage`. By default the probes'
            `truth` column, if they have one.
        state: `loss` or `gain`, to score that state alone.
    """
    template, priors = method or PHMM(), sorted(set(log_phis), reverse=True)
    methods = [replace(template, order=order, restarts=restarts) for order in sorted(set(orders))]
    for log_phi in priors:
        check_number("log_phi", log_phi, -1e12, 1e12)
    paths: list[Sequence[TreeStructure]] = [[TreeStructure.Complete()]] if complete else []
    if priors:
        paths.append([TreeStructure.Searched(log_phi) for log_phi in priors])
    if not methods or not paths:
        raise InputError("a sweep needs an order, and a value of log_phi or complete trees")
    frame = (
        as_probes(probes) if truth is None else label_probes(probes, truth, coverage=coverage, state=state)
    )
    parts = list(prepare_each(frame, template.center, genome))
    whole = pool([sample for _, sample in parts])
    scorer = _Scorer.of(whole, [without_copies(part)[0] for part, _ in parts], state)

    def job(task: tuple[PHMM, Sequence[TreeStructure]], progress: Progress) -> list[_Row]:
        (method, structures), runner = task, runner_for(threads, progress)
        return [
            (_setting(model, structure, restart) | scorer.score(model, runner), model)
            for restart, path in enumerate(method.fit_path(scorer.sample, structures, runner))
            for structure, model in zip(structures, path, strict=True)
        ]

    tasks = [(method, structures) for method in methods for structures in paths]
    rows, models = zip(
        *(row for rows in run_each(job, tasks, len(whole), threads, progress) for row in rows), strict=True
    )
    return Sweep(
        pl.DataFrame(rows, schema_overrides={"log_phi": pl.Float64}, infer_schema_length=None), models, state
    )


_Row = tuple[dict[str, object], HMMModel]


def _setting(model: HMMModel, structure: TreeStructure, restart: int) -> dict[str, object]:
    log_phi = structure.log_phi if isinstance(structure, TreeStructure.Searched) else None
    return {
        "order": model.order,
        "trees": "complete" if log_phi is None else "searched",
        "log_phi": log_phi,
        "restart": restart,
        "leaves": model.n_leaves,
        "passes": len(model.log_posterior),
        "converged": model.converged,
        "log_posterior": model.log_posterior[-1],
    }


@dataclass(frozen=True)
class _Scorer:
    sample: Sample
    labelled: Mask
    positives: dict[str, Mask]
    """For each state that some but not all labelled probes have, which of them do."""

    @classmethod
    def of(cls, whole: Sample, frames: list[pl.DataFrame], state: str | None) -> _Scorer:
        sample = whole.autosomes
        if "truth" not in frames[0].columns:
            return cls(sample, sample.present, {})
        truth = pl.concat(frame["truth"].cast(pl.String) for frame in frames).filter(
            whole.per_probe(whole.autosomal)
        )
        labelled = truth.is_not_null().to_numpy() & sample.present
        lost, gained = ((truth.filter(labelled) == name).to_numpy() for name in ("loss", "gain"))
        positives = {"loss": lost, "gain": gained, "any": lost | gained}
        if state is not None:
            check_choice("state", state, positives)
            positives = {state: positives[state]}
        return cls(
            sample, labelled, {name: mask for name, mask in positives.items() if 0 < mask.sum() < len(mask)}
        )

    def score(self, model: HMMModel, runner: Runner) -> dict[str, object]:
        posterior, log_likelihood = model.probabilities(self.sample, runner)
        penalty = model.n_parameters * np.log(len(self.sample.observed))
        figures: dict[str, object] = {"log_likelihood": log_likelihood, "bic": penalty - 2 * log_likelihood}
        scores = {"loss": posterior[LOSS], "gain": posterior[GAIN], "any": posterior[LOSS] + posterior[GAIN]}
        for name, positives in self.positives.items():
            curve = roc(scores[name][self.labelled], positives)
            figures |= {
                f"tpr_{name}_at_{label}": curve.tpr_at(rate) for label, rate in _FALSE_POSITIVE_RATES.items()
            }
        return figures
