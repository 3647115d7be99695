"""A result folder over several commands: nothing is lost, nothing is stale, and no input is replaced."""

import json
import shutil
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.results.writer import FolderWriter


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        probes = pc.simulate("tumour", 1500, seed=seed).select("chrom", "start", "end", "log2")
        probes.write_csv(f"{name}.tsv", separator="\t")


def names_in(folder):
    in_table = pl.read_csv(f"{folder}/samples.tsv", separator="\t")["sample"].to_list()
    assert pc.ResultFolder(folder).names == in_table
    return in_table


def test_a_folder_in_use_is_refused(cli):
    cli("call", "a.tsv", "-o", "out")
    with FolderWriter("out").claimed():
        command = [sys.executable, "-m", "parsicnv", "call", "a.tsv", "-o", "out", "--method", "cbs"]
        second = subprocess.run(command, capture_output=True, text=True)
        assert "another run is writing" in cli("call", "b.tsv", "-o", "out", status=1).err
    assert (second.returncode, "another run is writing" in second.stderr) == (1, True)
    assert pc.load_result("out").samples["method"].to_list() == ["auto"]
    cli("call", "b.tsv", "-o", "out")


def test_one_more_file_joins_the_earlier_samples(cli):
    cli("call", "a.tsv", "b.tsv", "-o", "out")
    said = cli("call", "c.tsv", "-o", "out", "--dye-swap", "--purity", 0.5).err
    assert "kept 2 earlier samples" in said
    assert "--fresh" in said
    assert names_in("out") == ["a", "b", "c"]
    assert [entry["path"] for entry in pc.ResultFolder("out").run["inputs"]] == ["a.tsv", "b.tsv", "c.tsv"]
    assert pl.read_parquet("out/probes.parquet").height == 4500


def test_other_settings_are_refused_unless_all_samples_are_called_anew(cli, tmp_path):
    cli("call", "a.tsv", "b.tsv", "-o", "out")
    refusal = cli("call", "b.tsv", "c.tsv", "-o", "out", "--method", "cbs", status=1).err
    assert "not among the inputs (a)" in refusal
    assert "--fresh" in refusal
    assert pc.load_result("out").samples["method"].to_list() == ["auto", "auto"]
    cli("call", "a.tsv", "b.tsv", "-o", "out", "--method", "cbs")
    (tmp_path / "out/samples/b/notes.txt").write_text("mine")
    cli("call", "c.tsv", "-o", "out", "--fresh")
    assert names_in("out") == ["c"]
    assert sorted(path.name for path in tmp_path.glob("out/samples/[ab]/*")) == ["notes.txt"]


def test_a_sample_from_another_file_replaces_the_earlier_one_and_says_so(cli):
    cli("call", "a.tsv", "-o", "out")
    assert "replaced the earlier result of a" in cli("call", "b.tsv", "--sample-name", "a", "-o", "out").err


def test_a_new_row_of_the_sheet_calls_only_its_sample(cli, tmp_path):
    def call(rows, *files):
        (tmp_path / "sheet.csv").write_text("\n".join(["sample,site,purity", *rows]))
        return cli("call", *files, "-o", "out", "--sample-sheet", "sheet.csv").err

    call(["a,lung,0.7", "b,skin,NA"], "a.tsv", "b.tsv")
    assert "(2 done before)" in call(["a,lung,0.7", "b,skin,NA", "c,,"], "a.tsv", "b.tsv", "c.tsv")
    assert "(2 done before)" in call(["a,liver,0.7", "b,skin,0.4", "c,,"], "a.tsv", "b.tsv", "c.tsv")
    assert pc.load_result("out").samples["purity"].to_list() == [0.7, 0.4, None]


@pytest.mark.parametrize(
    "command",
    [
        "call a.tsv -o out --sample-sheet out/samples.tsv",
        "call out/samples/a/probes.parquet -o out",
        "call a.tsv -o out --gaps out/segments.tsv",
        "fit a.tsv --gaps gaps.bed -o gaps.bed",
        "fit a.tsv --gaps gaps.bed -o link.bed",
        "export out --exclude gaps.bed -o gaps.bed",
        "annotate out --features gaps.bed -o out/segments.tsv",
    ],
)
def test_no_command_replaces_its_input(cli, tmp_path, command):
    cli("call", "a.tsv", "-o", "out", "--purity", 1)
    (tmp_path / "gaps.bed").write_text("1\t1000\t2000\n")
    (tmp_path / "link.bed").symlink_to("gaps.bed")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "would replace the input" in cli(*command.split(), status=1).err
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_standard_output_is_appended_to(cli, tmp_path):
    cli("call", "a.tsv", "-o", "out")
    cli("export", "out", "-o", "one.bed")
    (tmp_path / "all.bed").write_text("earlier\n")
    with (tmp_path / "all.bed").open("ab") as stream:
        command = [sys.executable, "-m", "parsicnv", "export", "out", "--format", "bed", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=stream, check=True)
    assert (tmp_path / "all.bed").read_text() == "earlier\n" + (tmp_path / "one.bed").read_text()


def test_a_damaged_file_of_the_same_size_is_noticed_and_redone(cli, tmp_path):
    cli("call", "a.tsv", "b.tsv", "-o", "out")
    whole, file = pc.load_result("out"), tmp_path / "out/samples/a/probes.parquet"
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with pytest.raises(pc.InputError, match="damaged"):
        pc.load_result("out")
    assert (
        "damaged samples that are not among the inputs (a)" in cli("call", "b.tsv", "-o", "out", status=1).err
    )
    assert pc.call_files(["a.tsv", "b.tsv"], "out").called == ["a"]
    assert_frame_equal(pc.load_result("out").probes, whole.probes)


@pytest.mark.parametrize(
    "damage", [lambda run: "", lambda run: "[1]", lambda run: json.dumps(run | {"samples": {"a": 3}})]
)
def test_a_damaged_run_file_gives_a_message(cli, tmp_path, damage):
    cli("call", "a.tsv", "-o", "out")
    (tmp_path / "out/run.json").write_text(damage(pc.ResultFolder("out").run))
    assert "run.json is missing or damaged" in cli("export", "out", "-o", "a.seg", status=1).err
    assert "--fresh" in cli("call", "a.tsv", "-o", "out", status=1).err
    cli("call", "a.tsv", "-o", "out", "--fresh")
    assert names_in("out") == ["a"]


def test_a_report_in_the_folder_goes_when_the_result_changes(cli, tmp_path):
    cli("call", "a.tsv", "-o", "out")
    cli("report", "out")
    (tmp_path / "out/notes.html").write_text("<title>mine</title>")
    cli("call", "a.tsv", "-o", "out")
    assert (tmp_path / "out/report.html").exists()
    assert "removed report.html" in cli("call", "b.tsv", "-o", "out").err
    assert [path.name for path in tmp_path.glob("out/*.html")] == ["notes.html"]


def test_only_a_clash_or_an_unsafe_name_gets_a_digest(cli, tmp_path):
    for name in ("TCGA-01", "s1", "t1", "T1", "a/b"):
        cli("call", "a.tsv", "--sample-name", name, "-o", "out")
    folders = sorted(path.name.partition("+")[:2] for path in (tmp_path / "out/samples").iterdir())
    assert folders == [("T1", "+"), ("TCGA-01", ""), ("a_b", "+"), ("s1", ""), ("t1", "+")]
    assert pc.load_result("out").samples.height == 5


def test_a_folder_of_the_first_release_takes_its_samples_anew(cli, repository):
    released = repository / "tests/fixtures/released/1"
    shutil.copytree(released / "auto", "out")
    assert "another release" in cli("call", "a.tsv", "-o", "out", status=1).err
    cli("call", "a.tsv", released / "probes.tsv", "-o", "out")
    assert sorted(pc.ResultFolder("out").names) == ["=S 1", "a"]


def test_wildcards_that_the_shell_left_are_expanded(cli):
    cli("call", "[ab].tsv", "-o", "out")
    assert names_in("out") == ["a", "b"]


@pytest.mark.parametrize("method", ["cbs", "hmm"])
def test_a_result_is_cut_and_saved(method):
    probes = pl.concat(pc.read_probes(f"{name}.tsv") for name in "abc")
    result = pc.call(probes, method)
    result.select(["c", "a"]).save("out")
    expected = pc.call(probes.filter(pl.col("sample") != "b"), method)
    for name, frame in pc.load_result("out").frames.items():
        assert_frame_equal(frame, expected.frames[name])
    assert pc.load_result("out").models.keys() == expected.models.keys()
    with pytest.raises(pc.InputError, match=r"holds other samples \(a, c\)"):
        result.select("b").save("out")
    result.select("b").save("out", fresh=True)
    assert names_in("out") == ["b"]
    with pytest.raises(pc.InputError, match="no sample d"):
        result.select("d")
