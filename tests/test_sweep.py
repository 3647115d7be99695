"""Choosing a model."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_curve

import parsicnv as pc


@pytest.fixture(scope="module")
def tiling():
    return pc.simulate("tiling", 120_000, seed=5)


@pytest.fixture(scope="module")
def found(tiling):
    return pc.sweep(tiling, orders=[1, 3], log_phis=[-5, -1e6], restarts=2)


def test_higher_orders_win_with_a_fraction_of_their_leaves(found):
    first, complete, third, fused = (
        found.spread.filter(pl.col("log_phi").eq_missing(log_phi), order=order).row(0, named=True)
        for order, log_phi in [(1, -5), (3, None), (3, -5), (3, -1e6)]
    )
    assert (found.table.height, third["restarts"]) == (12, 2)
    assert (fused["leaves"], complete["leaves"]) == (1, 27)
    assert third["leaves"] <= 9
    assert third["tpr_loss_at_1pct"] > first["tpr_loss_at_1pct"] + 0.005
    assert (found.best.order, found.best.n_leaves < 27) == (3, True)


def test_each_row_describes_its_model(found, tiling):
    row, model = found.table.row(8, named=True), found.models[8]
    parameters = 2 * (1 + sum(len(tree.leaves) for tree in model.trees)) + 6 + 1
    assert row["bic"] == pytest.approx(parameters * np.log(tiling.height) - 2 * model.log_likelihood(tiling))
    false, true, _ = roc_curve(tiling["truth"] == "gain", model.posterior(tiling)["p_gain"])
    assert row["tpr_gain_at_2.5pct"] == pytest.approx(np.interp(0.025, false, true))


def test_regions_serve_as_a_truth_and_threads_change_nothing(tiling):
    probes = tiling.head(5000)
    regions = probes.filter(pl.col("truth") != "neutral").select("chrom", "start", "end", state="truth")
    labelled = pc.sweep(probes, [2], [-5], 2, threads=1).table
    assert_frame_equal(pc.sweep(probes.drop("truth"), [2], [-5], 2, truth=regions, threads=3).table, labelled)
    assert_frame_equal(pc.sweep(probes.drop("truth"), [2], [-5], 2).table, labelled.drop("^tpr.*$"))


def test_a_sweep_on_one_state_records_it_and_scores_no_other(tiling):
    found = pc.sweep(tiling.head(20_000), [1], [-5], 1, state="loss")
    assert found.state == "loss"
    assert found.table.select("^tpr.*$").columns == ["tpr_loss_at_1pct", "tpr_loss_at_2.5pct"]


def test_the_command_writes_the_table_and_the_best_model(cli, coriell_file, tmp_path):
    options = ["--orders", 1, 2, "--log-phis", 0, -20, "--restarts", 2, "--no-complete", "--df", 8]
    printed = cli("sweep", coriell_file, *options, "--best", tmp_path / "best.json")
    assert len(printed.out.splitlines()) == 1 + 8
    assert pc.load_model(tmp_path / "best.json").df == 8
