"""Exports, against their formats' rules and the tools that read them."""

import gzip
import shutil
import subprocess
import warnings
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.data.frames import SEGMENT_SCHEMA
from parsicnv.files.names import safe_name
from parsicnv.files.tsv import write_tsv

MANY = pl.DataFrame(
    [
        ("S1", "chr2", 0, 100, "loss", 3, -0.5),
        ("S1", "chr2", 100, 900, "neutral", 20, 0.01),
        ("S1", "chr10", 50, 51, "gain", 1, 1.5),
    ],
    SEGMENT_SCHEMA,
    orient="row",
)
CASES = {"none": MANY[1], "one, at the first base": MANY[:2], "many": MANY}
NAMES = ["../x", "=1+1", "a;b", "Zoë", "zoë", "a b,c", "CON"]
COHORT = pl.concat(MANY.with_columns(sample=pl.lit(name)) for name in NAMES)


def run(program, *arguments, quiet=True):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, encoding="utf-8", check=True)
    assert not (quiet and done.stderr)
    return [line.split("\t") for line in done.stdout.splitlines()]


def calls(segments):
    return segments.filter(pl.col("state") != "neutral")


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("seg", "S1 chr2 1 100 3 -0.5"),
        ("seg", "S1 chr2 101 900 20 0.01"),
        ("cbioportal", "S1 10 50 51 1 1.5"),
        ("cns", "chr2 0 100 - -0.5 3 3.0"),
        ("bed", "chr10 50 51 gain:S1 1000 ."),
        ("bedgraph", "chr2 100 900 0.01"),
        (
            "gff",
            "chr2 parsicnv copy_number_loss 1 100 . . . ID=cnv1;Name=loss:S1;sample=S1;log2=-0.5;n_probes=3",
        ),
        ("vcf", "chr2 1 . N <DEL> . PASS IMPRECISE;SVTYPE=DEL;END=100;SVLEN=-100 GT:LR:NP 0/1:-0.5:3"),
        ("vcf", "chr10 50 . N <DUP> . PASS IMPRECISE;SVTYPE=DUP;END=51;SVLEN=1 GT:LR:NP 0/1:1.5:1"),
    ],
)
def test_lines_follow_the_format(tmp_path, format, line):
    [path] = pc.export(MANY.reverse(), tmp_path / "out", format)
    assert line.replace(" ", "\t") in path.read_text().splitlines()


@pytest.mark.parametrize("case", CASES)
def test_bcftools_reads_the_vcf_without_a_warning(tmp_path, case):
    [path] = pc.export(CASES[case], tmp_path / "calls.vcf")
    run("bcftools", "view", "-Ob", "-o", tmp_path / "calls.bcf", path)
    run("bcftools", "index", tmp_path / "calls.bcf")
    found = run("bcftools", "query", "-f", r"%CHROM\t%END[\t%LR]\n", tmp_path / "calls.bcf")
    assert found == [list(map(str, row)) for row in calls(CASES[case])["chrom", "end", "log2"].rows()]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("suffix", ["bed", "gff3"])
def test_bedtools_finds_the_calls_bases(tmp_path, case, suffix):
    [path] = pc.export(CASES[case], tmp_path / f"calls.{suffix}")
    (genome := tmp_path / "genome.bed").write_text("chr2\t0\t1000\nchr10\t0\t1000\n")
    found = run("bedtools", "intersect", "-a", genome, "-b", path)
    assert found == [list(map(str, row)) for row in calls(CASES[case])["chrom", "start", "end"].rows()]


def test_cnvkit_reads_the_cns(tmp_path):
    # In one go, because CNVkit takes seconds to start.
    cases = pl.concat(case.with_columns(sample=pl.lit(f"S{at}")) for at, case in enumerate(CASES.values()))
    found = run("cnvkit.py", "export", "seg", *pc.export(cases, tmp_path, "cns"), quiet=False)
    expected = cases.select("sample", "chrom", pl.col("start") + 1, "end", "n_probes", "log2")
    assert found[1:] == [list(map(str, row)) for row in expected.rows()]


def test_odd_names_stay_names_in_the_vcf(tmp_path):
    [path] = pc.export(pl.concat([COHORT, MANY[1]]), tmp_path / "calls.vcf")
    carriers = run("bcftools", "query", "-i", 'GT="alt"', "-f", r"[%SAMPLE\t]\n", path)
    assert [set(row) - {""} for row in carriers] == [set(NAMES)] * 2
    assert ["S1"] in run("bcftools", "query", "-l", path)


def test_odd_names_stay_names_in_the_gff(tmp_path):
    [path] = pc.export(COHORT, tmp_path / "calls.gff")
    tags = [
        dict(tag.split("=") for tag in line.split("\t")[8].split(";"))
        for line in path.read_text().splitlines()[1:]
    ]
    assert {unquote(tag["sample"]) for tag in tags} == set(NAMES)


@pytest.mark.parametrize("name", ["calls.seg", "calls.bed", "calls.seg.gz", "segments.tsv"])
def test_exports_read_back_with_their_names(tmp_path, name):
    (write_tsv if name.endswith("tsv") else pc.export)(COHORT, path := tmp_path / name)
    found = pc.read_segments(path)
    assert_frame_equal(
        found, (calls(COHORT) if "bed" in name else COHORT)[found.columns], check_row_order=False
    )
    assert "state" in found.columns
    with (gzip.open if name.endswith("gz") else open)(path, "rt", encoding="utf-8") as file:
        assert not any(cell.startswith("=") for line in file for cell in line.split("\t"))


@pytest.mark.parametrize("format", ["cns", "bedgraph"])
def test_each_sample_gets_its_own_file_inside_the_folder(tmp_path, format):
    files = pc.export(COHORT, tmp_path / "out", format)
    assert len({file.name.lower() for file in files}) == len(NAMES)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(files)
    assert {file.parent for file in files} == {tmp_path / "out"}


@pytest.mark.parametrize("format", ["seg", "cbioportal", "cns", "bed", "bedgraph", "vcf", "gff"])
def test_no_segments_and_control_characters_break_no_line(tmp_path, format):
    assert pc.export(MANY.clear(), tmp_path / "none", format)[0].is_file()
    [path] = pc.export(MANY.with_columns(sample=pl.lit("a\tb\nc")), tmp_path / "odd", format)
    [plain] = pc.export(MANY, tmp_path / "plain", format)
    assert [path.read_text().count(mark) for mark in "\t\n"] == [
        plain.read_text().count(mark) for mark in "\t\n"
    ]


@pytest.mark.parametrize(
    ("segments", "name", "cause"),
    [
        (MANY, "calls.txt", "does not tell the format"),
        (MANY.drop("log2"), "calls.seg", "lack the column log2"),
        (MANY.with_columns(state=pl.lit("up")), "calls.bed", "column state"),
        (MANY.with_columns(end=pl.col("start")), "calls.bed", "row 0"),
        (MANY.with_columns(end=1000), "calls.seg", "overlap at chr2:101"),
    ],
)
def test_refusals_leave_no_file(tmp_path, segments, name, cause):
    with pytest.raises(pc.InputError, match=cause):
        pc.export(segments, tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_the_command(cli, tmp_path):
    write_tsv(COHORT, source := tmp_path / "segments.tsv")
    cli("export", source, "--format", "cns", "--sample", "=1+1", "-o", tmp_path / "one.cns")
    assert_frame_equal(pc.read_segments(tmp_path / "one.cns"), MANY.with_columns(sample=pl.lit("one")))
    assert "no sample x" in cli("export", source, "--sample", "x", "-o", tmp_path / "x.seg", status=1).err
    assert "not a folder" in cli("export", source, "-o", tmp_path / "one.cns", status=1).err
    assert "is an input" in cli("export", source, "--format", "seg", "-o", source, status=1).err


def test_a_result_and_its_folder_export_the_same(cli, coriell_file, tmp_path):
    probes = pc.read_probes(coriell_file).with_columns(pl.col("sample").replace("GM05296", "=1+1"))
    probes.write_csv(tmp_path / "probes.csv")
    cli("call", tmp_path / "probes.csv", "--method", "cbs", "-o", tmp_path / "calls")
    cli("export", tmp_path / "calls", "-o", tmp_path / "command.vcf")
    [path] = pc.export(pc.load_result(tmp_path / "calls"), tmp_path / "python.vcf")
    assert "<DEL>" in path.read_text()
    assert path.read_text() == (tmp_path / "command.vcf").read_text()
    assert "not a result folder" in cli("export", tmp_path, "-o", path, status=1).err


def test_ordinary_names_are_their_files_names_unless_they_clash(tmp_path):
    cohort = pl.concat(MANY.with_columns(sample=pl.lit(name)) for name in ("TCGA-01", "s1", "Ab", "aB"))
    names = {file.name for file in pc.export(cohort, tmp_path, "cns")}
    assert {"TCGA-01.cns", "s1.cns"} < names
    assert len({name.lower() for name in names}) == 4


@given(st.text() | st.sampled_from(["NUL", "COM1.X", "..", "x" * 999]))
def test_file_names_are_safe(name):
    safe = safe_name(name)
    assert safe.isascii()
    assert 0 < len(safe) <= 100
    assert not set(safe) & set('/\\:*?"<>| \0')
    assert safe[0] not in ".-"
    assert safe[-1] != "."
    assert safe.partition(".")[0].upper() not in ("NUL", "COM1")


def table_of(segments, path, format=None, **options):
    [file] = pc.export(segments, path, format, **options)
    return pl.read_csv(file, separator="\t", infer_schema=False)


def segments_of(*rows):
    return pl.DataFrame(
        [("S", *row, 0.5) for row in rows], ["sample", "chrom", "start", "end", "log2"], orient="row"
    )


def test_cbioportal_gets_only_its_chromosomes_and_whole_probe_counts(tmp_path):
    segments = segments_of(
        ("chr1", 0, 9), ("chrX", 50, 90), ("XY", 0, 40), ("XY", 80, 99), ("MT", 0, 9), ("25", 0, 9)
    )
    with pytest.warns(UserWarning, match="3 segments are left out"):
        table = table_of(segments, tmp_path / "a.seg", "cbioportal")
    assert table["chrom", "loc.start", "num.mark"].rows() == [
        ("1", "0", "1"),
        ("X", "0", "1"),
        ("X", "50", "1"),
    ]
    numbered = table_of(segments_of(("23", 0, 9), ("24", 0, 9)), tmp_path / "b.seg", "cbioportal")
    assert numbered["chrom"].to_list() == ["X", "Y"]
    with pytest.raises(pc.InputError, match="not scaffold_7"):
        pc.export(segments_of(("scaffold_7", 0, 9)), tmp_path / "c.seg", "cbioportal")


@pytest.mark.parametrize(
    ("padded", "ends"),
    [((142, 82), ["141213431", "81195210"]), ((139, 84), ["138394717", "83257441"])],
    ids=["hg19", "hg38"],
)
def test_cbioportal_gets_no_padded_bin_past_a_human_chromosomes_end(tmp_path, padded, ends):
    segments = segments_of(("9", 0, padded[0] * 10**6), ("17", 0, padded[1] * 10**6))
    with pytest.warns(UserWarning, match="2 segments are cut"):
        assert table_of(segments, tmp_path / "a.seg", "cbioportal")["loc.end"].to_list() == ends


def test_probes_past_every_human_end_are_not_taken_for_padding(tmp_path):
    with pytest.warns(UserWarning, match="both hg19 and hg38"):
        table = table_of(segments_of(("3", 0, 199_380_516)), tmp_path / "a.seg", "cbioportal")
    assert table["loc.end"].to_list() == ["199380516"]


def test_gistics_markers_hold_every_probe_and_every_segments_ends(cli, coriell_file, tmp_path):
    probes = pc.read_probes(coriell_file).with_columns(end=pl.col("start") + 1)
    pc.call(probes, pc.CBS()).save(tmp_path / "calls")
    cli("export", tmp_path / "calls", "-o", tmp_path / "a.seg")
    cli("export", tmp_path / "calls", "--format", "gistic-markers", "-o", tmp_path / "markers.txt")
    rows = [line.split("\t") for line in (tmp_path / "markers.txt").read_text().splitlines()]
    markers = {(chrom, int(position)) for _, chrom, position in rows}
    assert len({name for name, _, _ in rows}) == len(rows) == len(markers)
    assert markers == set(probes.drop_nulls("log2")["chrom", "end"].rows())
    for _, chrom, start, end, *_ in (
        line.split("\t") for line in (tmp_path / "a.seg").read_text().splitlines()[1:]
    ):
        assert {(chrom, int(start)), (chrom, int(end))} <= markers
    refused = cli("export", tmp_path / "a.seg", "--format", "gistic-markers", "-o", tmp_path / "m", status=1)
    assert "lack the probes" in refused.err


def test_too_many_segments_for_gistic_give_a_warning(tmp_path):
    many = segments_of(*(("1", start, start + 1) for start in range(2_501)))
    with pytest.warns(UserWarning, match="2,500 segments.*: S$"):
        pc.export(many, tmp_path / "a.seg")
    with warnings.catch_warnings(action="error"):
        pc.export(many[1:], tmp_path / "a.seg")


def test_segments_without_a_level_are_not_lost_silently(tmp_path):
    segments = MANY.with_columns(log2=pl.Series([-float("inf"), None, 1.5]))
    with pytest.warns(UserWarning, match="1 segments without a log2"):
        assert table_of(segments, tmp_path / "a.seg")["seg.mean"].to_list() == ["-10.0", "1.5"]


def test_copy_numbers_alone_give_levels(tmp_path):
    table = table_of(MANY.drop("log2").with_columns(copy_number=pl.Series([1, 2, 4])), tmp_path / "a.seg")
    assert table["seg.mean"].to_list() == ["-1.0", "0.0", "1.0"]


def test_the_cns_carries_genes_and_alleles_and_reads_back(tmp_path):
    segments = MANY.with_columns(
        copy_number=pl.Series([1, 2, 5]),
        minor_copy_number=pl.Series([0, 0, None]),
        loh=pl.Series([True, True, None]),
        cell_fraction=pl.Series([0.4, None, None]),
        baf=pl.Series([0.3, 0.1, None]),
        genes=pl.Series(["A,B", None, "C"]),
    )
    table = table_of(segments, tmp_path / "S1.cns")
    assert table["gene", "cn", "cn1", "cn2", "loh"].row(1) == ("-", "2", "2", "0", "1")
    assert_frame_equal(pc.read_segments(tmp_path / "S1.cns"), segments)


def test_a_mans_x_goes_into_the_cns_at_the_level_that_cnvkit_expects(cli, tmp_path):
    rng = np.random.default_rng(1)
    bins = [
        (chrom, start, start + 10**5, f"G{chrom}", level + rng.normal(0, 0.1), 1.0)
        for chrom, level in (("chr1", 0), ("chr2", 0), ("chrX", -1))
        for start in range(10**7, 3 * 10**7, 10**5)
    ]
    columns = ["chromosome", "start", "end", "gene", "log2", "weight"]
    pl.DataFrame(bins, columns, orient="row").write_csv(tmp_path / "man.cnr", separator="\t")
    cli("call", tmp_path / "man.cnr", "--sex", "male", "--reference-sex", "female", "-o", tmp_path / "calls")
    cli("export", tmp_path / "calls", "-o", tmp_path / "man.cns")
    written = pl.read_csv(tmp_path / "man.cns", separator="\t")
    assert written["gene"].to_list() == ["Gchr1", "Gchr2", "GchrX"]
    assert written["log2"].to_list() == pytest.approx([0, 0, -1], abs=0.05)


def test_the_command_filters_calls_and_takes_the_scale(cli, tmp_path):
    rows = [f"S\t{chrom}\t1\t{chrom}000\t9\t{ratio}\n" for chrom, ratio in enumerate([2, 1, 1, 1, 1, 0.5], 1)]
    (path := tmp_path / "linear.seg").write_text("ID\tchrom\tstart\tend\tloglik\tvalue\n" + "".join(rows))
    assert "--scale linear" in cli("export", path, "-o", tmp_path / "a.bed", status=1).err
    assert "--" not in cli("frequency", path, status=1).err.replace(str(path), "")
    cli("export", path, "--scale", "linear", "--min-size", "2kb", "-o", tmp_path / "a.bed")
    assert (tmp_path / "a.bed").read_text().split()[:4] == ["6", "0", "6000", "loss:S"]
