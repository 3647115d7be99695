"""How well a score ranks the true probes first: the ROC curve and its figures."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from parsicnv.data.sample import Floats
from parsicnv.errors import InputError
from parsicnv.options import check_number


@dataclass(frozen=True, eq=False)
class Roc:
    """A ROC curve. Probes with one score make one straight step, as if they came in random order."""

    curve: pl.DataFrame
    """The corners: `fpr` and `tpr` of calling every probe whose score is at least `threshold`."""

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.curve["tpr"].to_numpy(), self.curve["fpr"].to_numpy()))

    def tpr_at(self, fpr: float) -> float:
        """The highest true-positive rate that the curve has at this false-positive rate."""
        check_number("fpr", fpr, 0, 1)
        return _highest_y_at(self.curve["fpr"].to_numpy(), self.curve["tpr"].to_numpy(), fpr)

    def fpr_at(self, tpr: float) -> float:
        """The lowest false-positive rate that the curve has at this true-positive rate."""
        check_number("tpr", tpr, 0, 1)
        backwards = self.curve.reverse()
        return _highest_y_at(-backwards["tpr"].to_numpy(), backwards["fpr"].to_numpy(), -tpr)


def roc(scores: ArrayLike | pl.Series, labels: ArrayLike | pl.Series) -> Roc:
    """The ROC curve of `scores`, higher where a label is likelier true. Missing scores are left out."""
    values, truth = np.asarray(scores), np.asarray(labels)
    if values.ndim != 1 or values.shape != truth.shape or values.dtype.kind not in "biuf":
        raise InputError("scores must be a column of numbers, as long as the labels")
    if truth.dtype != bool and not (truth.dtype.kind in "iuf" and np.isin(truth, (0, 1)).all()):
        raise InputError('each label must be true or false, such as probes["truth"] == "loss"')
    values = values.astype(np.float64, copy=False)
    ranked, positives = _sorted(values), _sorted(values[truth.astype(bool, copy=False)])
    negatives = len(ranked) - len(positives)
    if not len(positives) or not negatives:
        raise InputError("a ROC curve needs both true and false labels")
    # The curve can only turn where a positive's score begins or ends.
    corners = [np.searchsorted(ranked, positives), np.searchsorted(ranked, positives, "right")]
    cuts = np.sort(np.concatenate([[0, len(ranked)], *corners]))
    cuts = cuts[np.append(True, cuts[1:] != cuts[:-1])][-2::-1]
    true = len(positives) - np.searchsorted(positives, ranked[cuts])
    curve = {
        "threshold": np.append(np.inf, ranked[cuts]),
        "fpr": np.append(0, len(ranked) - cuts - true) / negatives,
        "tpr": np.append(0, true) / len(positives),
    }
    return Roc(pl.DataFrame(curve))


def _sorted(values: Floats) -> Floats:
    return np.sort(values[~np.isnan(values)])


def _highest_y_at(x: Floats, y: Floats, at: float) -> float:
    corner = np.searchsorted(x, at, "right") - 1
    return float(np.interp(at, x[corner : corner + 2], y[corner : corner + 2]))
