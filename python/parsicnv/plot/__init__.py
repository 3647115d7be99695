"""Plots on matplotlib. Each draws on `ax`, or else on a figure of its own, and returns the axes.

A plot of several panels divides the room of `ax`, which becomes its main panel.
"""

import lazy_loader

# The plots stand in __init__.pyi and load on first use. So the report, which shares this package's colours,
# scales and places, does not load matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
