"""Plots on matplotlib. Each draws on `ax`, or else on a figure of its own, and returns the axes.

A plot of several panels divides the room of `ax`, which becomes its main panel.
"""

from parsicnv.plot.bayes import densities, events, traces
from parsicnv.plot.canvas import save
from parsicnv.plot.cohort import frequency, heatmap
from parsicnv.plot.models import histogram, tree
from parsicnv.plot.profiles import genome, region, stack
from parsicnv.plot.studies import accuracy, enrichment, pacf, roc

__all__ = [
    "accuracy",
    "densities",
    "enrichment",
    "events",
    "frequency",
    "genome",
    "heatmap",
    "histogram",
    "pacf",
    "region",
    "roc",
    "save",
    "stack",
    "traces",
    "tree",
]
