"""Every method and every kind of model, by name."""

import json
from os import PathLike
from pathlib import Path

from parsicnv.errors import InputError
from parsicnv.methods.auto import Auto, AutoModel
from parsicnv.methods.base import MODEL_FORMAT, MODEL_FORMAT_VERSION, Method, Model
from parsicnv.methods.bayes import BayesianHMM
from parsicnv.methods.cbs import CBS
from parsicnv.methods.hmm_model import HMMModel
from parsicnv.methods.least_squares import LeastSquares
from parsicnv.methods.phmm import HMM, PHMM

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Auto, PHMM, HMM, BayesianHMM, CBS, LeastSquares)
}
MODELS: dict[str, type[Model]] = {model.name: model for model in (AutoModel, HMMModel)}


def load_model(path: str | PathLike[str]) -> Model:
    """Reads a model that `Model.save` or `parsicnv fit` wrote, in this or any earlier release."""
    try:
        content = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("format") != MODEL_FORMAT:
        raise InputError(f"{path} is not a parsicnv model")
    if content.get("version") not in range(1, MODEL_FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {content.get('version')!r}, which needs a newer parsicnv"
        )
    try:
        return MODELS[content["kind"]].from_dict(content, content["center"])
    except KeyError as error:
        raise InputError(f"the model {path} is damaged: {error} is missing or unknown") from None
    except (TypeError, ValueError, IndexError, OverflowError, AttributeError) as error:
        raise InputError(f"the model {path} is damaged: {error}") from None
