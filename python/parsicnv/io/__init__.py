"""Reading and writing the files of other tools."""

import lazy_loader

# The names stand in __init__.pyi. A command loads only the readers and writers that it uses.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
