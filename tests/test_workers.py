"""Use from the workers of `multiprocessing`."""

import multiprocessing
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import multiprocessing, sys
import parsicnv as pc
from parsicnv.runtime.threads import thread_count

def job(seed):
    return pc.call(pc.simulate("tumour", 20_000, seed=seed)).segments.rows(), thread_count(None)

if __name__ == "__main__":
    start, parent_first = sys.argv[1], sys.argv[2] == "True"
    if parent_first:
        job(0)
    with multiprocessing.get_context(start).Pool(2) as pool:
        found = pool.map(job, range(2))
    assert found == [(job(seed)[0], 1) for seed in range(2)]
"""


def run(tmp_path, start, parent_first):
    if start not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this system has no {start}")
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = {name: value for name, value in os.environ.items() if name != "RAYON_NUM_THREADS"}
    command = [sys.executable, tmp_path / "script.py", start, str(parent_first)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)


@pytest.mark.parametrize(("start", "parent_first"), [("spawn", True), ("forkserver", True), ("fork", False)])
def test_workers_give_the_parents_result_on_one_thread_each(tmp_path, start, parent_first):
    ended = run(tmp_path, start, parent_first)
    assert ended.returncode == 0, ended.stderr


def test_a_worker_forked_after_polars_has_run_says_so_instead_of_hanging(tmp_path):
    assert 'get_context("spawn")' in run(tmp_path, "fork", True).stderr
