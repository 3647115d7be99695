"""Times `annotate` beside `bedtools intersect`, and `enrich` beside the calling that it follows.

python benches/analysis.py annotate [SCALE]
python benches/analysis.py enrich FOLDER     # with TAIR10's transposons, genes and GO-slim terms
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import parsicnv as pc
from timing import best_run, best_time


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
        a, b = Path(scratch, "segments.bed"), Path(scratch, "features.bed")
        for frame, path in ((segments, a), (features, b)):
            frame.write_csv(path, separator="\t", include_header=False)
        theirs, their_peak, listed, _ = best_run(["bedtools", "intersect", "-wo", "-a", a, "-b", b])
        ours, peak, annotated, _ = best_run(["parsicnv", "annotate", a, "--features", b])
        if (pairs := listed.count(b"\n")) != annotated.count(b"\n") - 1:
            sys.exit("the two found different numbers of pairs")
        from_files = best_time(lambda: pc.annotate(pc.read_segments(a), pc.read_features(b)))
    on_frames = best_time(lambda: pc.annotate(segments, features))
    print(f"{segments.height:,} segments, {features.height:,} features, {pairs:,} pairs")
    print(f"bedtools intersect     {theirs:.3f} s  {their_peak:.0f} MB")
    print(f"parsicnv annotate      {ours:.3f} s  {peak:.0f} MB  {theirs / ours:.1f} times as fast")
    for label, seconds in (("pc.annotate from files", from_files), ("pc.annotate on frames ", on_frames)):
        print(f"{label} {seconds:.3f} s  {theirs / seconds:.1f} times as fast")


def enrich(folder: Path) -> None:
    probes = pc.simulate("tiling")
    result, calling = pc.call(probes), best_time(lambda: pc.call(probes))
    transposons = pc.read_features(folder / "TAIR10_Transposable_Elements.txt.gz")
    genes = pc.read_features(folder / "TAIR10_genes.gff3.gz")
    tests = {
        "superfamilies": (transposons,),
        "categories": (pl.concat([genes, transposons], how="diagonal"),),
        "terms": (genes, pc.read_terms(folder / "TAIR10_goslim.tsv.gz")),
    }
    print(f"calling        {calling:.3f} s")
    for label, arguments in tests.items():
        seconds = best_time(lambda arguments=arguments: pc.enrich(result, *arguments))
        print(f"{label:<14} {seconds:.3f} s  {seconds / calling:.2f} of calling")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["annotate", *scale]:
            annotate(int(*scale or [1]))
        case ["enrich", folder]:
            enrich(Path(folder))
        case _:
            sys.exit(__doc__)
