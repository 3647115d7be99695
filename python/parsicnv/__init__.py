"""Find DNA copy-number changes in arrays and sequencing data."""

import lazy_loader

from parsicnv.display import Displayable

# The public names stand in __init__.pyi. Each is imported on first use, which keeps commands quick to start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _notebook_html(shown: object) -> str:
    from parsicnv.reporting.notebook import notebook_html

    return notebook_html(shown)


Displayable.to_html = _notebook_html
