"""The default caller: one model of broad levels, short changes, waves and noise, learnt from each sample."""

from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from parsicnv import _core
from parsicnv.data.frames import PROBABILITIES
from parsicnv.data.sample import Sample
from parsicnv.methods.base import Method, Model
from parsicnv.methods.segmentation import Segmentation, breakpoint_intervals
from parsicnv.options import option
from parsicnv.preprocess.prepare import Center


def _sensitivity_option() -> float:
    return option(1.0, "above 1 calls more and shallower changes, below 1 fewer", low=0.1, high=10)


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """Learns each sample's noise and kinds of change, and so needs no tuning."""

    name: ClassVar[str] = "auto"

    sensitivity: float = _sensitivity_option()

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        calls = _call(self, sample, runner)
        segments = _segmentation(calls, self._learnt(calls), sample)
        del calls  # Its probabilities are freed as they are spread.
        return segments.spread(sample)

    def fit(self, sample: Sample, runner: _core.Runner) -> AutoModel:
        return self._learnt(_call(self, sample, runner))

    def _learnt(self, calls: _core.AutoCalls) -> AutoModel:
        broad, short = _copied(BroadPrior, calls.broad), _copied(ShortPrior, calls.short)
        return AutoModel(broad=broad, short=short, center=self.center, sensitivity=self.sensitivity)


@dataclass(frozen=True, kw_only=True)
class BroadPrior:
    """How often the level jumps, and where to. Rates are per probe."""

    jump_rates: list[float]
    """From a neutral level, and from a changed one."""
    focal_rate: float
    """Of changes after which the level goes on as before."""
    neutral_shares: list[float]
    """The chance of a neutral level at the start of a chromosome, and after a jump from a changed level."""
    levels: list[float]
    """The distribution of changed levels, over a grid from -6.7 to 6.4."""


@dataclass(frozen=True, kw_only=True)
class ShortPrior:
    """How often changes of a few probes come, and what they are like. Rates are per probe."""

    rates: list[float]
    """Outside a cluster of changes, and within one."""
    end_rates: list[float]
    """The chance that a change ends after its first probe, and after a later one."""
    sequels: list[float]
    """The chances that a change is followed by the end of its cluster, by a gap, and by another change."""
    heights: list[float]
    """The distribution of their heights, over a grid from -10 to 8."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AutoModel(Model):
    """What `Auto` learns of the changes. Noise, waves and baseline are measured anew on each sample."""

    name: ClassVar[str] = "auto"

    broad: BroadPrior
    short: ShortPrior
    sensitivity: float = _sensitivity_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        _core.check_auto_model(self)

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        return _segmentation(_call(self, sample, runner), self, sample).spread(sample)

    def to_dict(self) -> dict[str, Any]:
        return {"sensitivity": self.sensitivity, "broad": asdict(self.broad), "short": asdict(self.short)}

    @classmethod
    def from_dict(cls, content: dict[str, Any], center: Center) -> Self:
        if content["version"] == 1:
            # With either rule, that caller went on to find the baseline itself.
            center = "auto" if center in ("median", "mode") else center
            broad, short = _priors_of_version_1(content)
        else:
            broad, short = BroadPrior(**content["broad"]), ShortPrior(**content["short"])
        return cls(center=center, broad=broad, short=short, sensitivity=content["sensitivity"])

    def __repr__(self) -> str:
        rates = self.broad.jump_rates[0], self.broad.focal_rate, self.short.rates[0]
        jump, focal, short = (f"{1 / rate:,.0f}" for rate in rates)
        return (
            f"AutoModel: a jump every {jump} probes, a focal change every {focal}, a short one every {short}"
        )


def _copied[Prior: (BroadPrior, ShortPrior)](
    kind: type[Prior], learnt: _core.BroadPrior | _core.ShortPrior
) -> Prior:
    return kind(**{field.name: getattr(learnt, field.name) for field in fields(kind)})


def _priors_of_version_1(content: dict[str, Any]) -> tuple[BroadPrior, ShortPrior]:
    """Its prior over levels carries over. Each changed state of its HMM becomes a kind of short change."""
    levels, hmm = dict(content["prior"]), content["short_changes"]
    broad = BroadPrior(neutral_shares=levels.pop("baseline_shares"), **levels)
    if hmm is None:
        # Short changes were then counted among the focal ones, and had no heights of their own.
        short = _core.short_prior_of_kinds([broad.focal_rate / 2] * 2, [-1, 0.58], [4, 4])
    else:
        table, neutral = np.array(hmm["transitions"][-1]), hmm["classes"].index("neutral")
        changed = [state for state, name in enumerate(hmm["classes"]) if name != "neutral"]
        after_run_of = [table[(state,) * (table.ndim - 1)] for state in range(len(hmm["classes"]))]
        short = _core.short_prior_of_kinds(
            [after_run_of[neutral][state] for state in changed],
            [hmm["means"][state] for state in changed],
            [1 / (1 - after_run_of[state][state]) for state in changed],
        )
    return broad, _copied(ShortPrior, short)


def _call(method: Auto | AutoModel, sample: Sample, runner: _core.Runner) -> _core.AutoCalls:
    # Unlike `sample.observed`, this copy is not kept.
    observed = sample if sample.is_complete else sample.filter(sample.present)
    return _core.call_auto(
        observed,
        runner,
        depths=observed.signals.get("depth", None),
        model=method if isinstance(method, AutoModel) else None,
        sensitivity=method.sensitivity,
    )


def _segmentation(calls: _core.AutoCalls, model: AutoModel, sample: Sample) -> Segmentation:
    """The segments and columns of the measured probes, which `spread` then extends to the missing ones."""
    return Segmentation(
        calls.starts,
        np.append(calls.starts[1:], len(calls.outliers)),
        calls.states,
        segment_columns={
            "log2": calls.levels,
            "confidence": calls.confidences,
            **breakpoint_intervals(sample, calls.earliest, calls.latest),
        },
        probe_columns={
            **dict(zip(PROBABILITIES, calls.probabilities, strict=True)),
            "outlier": calls.outliers,
        },
        summary={
            "neutral_band": calls.neutral_band,
            "short_changes": calls.short_changes > 0,
            # The columns that the higher-order HMM has, with the values of a first-order chain.
            "order": 1,
            "leaves": 1,
            "converged": True,
        },
        model=model,
    )
