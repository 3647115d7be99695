"""What comes after calling: evaluation, comparison, annotation, enrichment and cohort frequencies."""

from parsicnv.analysis.annotation import BuildWarning, annotate
from parsicnv.analysis.autocorrelation import pacf
from parsicnv.analysis.comparison import Comparison, compare
from parsicnv.analysis.enrichment import enrich
from parsicnv.analysis.evaluation import Evaluation, evaluate
from parsicnv.analysis.ranking import Roc, roc
from parsicnv.analysis.recurrence import Frequency, frequency
from parsicnv.analysis.truth import label_probes

__all__ = [
    "BuildWarning",
    "Comparison",
    "Evaluation",
    "Frequency",
    "Roc",
    "annotate",
    "compare",
    "enrich",
    "evaluate",
    "frequency",
    "label_probes",
    "pacf",
    "roc",
]
