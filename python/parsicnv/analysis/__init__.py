"""Answers from calls: genes, groups, families, frequencies, annotation, enrichment and evaluation."""

from parsicnv.analysis.annotation import BuildWarning
from parsicnv.analysis.ranking import roc
from parsicnv.analysis.truth import label_probes

__all__ = ["BuildWarning", "label_probes", "roc"]
