"""The `parsicnv` process, also as `python -m parsicnv`."""

import gc
import os
import sys
from importlib import import_module

from parsicnv.cli import main


def run() -> None:
    """Runs a command, with the settings that only a process of our own may choose."""
    # Nothing here needs NumPy's threads, which would spin on a core while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Polars would keep what reading has freed for a second or two, just when calling needs the room.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:100,muzzy_decay_ms:0")
    if sys.platform == "linux":
        # Huge pages spare most of the page faults, which are an eighth of a run on a million probes.
        os.environ.setdefault("POLARS_THP", "1")
    # Imports make many objects and no garbage. Searching them, later and at exit, would slow a short run.
    gc.disable()
    import_module("parsicnv.io")
    gc.freeze()
    gc.enable()
    sys.exit(main())


if __name__ == "__main__":
    run()
