"""Every method and model by its name. Each is imported only when used, so that commands start quickly."""

import json
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from parsicnv.errors import InputError

if TYPE_CHECKING:
    from parsicnv.methods.base import Method, Model

_METHODS = {
    "auto": "auto:Auto",
    "phmm": "phmm:PHMM",
    "hmm": "phmm:HMM",
    "bayes": "bayes:BayesianHMM",
    "cbs": "cbs:CBS",
    "least-squares": "least_squares:LeastSquares",
}
_MODELS = {"auto": "auto:AutoModel", "phmm": "hmm_model:HMMModel"}
# The default comes first.
METHOD_NAMES = tuple(_METHODS)


def method_class(name: str) -> type[Method]:
    found: type[Method] = resolve_name(f"{__package__}.{_METHODS[name]}")
    return found


def load_model(path: str | PathLike[str]) -> Model:
    """Reads a model that `Model.save` or `parsicnv fit` wrote, in this or any earlier release."""
    from parsicnv.methods.base import MODEL_FORMAT, MODEL_FORMAT_VERSION

    try:
        content = json.loads(Path(path).read_bytes())
    except ValueError, RecursionError:
        content = None
    if not isinstance(content, dict) or content.get("format") != MODEL_FORMAT:
        raise InputError(f"{path} is not a parsicnv model")
    if content.get("version") not in range(1, MODEL_FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {content.get('version')!r}, which needs a newer parsicnv"
        )
    try:
        model_class: type[Model] = resolve_name(f"{__package__}.{_MODELS[content['kind']]}")
        return model_class.from_dict(content, content["center"])
    except KeyError as error:
        raise InputError(f"the model {path} is damaged: {error} is missing or unknown") from None
    except (TypeError, ValueError, IndexError, OverflowError, AttributeError) as error:
        raise InputError(f"the model {path} is damaged: {error}") from None
