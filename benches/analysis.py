"""Times `annotate` beside `bedtools intersect`, and `enrich` beside the calling that it follows.

python benches/analysis.py annotate [SCALE]
python benches/analysis.py enrich FOLDER     # with TAIR10's transposons, genes and GO-slim terms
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

# A child's peak starts at its parent's, so a small process stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def best(work: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def process(command: list[object], output: Path) -> tuple[float, float]:
    """The best seconds and the peak megabytes of a command."""
    words = list(map(str, command))

    def run(*before: str) -> bytes:
        with output.open("wb") as file:
            return subprocess.run([*before, *words], stdout=file, stderr=subprocess.PIPE, check=True).stderr

    return best(run), int(run(sys.executable, "-c", PEAK).split()[-1]) / 1024


def regions(count: int, mean_length: int, scale: int, seed: int) -> pl.DataFrame:
    """On a genome that grows with the scale, so that the pairs grow as the inputs do."""
    rng = np.random.default_rng(seed)
    start = rng.integers(130_000_000, size=count * scale)
    chrom = pl.Series(rng.integers(1, 1 + 23 * scale, len(start))).cast(pl.String)
    end = start + rng.geometric(1 / mean_length, len(start))
    frame = pl.DataFrame({"chrom": "chr" + chrom, "start": start, "end": end}).sort("chrom", "start")
    return frame.with_columns(name="n" + pl.int_range(pl.len()).cast(pl.String))


def annotate(scale: int) -> None:
    segments = regions(20_000, 150_000, scale, 1).select(pl.exclude("name"), state=pl.lit("loss"))
    features = regions(300_000, 10_000, scale, 2)
    with tempfile.TemporaryDirectory() as scratch:
        a, b, out = (Path(scratch, name) for name in ("segments.bed", "features.bed", "out"))
        for frame, path in ((segments, a), (features, b)):
            frame.write_csv(path, separator="\t", include_header=False)
        theirs, their_peak = process(["bedtools", "intersect", "-wo", "-a", a, "-b", b], out)
        pairs = out.read_bytes().count(b"\n")
        ours, peak = process(["parsicnv", "annotate", a, "--features", b], out)
        if out.read_bytes().count(b"\n") != pairs + 1:
            sys.exit("the two found different numbers of pairs")
        from_files = best(lambda: pc.annotate(pc.read_segments(a), pc.read_features(b)))
    on_frames = best(lambda: pc.annotate(segments, features))
    print(f"{segments.height:,} segments, {features.height:,} features, {pairs:,} pairs")
    print(f"bedtools intersect     {theirs:.3f} s  {their_peak:.0f} MB")
    print(f"parsicnv annotate      {ours:.3f} s  {peak:.0f} MB  {theirs / ours:.1f} times as fast")
    for label, seconds in (("pc.annotate from files", from_files), ("pc.annotate on frames ", on_frames)):
        print(f"{label} {seconds:.3f} s  {theirs / seconds:.1f} times as fast")


def enrich(folder: Path) -> None:
    probes = pc.simulate("tiling")
    result, calling = pc.call(probes), best(lambda: pc.call(probes))
    transposons = pc.read_features(folder / "TAIR10_Transposable_Elements.txt.gz")
    genes = pc.read_features(folder / "TAIR10_genes.gff3.gz")
    tests = {
        "superfamilies": (transposons,),
        "categories": (pl.concat([genes, transposons], how="diagonal"),),
        "terms": (genes, pc.read_terms(folder / "TAIR10_goslim.tsv.gz")),
    }
    print(f"calling        {calling:.3f} s")
    for label, arguments in tests.items():
        seconds = best(lambda arguments=arguments: pc.enrich(result, *arguments))
        print(f"{label:<14} {seconds:.3f} s  {seconds / calling:.2f} of calling")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["annotate", *scale]:
            annotate(int(*scale or [1]))
        case ["enrich", folder]:
            enrich(Path(folder))
        case _:
            sys.exit(__doc__)
