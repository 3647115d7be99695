"""The `parsicnv` process, also as `python -m parsicnv`."""

import gc
import os

from parsicnv.cli import main

# Python looks for garbage after every 700 new objects. Imports make some 200,000 and no garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 300_000


def run() -> None:
    """Runs a command, with the settings that only a process of our own may choose."""
    # Nothing here needs NumPy's threads, which would spin on a core while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Polars would keep what reading has freed for a second or two, just when calling needs the room.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:100,muzzy_decay_ms:0")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # All output is written by then, and taking the interpreter apart would add a tenth to a short run.
    os._exit(main())


if __name__ == "__main__":
    run()
