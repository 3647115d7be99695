"""The one way in which keywords of the Python API become flags.

A flag that is not given leaves its keyword out, so each default stands once: in the function or dataclass.
"""

import argparse
import inspect
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from parsicnv.options import Option, options_of

_METAVARS = {int: "N", float: "X"}


class Flags:
    """The flags for the keywords of one function or dataclass. `given(args, group)` returns their values.

    Args:
        target: The function or dataclass, whose defaults give each flag's type and appear in its help.
    """

    def __init__(self, parser: Any, group: str, target: Callable[..., Any] | None = None) -> None:
        self._parser, self._group, self._target = parser, group, target
        self._parameters: Mapping[str, inspect.Parameter] = (
            inspect.signature(target, annotation_format=Format.FORWARDREF).parameters if target else {}
        )

    def add(self, keyword: str, help: str, *, flag: str | None = None, **details: Any) -> None:
        """Adds a flag. `details` are those of `argparse`, where the default does not tell them."""
        default = self._parameters[keyword].default if self._parameters else None
        if default is not None and help != argparse.SUPPRESS:
            shown = " ".join(map(str, default)) if isinstance(default, tuple) else default
            help = f"{help} (default: {shown})"
        if isinstance(default, bool):
            details.setdefault("action", argparse.BooleanOptionalAction)
        elif isinstance(default, int | float) and "action" not in details:
            details.setdefault("type", type(default))
        if "choices" not in details and details.get("action", "append") in ("append", "extend"):
            details.setdefault("metavar", _METAVARS.get(details.get("type", str), keyword.upper()))
        self._parser.add_argument(
            flag or flag_name(keyword),
            dest=f"{self._group}.{keyword}",
            default=argparse.SUPPRESS,
            help=help.replace("%", "%%"),
            **details,
        )

    def add_declared(self, *, skip: Collection[str] = (), hidden: bool = False) -> None:
        """Adds a flag for each field that the dataclass declares with `option`."""
        for keyword, (declared, _) in options_of(self._target).items():
            if keyword not in skip:
                self.add(keyword, argparse.SUPPRESS if hidden else declared.help, **_details(declared))


def given(args: argparse.Namespace, group: str) -> dict[str, Any]:
    """The keywords of a group whose flags were given."""
    prefix = f"{group}."
    return {name.removeprefix(prefix): value for name, value in vars(args).items() if name.startswith(prefix)}


def flag_name(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def number_or(kind: type, words: Collection[str]) -> Callable[[str], object]:
    """The `type` of a flag that takes a value of this kind, or one of a few words."""

    def parse(text: str) -> object:
        return text if text in words else kind(text)

    # The parser's message calls the expected value by this name.
    parse.__name__ = kind.__name__
    return parse


def file_or_name(text: str) -> Path | str:
    """The `type` of a flag that takes a file or else a name."""
    return Path(text) if Path(text).exists() else text


def _details(declared: Option) -> dict[str, Any]:
    if declared.kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    forms = [*declared.choices, *filter(None, [_METAVARS.get(declared.kind)])]
    return {"type": number_or(declared.kind, declared.choices), "metavar": "|".join(forms) or "TEXT"}
