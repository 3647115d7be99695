"""Find DNA copy-number changes in log-ratio profiles."""

from importlib import import_module
from typing import Any

from parsicnv._core import __version__
from parsicnv.calling import call, fit
from parsicnv.cohort import call_files, fit_files
from parsicnv.errors import InputError
from parsicnv.folder import ResultFolder, load_result
from parsicnv.genome import Genome
from parsicnv.methods.auto import Auto, AutoModel
from parsicnv.methods.bayes import BayesianHMM
from parsicnv.methods.cbs import CBS
from parsicnv.methods.hmm_model import HMMModel
from parsicnv.methods.least_squares import LeastSquares
from parsicnv.methods.phmm import HMM, PHMM
from parsicnv.methods.registry import load_model
from parsicnv.result import Result
from parsicnv.simulation import simulate

__all__ = [
    "CBS",
    "HMM",
    "PHMM",
    "Auto",
    "AutoModel",
    "BayesianHMM",
    "Genome",
    "HMMModel",
    "InputError",
    "LeastSquares",
    "Result",
    "ResultFolder",
    "__version__",
    "call",
    "call_files",
    "fit",
    "fit_files",
    "load_model",
    "load_result",
    "simulate",
]


def __getattr__(name: str) -> Any:
    if name in ("plot", "io", "analysis"):
        return import_module(f"parsicnv.{name}")
    for package in ("io", "analysis", "reporting"):
        try:
            module = import_module(f"parsicnv.{package}")
        except ModuleNotFoundError:
            continue
        if name in getattr(module, "__all__", ()):
            return getattr(module, name)
    raise AttributeError(name)
