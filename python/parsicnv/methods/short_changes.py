"""Fits the parsimonious HMM that the default caller lays over the broad levels where short changes abound."""

import math
from dataclasses import replace
from operator import itemgetter

import numpy as np

from parsicnv._core import Runner
from parsicnv.data.sample import Floats, Sample
from parsicnv.methods.hmm_model import HMMModel
from parsicnv.methods.phmm import PHMM

# With four states, the next order would cost four times as much for little gain.
_ORDERS = (1, 2, 3)
# Tails heavy enough that an outlier is no change, and light enough that a lone lost probe is one.
_DF = 9.0
# Residuals this many scales out are mostly changes, and anchor the changed states.
_FAR_SCALES = 3.5
_FEWEST_FAR = 10
_TRAINING_PROBES = 400_000
_TRAINING_BLOCK = 5_000


def fit_short_changes(residuals: Sample, scale: float, runner: Runner) -> HMMModel:
    """Of the order with the best Bayesian information criterion."""
    training = _thinned(residuals.autosomes)
    method = _anchored(training.values, scale)

    def fit(order: int) -> tuple[float, HMMModel]:
        model = replace(method, order=order).fit(training, runner)
        return model.evidence(training, runner) - model.n_parameters * math.log(len(training)) / 2, model

    return max(map(fit, _ORDERS), key=itemgetter(0))[1]


def _thinned(sample: Sample) -> Sample:
    """Evenly spread blocks: more probes would not make the model usefully better."""
    blocks = np.arange(math.ceil(len(sample) / _TRAINING_BLOCK))
    kept = blocks % math.ceil(len(sample) / _TRAINING_PROBES) == 0
    return sample.filter(np.repeat(kept, _TRAINING_BLOCK)[: len(sample)])


def _anchored(residuals: Floats, scale: float) -> PHMM:
    """The side with more changes gets two states, as a change of one probe shows less than a longer one."""
    low, high = (side[side > _FAR_SCALES * scale] for side in (-residuals, residuals))
    losses, gains = (2, 1) if len(low) >= len(high) else (1, 2)
    return PHMM(
        order=1,
        classes=("loss",) * losses + ("neutral",) + ("gain",) * gains,
        df=_DF,
        tol=2.0,
        center="none",
        prior_means=[*-_anchors(low, losses, scale)[::-1], 0, *_anchors(high, gains, scale)],
        prior_sd_shapes=[20] * 4,
        prior_sd_scales=[20 * scale**2] * 4,
    )


def _anchors(far: Floats, count: int, scale: float) -> Floats:
    """Even quantiles of the distances, pushed a tenth of the noise apart so that they rise."""
    ranks = np.arange(count)
    if len(far) < _FEWEST_FAR:
        return (1.5 * _FAR_SCALES + ranks) * scale
    return np.asarray(np.quantile(far, (ranks + 0.5) / count) + ranks * scale / 10)
