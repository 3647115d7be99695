"""The options and messages of `call`, `fit` and `simulate`."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.cli import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(cli, command, capfd):
    with pytest.raises(SystemExit, match="0"):
        cli(command, "--help")
    assert capfd.readouterr().out.startswith(f"usage: parsicnv {command}")


def test_call_tells_what_it_read_and_found(cli, coriell_file, tmp_path):
    printed = cli("call", coriell_file, "-o", tmp_path / "calls").err
    assert "samples:  2 (GM05296, GM13330)" in printed
    assert "GM13330: 1 loss and 1 gain" in printed


@pytest.mark.parametrize(
    ("options", "method"),
    [
        (["--order", 2, "--log-phi", -20, "--center", -0.1], pc.PHMM(order=2, log_phi=-20, center=-0.1)),
        (["--method", "hmm", "--permutations", 7, "--seed", 5], pc.HMM(permutations=7, seed=5)),
        (
            ["--method", "cbs", "--smooth", "--undo-splits", "sdundo"],
            pc.CBS(smooth=True, undo_splits="sdundo"),
        ),
        (["--method", "least-squares", "--seed", 5], pc.LeastSquares()),
    ],
)
def test_flags_are_the_methods_options(cli, coriell_file, tmp_path, options, method):
    cli("call", coriell_file, "-o", tmp_path / "calls", *options)
    assert_frame_equal(
        pc.load_result(tmp_path / "calls").segments, pc.call(pc.read_probes(coriell_file), method).segments
    )
    assert json.loads((tmp_path / "calls" / "run.json").read_text())["settings"]["method"] == method.name


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--order", 7], "order 7 is past the limit of 6"),
        (["--alpha", 0.1], "--alpha is not an option of the method auto, but of --method cbs"),
        (["--threads", 0], "threads must be a whole number"),
        (["--model", "absent.json"], "absent.json"),
    ],
)
def test_bad_options_get_one_line(cli, coriell_file, tmp_path, options, message):
    [line] = cli("call", coriell_file, "-o", tmp_path / "calls", *options, status=1).err.splitlines()
    assert message in line


def test_a_sample_sheet_gives_each_sample_its_facts(cli, coriell_file, tmp_path):
    sheet, folder = tmp_path / "sheet.csv", tmp_path / "calls"
    sheet.write_text("Sample;Sex;Purity\nGM05296;F;100%\nGM13330;;0,9\n")
    cli("call", coriell_file, "-o", folder, "--sample-sheet", sheet, "--reference-sex", "male")
    facts = pc.Genome(
        sex={"GM05296": "female", "GM13330": None},
        reference_sex="male",
        purity={"GM05296": 1, "GM13330": 0.9},
    )
    result = pc.load_result(folder)
    assert_frame_equal(result.segments, pc.call(pc.read_probes(coriell_file), genome=facts).segments)
    assert result.calls.filter(chrom="X").is_empty()
    sheet.write_text("sample,purity\nGM05296,most\n")
    assert (
        "'most' cannot be the purity"
        in cli("call", coriell_file, "-o", folder, "--sample-sheet", sheet, status=1).err
    )


@pytest.mark.parametrize("name", ["profile.tsv", "profile.parquet"])
def test_simulated_files_read_back_and_follow_the_seed(cli, tmp_path, name):
    cli("simulate", "tumour", "--probes", 3000, "--seed", 2, "-o", tmp_path / name)
    found = pc.read_probes(tmp_path / name)
    assert_frame_equal(found, pc.simulate("tumour", 3000, seed=2).select(found.columns))
    assert not found["log2"].equals(pc.simulate("tumour", 3000, seed=3)["log2"])


@pytest.mark.parametrize("method", ["auto", "phmm", "hmm", "cbs"])
def test_the_calls_are_the_same_without_vector_instructions(cli, tmp_path, method):
    profile = tmp_path / "profile.parquet"
    pl.concat(pc.simulate(kind, 20_000) for kind in ("tiling", "tumour")).write_parquet(profile)
    cli("call", profile, "--method", method, "-o", tmp_path / "best")
    for level in ("off", "avx2"):
        command = [
            sys.executable,
            "-m",
            "parsicnv",
            "call",
            profile,
            "--method",
            method,
            "-o",
            tmp_path / level,
        ]
        subprocess.run(command, env=os.environ | {"PARSICNV_SIMD": level}, check=True)
        assert_frame_equal(
            pc.load_result(tmp_path / level).segments,
            pc.load_result(tmp_path / "best").segments,
            abs_tol=1e-4,
        )


def test_call_imports_nothing_heavy(coriell_file, tmp_path):
    script = "import sys; from parsicnv.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    ended = subprocess.run(
        [sys.executable, "-c", script, "call", coriell_file, "-o", tmp_path / "calls"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert not {"matplotlib", "jinja2", "scipy", "pandas", "fastexcel", "parsicnv.analysis"} & set(
        ended.stdout.split()
    )


@pytest.mark.parametrize(
    ("name", "content"), [("probes.parquet", ""), ("sample.json", ""), ("sample.json", "{}")]
)
def test_calling_again_repairs_a_damaged_sample(cli, coriell_file, tmp_path, name, content):
    cli("call", coriell_file, "-o", tmp_path)
    whole = pc.load_result(tmp_path)
    (tmp_path / "samples" / "GM05296" / name).write_text(content)
    assert "run the call again" in cli("report", tmp_path, status=1).err
    assert "(1 done before)" in cli("call", coriell_file, "-o", tmp_path).err
    assert_frame_equal(pc.load_result(tmp_path).probes, whole.probes)


def test_a_refused_run_keeps_the_earlier_result_and_says_so(cli, coriell_file, tmp_path):
    folder, twin = tmp_path / "calls", tmp_path / "twin.tsv"
    twin.write_bytes(coriell_file.read_bytes())
    cli("call", coriell_file, "-o", folder)
    assert "results of an earlier run" in cli("call", coriell_file, twin, "-o", folder, status=1).err
    assert pc.load_result(folder).samples.height == 2


def test_outputs_keep_their_permissions_and_spare_the_result(cli, coriell_file, tmp_path):
    folder, private = tmp_path / "calls", tmp_path / "private.seg"
    cli("call", coriell_file, "-o", folder)
    private.touch(0o600)
    cli("export", folder, "-o", private)
    assert private.stat().st_mode & 0o777 == 0o600
    assert "is an input" in cli("frequency", folder, "-o", folder / "samples.tsv", status=1).err
    assert "holds probes" in cli("export", coriell_file, "-o", private, status=1).err


def test_copy_numbers_of_a_tetraploid_read_back_with_their_states(cli, coriell_file, tmp_path):
    assert "only with a purity" in cli("call", coriell_file, "-o", tmp_path, "--ploidy", 4, status=1).err
    cli("call", coriell_file, "-o", tmp_path, "--purity", 1, "--ploidy", 4)
    cli("export", tmp_path, "--sample", "GM05296", "-o", tmp_path / "one.cns")
    called = pc.load_result(tmp_path, "GM05296").segments
    assert pc.read_segments(tmp_path / "one.cns")["state"].equals(called["state"])


@pytest.mark.parametrize("words", [["--help"], ["call", "--help"]])
def test_help_does_not_load_polars(words):
    command = [sys.executable, "-X", "importtime", "-m", "parsicnv", *words]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ("argparse" in ended.stderr, "polars" in ended.stderr) == (True, False)


@pytest.mark.parametrize(
    ("words", "shown"), [([], False), (["--method", "cbs"], True), (["--method=hmm"], False)]
)
def test_a_methods_flags_appear_with_that_method(cli, capfd, words, shown):
    with pytest.raises(SystemExit, match="0"):
        cli("call", *words, "--help")
    assert ("--undo-splits" in capfd.readouterr().out) == shown


def test_flags_cannot_be_abbreviated(cli, coriell_file, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        cli("call", coriell_file, "-o", tmp_path, "--reference-se", "male")


def test_the_log_goes_through_logging(cli, coriell_file, tmp_path, caplog):
    assert "GM05296: found" not in cli("call", coriell_file, "-o", tmp_path / "quiet").err
    assert "GM05296: found" in cli("call", coriell_file, "-o", tmp_path / "loud", "--verbose").err
    assert any(record.name.startswith("parsicnv.") for record in caplog.records)
