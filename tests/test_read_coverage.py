"""Counts and depths that other programs made, and tracks of GC content."""

import gzip

import pytest

import parsicnv as pc
from parsicnv.io import group_inputs, read_track

CNN = "chromosome\tstart\tend\tgene\tdepth\tlog2\n"


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "measure", "text"),
    [
        ("S.tsv", "count", "chrom\tstart\tend\treads\n1\t0\t500\t64\n1\t500\t1000\t0\n"),
        ("x.csv", "depth", "sample,chrom,start,end,depth,gc\nS,1,0,500,64,0.4\nS,1,500,1000,0,0.5\n"),
        ("x.csv", "count", "chrom,start,end,S1_count\n1,0,500,64\n1,500,1000,0\n"),
        ("S.targetcoverage.cnn", "depth", CNN + "1\t0\t500\tA\t64\t6\n1\t500\t1000\tB\t0\t-20\n"),
        ("S.cnn", "depth", "chromosome\tstart\tend\tgene\tlog2\n1\t0\t500\tA\t6\n1\t500\t1000\tB\t-20\n"),
        ("S.regions.bed.gz", "depth", "1\t0\t500\t64.00\n1\t500\t1000\t0.00\n"),
        ("S.regions.bed.gz", "depth", "1\t0\t500\tA\t64.00\n1\t500\t1000\tB\t0.00\n"),
        ("S.regions.bed.gz", "depth", "1\t0\t500\t7\t64.00\n1\t500\t1000\t8\t0.00\n"),
        ("x.tsv", "count", "@RG\tID:G\tSM:S\nCONTIG\tSTART\tEND\tCOUNT\n1\t1\t500\t64\n1\t501\t1000\t0\n"),
        ("S.wig", "count", "fixedStep chrom=1 start=1 step=500 span=500\n64\n0\n"),
        (
            "S.wig.gz",
            "count",
            "track type=wiggle_0\r\nvariableStep chrom=1 span=5e+02\r\n1 64\r\n\r\n501\t0\r\n",
        ),
    ],
)
def test_every_format_gives_the_same_coverage(save, name, measure, text):
    bins = pc.read_probes(save(name, text))
    assert "log2" not in bins.columns
    assert bins["chrom", "start", "end", measure].rows() == [("1", 0, 500, 64), ("1", 500, 1000, 0)]
    assert set(bins["sample"]) == {"S1" if "S1" in text else "S"}


@pytest.mark.parametrize(
    ("measure", "cells", "expected"),
    [
        ("count", "987 1,107 2,000", [987, 1107, 2000]),
        ("count", "987 1.107 12.000", [987, 1107, 12_000]),
        ("count", "1,107 2,000", [1107, 2000]),
        ("count", "987 1.107 12.5", [987, 1.107, 12.5]),
        ("depth", "987 1,107", [987, 1107]),
        ("depth", "987 1.107", [987, 1.107]),
        ("depth", "98,125 1,107", [98.125, 1.107]),
    ],
)
def test_grouped_digits_of_coverage_are_no_decimals(save, measure, cells, expected):
    rows = "".join(f"1;{at}0;{at}9;{cell}\n" for at, cell in enumerate(cells.split(), 1))
    assert pc.read_probes(save("a.csv", f"chrom;start;end;{measure}\n{rows}"))[measure].to_list() == expected


def test_a_wide_table_of_counts_needs_its_scale_stated(save):
    path = save(
        "x.csv", "chrom,start,end,A,B\n" + "".join(f"1,{at}00,{at}99,50{at},7{at}\n" for at in range(1, 9))
    )
    with pytest.raises(pc.InputError, match="--scale counts"):
        pc.read_probes(path)
    assert pc.read_probes(path, scale="counts")["sample", "count"].rows()[::8] == [("A", 501), ("B", 71)]


def test_named_regions_with_counts_need_their_scale_stated(save):
    path = save("S.bed", "".join(f"1\t{at}00\t{at}99\tG\t50{at}\n" for at in range(1, 9)))
    with pytest.raises(pc.InputError, match="--scale counts"):
        pc.read_probes(path)
    assert pc.read_probes(path, scale="counts")["count"][0] == 501


def test_allele_counts_alone_are_read_as_they_are(save):
    sites = pc.read_probes(
        save("S.csv", "chrom,pos,normal_ref,normal_alt,tumour_ref,tumour_alt\n1,5,1,2,3,4\n")
    )
    assert sites[:, 4:].row(0, named=True) == {
        "ref_count": 3,
        "alt_count": 4,
        "normal_ref_count": 1,
        "normal_alt_count": 2,
    }


def test_cnvkits_targets_and_antitargets_are_one_sample(save):
    targets = save("S.targetcoverage.cnn", CNN + "chr1\t500\t600\tA\t64\t6\n")
    antitargets = save("S.antitargetcoverage.cnn", CNN + "chr1\t0\t400\tAntitarget\t0.5\t-1\n")
    other = save("T.targetcoverage.cnn", targets.read_text())
    empty = save("T.antitargetcoverage.cnn", CNN)
    bins = pc.read_probes([targets, other, antitargets, empty])
    assert bins["sample", "start", "depth", "target"].rows() == [
        ("S", 0, 0.5, False),
        ("S", 500, 64, True),
        ("T", 500, 64, True),
    ]


def test_equal_names_are_paired_by_their_folder():
    a, b, c, d = (f"{folder}/S.{kind}coverage.cnn" for kind in ("target", "antitarget") for folder in "xy")
    assert group_inputs([a, b, "S.cnr", c, d]) == [[a, c], [b, d], ["S.cnr"]]
    assert group_inputs([a, d]) == [[a, d]]


def test_a_wiggle_track_of_log_ratios_and_several_chromosomes(save):
    text = "fixedStep chrom=1 start=11 step=10\n-0.5\n#N/A\nfixedStep chrom=2 start=1 step=9 span=9\n0.25\n"
    probes = pc.read_probes(save("S.wig", text))
    assert probes[:, 1:].rows() == [("1", 10, 11, -0.5), ("1", 20, 21, None), ("2", 0, 9, 0.25)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "chrom,start,end,count\n1,0,5,3\n1,5,9,-1\n", "line 3, column count: .* negative"),
        (
            "ref.cnn",
            "chromosome\tstart\tend\tgene\tlog2\tdepth\tspread\n1\t0\t5\tA\t0\t9\t0.1\n",
            "pooled reference",
        ),
        ("S.per-base.bed.gz", "1\t0\t5\t3\n", r"only \.regions"),
        ("a.wig", "fixedStep chrom=1 start=1 step=5\n3\nx\n", "line 3: 'x'"),
        ("a.wig", "fixedStep chrom=1 step=5\n3\n", "line 1: .* does not declare"),
        ("a.wig", "variableStep chrom=1\n3\n", "line 2: '3'"),
        ("gc.wig", "fixedStep chrom=1 start=1 step=5\n" + "0.41\n" * 40, "between 0 and 1"),
        ("a.bam.gz", "BAM\1", "BAM file"),
    ],
)
def test_refusals_name_the_cause(save, name, text, cause):
    with pytest.raises(pc.InputError, match=cause):
        pc.read_probes(save(name, text))


@pytest.mark.parametrize(
    "text",
    [
        "fixedStep chrom=1 start=1 step=500 span=500\n-1\n0.4\n",
        "track type=bedGraph\n1\t0\t500\t-1\n1\t500\t1000\t40\n",
        "@HD\tVN:1.6\nCONTIG\tSTART\tEND\tGC_CONTENT\n1\t1\t500\tNaN\n1\t501\t1000\t0.4\n",
    ],
)
def test_every_track_gives_the_same_fractions(save, text):
    track = read_track(save("gc.txt", text))
    assert track.to_dict(as_series=False) == {
        "chrom": ["1", "1"],
        "start": [0, 500],
        "end": [500, 1000],
        "gc": [None, 0.4],
    }


@pytest.mark.parametrize(
    ("value", "cause"), [("435", "neither fractions"), ("-0.3", "no track of mappability")]
)
def test_a_track_of_something_else_is_refused(save, value, cause):
    with pytest.raises(pc.InputError, match=cause):
        read_track(save("a.bedgraph", f"1\t0\t5\t{value}\n1\t5\t9\t0.2\n"), "mappability")


def test_a_real_wiggle_file(reference_data):
    path = reference_data / "formats" / "hmmcopy" / "MBC_315.ctDNA.reads.wig"
    expected = []
    for block in path.read_text().split("fixedStep chrom=")[1:]:
        declaration, *counts = block.splitlines()
        expected += [(declaration.split()[0], at * 10**6, int(count)) for at, count in enumerate(counts)]
    assert pc.read_probes(path)["chrom", "start", "count"].rows() == expected
