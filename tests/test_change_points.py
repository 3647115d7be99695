import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import parsicnv as pc

TEXT = {"sample": pl.String, "chrom": pl.String}


@pytest.fixture(scope="module")
def rscript():
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(DNAcopy)"]).returncode:
        pytest.skip("R's DNAcopy is not installed")
    return lambda *words: (
        subprocess.run(["Rscript", *words], check=True, capture_output=True, text=True).stdout
    )


def breakpoints(segments):
    ends = segments.select("sample", "chrom", pl.col("n_probes").cum_sum().over("sample", "chrom"))
    return set(ends.filter(~pl.struct("sample", "chrom").is_last_distinct()).iter_rows())


def steps(*parts, noise=0.1, seed=0):
    levels = np.concatenate([np.full(size, float(level)) for size, level in parts])
    return np.random.default_rng(seed).normal(levels, noise)


@pytest.mark.parametrize(
    ("options", "arguments", "weighted"),
    [
        ({}, [], False),
        ({}, [], True),
        ({"alpha": 0.001, "min_width": 4}, ["alpha=0.001", "min.width=4"], False),
        ({"p_method": "perm", "nperm": 2000}, ["p.method=perm", "nperm=2000"], False),
        ({"smooth": True}, ["smooth=TRUE"], False),
        ({"undo_splits": "sdundo", "undo_sd": 2}, ["undo.splits=sdundo", "undo.SD=2"], False),
        ({"undo_splits": "prune"}, ["undo.splits=prune"], False),
    ],
)
def test_cbs_finds_the_breakpoints_of_dnacopy(rscript, tmp_path, options, arguments, weighted):
    probes = pl.concat(pc.simulate("tumour", 6000, seed=seed) for seed in range(3))
    if weighted:
        weights = np.random.default_rng(0).uniform(0.3, 2, probes.height)
        noise = (pl.col("log2") - pl.col("level")) / np.sqrt(weights)
        probes = probes.with_columns(log2=pl.col("level") + noise, weight=weights)
    probes.write_csv(tmp_path / "probes.tsv", separator="\t")
    rscript(
        Path(__file__).parent.parent / "benches" / "dnacopy.R", tmp_path / "probes.tsv", tmp_path, *arguments
    )
    theirs = breakpoints(pl.read_csv(tmp_path / "segments.tsv", separator="\t", schema_overrides=TEXT))
    ours = breakpoints(pc.call(probes, pc.CBS(**options)).segments)
    assert len(theirs) > 100
    # With unequal weights DNAcopy splits white noise far less often than alpha, and finds fewer true changes.
    assert len(ours & theirs) >= (0.9 * len(theirs) if weighted else 0.95 * max(len(ours), len(theirs)))


def test_smoothed_levels_and_p_values_are_those_of_dnacopy(rscript, tmp_path):
    values = steps((100, 0), (150, 0.07), (40, -0.1), (300, 0.1))
    values[[0, 30, 270]] = 2, -3, 1.5
    np.savetxt(tmp_path / "values.txt", values)
    printed = rscript(
        "-e",
        f"library(DNAcopy); x <- scan('{tmp_path.as_posix()}/values.txt'); set.seed(1);"
        "found <- segments.p(segment(smooth.CNA(CNA(x, rep(1, length(x)), seq_along(x))), verbose = 0));"
        "write.csv(found, na = '', row.names = FALSE)",
    )
    theirs = pl.read_csv(printed.encode())
    ours = pc.call(values, pc.CBS(smooth=True, center="none")).segments
    assert ours["n_probes"].to_list() == theirs["num.mark"].to_list()
    np.testing.assert_allclose(ours["log2"], theirs["seg.mean"], atol=1e-4)
    np.testing.assert_allclose(ours["p_value"].log(), theirs["pval"].log(), rtol=0.03)


def test_undoing_by_sd_merges_the_closest_neighbours_first():
    values = steps((200, 0), (200, 0.25), (200, 0.4), (200, 1.5))
    sizes = [
        pc.call(values, pc.CBS(undo_splits="sdundo", undo_sd=sds))
        .segments["n_probes"]
        .round_sig_figs(1)
        .to_list()
        for sds in (1, 2, 5, 20)
    ]
    assert sizes == [[200, 200, 200, 200], [200, 400, 200], [600, 200], [800]]


def test_a_wild_outlier_neither_hides_a_change_nor_makes_one():
    values = steps((60, 0), (30, 0.4), (60, 0))
    values[20] = -25
    assert pc.call(values, pc.CBS()).segments["state"].to_list() == ["neutral", "gain", "neutral"]
    assert pc.call(values, pc.CBS(wild_sd_scale=1e6)).segments.height == 1


@pytest.mark.parametrize("method", [pc.CBS, pc.LeastSquares])
def test_the_threshold_gives_the_states(method):
    values = steps((300, 0), (50, 0.3), (300, 0), (50, -0.8), (300, 0), noise=0.03)
    for threshold, states in [(0.15, ["gain", "loss"]), (0.5, ["loss"]), (1, [])]:
        assert pc.call(values, method(threshold=threshold)).calls["state"].to_list() == states


def test_the_default_penalty_follows_the_noise():
    values = steps((300, 0), (8, 1), (300, 0), noise=0.2)
    small, large = (pc.call(values * scale, pc.LeastSquares()) for scale in (1, 10))
    assert small.segments["n_probes"].to_list() == large.segments["n_probes"].to_list() == [300, 8, 300]
    assert small.samples["penalty"].item() == pytest.approx(6 * 0.2**2 * np.log(608), rel=0.25)
    assert pc.call(values, pc.LeastSquares(penalty=10)).segments.height == 1


def test_a_huge_value_costs_least_squares_no_precision():
    values = steps((300, 0), (1, 1e8), (300, 0), (100, 0.05), noise=0.005)
    assert pc.call(values, pc.LeastSquares()).segments["n_probes"].to_list() == [300, 1, 300, 100]


@pytest.mark.parametrize("method", [pc.CBS(), pc.LeastSquares()])
def test_noise_free_blocks_are_found_exactly(method):
    segments = pc.call((np.arange(100_000) % 100 < 12) * 1.0, method).segments
    assert segments["n_probes"].to_list() == [12, 88] * 1000


@pytest.mark.parametrize("options", [{"min_width": 30}, {"nmin": 50}])
def test_widths_that_do_not_fit_are_refused(options):
    with pytest.raises(pc.InputError, match="kmax must be"):
        pc.CBS(**options)
