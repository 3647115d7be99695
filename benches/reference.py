"""Times making a reference and normalising a sample, from a panel to 200 exomes.

python benches/reference.py [BINS NORMALS]
"""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np
import polars as pl

import parsicnv as pc
from timing import best_time, figure, header, row

SIZES = [(1_500, 50), (20_000, 20), (200_000, 200)]


def exomes(bins: int, count: int) -> Iterator[pl.DataFrame]:
    """Samples of both sexes, each with its own depth, GC bias and mix of five shared patterns."""
    rng = np.random.default_rng(1)
    chroms = np.array([*map(str, range(1, 23)), "X"])[np.arange(bins) * 23 // bins]
    starts, gc = 10_000 * np.arange(bins), rng.beta(12, 14, bins)
    sizes = rng.integers(80, 400, bins)
    places = pl.DataFrame({"chrom": chroms, "start": starts, "end": starts + sizes, "gc": gc})
    efficiency, patterns = np.log(sizes) + rng.normal(0, 0.4, bins), rng.normal(0, 0.06, (5, bins))
    on_x = chroms == "X"
    for number in range(count):
        bias = rng.normal(size=5) @ patterns - ((gc - rng.uniform(0.4, 0.55)) / 0.25) ** 2
        expected = rng.uniform(0.5, 1.5) * np.exp(efficiency + bias) / (1 + on_x * (number % 2))
        yield places.with_columns(sample=pl.lit(f"s{number}"), count=rng.poisson(expected))


def measure(bins: int, count: int) -> None:
    sample, *normals = exomes(bins, count + 1)
    began = time.perf_counter()
    reference = pc.Reference.fit(normals)
    seconds = time.perf_counter() - began
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    alone = best_time(lambda: pc.normalize(sample), 0.2)
    compared = best_time(lambda: pc.normalize(sample, reference), 0.2)
    row(f"{bins:,}", count, *map(figure, (seconds, megabytes, 1000 * compared, 1000 * alone)))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(*map(int, sys.argv[1:]))
    else:
        header("bins", "normals", "reference, s", "peak MB", "a sample, ms", "without a reference, ms")
        # Each size has a process of its own, so that its peak memory is its own.
        for size in SIZES:
            subprocess.run([sys.executable, __file__, *map(str, size)], check=True)
