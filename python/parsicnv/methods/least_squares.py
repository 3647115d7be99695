"""Exact penalised least-squares segmentation."""

import math
from dataclasses import dataclass
from typing import ClassVar

from parsicnv import _core
from parsicnv.data.sample import Sample
from parsicnv.methods.base import Method
from parsicnv.methods.cbs import threshold_option
from parsicnv.methods.segmentation import Segmentation
from parsicnv.options import option


@dataclass(frozen=True, kw_only=True)
class LeastSquares(Method):
    """The segments whose weighted sum of squares, plus a penalty for each breakpoint, is least.

    `result.samples` gets the `penalty` that was used.
    """

    name: ClassVar[str] = "least-squares"

    threshold: float | None = threshold_option()
    penalty: float | None = option(
        None, "the cost of a breakpoint; by default from the noise", kind=float, low=1e-12, high=1e30
    )
    penalty_scale: float = option(
        6.0, "the default penalty, in units of the noise variance times log(probes)", low=1e-3, high=1e9
    )

    def segment(self, sample: Sample, runner: _core.Runner) -> Segmentation:
        observed = sample.observed
        penalty = self.penalty or self.penalty_scale * sample.noise**2 * math.log(max(len(observed), 3))
        starts = _core.segment_least_squares(observed, penalty, runner)
        return Segmentation.from_starts(
            observed, starts, threshold=self.threshold, summary={"penalty": float(penalty)}
        ).spread(sample)
