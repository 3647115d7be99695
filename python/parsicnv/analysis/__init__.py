"""What comes after calling: evaluation, comparison, annotation, enrichment and cohort frequencies."""

from parsicnv.analysis.evaluation import Evaluation, evaluate
from parsicnv.analysis.ranking import Roc, roc
from parsicnv.analysis.truth import label_probes

__all__ = ["Evaluation", "Roc", "evaluate", "label_probes", "roc"]
