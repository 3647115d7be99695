"""Times the genome plot against calling, and measures a cohort's report.

python benches/plots.py [genome] [large] [report] [cohort]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import parsicnv as pc
from timing import best_run, best_time


def compare(name: str, probes: pl.DataFrame, folder: Path) -> None:
    result = pc.call(probes)
    calling = best_time(lambda: pc.call(probes))
    print(f"{name}: call {calling:.2f} s", end="")
    for image in (folder / f"genome.{kind}" for kind in ("png", "svg", "pdf")):
        drawing = best_time(lambda image=image: pc.plot.save(pc.plot.genome(result), image))
        print(f"; {image.suffix} {drawing / calling:.2f}x, {image.stat().st_size / 1e3:.0f} kB", end="")
    print()


def genome(folder: Path) -> None:
    few = pl.DataFrame({"chrom": range(1, 23), "start": 1000, "log2": 0.0})
    least = best_time(lambda: pc.plot.save(pc.plot.genome(few), folder / "genome.png"))
    print(f"matplotlib's share, with one probe a chromosome: {least:.3f} s")
    for kind in ("tumour", "flat", "tiling"):
        compare(f"{kind}, 1,000,000", pc.simulate(kind, 1_000_000, seed=7), folder)
    probes, row = pc.simulate("tumour", 1_000_000, seed=7).drop("truth", "level"), pl.int_range(pl.len())
    contigs = probes.with_columns(chrom=pl.format("contig{}", row // 200), start=row % 200 * 1000).drop("end")
    compare("5,000 contigs", contigs, folder)
    probes.write_csv(folder / "probes.tsv", separator="\t")
    calls = folder / "calls"
    command = ["parsicnv", "call", folder / "probes.tsv", "-o", calls]
    calling = best_run(command, before=lambda: shutil.rmtree(calls, ignore_errors=True)).seconds
    drawing = best_run(["parsicnv", "plot", calls, "-o", folder / "genome.png"]).seconds
    print(f"commands: call {calling:.2f} s; plot {drawing:.2f} s, {drawing / calling:.2f}x")


def large(folder: Path) -> None:
    compare("tumour, 10,000,000", pc.simulate("tumour", 10_000_000, seed=7), folder)


def report(folder: Path) -> None:
    """The worst case for its size: no two samples share their probes' positions."""
    rng = np.random.default_rng(7)
    for kind in ("tumour", "tiling"):
        samples = (pc.simulate(kind, 44_000, seed=seed) for seed in range(100))
        starts = (pl.Series(rng.integers(1, 140_000, 44_000)).cum_sum() for _ in range(100))
        moved = (one.with_columns(start=at, end=at + 60) for one, at in zip(samples, starts, strict=True))
        result, page = pc.call(pl.concat(moved)), folder / "report.html"
        writing = best_time(lambda result=result, page=page: pc.report(result, page))
        print(f"report, 100 {kind} samples of 44,000: {page.stat().st_size / 1e6:.1f} MB, {writing:.1f} s")


def cohort(folder: Path) -> None:
    """500 tumours on one array, whose probes name 2,000 genes."""
    probes = pc.simulate("cohort", 20_000, samples=500)
    sheet = probes.select("sample", "group").unique()
    named = probes.select(
        pl.col("^(sample|chrom|start|end|log2)$"),
        gene=pl.format("G{}", pl.int_range(pl.len()) % 20_000 // 10),
    )
    result, page, image = pc.call(named), folder / "report.html", folder / "cohort.png"
    jobs = {
        "report": (lambda: pc.report(result, page), page),
        "heat map": (lambda: pc.plot.save(pc.plot.heatmap(result, sample_sheet=sheet), image), image),
        "frequency": (lambda: pc.plot.save(pc.plot.frequency(result), image), image),
    }
    for name, (job, path) in jobs.items():
        print(f"{name}, 500 samples of 20,000: {best_time(job):.1f} s, {path.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (genome, large, report, cohort)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](Path(scratch))
