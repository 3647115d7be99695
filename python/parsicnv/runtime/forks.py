"""A forked process inherits Polars' thread pool without its threads, and would wait for them for ever."""

import os
import sys
import threading
from functools import cache

import polars as pl

_PATIENCE = 5.0


def in_worker() -> bool:
    """Whether `multiprocessing` started this process."""
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.parent_process())


def refuse_dead_pool() -> None:
    if in_worker() and not _pool_answers(os.getpid()):
        raise RuntimeError(
            "Polars cannot run in a process that was forked after it had been used; "
            'start the workers with multiprocessing.get_context("spawn")'
        )


@cache
def _pool_answers(process: int) -> bool:
    query = pl.LazyFrame({"a": [2, 1], "b": [process] * 2}).sort("a", "b")
    trial = threading.Thread(target=query.collect, daemon=True)
    trial.start()
    trial.join(_PATIENCE)
    return not trial.is_alive()
