"""Find DNA copy-number changes in log-ratio profiles."""

import lazy_loader

# The public names stand in __init__.pyi. Each is imported on first use, which keeps commands quick to start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
