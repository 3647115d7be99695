"""The `parsicnv` process, also as `python -m parsicnv`."""

import gc
import os
import sys

from parsicnv.cli import main


def run() -> None:
    """Runs a command, with the settings that only a process of our own may choose."""
    # Nothing here needs NumPy's threads, which would spin on a core while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage: searching them, now and at exit, takes a fifth of a short run.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    run()
