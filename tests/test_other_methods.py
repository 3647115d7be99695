"""What the Bayesian model, CBS and least squares have in common."""

import pickle
import signal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import parsicnv as pc

QUICK = {"burn_in": 30, "draws": 100, "max_sweeps": 130}
METHODS = [pc.BayesianHMM(**QUICK), pc.BayesianHMM(pooled=True, **QUICK), pc.CBS(), pc.LeastSquares()]
each_method = pytest.mark.parametrize("method", METHODS, ids=["bayes", "pooled", "cbs", "least-squares"])


def frames(result):
    return [result.segments, result.probes, result.samples, *result.tables.values()]


def with_loss(seed=0):
    values = np.random.default_rng(seed).normal(0, 0.1, 600)
    values[200:260] -= 0.8
    return pl.DataFrame({"chrom": "1", "start": np.arange(600), "log2": values})


@each_method
def test_threads_do_not_change_the_result(method):
    probes = pc.simulate("tiling", 50_000)
    one, *others = (pc.call(probes, pickle.loads(pickle.dumps(method)), threads=n) for n in (1, 2, 3))
    for other in others:
        for expected, found in zip(frames(one), frames(other), strict=True):
            assert_frame_equal(found, expected, check_exact=True)


@each_method
@pytest.mark.parametrize("outlier", [-25, 5, 25, -1e9])
def test_an_outlier_leaves_the_other_probes_alone(method, outlier):
    probes = with_loss()
    states = (
        pc.call(probes.with_columns(probes["log2"].scatter(400, outlier)), method).probes["state"].to_list()
    )
    assert states.pop(400) != ("gain" if outlier < 0 else "loss")
    assert states == ["neutral"] * 200 + ["loss"] * 60 + ["neutral"] * 339


@each_method
def test_probes_of_little_weight_count_little(method):
    probes = with_loss()
    assert pc.call(probes, method).calls["n_probes"].to_list() == [60]
    weights = pl.when(pl.col("start").is_between(200, 259)).then(1e-4).otherwise(1.0)
    assert pc.call(probes.with_columns(weight=weights), method).calls.is_empty()


@each_method
def test_missing_values_are_passed_over(method):
    probes = with_loss().with_columns(pl.when(pl.col("start") % 3 != 1).then("log2"))
    assert pc.call(probes, method).calls.select("start", "n_probes").rows() == [(200, 40)]


@each_method
@pytest.mark.parametrize("size", [1, 2, 3, 5000])
def test_a_constant_profile_is_one_neutral_segment(method, size):
    assert pc.call(np.full(size, 0.3), method).segments.select("state", "n_probes").rows() == [
        ("neutral", size)
    ]


@each_method
@given(
    st.lists(
        st.tuples(
            st.sampled_from("112"),
            st.floats(-30, 30) | st.sampled_from([0.0, 1.0, -1e8]),
            st.sampled_from([1.0, 1.0, 0.3, 1e-30, 1e6]),
        ),
        min_size=1,
        max_size=40,
    )
)
def test_any_profile_is_covered_and_gives_no_nan(method, rows):
    probes = pl.DataFrame(rows, schema=["chrom", "log2", "weight"], orient="row").with_row_index("start")
    result = pc.call(probes, method)
    assert result.segments["n_probes"].sum() == len(rows)
    for frame in frames(result):
        assert all(column.is_finite().all() for column in frame.select(pl.selectors.float()))


@pytest.mark.parametrize(
    ("method", "probes"),
    [
        (pc.BayesianHMM(burn_in=10**8, max_sweeps=10**9), 1000),
        (pc.CBS(nperm=10**9, eta=0), 1000),
        (pc.LeastSquares(), 4_000_000),
    ],
    ids=["bayes", "cbs", "least-squares"],
)
def test_progress_is_reported_and_ctrl_c_stops_the_job(method, probes):
    shares = []

    def interrupt(share):
        shares.append(share)
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        pc.call(np.linspace(0, 1, probes), method, threads=1, progress=interrupt)
    assert 0 <= shares[0] < 1
