"""`parsicnv call` on many files: the result folder, resuming, failures, and executors."""

import json
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.runtime.threads import thread_count

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, "-m", "parsicnv"]


def write_samples(folder, count, probes=1500):
    paths = [folder / f"T{number}.tsv" for number in range(count)]
    for seed, path in enumerate(paths):
        pc.simulate("tumour", probes, seed=seed).drop("sample", "truth", "level").write_csv(
            path, separator="\t"
        )
    return paths


@pytest.fixture
def inputs(tmp_path):
    return write_samples(tmp_path, 3)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """200 files, and the folder of an undisturbed run on them."""
    folder = tmp_path_factory.mktemp("cohort")
    paths = write_samples(folder, 200, probes=600)
    pc.call_files(paths, folder / "calls")
    return paths, folder / "calls"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_tables(folder, expected):
    assert contents(folder).keys() == contents(expected).keys()
    for name in ("segments.tsv", "samples.tsv"):
        assert (folder / name).read_bytes() == (expected / name).read_bytes()
    assert_frame_equal(
        *(pl.read_parquet(path / "probes.parquet") for path in (folder, expected)), check_exact=True
    )


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("method", [pc.Auto(), pc.HMM(seed=3), pc.BayesianHMM(max_sweeps=750), pc.CBS()])
def test_a_folder_loads_as_the_result_that_python_gives(coriell_file, tmp_path, method):
    folder = tmp_path / "calls [1]*"
    pc.call_files(coriell_file, folder, method)
    loaded, expected = pc.load_result(folder), pc.call(pc.read_probes(coriell_file), method)
    for name in ("segments", "probes", "samples"):
        assert_frame_equal(getattr(loaded, name), getattr(expected, name), check_exact=True)
    assert {name: table.rows() for name, table in loaded.tables.items()}.keys() == expected.tables.keys()
    assert [model.to_json() for model in loaded.models.values()] == [
        m.to_json() for m in expected.models.values()
    ]
    assert_frame_equal(pl.read_parquet(folder / "probes.parquet", glob=False), expected.probes)
    place = ["sample", "chrom", "start", "end", "state"]
    assert_frame_equal(pc.read_segments(folder).select(place), expected.segments.select(place))


def test_files_with_different_columns_merge(inputs, tmp_path):
    pc.read_probes(inputs[1]).with_columns(weight=pl.int_range(pl.len()) % 2 + 1).write_parquet(
        tmp_path / "w.parquet"
    )
    pc.call_files([inputs[0], tmp_path / "w.parquet"], tmp_path / "calls")
    assert pl.read_parquet(tmp_path / "calls" / "probes.parquet")["weight"].null_count() == 1500


def test_a_second_run_redoes_only_what_changed(inputs, tmp_path):
    folder = tmp_path / "calls"
    assert pc.call_files(inputs, folder).called == ["T0", "T1", "T2"]
    first = contents(folder)
    assert pc.call_files(inputs, folder, threads=1).skipped == ["T0", "T1", "T2"]
    assert contents(folder)["segments.tsv"] == first["segments.tsv"]

    before = inputs[1].stat()
    inputs[1].write_text(inputs[1].read_text().replace("0.1", "0.2"))
    os.utime(inputs[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder / "samples" / "T2" / "segments.parquet").unlink()
    assert pc.call_files(inputs, folder).called == ["T1", "T2"]
    for change in (
        {"method": pc.Auto(center="none")},
        {"genome": pc.Genome(purity=0.5)},
        {"reading": pc.ReadOptions(dye_swap=True)},
    ):
        assert pc.call_files(inputs, folder, **change).called == ["T0", "T1", "T2"]


def test_bad_files_and_samples_are_named_and_the_rest_finish(cli, inputs, tmp_path):
    inputs[0].write_text("chrom\tstart\tgood\tempty\n1\t5\t0.1\tNA\n1\t6\t-0.1\tNA\n")
    inputs[1].write_text(inputs[1].read_text() + "1\t5\t6\thigh\n")
    printed = cli("call", *inputs, tmp_path / "absent.tsv", "-o", tmp_path / "calls", status=1)
    for cause in ("empty", "T1.tsv", "line 1,502", "absent.tsv"):
        assert cause in printed.err or cause.replace(",", "") in printed.err
    assert pc.ResultFolder(tmp_path / "calls").samples["sample"].to_list() == ["good", "T2"]


def test_a_run_without_any_result_leaves_nothing_and_harms_nothing(cli, inputs, tmp_path):
    cli("call", tmp_path / "absent.tsv", "-o", tmp_path / "calls", status=1)
    assert not (tmp_path / "calls").exists()
    cli("call", *inputs, "-o", tmp_path / "calls")
    before = contents(tmp_path / "calls")
    cli("call", tmp_path / "absent.tsv", "-o", tmp_path / "calls", status=1)
    assert contents(tmp_path / "calls") == before


def test_one_name_in_two_files_is_refused(inputs, tmp_path):
    (tmp_path / "other").mkdir()
    twin = inputs[2].rename(tmp_path / "other" / "T0.tsv")
    for _ in range(2):
        [failure] = pc.call_files([*inputs[:2], twin], tmp_path / "calls").failures
        assert "'T0' is in both" in failure
        assert pc.load_result(tmp_path / "calls").samples["sample"].to_list() == ["T1"]


def test_any_name_stays_a_name(inputs, tmp_path):
    names, probes = (
        ["../x", "=1+1", "a;b", "é", "e", "E", "a\tb", '"', "007"],
        pc.read_probes(inputs[0]).head(50),
    )
    pl.concat(probes.with_columns(sample=pl.lit(name)) for name in names).write_parquet(
        tmp_path / "all.parquet"
    )
    assert not pc.call_files(tmp_path / "all.parquet", tmp_path / "calls").failures
    assert len({path.name.lower() for path in (tmp_path / "calls" / "samples").iterdir()}) == len(names)
    assert set(pc.load_result(tmp_path / "calls").segments["sample"]) == set(names)
    assert set(pc.read_segments(tmp_path / "calls")["sample"]) == set(names)
    assert "\n=" not in (tmp_path / "calls" / "samples.tsv").read_text()


def test_files_that_are_not_ours_are_never_overwritten(cli, inputs, tmp_path):
    (tmp_path / "segments.tsv").write_text("mine")
    assert "is not from parsicnv" in cli("call", *inputs, "-o", tmp_path, status=1).err
    assert (tmp_path / "segments.tsv").read_text() == "mine"

    folder = tmp_path / "calls"
    cli("call", *inputs, "-o", folder)
    (folder / "samples" / "T0" / "notes.txt").write_text("mine")
    cli("call", *inputs, "-o", folder, "--method", "cbs")
    assert (folder / "samples" / "T0" / "notes.txt").read_text() == "mine"
    assert "would replace the input" in cli("call", folder / "probes.parquet", "-o", folder, status=1).err


def test_a_folder_from_a_newer_release_says_so(inputs, tmp_path):
    pc.call_files(inputs, tmp_path / "calls")
    run = tmp_path / "calls" / "run.json"
    run.write_text(json.dumps(json.loads(run.read_text()) | {"version": 99}))
    with pytest.raises(pc.InputError, match="newer parsicnv"):
        pc.load_result(tmp_path / "calls")


def test_a_run_killed_again_and_again_ends_as_an_undisturbed_one(cohort, tmp_path):
    (paths, expected), folder = cohort, tmp_path / "calls"
    moments = [
        lambda: (folder / "run.json").exists(),
        lambda: (folder / "samples" / "T60").exists(),
        lambda: (folder / "samples" / "T199").exists(),
    ]
    for reached in moments:
        with subprocess.Popen([*COMMAND, "call", *paths, "-o", folder], stderr=subprocess.DEVNULL) as process:
            wait_until(reached)
            process.kill()
    assert len(pc.call_files(paths, folder).skipped) > 150
    assert_same_tables(folder, expected)


def test_a_full_disk_gives_a_clear_error_and_no_damaged_file(inputs, tmp_path):
    folder = tmp_path / "calls"
    pc.call_files(inputs[:1], folder)
    before, one_sample = contents(folder), (folder / "probes.parquet").stat().st_size
    # A limit on a file's size fails a write as a full disk does: first a sample's, then the merged table's.
    for limit in (one_sample // 2, one_sample * 3 // 2):
        ended = subprocess.run(
            [*COMMAND, "call", *inputs, "-o", folder],
            capture_output=True,
            text=True,
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert (ended.returncode, "Traceback" in ended.stderr) == (1, False)
        assert f"cannot write {folder}" in ended.stderr
        assert before.items() <= contents(folder).items()
        assert not list(folder.rglob(".*"))
    assert pc.call_files(inputs, folder).skipped == ["T0", "T1", "T2"]


@pytest.mark.parametrize("files", [1, 3])
def test_ctrl_c_stops_long_work_and_leaves_nothing(inputs, tmp_path, files):
    endless = ["--method", "phmm", "--max-iter", "1000000", "--tol", "0", "--restarts", "100"]
    with subprocess.Popen(
        [*COMMAND, "call", *inputs[:files], "-o", tmp_path / "calls", *endless],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr.readline().startswith("calling: ")
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[1] == "parsicnv: interrupted\n"
    assert (process.returncode, (tmp_path / "calls").exists()) == (130, False)


def test_one_model_is_trained_on_a_cohort_in_any_order(cli, inputs, tmp_path):
    cli("fit", *inputs, "--order", 2, "-o", tmp_path / "a.json")
    cli("fit", *reversed(inputs), "--order", 2, "-o", tmp_path / "b.json")
    pooled = pc.fit(pl.concat(map(pc.read_probes, inputs)), pc.PHMM(order=2))
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text() == pooled.to_json()
    cli("call", *inputs, "--model", tmp_path / "a.json", "-o", tmp_path / "calls")
    assert {model.to_json() for model in pc.load_result(tmp_path / "calls").models.values()} == {
        pooled.to_json()
    }


def test_a_process_pool_gives_the_local_result(cohort, tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        pc.call_files(cohort[0], tmp_path / "calls", executor=executor)
        assert executor.submit(thread_count, None).result() == 1
    assert_same_tables(tmp_path / "calls", cohort[1])


def test_a_dask_cluster_gives_the_local_result_although_a_worker_is_killed(cohort, tmp_path):
    (paths, expected), folder = cohort, tmp_path / "calls"
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        victim = min(client.run(os.getpid).values())
        with subprocess.Popen(
            [*COMMAND, "call", *paths, "-o", folder, "--scheduler", cluster.scheduler_address]
        ) as process:
            wait_until(lambda: len(list(folder.glob("samples/T*"))) > 30)
            os.kill(victim, signal.SIGKILL)
            assert not (folder / "segments.tsv").exists()
    assert process.returncode == 0
    assert_same_tables(folder, expected)
