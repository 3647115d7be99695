"""Times `read_probes` beside a bare `pl.read_csv` that is given the right options, and measures its memory.

python benches/reading.py [long] [wide] [small] [memory]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import parsicnv as pc

# The peak of the memory that the process owns: the file's own pages, which Polars maps, do not count.
MEMORY = """
import re, sys, threading, time
from parsicnv.io import read_probes

def owned():
    return int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024

def watch():
    while True:
        peaks.append(owned())
        time.sleep(0.005)

peaks = [owned()]
threading.Thread(target=watch, daemon=True).start()
frame = read_probes(sys.argv[1])
size = sum(16 if dtype.to_python() is str else 8 for dtype in frame.dtypes) * frame.height / 2**20
peak = max(*peaks, owned()) - peaks[0]
print(f"{frame.height:,} rows: peak {peak:,.0f} MiB, frame {size:,.0f} MiB, ratio {peak / size:.2f}")
"""


def profile(probes):
    frame = pc.simulate("tumour", probes, seed=1).select(
        "sample", "chrom", "start", "end", pl.col("log2").round(4)
    )
    return frame.with_columns(pl.when(pl.int_range(pl.len()) % 50 != 7).then("log2"))


def race(label, path, repeats=7, **options):
    """Takes turns, so that both see the same machine, and keeps the best times."""
    readers = (lambda: pc.read_probes(path), lambda: pl.read_csv(path, **options))
    times = np.empty((repeats, 2))
    for turn in np.ndindex(times.shape):
        start = time.perf_counter()
        readers[turn[1]]()
        times[turn] = time.perf_counter() - start
    ours, bare = 1000 * times.min(axis=0)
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
    frame.drop("sample", "end").rename({"start": "position"}).write_csv(path)
    race("three columns", path, schema_overrides=text)


def wide(folder):
    places = profile(44_000).select("chrom", "start", "end")
    for samples in (50, 125, 250, 500):
        values = np.random.default_rng(samples).normal(0, 0.2, (places.height, samples)).round(4)
        places.hstack(pl.DataFrame(values)).write_csv(path := folder / "wide.csv")
        race(f"{samples} samples by 44,000 probes", path, 3, schema_overrides={"chrom": pl.String})


def small(folder):
    for probes in (2_000, 44_000):
        profile(probes).write_csv(path := folder / "small.csv")
        race(f"{probes:,} probes", path, 30, schema_overrides={"chrom": pl.String})


def memory(folder):
    one = profile(1_000_000)
    with (path := folder / "large.tsv").open("wb") as file:
        for sample in range(30):
            part = one.with_columns(sample=pl.lit(f"S{sample}"))
            part.write_csv(file, separator="\t", include_header=not sample)
    subprocess.run([sys.executable, "-c", MEMORY, path], check=True)


if __name__ == "__main__":
    benches = {bench.__name__: bench for bench in (long, wide, small, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(benches))
    names = parser.parse_args().names
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or benches:
            benches[name](Path(scratch))
