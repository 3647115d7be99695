"""How many threads a job gets."""

import os
import sys
from collections.abc import Callable

from parsicnv._core import Runner
from parsicnv.options import check_number

MAX_THREADS = 1024
Progress = Callable[[float], object]


def thread_count(threads: int | None) -> int:
    """By default every core that this process may use; in a `multiprocessing` worker, one."""
    if threads is not None:
        check_number("threads", threads, 1, MAX_THREADS, whole=True)
        return int(threads)
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def runner_for(threads: int | None, progress: Progress | None = None) -> Runner:
    return Runner(thread_count(threads), progress)
