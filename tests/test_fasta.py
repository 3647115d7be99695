"""GC content and bases from FASTA files, against slicing the sequence."""

import gzip
import random

import polars as pl
import pytest

import parsicnv as pc
from parsicnv.io.read.fasta import Fasta, gc_content
from reference.alignments import bgzf, needs_samtools, samtools, write_fasta

RNG = random.Random(0)
GENOME = {
    "chr1": "".join(RNG.choices("ACGTacgtNnR", k=1000)) * 1200,
    "chr2": "N" * 100 + "GGCA" * 50,
    "chr3": "ACGT" * 15,
}


def random_intervals(count):
    rows = [
        ("chr2", 10, 90),
        ("chr2", 0, 300),
        ("chr3", 59, 99),
        ("chr1", 0, 1_200_000),
        ("chr1", 2**19, 2**20),
    ]
    for chrom in RNG.choices(list(GENOME), k=count):
        start = RNG.randrange(len(GENOME[chrom]))
        rows.append((chrom, start, start + RNG.choice([1, 60, 5000])))
    return pl.DataFrame(rows, ["chrom", "start", "end"], orient="row")


def naive_gc(chrom, start, end):
    bases = GENOME[chrom][start:end].upper()
    known = sum(map(bases.count, "ACGT"))
    return sum(map(bases.count, "GC")) / known if known else None


def check(path):
    intervals = random_intervals(200)
    assert Fasta.open(path).lengths == {name: len(bases) for name, bases in GENOME.items()}
    assert gc_content(intervals, path).to_list() == [naive_gc(*row) for row in intervals.rows()]
    bases = Fasta.open(path).bases(intervals["chrom"].str.strip_prefix("chr"), intervals["start"])
    assert bases == [GENOME[chrom][start].upper() for chrom, start, _ in intervals.rows()]


@pytest.mark.parametrize("bgzipped", [False, True])
@pytest.mark.parametrize(("width", "line_end"), [(60, "\n"), (64, "\r\n"), (2_000_000, "\n")])
@pytest.mark.parametrize("ending", ["", "\n", "\n\n"])
def test_any_layout_gives_the_sequence(tmp_path, width, line_end, ending, bgzipped):
    path = write_fasta(tmp_path / "genome.fa", GENOME, width, line_end)
    content = path.read_bytes().rstrip() + ending.replace("\n", line_end).encode()
    path.write_bytes(bgzf(content, [50_000]) if bgzipped else content)
    check(path)
    assert list(tmp_path.iterdir()) == [path]


@needs_samtools
def test_an_index_is_used_only_while_it_fits(tmp_path):
    path = write_fasta(tmp_path / "genome.fa", GENOME)
    samtools("faidx", path)
    check(path)
    check(write_fasta(path, GENOME, width=70))


def test_probes_are_widened_and_unknown_chromosomes_have_no_gc(tmp_path):
    probes = pl.DataFrame({"chrom": ["1", "1", "Y"], "start": [5000, 10, 5], "end": [5060, 70, 65]})
    found = gc_content(probes, write_fasta(tmp_path / "genome.fa", GENOME), min_width=260)
    assert found.to_list() == [naive_gc("chr1", 4900, 5160), naive_gc("chr1", 0, 170), None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b">chr1\nACGT\n", "chr1 ends at 4, but the data reach 101.*another genome build"),
        (b">2L\nACGT\n", "none of the chromosomes chr1"),
        (gzip.compress(b">chr1\nACGT\n"), "compressed with gzip"),
        (bgzf(b">chr1\n" + b"A" * 900, [300])[:500], "truncated"),
        (b">chr1\nACGT\nAC\nACGT\nAC\n", "sequence 1 .* lines differ in length"),
        (b"chr1\t5\t9\n", "not a FASTA file"),
        (b"", "not a FASTA file"),
    ],
)
def test_a_file_that_does_not_serve_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "genome.fa").write_bytes(content)
    with pytest.raises(pc.InputError, match=f"genome.fa: .*{cause}"):
        gc_content(pl.DataFrame({"chrom": "chr1", "start": [100], "end": [160]}), tmp_path / "genome.fa")
