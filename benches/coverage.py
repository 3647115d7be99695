"""Times `parsicnv coverage` beside mosdepth, as whole commands on two threads.

python benches/coverage.py [FASTA BAM_OR_CRAM...]

Without arguments it simulates 10 million reads. It needs samtools and mosdepth, and files of your own
need their indexes, for mosdepth's sake.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import parsicnv as pc
from timing import best_run, figure, header, row

READS, THREADS, BIN_SIZE = 10_000_000, 2, 10_000


def compare(fasta: Path, reads: Path) -> None:
    ours = best_run(
        ["parsicnv", "coverage", reads, "--fasta", fasta, "--threads", THREADS, "-o", "counts.tsv"]
    )
    options = ["-t", THREADS, "-n", "-x", "-Q", 20, "--by", BIN_SIZE, "--fasta", fasta]
    peer = best_run(["mosdepth", *options, "depths", reads])
    figures = (ours.seconds, ours.megabytes, peer.seconds, peer.megabytes, peer.seconds / ours.seconds)
    row(reads.name, figure(reads.stat().st_size / 1e6), *map(figure, figures))


def simulated_files() -> list[Path]:
    fasta, bam, cram = map(Path, ("genome.fa", "tumour.bam", "tumour.cram"))
    pc.simulate_reads(".", reads=READS, normals=0)
    subprocess.run(["samtools", "index", bam], check=True)
    subprocess.run(["samtools", "view", "--write-index", "-T", fasta, "-o", cram, bam], check=True)
    return [fasta, bam, cram]


def main(files: list[Path]) -> None:
    # Otherwise htslib asks a server for a CRAM file's reference.
    os.environ["REF_PATH"] = str(Path.cwd())
    header("reads", "file, MB", "seconds", "MB", "mosdepth, s", "mosdepth, MB", "ratio")
    fasta, *alignments = files or simulated_files()
    for reads in alignments:
        compare(fasta, reads)


if __name__ == "__main__":
    paths = [Path(argument).absolute() for argument in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        main(paths)
