"""Find DNA copy-number changes in log-ratio profiles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from parsicnv._core import __version__
from parsicnv.calling import call, fit
from parsicnv.cohort import CohortRun, call_files, fit_files
from parsicnv.errors import InputError
from parsicnv.folder import ResultFolder, load_result
from parsicnv.genome import Genome
from parsicnv.io import ReadOptions, export, read_features, read_input, read_probes, read_segments, read_table
from parsicnv.methods.auto import Auto, AutoModel
from parsicnv.methods.bayes import BayesianHMM
from parsicnv.methods.cbs import CBS
from parsicnv.methods.hmm_model import HMMModel
from parsicnv.methods.least_squares import LeastSquares
from parsicnv.methods.phmm import HMM, PHMM
from parsicnv.methods.registry import load_model
from parsicnv.result import Result
from parsicnv.simulation import simulate

if TYPE_CHECKING:
    from parsicnv import plot
    from parsicnv.analysis import (
        BuildWarning,
        annotate,
        compare,
        enrich,
        evaluate,
        frequency,
        label_probes,
        pacf,
        read_terms,
        roc,
    )
    from parsicnv.reporting import report
    from parsicnv.selection import Sweep, sweep

__all__ = [
    "CBS",
    "HMM",
    "PHMM",
    "Auto",
    "AutoModel",
    "BayesianHMM",
    "BuildWarning",
    "CohortRun",
    "Genome",
    "HMMModel",
    "InputError",
    "LeastSquares",
    "ReadOptions",
    "Result",
    "ResultFolder",
    "Sweep",
    "__version__",
    "annotate",
    "call",
    "call_files",
    "compare",
    "enrich",
    "evaluate",
    "export",
    "fit",
    "fit_files",
    "frequency",
    "label_probes",
    "load_model",
    "load_result",
    "pacf",
    "plot",
    "read_features",
    "read_input",
    "read_probes",
    "read_segments",
    "read_table",
    "read_terms",
    "report",
    "roc",
    "simulate",
    "sweep",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Imports what comes after calling on first use, which keeps the start of `parsicnv call` short."""
        if name == "plot":
            return import_module("parsicnv.plot")
        if name not in __all__:
            raise AttributeError(f"module 'parsicnv' has no attribute {name!r}")
        home = {"report": "reporting", "sweep": "selection", "Sweep": "selection"}.get(name, "analysis")
        return getattr(import_module(f"parsicnv.{home}"), name)

    def __dir__() -> list[str]:
        return __all__
