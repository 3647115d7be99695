"""Times `read_probes` beside a bare `pl.read_csv` that is given the right options.

python benches/reading.py [long] [wide] [small]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import parsicnv as pc
from timing import best_time


def profile(probes):
    frame = pc.simulate("tumour", probes, seed=1).select(
        "sample", "chrom", "start", "end", pl.col("log2").round(4)
    )
    return frame.with_columns(pl.when(pl.int_range(pl.len()) % 50 != 7).then("log2"))


def race(label, path, **options):
    ours = 1000 * best_time(lambda: pc.read_probes(path))
    bare = 1000 * best_time(lambda: pl.read_csv(path, **options))
    print(f"{label:<34}{ours:9.1f} ms   read_csv {bare:9.1f} ms   ratio {ours / bare:.2f}")


def long(folder):
    frame = profile(1_000_000)
    styles = {
        "tabs": ({"separator": "\t"}, ""),
        "commas, NA": ({"separator": ","}, "NA"),
        "semicolons, decimal commas, #N/A": ({"separator": ";", "decimal_comma": True}, "#N/A"),
    }
    text = {"chrom": pl.String}
    for label, (style, missing) in styles.items():
        frame.write_csv(path := folder / "long.txt", null_value=missing, **style)
        race(label, path, null_values=missing or None, schema_overrides=text, **style)
    frame.sample(fraction=1, shuffle=True, seed=1).write_csv(path)
    race("commas, shuffled", path, schema_overrides=text)
    rng = np.random.default_rng(1)
    shares = {name: rng.random(frame.height).round(3) for name in ("gc", "mappability", "baf")}
    signals = frame.with_columns(gene=pl.lit("ABC1"), depth=30 + pl.col("log2"), **shares)
    signals.write_csv(path)
    race("with gene and four signals", path, schema_overrides=text)
    signals.select("sample", "chrom", "start", "end", "gc", count=rng.poisson(200, frame.height)).write_csv(
        path
    )
    race("counts with GC", path, schema_overrides=text)
    frame.write_csv(packed := folder / "long.csv.gz", compression="gzip")
    race("gzipped", packed, schema_overrides=text)
    frame.drop("sample", "end").rename({"start": "position"}).write_csv(path)
    race("three columns", path, schema_overrides=text)


def wide(folder):
    places = profile(44_000).select("chrom", "start", "end")
    for samples in (50, 125, 250, 500):
        values = np.random.default_rng(samples).normal(0, 0.2, (places.height, samples)).round(4)
        places.hstack(pl.DataFrame(values)).write_csv(path := folder / "wide.csv")
        race(f"{samples} samples by 44,000 probes", path, schema_overrides={"chrom": pl.String})


def small(folder):
    for probes in (2_000, 44_000):
        profile(probes).write_csv(path := folder / "small.csv")
        race(f"{probes:,} probes", path, schema_overrides={"chrom": pl.String})


if __name__ == "__main__":
    benches = {bench.__name__: bench for bench in (long, wide, small)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benches))
    names = parser.parse_args().names
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or benches:
            benches[name](Path(scratch))
