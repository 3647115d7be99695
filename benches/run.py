"""Times every feature through Python and as a command, beside the peers that there are.

    python benches/run.py
    python benches/run.py --size 20000 --shape tiling --only auto cbs

`Python` is the function on frames in memory, and `growth` is how many times as long it takes as on a tenth of
the input. `command` is the whole process from files, with its peak memory. `ratio` is the peer's whole
process over that. The peers are Rscript with DNAcopy, CNVkit, mosdepth and bedtools.
"""

import argparse
import contextlib
import shlex
import shutil
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import parsicnv as pc
from cases import Case
from parsicnv.methods.registry import METHOD_NAMES
from shapes import SHAPES
from timing import DNACOPY, best_run, best_time, figure, header, row

FASTA = "reads/genome.fa"
PEERS = {
    "DNAcopy": [*DNACOPY, "probes.tsv", "dnacopy"],
    "mosdepth": shlex.split("mosdepth -t 2 -n -x -Q 20 --by 1000 mosdepth reads/tumour.bam"),
    "CNVkit": shlex.split(
        f"cnvkit.py batch reads/tumour.bam -n -m wgs -f {FASTA} --target-avg-size 1000 -p 2 -d cnvkit"
    ),
    "bedtools": shlex.split("bedtools intersect -wo -a segments.bed -b genes.bed"),
}


class Job(NamedTuple):
    in_python: Callable[[Case], object]
    """It runs first, and so makes the files that the command needs."""
    command: str
    peer: str | None = None


def call(method: str, case: Case) -> object:
    return pc.call(case.probes, method)


JOBS = {
    **{
        name: Job(partial(call, name), f"call probes.tsv --method {name} -o out", "DNAcopy")
        for name in METHOD_NAMES
    },
    "alleles": Job(
        lambda case: pc.call(case.alleles, genome=pc.Genome(purity="estimate")),
        "call alleles.tsv --purity estimate -o out",
    ),
    "coverage": Job(
        lambda case: pc.coverage(case.reads), "coverage reads/tumour.bam -o out/a.tsv", "mosdepth"
    ),
    "reads": Job(
        lambda case: pc.call(pc.coverage(case.reads, fasta=FASTA)),
        f"call reads/tumour.bam --fasta {FASTA} -o out",
        "CNVkit",
    ),
    "reference": Job(lambda case: pc.Reference.fit(case.normals), "reference normals.tsv -o out/a.reference"),
    "fit": Job(lambda case: pc.fit(case.probes, "phmm"), "fit probes.tsv --method phmm -o out/model.json"),
    "sweep": Job(
        lambda case: pc.sweep(case.probes, (1, 2, 3), (-5, -50), 1),
        "sweep probes.tsv --orders 1 2 3 --log-phis -5 -50 --restarts 1",
    ),
    "pacf": Job(
        lambda case: pc.pacf(case.probes, [pc.fit(case.probes, pc.PHMM(order=2))], lags=5),
        "pacf probes.tsv --orders 2 --lags 5",
    ),
    "export": Job(lambda case: pc.export(case.cohort, "out/calls.seg"), "export cohort.tsv -o out/calls.seg"),
    "plot": Job(
        lambda case: pc.plot.save(pc.plot.genome(case.result), "out/a.png"), "plot calls -o out/a.png"
    ),
    "report": Job(lambda case: pc.report(case.result, "out/a.html"), "report calls -o out/a.html"),
    "genes": Job(
        lambda case: pc.gene_matrix(case.cohort, case.genes),
        "genes cohort.tsv --features genes.bed --matrix log2 -o out/a.tsv",
    ),
    "frequency": Job(lambda case: pc.frequency(case.cohort), "frequency cohort.tsv"),
    "groups": Job(
        lambda case: pc.groups(case.cohort, case.sheet, "group"),
        "groups cohort.tsv --sample-sheet sheet.tsv --by group",
    ),
    "inheritance": Job(lambda case: pc.inheritance(*case.trio), "inheritance trio --pedigree trio.ped"),
    "annotate": Job(
        lambda case: pc.annotate(case.regions, case.genes),
        "annotate segments.bed --neutral --features genes.bed",
        "bedtools",
    ),
    "enrich": Job(lambda case: pc.enrich(case.result, case.genes), "enrich calls --features genes.bed"),
    "evaluate": Job(lambda case: pc.evaluate(case.result), "evaluate calls --truth truth.parquet"),
    "compare": Job(lambda case: pc.compare(case.cohort, case.cohort), "compare cohort.tsv cohort.tsv"),
    "simulate": Job(
        lambda case: pc.simulate("tumour", case.size), "simulate tumour --probes {size} -o out/a.tsv"
    ),
}


def python_seconds(job: Job, case: Case) -> float:
    job.in_python(case)
    return best_time(partial(job.in_python, case))


@cache
def peer_seconds(peer: str, cap: float) -> tuple[float, str]:
    """With a sign for a peer that was stopped at the cap."""
    run = best_run(PEERS[peer], cap=cap)
    return run.seconds, ">" * run.capped


def cells(job: Job, case: Case, on_a_tenth: float, cap: float) -> list[str]:
    seconds = python_seconds(job, case)
    clear = partial(shutil.rmtree, "out", ignore_errors=True)
    ours = best_run(["parsicnv", *job.command.format(size=case.size).split()], before=clear)
    own = list(map(figure, (seconds, seconds / on_a_tenth, ours.seconds, ours.megabytes)))
    if not job.peer:
        return [*own, "", ""]
    theirs, sign = peer_seconds(job.peer, cap)
    return [*own, f"{job.peer} {sign}{figure(theirs)}", sign + figure(theirs / ours.seconds)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--size", type=int, default=1_000_000, help="the probes; all other inputs grow with it"
    )
    parser.add_argument("--shape", choices=SHAPES, default="tumour")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cap", type=float, default=60, help="the seconds after which a peer is stopped")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("tenth").mkdir()
        with contextlib.chdir("tenth"):
            small = Case(args.shape, args.size // 10, args.seed)
            on_a_tenth = {name: python_seconds(JOBS[name], small) for name in args.only}
        case = Case(args.shape, args.size, args.seed)
        header("feature", "Python, s", "growth", "command, s", "MB", "peer, s", "ratio")
        for name in args.only:
            row(name, *cells(JOBS[name], case, on_a_tenth[name], args.cap))


if __name__ == "__main__":
    main()
