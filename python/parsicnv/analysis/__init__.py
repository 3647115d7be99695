"""Answers from calls: genes, groups, families, frequencies, annotation, enrichment and evaluation."""
