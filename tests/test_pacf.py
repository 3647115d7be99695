import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.stattools import pacf

import parsicnv as pc


class Autoregression:
    order = 1

    def sample(self, n, seed):
        return pl.DataFrame({"log2": lfilter([1], [1, -0.5], np.random.default_rng(seed).normal(size=n))})


def curve(table, source):
    return table.filter(source=source)["pacf"].to_numpy()


def test_equals_statsmodels_averaged_by_length():
    probes = pl.concat([pc.simulate("tiling", 5000), pc.simulate("tumour", 1500)])
    probes = probes.with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then("log2"))
    chromosomes = [part["log2"].drop_nulls().to_numpy() for part in probes.partition_by("sample", "chrom")]
    long = [values for values in chromosomes if len(values) >= 30]
    assert 5 < len(long) < len(chromosomes)
    expected = np.average([pacf(x, 15, method="ywm")[1:] for x in long], axis=0, weights=list(map(len, long)))
    found = pc.pacf(probes.sample(fraction=1, shuffle=True, seed=0), lags=15)
    np.testing.assert_allclose(curve(found, "observed"), expected, atol=1e-10)


def test_shuffles_have_none_and_models_their_own():
    probes = pc.simulate("tiling", 50_000)
    found = pc.pacf(probes, [Autoregression()], lags=4)
    assert curve(found, "observed")[0] > 0.4
    np.testing.assert_allclose(curve(found, "shuffled"), 0, atol=0.02)
    np.testing.assert_allclose(curve(found, "order 1"), [0.5, 0, 0, 0], atol=0.01)
    assert found.equals(pc.pacf(probes, [Autoregression()], lags=4))


@pytest.mark.parametrize(
    ("values", "models", "message"),
    [
        (np.arange(9.0), [], "fewer lags"),
        (np.full(99, np.nan), [], "fewer lags"),
        (np.full(99, 0.1), [], "do not vary"),
        (np.arange(99.0), [3], "fitted HMMs"),
    ],
)
def test_bad_input_is_refused(values, models, message):
    with pytest.raises(pc.InputError, match=message):
        pc.pacf(values, models)


def test_the_shuffles_spread_as_independent_values_do():
    values = np.random.default_rng(0).normal(size=2500).cumsum()
    shuffled = pc.pacf(values, lags=5, shuffles=400).filter(source="shuffled")
    np.testing.assert_allclose(shuffled["sd"], 2500**-0.5, rtol=0.15)
    np.testing.assert_allclose(shuffled["pacf"], 0, atol=0.005)
