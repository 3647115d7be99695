"""The `parsicnv` process, also as `python -m parsicnv`."""

import gc
import os
from importlib import import_module

from parsicnv.cli import main


def run() -> None:
    """Runs a command, with the settings that only a process of our own may choose."""
    # Nothing here needs NumPy's threads, which would spin on a core while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Polars would keep what reading has freed for a second or two, just when calling needs the room.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:100,muzzy_decay_ms:0")
    # Imports make many objects and no garbage. Searching them again and again would slow a short run.
    gc.disable()
    import_module("parsicnv.io")
    gc.freeze()
    gc.enable()
    # All output is written by then, and taking the interpreter apart would add a tenth to a short run.
    os._exit(main())


if __name__ == "__main__":
    run()
