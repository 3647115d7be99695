"""Times the genome plot against calling, and measures a cohort's report.

python benches/plots.py [genome] [large] [report]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import parsicnv as pc


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "parsicnv", *map(str, arguments)], check=True, capture_output=True)


def compare(name: str, probes: pl.DataFrame, folder: Path, repeats: int = 3) -> None:
    result = pc.call(probes)
    calling = seconds(lambda: pc.call(probes), repeats)
    print(f"{name}: call {calling:.2f} s", end="")
    for image in (folder / f"genome.{kind}" for kind in ("png", "svg", "pdf")):
        drawing = seconds(lambda image=image: pc.plot.save(pc.plot.genome(result), image), repeats)
        print(f"; {image.suffix} {drawing / calling:.2f}x, {image.stat().st_size / 1e3:.0f} kB", end="")
    print()


def genome(folder: Path) -> None:
    few = pl.DataFrame({"chrom": range(1, 23), "start": 1000, "log2": 0.0})
    least = seconds(lambda: pc.plot.save(pc.plot.genome(few), folder / "genome.png"))
    print(f"matplotlib's share, with one probe a chromosome: {least:.3f} s")
    for kind in ("tumour", "flat", "tiling"):
        compare(f"{kind}, 1,000,000", pc.simulate(kind, 1_000_000, seed=7), folder)
    probes, row = pc.simulate("tumour", 1_000_000, seed=7).drop("truth", "level"), pl.int_range(pl.len())
    contigs = probes.with_columns(chrom=pl.format("contig{}", row // 200), start=row % 200 * 1000).drop("end")
    compare("5,000 contigs", contigs, folder)
    probes.write_csv(folder / "probes.tsv", separator="\t")
    outputs = (folder / f"run{number}" for number in range(3))
    calling = seconds(lambda: command("call", folder / "probes.tsv", "-o", next(outputs)))
    drawing = seconds(lambda: command("plot", folder / "run0", "-o", folder / "genome.png"))
    print(f"commands: call {calling:.2f} s; plot {drawing:.2f} s, {drawing / calling:.2f}x")


def large(folder: Path) -> None:
    compare("tumour, 10,000,000", pc.simulate("tumour", 10_000_000, seed=7), folder, repeats=1)


def report(folder: Path) -> None:
    """The worst case for its size: no two samples share their probes' positions."""
    rng = np.random.default_rng(7)
    for kind in ("tumour", "tiling"):
        samples = (pc.simulate(kind, 44_000, seed=seed) for seed in range(100))
        starts = (pl.Series(rng.integers(1, 140_000, 44_000)).cum_sum() for _ in range(100))
        moved = (one.with_columns(start=at, end=at + 60) for one, at in zip(samples, starts, strict=True))
        result, page = pc.call(pl.concat(moved)), folder / "report.html"
        writing = seconds(lambda result=result, page=page: pc.report(result, page), repeats=1)
        print(f"report, 100 {kind} samples of 44,000: {page.stat().st_size / 1e6:.1f} MB, {writing:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (genome, large, report)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(scratch))
