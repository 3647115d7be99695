"""How many threads a job gets, and how several jobs share them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from parsicnv._core import Runner
from parsicnv.options import check_number
from parsicnv.runtime.forks import in_worker

MAX_THREADS = 1024
type Progress = Callable[[float], object]

# Small samples leave cores idle in their serial parts, so several run at once: up to this many probes in all,
# and no more than the GIL lets through.
_PROBES_AT_ONCE = 2_000_000
_JOBS_AT_ONCE = 8


def thread_count(threads: int | None) -> int:
    """By default RAYON_NUM_THREADS; else one in a `multiprocessing` worker; else every usable core."""
    if threads is not None:
        check_number("threads", threads, 1, MAX_THREADS, whole=True)
        return int(threads)
    if (stated := os.environ.get("RAYON_NUM_THREADS", "")).isdecimal() and int(stated):
        return min(int(stated), MAX_THREADS)
    if in_worker():
        return 1
    return os.process_cpu_count() or 1


def runner_for(threads: int | None, progress: Progress | None = None) -> Runner:
    return Runner(thread_count(threads), progress)


def run_each[Item, Outcome](
    job: Callable[[Item, Progress], Outcome],
    items: Sequence[Item],
    most_probes: int,
    threads: int | None,
    progress: Progress | None,
) -> list[Outcome]:
    """The job's outcome for each item. The first error, or Ctrl-C, stops all through their `progress`."""
    shares = dict.fromkeys(range(len(items)), 0.0)
    done, stopped = 0.0, False

    def report(number: int, share: float) -> None:
        nonlocal done
        if stopped:
            raise KeyboardInterrupt
        done, shares[number] = done + max(share - shares[number], 0), max(share, shares[number])
        if progress:
            progress(min(done / len(items), 1.0))

    def run(number: int) -> Outcome:
        outcome = job(items[number], partial(report, number))
        report(number, 1.0)
        return outcome

    at_once = min(thread_count(threads), len(items), _JOBS_AT_ONCE, _PROBES_AT_ONCE // max(most_probes, 1))
    if at_once <= 1:
        return list(map(run, shares))
    pool = ThreadPoolExecutor(at_once)
    try:
        return list(map(outcome_of, [pool.submit(run, number) for number in shares]))
    finally:
        stopped = True
        pool.shutdown(cancel_futures=True)


def outcome_of[Outcome](future: Future[Outcome]) -> Outcome:
    """Waits in short spells: under Polars' signal handler, Ctrl-C does not end a plain wait."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=0.1)
    return future.result()
