"""Times CBS, the Bayesian HMM and least squares beside their peers, and prints the ratios.

    python benches/methods.py [cbs] [bayes] [least-squares] [--profiles NAME ...] [--threads 2]

Our times are those of the whole `pc.call`. DNAcopy's is that of `segment()` alone, and needs Rscript.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import parsicnv as pc

PROBES = 364_339


def relaid(probes, contigs):
    """The same values on so many contigs of equal size."""
    row = pl.int_range(pl.len())
    return probes.with_columns(chrom=(row * contigs // pl.len() + 1).cast(str), start=row, end=row + 1)


def one_chromosome(values):
    return relaid(pl.DataFrame({"sample": "sample", "log2": values}), 1)


def frequent_changes(size):
    rng = np.random.default_rng(0)
    levels = np.repeat(rng.choice([-1.0, 0.0, 0.6], size // 10 + 1), 10)[:size]
    return one_chromosome(levels + rng.normal(0, 0.2, size))


# Each profile, as a function of its size, and its usual size.
PROFILES = {
    "small": (lambda size: pc.simulate("tumour", size), 2_000),
    "tumour": (lambda size: pc.simulate("tumour", size), 1_000_000),
    "tiling": (lambda size: pc.simulate("tiling", size), PROBES),
    "flat": (lambda size: pc.simulate("flat", size), PROBES),
    "white": (lambda size: one_chromosome(np.random.default_rng(0).normal(0, 0.2, size)), PROBES),
    "one-chromosome": (lambda size: relaid(pc.simulate("tumour", size), 1), PROBES),
    "contigs": (lambda size: relaid(pc.simulate("tumour", size), 5_000), PROBES),
    "frequent": (frequent_changes, PROBES),
    "slope": (lambda size: one_chromosome(np.linspace(-1, 1, size)), PROBES),
    "blocks": (lambda size: one_chromosome((np.arange(size) % 100 < 12) * 1.0), PROBES),
}


def seconds(job):
    """The best of up to five runs, within about a second."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def against_dnacopy(make, size, threads):
    probes = make(size)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "probes.tsv"
        probes.select("sample", "chrom", "start", "log2").write_csv(table, separator="\t")
        command = ["Rscript", Path(__file__).with_name("dnacopy.R"), table, folder]
        peer = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    ours = seconds(lambda: pc.call(probes, pc.CBS(), threads=threads))
    return f"{ours:.4f} s, DNAcopy {peer:.3f} s: {peer / ours:.0f}x"


def against_hmmlearn(make, size, threads):
    from hmmlearn.hmm import GaussianHMM

    probes = make(size)
    model = GaussianHMM(4, implementation="scaling")
    model.startprob_, model.transmat_ = np.full(4, 0.25), np.full((4, 4), 0.01) + 0.96 * np.eye(4)
    model.means_, model.covars_ = np.array([[-1], [0], [0.5], [1.5]]), np.full((4, 1), 0.16)
    values, lengths = probes.select("log2").to_numpy(), probes["chrom"].rle().struct.field("len").to_numpy()
    peer = seconds(lambda: model.predict_proba(values, lengths.astype(int)))

    # Every sweep is kept, and the time includes preparing, the diagnostics and the frames.
    sweeps = 100
    method = pc.BayesianHMM(burn_in=0, draws=sweeps, max_sweeps=sweeps)
    ours = seconds(lambda: pc.call(probes, method, threads=threads)) / (sweeps * method.chains)
    return f"{1e3 * ours:.3f} ms a sweep of a chain, hmmlearn {1e3 * peer:.1f} ms: {peer / ours:.0f}x"


def tenfold(make, size, threads):
    small, large = (
        seconds(lambda probes=probes: pc.call(probes, pc.LeastSquares(), threads=threads))
        for probes in (make(size), make(10 * size))
    )
    return f"{small:.4f} s, ten times the probes {large:.3f} s: {large / small:.1f} times as long"


BENCHMARKS = {"cbs": against_dnacopy, "bayes": against_hmmlearn, "least-squares": tenfold}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*", default=list(BENCHMARKS))
    parser.add_argument(
        "--profiles", nargs="+", choices=PROFILES, default=["small", "tumour", "tiling", "flat"]
    )
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    for method in args.methods:
        for name in args.profiles:
            make, size = PROFILES[name]
            print(
                f"{method:14}{name:15}{size:>10,}  {BENCHMARKS[method](make, size, args.threads)}", flush=True
            )


if __name__ == "__main__":
    main()
