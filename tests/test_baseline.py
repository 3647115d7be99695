"""The level that counts as unchanged, and its rival."""

import numpy as np
import polars as pl
import pytest

import parsicnv as pc
from reference.profiles import block, calls, genome


def chromosomes(*levels, **details):
    return genome({str(number): level for number, level in enumerate(levels, 1)}, **details)


def summary(probes, **options):
    return pc.call(probes, pc.LeastSquares(**options)).samples.row(0, named=True)


def test_each_way_of_centring_reports_its_shift():
    probes = chromosomes(0, 0, 0.5, 0.5, 0.5, 1, 1, 1.5, 1.5, 2, 2, size=1000, noise=0.2)
    shifts = [summary(probes, center=center)["shift"] for center in ("auto", "median", "mode", "none", -0.1)]
    assert shifts == pytest.approx([0, probes["log2"].median(), 0.5, 0, -0.1], abs=0.015)
    result = pc.call(probes, pc.CBS(center=0.3))
    assert result.probes["log2"].equals(probes["log2"])
    np.testing.assert_allclose(result.probes["centered"], probes["log2"] - 0.3)


@pytest.mark.parametrize("offset", [0.3, -0.8, -9, 12])
def test_a_file_that_is_off_centre_gets_the_calls_of_a_centred_one(offset):
    probes = chromosomes(block(-0.6), 0, 0, block(0.5), 0, 0)
    result = pc.call(probes.with_columns(pl.col("log2") + offset), pc.LeastSquares())
    assert result.samples["shift"][0] == pytest.approx(offset, abs=0.01)
    assert calls(result) == [("1", "loss"), ("4", "gain")]


def test_a_small_level_at_zero_does_not_outweigh_the_rest():
    assert summary(chromosomes(0, *[0.5] * 11))["shift"] == pytest.approx(0.5, abs=0.01)


def test_a_panels_largest_gene_does_not_decide_alone():
    probes = pl.concat([genome({"1": -0.7}, size=90), genome(dict.fromkeys("2345", 0.3), size=15)])
    assert summary(probes)["shift"] == pytest.approx(0.3, abs=0.04)


def test_waves_make_no_rival():
    for seed in range(5):
        waves = np.convolve(np.random.default_rng(seed).normal(size=6000), np.hanning(60), "valid")
        found = summary(chromosomes(*(0.12 * waves / waves.std())[:5000].reshape(10, -1), size=500))
        assert abs(found["shift"]) < 0.05
        assert "doubtful baseline" not in found["qc_flags"]


def test_unplaced_contigs_and_organelles_change_neither_baseline_nor_noise():
    probes = chromosomes(0.05, block(0.5), 0.05)
    contigs = genome({f"Un_{number}": 0.6 for number in range(400)}, size=3, noise=0.5)
    alone, beside = summary(probes), summary(pl.concat([probes, contigs, genome({"MT": 3}, size=2000)]))
    assert (beside["shift"], beside["noise"]) == (alone["shift"], alone["noise"])


def test_an_organelle_is_called_against_its_own_level():
    result = pc.call(genome({"1": 0, "2": 0, "MT": 3 + block(-1)}), pc.LeastSquares())
    assert result.calls.select("chrom", "state", "n_probes").rows() == [("MT", "loss", 40)]
    assert result.calls["normal_log2"][0] == pytest.approx(3, abs=0.03)
    lettered = genome({"A": 0, "B": 0, "C": 1, "D": 0, "M": 0})
    assert calls(pc.call(lettered, pc.LeastSquares())) == [("C", "gain")]


@pytest.mark.parametrize("method", [pc.Auto, pc.PHMM])
def test_a_tie_is_named_and_shows_in_the_probabilities(method):
    probes = chromosomes(*[-0.3, 0.3] * 3)
    result = pc.call(probes, method())
    found = result.samples.row(0, named=True)
    assert sorted([found["shift"], found["rival_shift"]]) == pytest.approx([-0.3, 0.3], abs=0.02)
    assert found["rival_probability"] == pytest.approx(0.5, abs=0.03)
    assert "doubtful baseline" in found["qc_flags"]
    assert result.segments["confidence"].max() < 0.6
    assert result.probes["p_neutral"].is_between(0.4, 0.6).mean() > 0.99
    np.testing.assert_allclose(result.probes.select(pl.sum_horizontal("^p_.*$")).to_series(), 1, atol=1e-5)

    stated = pc.call(probes, method(center=found["rival_shift"]))
    assert stated.samples["rival_shift"][0] is None
    assert stated.segments["confidence"].min() > 0.9


@pytest.mark.parametrize(
    "method",
    [pc.Auto(), pc.PHMM(), pc.HMM(), pc.BayesianHMM(), pc.CBS(), pc.LeastSquares()],
    ids=lambda method: method.name,
)
def test_the_broad_loss_of_gbm31_is_a_loss(reference_data, method):
    probes = pl.read_parquet(reference_data / "real" / "lai2005_gbm.parquet").filter(sample="GBM31")
    states = pc.call(probes, method).probes["state"]
    assert (states[:530] == "loss").mean() > 0.9
    assert (states[550:] == "neutral").mean() > 0.9
