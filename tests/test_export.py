"""Exports, against their formats' rules and the tools that read them."""

import gzip
import shutil
import subprocess
from urllib.parse import unquote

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


@pytest.mark.parametrize("name", ["GM05296", "S1", "tumour", "tumour_A", "007", "P-1.2"])
def test_plain_names_name_their_files(name):
    assert safe_name(name) == name


@given(st.text() | st.text("aAbB1._-", max_size=6) | st.sampled_from(["NUL", "COM1.X", "..", "x" * 999]))
def test_file_names_are_safe_and_never_shared(name):
    safe = safe_name(name)
    assert safe.isascii()
    assert 0 < len(safe) <= 100
    assert not set(safe) & set('/\\:*?"<>| \0')
    assert safe[0] not in ".-"
    assert safe[-1] != "."
    assert safe.partition(".")[0].upper() not in ("NUL", "COM1")
    others = {name.upper(), name.lower(), name.title(), name + ".", name + " ", safe} - {name}
    assert safe.lower() not in {safe_name(other).lower() for other in others}
