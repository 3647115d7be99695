"""Times every method and command, through Python and the command line, beside the peers that there are.

    python benches/run.py      the tumour at three sizes, the other shapes at the middle one
    python benches/run.py --sizes 1000000 --shapes tiling --only auto cbs

`python` is the function on frames in memory. `command` is the whole process from a TSV, with its peak memory.
The peers are DNAcopy and bedtools as processes; `inside` sets `python` against DNAcopy's segment() alone.
"""

import argparse
import contextlib
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import polars as pl

import parsicnv as pc
from parsicnv.methods.registry import METHOD_NAMES
from shapes import SHAPES
from timing import DNACOPY, Run, best_run, best_time, figure, header, row

SIZES = (2_000, 364_339, 10_000_000)
FEATURES, COHORT = 30_000, 20


class Case:
    """One profile and what follows from it, as frames and as files in the working directory."""

    def __init__(self, shape: str, size: int, seed: int, cap: float) -> None:
        self.size, self.cap = size, cap
        labelled = SHAPES[shape](size, seed)
        labelled.write_parquet("truth.parquet")
        self.probes = labelled.drop("truth", "level")
        self.probes.write_csv("probes.tsv", separator="\t")
        self.result = pc.call(labelled)
        pc.call_files("probes.tsv", "calls")

        sites = self.probes.gather(np.linspace(0, size - 1, FEATURES).astype(int))
        names = pl.format("F{}", pl.int_range(pl.len()))
        self.features = sites.select("chrom", "start", end=pl.col("start") + 20_000, name=names)
        self.features.write_csv("features.bed", separator="\t", include_header=False)
        self.features = self.features.with_columns(type=pl.lit("region"))
        self.result.segments.select("chrom", "start", "end", "state").write_csv(
            "segments.bed", separator="\t", include_header=False
        )
        self.cohort = pl.concat(
            self.result.segments.with_columns(sample=pl.lit(f"S{n}")) for n in range(COHORT)
        )
        self.cohort.write_csv("cohort.tsv", separator="\t")

    @cached_property
    def dnacopy(self) -> Run:
        return best_run([*DNACOPY, "probes.tsv", "dnacopy"], cap=self.cap)

    @cached_property
    def bedtools(self) -> Run:
        return best_run(
            ["bedtools", "intersect", "-wo", "-a", "segments.bed", "-b", "features.bed"], cap=self.cap
        )


def call(name: str, case: Case) -> object:
    return pc.call(case.probes, name)


def pacf(case: Case) -> object:
    return pc.pacf(case.probes, [pc.fit(case.probes, pc.PHMM(order=2))], lags=5)


# Each feature through Python, and its command.
JOBS: dict[str, tuple[Callable[[Case], object], str]] = {
    **{name: (partial(call, name), f"call probes.tsv --method {name} -o out") for name in METHOD_NAMES},
    "fit": (lambda case: pc.fit(case.probes, pc.PHMM()), "fit probes.tsv --method phmm -o out/model.json"),
    "sweep": (
        lambda case: pc.sweep(case.probes, (1, 2, 3), (-5, -50), 1),
        "sweep probes.tsv --orders 1 2 3 --log-phis -5 -50 --restarts 1",
    ),
    "pacf": (pacf, "pacf probes.tsv --orders 2 --lags 5"),
    "export": (lambda case: pc.export(case.result, "out/calls.vcf"), "export calls -o out/calls.vcf"),
    "plot": (lambda case: pc.plot.save(pc.plot.genome(case.result), "out/a.png"), "plot calls -o out/a.png"),
    "report": (lambda case: pc.report(case.result, "out/a.html"), "report calls -o out/a.html"),
    "annotate": (
        lambda case: pc.annotate(case.result.segments, case.features),
        "annotate segments.bed --neutral --features features.bed",
    ),
    "enrich": (lambda case: pc.enrich(case.result, case.features), "enrich calls --features features.bed"),
    "evaluate": (lambda case: pc.evaluate(case.result), "evaluate calls --truth truth.parquet"),
    "compare": (lambda case: pc.compare(case.result, case.result), "compare calls calls"),
    "frequency": (lambda case: pc.frequency(case.cohort), "frequency cohort.tsv"),
    "simulate": (
        lambda case: pc.simulate("tumour", case.size),
        "simulate tumour --probes {size} -o out/a.tsv",
    ),
}


def measure(name: str, case: Case) -> list[str]:
    job, command = JOBS[name]
    python = best_time(partial(job, case))
    clear = partial(shutil.rmtree, "out", ignore_errors=True)
    ours = best_run(["parsicnv", *command.format(size=case.size).split()], before=clear)
    cells = [name, figure(python), figure(ours.seconds), figure(ours.megabytes), "", "", ""]
    if peer := case.dnacopy if name in METHOD_NAMES else case.bedtools if name == "annotate" else None:
        over = ">" * peer.capped
        inside = float(peer.output) if name in METHOD_NAMES and not peer.capped else peer.seconds
        cells[4:] = (
            over + figure(number) for number in (peer.seconds, peer.seconds / ours.seconds, inside / python)
        )
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cap", type=float, default=60, help="the seconds after which a peer is stopped")
    args = parser.parse_args()
    header("shape", "probes", "job", "python, s", "command, s", "MB", "peer, s", "ratio", "inside")
    for shape in args.shapes:
        for size in args.sizes or (SIZES if shape == "tumour" else SIZES[1:2]):
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                case = Case(shape, size, args.seed, args.cap)
                for name in args.only:
                    row(shape, f"{size:,}", *measure(name, case))


if __name__ == "__main__":
    main()
