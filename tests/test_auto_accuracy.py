"""The default caller against known answers: simulated, and real where the reference data are at hand."""

import numpy as np
import polars as pl
import pytest

import parsicnv as pc

pytestmark = pytest.mark.slow

CHANGED = pl.col("state") != "neutral"


def called(kind, size, seeds):
    return pc.call(pl.concat(pc.simulate(kind, size, seed=seed) for seed in range(seeds)))


def wrong(result):
    return (result.probes["state"].cast(pl.String) != result.probes["truth"].cast(pl.String)).sum()


def right_of_those_given_90_percent(result):
    near = [
        result.probes.filter(pl.col(f"p_{state}").is_between(0.8, 0.97))
        for state in ("loss", "neutral", "gain")
    ]
    return pl.concat(part["truth"].to_physical() == code for code, part in enumerate(near)).mean()


def test_waves_and_outliers_alone_give_no_call():
    assert called("flat", 44_000, 10).segments.filter(CHANGED).height == 0


def test_tumours():
    result = called("tumour", 20_000, 20)
    assert wrong(result) < 20 * 40
    assert 0.85 < right_of_those_given_90_percent(result) < 0.97


def test_a_tiling_array():
    result = called("tiling", 200_000, 1)
    losses, others = (
        result.probes.filter((pl.col("truth") == "loss") == lost)["p_loss"] for lost in (True, False)
    )
    assert wrong(result) < 0.011 * 200_000
    assert (losses > others.quantile(0.99)).mean() > 0.92
    assert 0.85 < right_of_those_given_90_percent(result) < 0.97


@pytest.mark.parametrize("depth", [5, 30])
def test_the_skewed_noise_of_read_counts_gives_no_short_changes(depth):
    result = pc.call(np.log2(np.random.default_rng(0).poisson(depth, 100_000) / depth + 1e-6))
    assert result.samples["share_called"].item() < 1e-3


def test_the_coriell_lines_have_their_karyotypes(reference_data):
    result = pc.call(pl.read_parquet(reference_data / "truth/coriell.parquet").drop_nulls("log2"))
    assert wrong(result) <= 15


def test_germline_losses(reference_data):
    found = pc.call(pl.read_parquet(reference_data / "truth/germline.parquet")).segments.filter(CHANGED)
    assert found.height <= 15
    assert {("3", 75_650_909, 7), ("11", 81_194_909, 9), ("20", 10_511_908, 10)} <= set(
        found.filter(state="loss").select("chrom", "end", "n_probes").rows()
    )


def test_the_glioblastomas(reference_data):
    found = pc.call(pl.read_parquet(reference_data / "real/lai2005_gbm.parquet")).segments.filter(CHANGED)
    assert found.filter(sample="GBM29")["class"].to_list() == ["amplification"] * 3
    assert found.filter(sample="GBM31").select("class", "n_probes").rows() == [
        ("loss", pytest.approx(538, abs=5))
    ]


def test_the_steps_of_a_sparse_tumour_array_are_not_taken_for_waves(reference_data):
    probes = pc.read_probes(reference_data / "formats/wide/horlings.txt").filter(sample="X228")
    calls = pc.call(probes).calls.filter(chrom="3")
    assert calls.filter(pl.col("start") < 60e6, pl.col("end") > 80e6)["state"].to_list() == ["loss"]
