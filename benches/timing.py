"""What the benchmark scripts share: timing jobs and processes, and printing tables."""

import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

DNACOPY = ["Rscript", Path(__file__).with_name("dnacopy.R")]

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
seconds, size, *command = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_DATA, (int(size), int(size)))
began = time.perf_counter()
process = subprocess.Popen(["timeout", "--signal=KILL", "--foreground", seconds, *command])
status = process.wait()
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""
_KILLED = 137
_MEMORY_CAP = 16 * 2**30


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes
    capped: bool
    """Whether it was stopped at its time cap."""


def best_time(job: Callable[[], object], budget: float = 0.5) -> float:
    """The least seconds of as many runs as fit in the budget, and of one at least."""
    best, deadline = math.inf, time.perf_counter() + budget
    while (began := time.perf_counter()) < deadline or best == math.inf:
        job()
        best = min(best, time.perf_counter() - began)
    return best


def best_run(
    command: Iterable[object], budget: float = 2.0, cap: float = 0, before: Callable[[], object] = str
) -> Run:
    """The fastest of as many runs of a process as fit in the budget. A `cap` of 0 seconds is none."""
    words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, (cap, _MEMORY_CAP, *command))]
    runs: list[Run] = []
    while sum(run.seconds for run in runs) < budget or not runs:
        before()
        done = subprocess.run(words, capture_output=True)
        if done.returncode and not (cap and done.returncode == _KILLED):
            sys.exit(done.stderr.decode())
        seconds, kilobytes = map(float, done.stderr.split()[-2:])
        runs.append(Run(seconds, kilobytes / 1024, done.stdout, bool(done.returncode)))
    return min(runs)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def figure(number: float) -> str:
    """To two significant digits, or whole."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"
