"""Every method and every kind of model, by name."""

from parsicnv.methods.auto import Auto, AutoModel
from parsicnv.methods.base import Method, Model
from parsicnv.methods.bayes import BayesianHMM
from parsicnv.methods.cbs import CBS
from parsicnv.methods.least_squares import LeastSquares

METHODS: dict[str, type[Method]] = {method.name: method for method in (Auto, BayesianHMM, CBS, LeastSquares)}
MODELS: dict[str, type[Model]] = {model.name: model for model in (AutoModel,)}


def default_method() -> Method:
    return Auto()
