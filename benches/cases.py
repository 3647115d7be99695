"""The inputs of the benchmarks, as frames and as files in the working directory, made on first use."""

import subprocess
from functools import cached_property

import numpy as np
import polars as pl

import parsicnv as pc
from shapes import SHAPES

GENES = 20_000
PROBES_PER_COHORT_SAMPLE, READS_PER_PROBE, PROBES_PER_BIN, NORMALS = 1_000, 4, 10, 20


def write_tsv(frame: pl.DataFrame, path: str, *, header: bool = True) -> pl.DataFrame:
    frame.write_csv(path, separator="\t", include_header=header)
    return frame


class Case:
    """Every input grows with `size`, the number of probes in the main profile."""

    def __init__(self, shape: str, size: int, seed: int) -> None:
        self.size, self.seed = size, seed
        labelled = SHAPES[shape](size, seed)
        labelled.write_parquet("truth.parquet")
        self.probes = write_tsv(labelled.drop("truth", "level"), "probes.tsv")
        self.result = pc.call(labelled)
        pc.call_files("probes.tsv", "calls")

    @cached_property
    def genes(self) -> pl.DataFrame:
        sites = self.probes.gather(np.linspace(0, self.size - 1, GENES).astype(int))
        names = pl.format("G{}", pl.int_range(pl.len()))
        genes = sites.select("chrom", "start", end=pl.col("start") + 20_000, name=names)
        return write_tsv(genes, "genes.bed", header=False).with_columns(type=pl.lit("region"))

    @cached_property
    def cohort(self) -> pl.DataFrame:
        """The segments of many samples: twenty different tumours, repeated under other names."""
        tumours = pc.call(pc.simulate("cohort", 10_000, seed=self.seed)).segments.partition_by("sample")
        numbers = range(max(self.size // PROBES_PER_COHORT_SAMPLE, 2))
        cohort = pl.concat(tumours[n % len(tumours)].with_columns(sample=pl.lit(f"S{n}")) for n in numbers)
        return write_tsv(cohort.rechunk(), "cohort.tsv")

    @cached_property
    def regions(self) -> pl.DataFrame:
        """A twentieth of the cohort's segments, each of which holds some hundreds of genes."""
        regions = self.cohort.select("chrom", "start", "end", "state").gather_every(20)
        return write_tsv(regions, "segments.bed", header=False)

    @cached_property
    def sheet(self) -> pl.DataFrame:
        samples = self.cohort.select(pl.col("sample").unique(maintain_order=True))
        return write_tsv(samples.with_columns(group=pl.int_range(pl.len()) % 2), "sheet.tsv")

    @cached_property
    def trio(self) -> tuple[pc.Result, pl.DataFrame]:
        result = pc.call(pc.simulate("trio", self.size, seed=self.seed))
        result.save("trio")
        pedigree = pl.DataFrame({"family": 1, "sample": "child", "father": "father", "mother": "mother"})
        return result, write_tsv(pedigree.with_columns(sex=0, affected=2), "trio.ped", header=False)

    @cached_property
    def alleles(self) -> pl.DataFrame:
        tumour = pc.simulate("tumour", self.size, seed=self.seed, alleles=True)
        return write_tsv(tumour.select("chrom", "start", "end", "log2", "baf", "normal_baf"), "alleles.tsv")

    @cached_property
    def reads(self) -> str:
        pc.simulate_reads("reads", reads=READS_PER_PROBE * self.size, normals=0, seed=self.seed)
        subprocess.run(["samtools", "index", "reads/tumour.bam"], check=True)
        return "reads/tumour.bam"

    @cached_property
    def normals(self) -> pl.DataFrame:
        """Counts whose bins are captured very unevenly."""
        bins = self.probes.gather_every(PROBES_PER_BIN).select("chrom", "start", "end")
        rng = np.random.default_rng(self.seed)
        expected, gc = rng.lognormal(5, 0.6, bins.height), rng.uniform(0.3, 0.7, bins.height).round(3)
        normals = (
            bins.with_columns(
                sample=pl.lit(f"N{n}"), gc=gc, count=rng.poisson(expected * rng.uniform(0.5, 2))
            )
            for n in range(NORMALS)
        )
        return write_tsv(pl.concat(normals), "normals.tsv")
