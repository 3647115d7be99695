"""Purity, ploidy and copy numbers beside ASCAT, and on long inputs: `python benches/alleles.py [--no-ascat]`.

ASCAT needs R and its ASCAT package. Both tools run as whole commands on the same simulated arrays.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

import parsicnv as pc
from timing import best_run, best_time, figure, header, row

PURITIES = {f"T{number}": (number + 2) / 10 for number in range(1, 7)}
SITES = 30_000
ESTIMATE = pc.Genome(purity="estimate")
# ASCAT expects an array's log-ratios to be compressed by this factor.
COMPRESSION = 0.55


def tumour(name, purity, sites, seed):
    probes = pc.simulate("tumour", sites, seed=seed, sample=name, purity=purity, alleles=True)
    return probes.filter(~pl.col("chrom").str.contains("[XY]")).with_columns(pl.col("log2") * COMPRESSION)


def measured(probes):
    return probes.select("sample", "chrom", "start", "log2", "baf", "normal_baf")


def write_for_ascat(probes, folder):
    probes = probes.with_columns(pl.col("chrom").str.strip_prefix("chr"), normal_log2=0.0)
    for column in ("log2", "baf", "normal_log2", "normal_baf"):
        table = probes.pivot("sample", index=["chrom", "start"], values=column)
        table.with_row_index("site").write_csv(folder / f"{column}.txt", separator="\t")


def report(tool, seconds, fits, truth):
    fits = fits.join(truth, on="sample")
    errors = [(fits[name] - fits[f"true_{name}"]).abs().max() for name in ("purity", "ploidy")]
    row(tool, figure(seconds), f"{fits.height} of {truth.height}", *(f"{error:.3f}" for error in errors))


def beside_ascat(folder, with_ascat):
    probes = pl.concat(
        tumour(name, purity, SITES, seed) for seed, (name, purity) in enumerate(PURITIES.items())
    )
    truth = probes.group_by("sample").agg(true_ploidy=pl.col("true_copy_number").mean())
    truth = truth.with_columns(true_purity=pl.col("sample").replace_strict(PURITIES))
    header(f"{len(PURITIES)} tumours", "seconds", "fitted", "largest error of purity", "of ploidy")

    source, out = folder / "probes.tsv", folder / "calls"
    measured(probes).write_csv(source, separator="\t", float_precision=4)
    command = [sys.executable, "-m", "parsicnv", "call", source, "--purity", "estimate", "-o", out]
    run = best_run(command, before=lambda: shutil.rmtree(out, ignore_errors=True))
    report("parsicnv", run.seconds, pc.load_result(out).samples, truth)
    if with_ascat:
        write_for_ascat(probes, folder)
        run = best_run(["Rscript", Path(__file__).with_name("ascat.R"), folder], budget=0)
        fits = pl.read_csv(
            run.output, separator=" ", has_header=False, new_columns=["sample", "purity", "ploidy"]
        )
        report("ASCAT", run.seconds, fits, truth)


def by_size():
    header("sites", "seconds with a normal", "without", "log-ratios alone, no purity")
    for sites in (100_000, 1_000_000, 2_000_000):
        paired = measured(tumour("T", 0.6, sites, 0))
        inputs = [
            (paired, ESTIMATE),
            (paired.drop("normal_baf"), ESTIMATE),
            (paired.drop("baf", "normal_baf"), None),
        ]
        seconds = [best_time(lambda one=one: pc.call(one[0], genome=one[1])) for one in inputs]
        row(f"{paired.height:,}", *map(figure, seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        beside_ascat(Path(scratch), "--no-ascat" not in sys.argv)
    by_size()
