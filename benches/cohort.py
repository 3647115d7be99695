"""Times `parsicnv call` on cohorts of 44,000 probes a sample, beside DNAcopy on the smaller one.

python benches/cohort.py
"""

import contextlib
import shutil
import tempfile
from functools import partial

import polars as pl

import parsicnv as pc
from timing import DNACOPY, best_run, figure, header, row

SMALL, LARGE = 50, 500


def main() -> None:
    samples = [pc.simulate("tumour", 44_000, seed=seed).drop("truth", "level") for seed in range(LARGE)]
    for number, probes in enumerate(samples):
        probes.write_csv(f"{number}.tsv", separator="\t")
    pl.concat(samples[:SMALL]).write_csv("together.tsv", separator="\t")
    peer = best_run([*DNACOPY, "together.tsv", "dnacopy"]).seconds / SMALL
    header("files", "seconds", "MB", "DNAcopy, s", "ratio")
    for count in (SMALL, LARGE):
        command = ["parsicnv", "call", *(f"{number}.tsv" for number in range(count)), "-o", "calls"]
        ours = best_run(command, before=partial(shutil.rmtree, "calls", ignore_errors=True))
        row(count, *map(figure, (ours.seconds, ours.megabytes, peer * count, peer * count / ours.seconds)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main()
