"""Reads as SAM text, and their counts worked out one read at a time. samtools makes the files."""

import gzip
import random
import re
import shutil
import struct
import subprocess
import zlib
from collections import Counter
from typing import NamedTuple

import pytest

needs_samtools = pytest.mark.skipif(not shutil.which("samtools"), reason="samtools is not installed")

# Unmapped, second of a pair, secondary, failed, duplicate, supplementary.
NOT_COUNTED = 0x4 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


class Read(NamedTuple):
    chrom: str
    start: int
    cigar: str = "50M"
    flag: int = 0
    mapq: int = 60
    bases: str = "*"
    qualities: str = "*"
    name: str = "read"
    mate_start: int | None = None
    fragment: int = 0

    @property
    def end(self):
        return self.start + sum(int(length) for length in re.findall(r"(\d+)[MDN=X]", self.cigar))

    def line(self):
        mate = ("*", 0) if self.mate_start is None else ("=", self.mate_start + 1)
        fields = (self.name, self.flag, self.chrom, self.start + 1, self.mapq, self.cigar, *mate)
        return "\t".join(map(str, (*fields, self.fragment, self.bases, self.qualities))) + "\n"


def samtools(*arguments, text=None):
    # With this path samtools looks for a CRAM's reference nowhere but in the FASTA that it is given.
    command = [shutil.which("samtools"), *map(str, arguments)]
    offline = {"REF_PATH": "/nonexistent"}
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True, env=offline).stdout


def write_reads(path, lengths, reads, *options):
    header = "".join(f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in lengths.items())
    samtools("view", "-o", path, *options, "-", text=header + "".join(read.line() for read in reads))
    return path


def write_fasta(path, genome, width=60, line_end="\n"):
    lines = []
    for name, bases in genome.items():
        lines += [f">{name} a description", *re.findall(f".{{1,{width}}}", bases)]
    path.write_bytes("".join(line + line_end for line in lines).encode())
    return path


def bgzf(content, sizes):
    """Blocks of the given sizes in turn, stored without compression, and then the end-of-file marker."""
    blocks, start = [], 0
    while start < len(content):
        part = content[start : start + sizes[len(blocks) % len(sizes)]]
        blocks.append(_block(part, zlib.compress(part, 0, wbits=-15)))
        start += len(part)
    return b"".join([*blocks, _block(b"", b"\3\0")])


def reblocked(path, sizes):
    return bgzf(gzip.decompress(path.read_bytes()), sizes)


def _block(content, deflated):
    header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(deflated) + 25)
    return header + deflated + struct.pack("<II", zlib.crc32(content), len(content))


def random_reads(genome, count, seed):
    """Sorted reads with every flag and kind of CIGAR, and a wrong base in ten."""
    rng, reads = random.Random(seed), []
    cigars = ["50M", "50M", "5S40M5S", "20M3I27M", "20M7D30M", "25M300N25M", "3H20=1X29="]
    flags = [0, 0, 0, 16, 16, 0x49, 0x89, 0x100, 0x200, 0x400, 0x800]
    for number in range(count):
        chrom, cigar = rng.choice(list(genome)), rng.choice(cigars)
        start = position = rng.randrange(len(genome[chrom]) - 400)
        bases = ""
        for digits, operation in re.findall(r"(\d+)(\D)", cigar):
            length = int(digits)
            bases += genome[chrom][position : position + length].upper() if operation in "M=X" else ""
            bases += "A" * length if operation in "IS" else ""
            position += length if operation in "MDN=X" else 0
        bases = "".join(rng.choice("ACGT") if rng.random() < 0.1 else base for base in bases)
        qualities = "".join(rng.choices("#-.I", k=len(bases)))
        mapq = rng.choice([0, 19, 20, 60, 60, 255])
        reads.append(Read(chrom, start, cigar, rng.choice(flags), mapq, bases, qualities, f"read{number}"))
    return sorted(reads, key=lambda read: (list(genome).index(read.chrom), read.start))


def naive_counts(reads, bins, min_mapq=20):
    """The count for each row of `bins`."""
    rows, counts = bins.to_dicts(), Counter()
    for read in reads:
        if read.flag & NOT_COUNTED or read.mapq < min_mapq:
            continue
        start, end = read.start, read.end
        near = {
            number: row
            for number, row in enumerate(rows)
            if row["chrom"] == read.chrom and row["start"] < end and start < row["end"]
        }
        overlaps = {
            number: min(end, row["end"]) - max(start, row["start"])
            for number, row in near.items()
            if row.get("target")
        }
        holding = [number for number, row in near.items() if row["start"] <= start]
        counts.update([max(overlaps, key=overlaps.get)] if overlaps else holding)
    return [counts[number] for number in range(len(rows))]


def samtools_counts(path, bin_size, *options):
    """The reads that samtools lets through, by chromosome and the start of their bin."""
    lines = samtools("view", "-F", NOT_COUNTED, "-q", 20, *options, path).splitlines()
    fields = (line.split("\t", 4) for line in lines)
    return Counter((row[2], (int(row[3]) - 1) // bin_size * bin_size) for row in fields)


def pileup(path, *options):
    """The bases that samtools sees, by chromosome and 0-based position."""
    plain = ["--no-output-ins", "--no-output-del"] * 2 + ["--no-output-ends"]
    lines = samtools("mpileup", "-AB", "-d", 0, "-q", 20, "--ff", 0xF04, *plain, *options, path).splitlines()
    rows = (line.split("\t") for line in lines)
    return {(row[0], int(row[1]) - 1): Counter(row[4].upper()) for row in rows}
