"""How many threads a job gets."""

import os
import sys
from collections.abc import Callable

from parsicnv._core import Runner
from parsicnv.options import check_number

MAX_THREADS = 1024
Progress = Callable[[float], object]


def thread_count(threads: int | None) -> int:
    """By default RAYON_NUM_THREADS; else one in a `multiprocessing` worker; else every core that may be used."""
    if threads is not None:
        check_number("threads", threads, 1, MAX_THREADS, whole=True)
        return int(threads)
    if (stated := os.environ.get("RAYON_NUM_THREADS", "")).isdecimal() and int(stated):
        return min(int(stated), MAX_THREADS)
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def runner_for(threads: int | None, progress: Progress | None = None) -> Runner:
    return Runner(thread_count(threads), progress)
