"""The default caller: an HMM over levels and, where short changes abound, the parsimonious one as well."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Final, Self

import numpy as np
import polars as pl

from parsicnv import _core
from parsicnv.data.frames import GAIN, LOSS, PROBABILITIES, STATES
from parsicnv.data.sample import Floats, Indices, Sample
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, Model
from parsicnv.methods.hmm_model import HMMModel, class_codes
from parsicnv.methods.segmentation import Codes, Segmentation
from parsicnv.methods.short_changes import fit_short_changes
from parsicnv.options import check_number, option
from parsicnv.preprocess.empty_bins import without_failed_bins
from parsicnv.preprocess.prepare import Center

CLASSES: Final = ("deep_loss", *STATES, "amplification")

# In a pure diploid sample, fewer than 0.9 copies or more than 4.6.
_EXTREME_LEVEL = 1.2
# With fewer chromosomes, the commonest level may well be a changed one.
_GENOME_CHROMOSOMES = 3


def _sensitivity_option() -> float:
    return option(1.0, "above 1 calls more and shallower changes, below 1 fewer", low=0.1, high=10)


@dataclass(frozen=True, kw_only=True)
class Auto(Method):
    """Learns each sample's noise, baseline and kinds of change, and so needs no tuning.

    With `center` as "median" or "mode" it goes on to find the baseline itself; "none" or a number fixes it.
    """

    name: ClassVar[str] = "auto"

    sensitivity: float = _sensitivity_option()

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        sound = without_failed_bins(sample)
        model, levels = self._fit(sound, runner)
        if self.sensitivity != 1:
            return model.segment(sample, runner)
        return _with_failures(_calls(model, levels, sound, runner), sound, sample)

    def fit(self, sample: Sample, runner: _core.Runner) -> "AutoModel":
        return self._fit(without_failed_bins(sample), runner)[0]

    def _fit(self, sample: Sample, runner: _core.Runner) -> tuple["AutoModel", _core.Levels]:
        """What is learnt does not depend on the sensitivity."""
        levels = _segment(sample, self.center, None, 1.0, runner)
        short = None
        if levels.is_dense(runner):
            short = fit_short_changes(
                replace(sample.observed, values=levels.residuals(runner)), levels.scale, runner
            )
        settings: dict[str, Any] = {"center": self.center, "sensitivity": self.sensitivity}
        return AutoModel(prior=levels.prior, short_changes=short, scale=levels.scale, **settings), levels


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AutoModel(Model):
    """What `Auto` learns of the changes. Noise and baseline are measured anew on each sample."""

    name: ClassVar[str] = "auto"

    prior: Mapping[str, Any]
    """The `jump_rates`, `focal_rate`, `baseline_shares` and `levels` of the model over levels."""
    short_changes: HMMModel | None
    """The parsimonious model of what the broad levels leave, if short changes were dense."""
    scale: float
    """Of the noise in training. A noisier sample is shrunk to it before `short_changes` sees it."""
    sensitivity: float = _sensitivity_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        _core.check_level_prior(self.prior)
        check_number("scale", self.scale, 1e-6)
        if self.short_changes and set(self.short_changes.classes) != set(STATES):
            raise InputError("the model of short changes must have the states loss, neutral and gain")

    @property
    def order(self) -> int:
        return self.short_changes.order if self.short_changes else 1

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        sound = without_failed_bins(sample)
        levels = _segment(sound, self.center, self.prior, self.sensitivity, runner)
        return _with_failures(_calls(self, levels, sound, runner), sound, sample)

    def to_dict(self) -> dict[str, Any]:
        return {
            "sensitivity": self.sensitivity,
            "scale": self.scale,
            "prior": dict(self.prior),
            "short_changes": self.short_changes and self.short_changes.to_dict(),
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any], center: Center) -> Self:
        short = content["short_changes"]
        return cls(
            center=center,
            short_changes=None if short is None else HMMModel.from_dict(short, "none"),
            **{name: content[name] for name in ("sensitivity", "scale", "prior")},
        )

    def __repr__(self) -> str:
        jumps, focal = 1 / self.prior["jump_rates"][0], 1 / self.prior["focal_rate"]
        broad = f"AutoModel: a jump every {jumps:,.0f} probes, a focal change every {focal:,.0f}"
        return f"{broad}\nShort changes: {self.short_changes!r}" if self.short_changes else broad


def _segment(
    sample: Sample, center: Center, prior: Mapping[str, Any] | None, sensitivity: float, runner: _core.Runner
) -> _core.Levels:
    observed, fixed = sample.observed, center not in ("median", "mode")
    is_genome = len(set(observed.chroms[observed.autosomal])) >= _GENOME_CHROMOSOMES
    baseline = 0.0 if fixed else None if is_genome else -sample.shift
    return _core.Levels(observed, baseline, fixed, prior, sensitivity, runner)


def _calls(model: AutoModel, levels: _core.Levels, sample: Sample, runner: _core.Runner) -> Segmentation:
    short, engine = model.short_changes, None
    if short:
        tables = [table.ravel().tolist() for table in (short.start, *short.transitions)]
        engine = (
            tables,
            short.means.tolist(),
            short.sds.tolist(),
            short.df,
            class_codes(short.classes),
            model.scale,
        )
    found = levels.calls(engine, runner)
    return Segmentation.from_starts(
        sample.observed,
        found["starts"],
        found["states"],
        segment_columns={
            "log2": found["levels"],
            "class": _classes(found["states"], found["levels"]),
            "confidence": found["confidences"],
            **_intervals(sample.observed, found["earliest"], found["latest"]),
        },
        probe_columns={
            **dict(zip(PROBABILITIES, found["probabilities"], strict=True)),
            "outlier": found["outliers"],
        },
        summary={
            "neutral_band": levels.band,
            "short_changes": short is not None,
            "order": model.order,
            "leaves": short.n_leaves if short else 1,
            "converged": short.converged if short else True,
        },
        model=model,
        shift=levels.baseline,
    ).spread(sample)


def _with_failures(calls: Segmentation, sound: Sample, sample: Sample) -> Segmentation:
    """Flags the bins that `sound` lacks as outliers."""
    if sound is sample:
        return calls
    outliers = pl.Series(calls.probe_columns["outlier"]) | pl.Series(sample.present & ~sound.present)
    return replace(calls, probe_columns={**calls.probe_columns, "outlier": outliers})


def _classes(states: Codes, levels: Floats) -> pl.Series:
    deep, amplified = (
        (states == LOSS) & (levels < -_EXTREME_LEVEL),
        (states == GAIN) & (levels > _EXTREME_LEVEL),
    )
    return pl.Series(states + 1 - deep + amplified, dtype=pl.UInt8).cat.to(pl.Enum(CLASSES))


def _intervals(sample: Sample, earliest: Indices, latest: Indices) -> dict[str, pl.Series]:
    """Between which bases each segment's two breakpoints lie. The end of a sequence is no breakpoint."""
    opens = pl.Series(np.isin(earliest, sample.offsets))
    low = pl.Series(np.minimum(sample.ends[earliest - 1], sample.starts[earliest])).set(opens, None)
    high = pl.Series(sample.starts[latest]).set(opens, None)
    return {"start_low": low, "start_high": high, "end_low": low.shift(-1), "end_high": high.shift(-1)}
