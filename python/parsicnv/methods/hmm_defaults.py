"""What the hidden Markov models share in their settings: presets, and the defaults that follow the data."""

from collections.abc import Mapping
from typing import Any

from parsicnv.options import check_options, option


def df_option(meaning: str, kind: type, low: float, high: float) -> Any:
    help = f"{meaning}; auto learns them from the data, and none gives Gaussian states"
    return option("auto", help, kind=kind, low=low, high=high, choices=("auto", "none"))


def preset_option(presets: Mapping[str, object]) -> str | None:
    return option(None, "a paper's own model, for all that is left out", kind=str, choices=tuple(presets))


def stickiness_option() -> float | None:
    meaning = "the prior count of steps that stay in a state; 100, and one more for every 1,000 probes"
    return option(None, meaning, kind=float, low=0, high=1e12)


def default_stickiness(probes: float) -> float:
    """Keeps outliers from passing for changes of one probe. They grow in number with the profile."""
    return 100 + probes / 1_000


def set_fields(method: object, **fields: object) -> None:
    """Sets fields of a frozen dataclass while it is being made."""
    for name, value in fields.items():
        object.__setattr__(method, name, value)


def settle_options(method: Any, presets: Mapping[str, Mapping[str, object]]) -> None:
    """Fills what was left out from the method's preset, and checks every option."""
    preset = presets.get(str(method.preset), {})
    set_fields(method, **{name: value for name, value in preset.items() if getattr(method, name) is None})
    # Python says None and the command line "none". Every published model is Gaussian.
    if method.df is None or (preset and str(method.df) == "auto"):
        set_fields(method, df="none")
    check_options(method)
    if method.df == "none":
        set_fields(method, df=None)
