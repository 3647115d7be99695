"""How results and models show in a notebook."""

from collections.abc import Callable
from typing import ClassVar


class Displayable:
    """An object that a notebook shows as HTML.

    The HTML comes from the plots and the report, which lie above results and models. So the package hands in
    `to_html` when it is imported, and no import points upwards.
    """

    to_html: ClassVar[Callable[[object], str]]

    def _repr_html_(self) -> str:
        return Displayable.to_html(self)
