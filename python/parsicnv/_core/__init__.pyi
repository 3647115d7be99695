# The extension module is flat. Its types stand in one file for each file of python/bindings/src.
from .alleles import *
from .auto import *
from .bayes import *
from .changepoint import *
from .coverage import *
from .hmm import *
from .normalize import *
from .runner import *
from .sample import *

__version__: str
