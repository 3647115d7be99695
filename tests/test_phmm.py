"""The higher-order HMM and its first-order form, through Python."""

import dataclasses
import json
import pickle

import numpy as np
import polars as pl
import pytest
from hmmlearn.hmm import GaussianHMM
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

import parsicnv as pc

PROBABILITIES = ["p_loss", "p_neutral", "p_gain"]


@pytest.fixture(scope="module")
def tiling():
    return pc.simulate("tiling", 150_000, seed=3)


@pytest.fixture(scope="module")
def small():
    return pc.simulate("tiling", 6_000, seed=4)


def hmmlearn_with(start, transitions, means, sds, **options):
    peer = GaussianHMM(len(means), init_params="", **options)
    peer.startprob_, peer.transmat_ = np.array(start), np.array(transitions)
    peer.means_, peer.covars_ = np.array(means)[:, None], np.array(sds)[:, None] ** 2
    return peer


def columns_for_hmmlearn(probes):
    return probes["log2"].to_numpy()[:, None], probes["chrom"].rle().struct["len"].to_list()


def test_order_one_decodes_as_hmmlearn_does(small):
    model = pc.fit(small, pc.PHMM(order=1, df=None, center="none"))
    peer = hmmlearn_with(model.start, model.transitions[0], model.means, model.sds)
    data = columns_for_hmmlearn(small)
    assert model.log_likelihood(small) == pytest.approx(peer.score(*data), rel=1e-11)
    np.testing.assert_allclose(
        model.posterior(small).select(PROBABILITIES), peer.predict_proba(*data), atol=1e-9
    )
    np.testing.assert_array_equal(model.viterbi(small)["state"].to_physical(), peer.predict(*data))


def test_order_one_trains_as_hmmlearn_does_when_the_priors_vanish(small):
    start, transitions = [0.2, 0.6, 0.2], np.full((3, 3), 0.1) + 0.7 * np.eye(3)
    means, sds, nothing = [-2, 0, 1.5], [1, 0.4, 0.5], [1e-12] * 3
    method = pc.PHMM(
        order=1,
        df=None,
        trees="complete",
        center="none",
        max_iter=1,
        pseudocounts=1e-12,
        start_tables=[start, transitions],
        start_means=means,
        start_sds=sds,
        prior_mean_weights=nothing,
        prior_sd_shapes=nothing,
        prior_sd_scales=nothing,
    )
    model = pc.fit(small, method)
    # The prior on sigma leaves 2 in its denominator.
    peer = hmmlearn_with(start, transitions, means, sds, n_iter=1, covars_prior=0, covars_weight=3)
    peer.fit(*columns_for_hmmlearn(small))
    np.testing.assert_allclose(model.start, peer.startprob_, atol=1e-9)
    np.testing.assert_allclose(model.transitions[0], peer.transmat_, atol=1e-9)
    np.testing.assert_allclose(model.means, peer.means_.ravel(), atol=1e-9)
    np.testing.assert_allclose(model.sds**2, peer.covars_.ravel(), atol=1e-9)


def test_the_2009_preset_follows_the_papers_update_formulas():
    chromosomes = [[0.1, -2.4, -2.9, 0.3], [1.6, 1.2, -0.2]]
    start = np.array([0.2, 0.75, 0.05])
    stay = 1 - 0.025 / start
    matrix = np.where(np.eye(3, dtype=bool), stay[:, None], (1 - stay[:, None]) / 2)
    emission = stats.norm([-2.5, 0, 1.5], [1, 1, 0.5])
    firsts, steps, gammas = np.zeros(3), np.zeros((3, 3)), []
    for values in chromosomes:
        paths = np.array(list(np.ndindex((3,) * len(values))))
        densities = emission.pdf(np.array(values)[:, None])[np.arange(len(values)), paths]
        weights = (
            start[paths[:, 0]] * matrix[paths[:, :-1], paths[:, 1:]].prod(axis=1) * densities.prod(axis=1)
        )
        weights /= weights.sum()
        gammas += [np.bincount(states, weights) for states in paths.T]
        firsts += np.bincount(paths[:, 0], weights)
        np.add.at(steps, (paths[:, :-1], paths[:, 1:]), weights[:, None])
    gamma, values = np.array(gammas), np.concatenate(chromosomes)[:, None]
    eta, epsilon, r = np.array([-2.5, 0, 1.5]), np.array([10_000, 1_000, 7_500]), np.array([20_000, 1, 1_000])
    means = (epsilon * eta + (gamma * values).sum(0)) / (epsilon + gamma.sum(0))
    squares = epsilon * (means - eta) ** 2 + 2e-4 + (gamma * (values - means) ** 2).sum(0)

    probes = pl.DataFrame({"chrom": list("1111222"), "start": range(7), "log2": values.ravel()})
    model = pc.fit(probes, pc.HMM(preset="seifert2009", center="none", max_iter=1))
    np.testing.assert_allclose(model.start, (10 / 3 - 1 + firsts) / (10 - 3 + 2))
    np.testing.assert_allclose(model.transitions[0], (1 / 9 + steps) / (1 / 3 + steps.sum(1, keepdims=True)))
    np.testing.assert_allclose(model.means, means)
    np.testing.assert_allclose(model.sds**2, squares / (2 * r + 2 + gamma.sum(0)))


def test_a_heavy_tailed_mixture_has_scipys_likelihood(small):
    model = pc.fit(small, pc.PHMM(order=0, df=3.5, center=0.25))
    densities = stats.t(3.5, model.means, model.sds).pdf(small["log2"].to_numpy()[:, None] - 0.25)
    assert model.log_likelihood(small) == pytest.approx(np.log(densities @ model.start).sum(), rel=1e-11)


def test_the_default_emissions_have_scipys_densities(small):
    model = pc.fit(small, pc.PHMM(order=0, center="none"))
    values, outliers = small["log2"].to_numpy(), model.outliers
    core = stats.t(model.df, model.means, model.sds).pdf(values[:, None])
    cauchy = stats.cauchy(0, outliers.scale).pdf(values)[:, None]
    halves, extreme = (
        2 * cauchy * (values[:, None] * [-1, 0, 1] > 0),
        outliers.extreme_rate * np.array([1, 0, 1]),
    )
    densities = (1 - outliers.rate) * ((1 - extreme) * core + extreme * halves) + outliers.rate * cauchy
    measured = values != 0
    np.testing.assert_allclose(model.densities(values).T[measured], densities[measured], rtol=1e-10)
    expected = np.log(densities[measured] @ model.start).sum()
    assert model.log_likelihood(small.filter(measured)) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize(
    "options", [{"df": None}, {"df": "none"}, {"preset": "seifert2012"}, {"preset": "seifert2009"}]
)
def test_the_published_models_are_gaussian(small, options):
    model = pc.fit(small, pc.PHMM(order=1, max_iter=3, **options))
    assert (model.df, model.outliers) == (None, None)


def test_the_tails_follow_the_data():
    rng = np.random.default_rng(1)
    light, heavy = (pc.fit(0.2 * rng.standard_t(df, 20_000), pc.PHMM(order=1)) for df in (1000, 4))
    assert light.df > 30
    assert 4 < heavy.df < 8


@pytest.mark.parametrize("method", [pc.PHMM(), pc.HMM(), pc.BayesianHMM()], ids=lambda method: method.name)
class TestDefaults:
    def test_tails_waves_and_outliers_are_no_change(self, method):
        assert pc.call(pc.simulate("flat", 20_000, seed=11), method).calls.height <= 1

    def test_a_shallow_arm_and_runs_of_any_depth_are_changes(self, method):
        rng, level = np.random.default_rng(2), np.zeros(8000)
        level[500:1500], level[3000:3010], level[5000:5010] = -0.25, -5, 6
        values = level + 0.2 * rng.standard_t(6, len(level))
        values[[2000, 7000]] = -4, 5
        calls = pc.call(values, method).calls
        assert calls["state"].to_list() == ["loss", "loss", "gain"]
        np.testing.assert_allclose(calls["n_probes"], [1000, 10, 10], rtol=0.02, atol=4)

    def test_gbm31_has_its_broad_loss(self, method, reference_data):
        probes = pl.read_parquet(reference_data / "real" / "lai2005_gbm.parquet").filter(sample="GBM31")
        lost = pc.call(probes, method).probes["state"] == "loss"
        assert lost[:530].mean() > 0.9
        assert lost[550:].mean() < 0.1


def test_heavy_tails_keep_an_outlier_from_widening_a_state(small):
    spoilt = small.with_columns(small["log2"].scatter(3000, 200.0))
    gaussian, heavy = (pc.fit(spoilt, pc.PHMM(order=1, df=df)).sds.max() for df in (None, 5))
    assert gaussian > 5 > 1 > heavy


def test_order_four_beats_order_one_with_few_leaves(tiling):
    first, fourth = (pc.call(tiling, pc.PHMM(order=order)) for order in (1, 4))
    low, high = (
        pc.roc(r.probes["p_loss"], r.probes["truth"] == "loss").tpr_at(0.01) for r in (first, fourth)
    )
    assert high > low + 0.005
    assert fourth.samples["leaves"][0] <= 27
    assert fourth.probes.filter(truth="gain")["state"].eq("gain").mean() > 0.65
    assert fourth.probes["state"].eq("gain").mean() < 0.005


@pytest.mark.parametrize("method", [pc.PHMM(), pc.PHMM(order=1), pc.HMM()])
def test_the_coriell_lines_show_their_known_changes(coriell_file, method):
    called = pc.call(pc.read_probes(coriell_file), method).calls.filter(pl.col("chrom") != "X")
    for sample, known in {
        "GM05296": {("10", "gain"), ("11", "loss")},
        "GM13330": {("1", "gain"), ("4", "loss")},
    }.items():
        long, short = (
            called.filter(sample=sample).filter(pl.col("n_probes").ge(10) == side) for side in (True, False)
        )
        assert set(long.select("chrom", "state").rows()) == known
        assert short["n_probes"].sum() <= 15


@pytest.mark.parametrize(("trees", "leaves"), [("complete", [3, 9, 27]), ("fused", [1, 1, 1])])
def test_trees_can_be_fixed(small, trees, leaves):
    model = pc.fit(small, pc.PHMM(order=3, trees=trees, max_iter=5))
    assert [len(tree.leaves) for tree in model.trees] == leaves
    assert [table.shape for table in model.transitions] == [(3, 3), (3, 3, 3), (3, 3, 3, 3)]


def test_the_contexts_of_a_leaf_share_a_row_and_the_tree_prints_them(tiling):
    model = pc.fit(tiling, pc.PHMM(order=3))
    rows = [
        np.unique(model.transitions[-1][np.ix_(*map(sorted, leaf))].reshape(-1, 3), axis=0)
        for leaf in model.trees[-1].leaves
    ]
    assert {len(row) for row in rows} == {1}
    assert len(np.unique(np.concatenate(rows), axis=0)) == len(rows) > 3
    tree = type(model.trees[0]).from_lists(
        [[[0, 1, 2], [0, 2]], [[0], [1]], [[1, 2], [1]]], model.state_names
    )
    assert repr(tree).splitlines()[1:] == [
        "+- loss|gain, any",
        "`- neutral",
        "   +- loss",
        "   `- neutral|gain",
    ]


def test_max_iter_counts_passes_and_convergence_is_told_apart(small):
    cut, whole = pc.fit(small, pc.PHMM(order=2, max_iter=7, tol=0)), pc.fit(small, pc.PHMM(order=2))
    assert (len(cut.log_posterior), cut.converged, whole.converged) == (7, False, True)
    assert np.diff(whole.log_posterior).min() > -1e-9


def test_restarts_keep_the_best_and_follow_the_seed(small):
    one, many, again, other = (
        pc.fit(
            small,
            pc.PHMM(
                order=2,
                restarts=restarts,
                seed=seed,
                max_iter=1,
                equilibrium=[0.49, 0.02, 0.49],
                switch_rate=0.019,
            ),
        )
        for restarts, seed in [(1, 0), (6, 0), (6, 0), (6, 1)]
    )
    assert (
        one.log_posterior[-1] < many.log_posterior[-1] == again.log_posterior[-1] != other.log_posterior[-1]
    )


@pytest.mark.parametrize("states", [2, 4, 5, 8])
def test_other_numbers_of_states_sum_into_the_classes(small, states):
    result = pc.call(small, pc.PHMM(order=2, states=states, max_iter=10))
    [model] = result.models.values()
    assert np.all(np.diff(model.means) > 0)
    assert len(model.means) == states
    np.testing.assert_allclose(result.probes.select(pl.sum_horizontal(PROBABILITIES)), 1)
    assert (result.probes["state"] == result.probes["truth"]).mean() > 0.95


def test_samples_follow_the_model(small):
    model = pc.fit(small, pc.PHMM(order=2, df=None))
    drawn = model.sample(300_000, seed=1)
    assert_frame_equal(drawn, model.sample(300_000, seed=1))
    states = drawn["state"].to_physical().to_numpy()
    counts = np.zeros((3, 3, 3))
    np.add.at(counts, (states[:-2], states[1:-1], states[2:]), 1)
    expected = counts.sum(axis=2, keepdims=True) * model.transitions[-1]
    assert np.all(np.abs(counts - expected) < 5 * np.sqrt(expected) + 2)
    moments = drawn.group_by("state").agg(mean=pl.mean("log2"), sd=pl.std("log2")).sort("state")
    np.testing.assert_allclose(moments.select("mean", "sd"), np.c_[model.means, model.sds], atol=0.06)


@pytest.mark.parametrize(
    "method", [pc.PHMM(order=2), pc.HMM(permutations=5, df=None), pc.PHMM(order=1, states=4)]
)
def test_a_wide_state_does_not_call_the_other_sides_tail(method):
    rng = np.random.default_rng(5)
    values = rng.normal(0, 0.1, 6000)
    values[500:1500] -= 0.4
    values[3000:4000] += rng.normal(0.8, 0.6, 1000)
    values[5000:5005] = -3
    result = pc.call(values, method)
    assert (result.calls["log2"] < 0).equals(result.calls["state"] == "loss")
    deletion = result.probes[5000:5005]
    assert deletion["state"].to_list() == ["loss"] * 5
    assert deletion["p_loss"].min() > 0.5


@pytest.mark.parametrize("method", [pc.PHMM(), pc.HMM(permutations=0)], ids=["phmm", "hmm"])
def test_default_priors_hold_where_most_probes_are_changed(method):
    rng = np.random.default_rng(6)
    truth = np.repeat(rng.integers(3, size=2000), 10)
    result = pc.call(np.array([-1, 0, 0.6])[truth] + rng.normal(0, 0.15, len(truth)), method)
    assert np.mean(result.probes["state"].to_physical().to_numpy() == truth) > 0.98


@pytest.mark.parametrize(
    "method", [pc.PHMM(order=0), pc.PHMM(order=3, df=6, center="mode"), pc.HMM(permutations=5, seed=4)]
)
def test_a_model_survives_saving_and_pickling_and_applies_to_new_samples(small, tmp_path, method):
    model, new = pc.fit(small, method), pc.simulate("tiling", 3000, seed=9)
    model.save(tmp_path / "model.json")
    expected = pc.call(new, model)
    for copy in (pc.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.to_json() == model.to_json()
        assert_frame_equal(pc.call(new, copy).probes, expected.probes, check_exact=True)
    assert pickle.loads(pickle.dumps(method)) == method
    assert_frame_equal(pickle.loads(pickle.dumps(expected)).segments, expected.segments)


def test_score_values_single_out_long_changes_and_cope_with_quiet_shuffles():
    values = np.random.default_rng(0).normal(0, 0.3, 5000)
    values[1000:1030] -= 1.5
    values[3000] -= 2.5
    scores = pc.call(values, pc.HMM(df=None)).calls.filter(state="loss")
    long, single = scores.filter(pl.col("n_probes") > 20), scores.filter(start=3000)
    assert long["score"][0] == pytest.approx(long["log2"][0] * long["n_probes"][0])
    assert long["score_value"][0] == long["q_value"][0] == 0 < single["score_value"][0]

    shallow = np.where(np.arange(5000) // 100 == 7, -0.5, 0.0)
    sticky = dataclasses.replace(
        pc.fit(shallow, pc.HMM(df=None)),
        means=np.array([-0.5, 0, 0.5]),
        sds=np.full(3, 0.3),
        transitions=(np.full((3, 3), 1e-6) + (1 - 3e-6) * np.eye(3),),
    )
    assert pc.call(shallow, sticky).calls.select("n_probes", "score_value", "q_value").rows() == [(100, 0, 0)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 7}, "order 7 is past the limit of 6 for 3 states"),
        ({"order": 5, "states": 4}, "limit of 4 for 4 states"),
        ({"order": -1}, "order must be a whole number"),
        ({"states": 9}, "2 to 8 states"),
        ({"center": "mean"}, "center must be one of auto, median, mode, none"),
        ({"prior_means": [0, 1]}, "prior_means must be numbers in the shape"),
        ({"prior_means": [1, 0, -1]}, "must rise"),
        ({"classes": ["gain", "neutral"]}, "classes must run from loss"),
        ({"pseudocounts": 0}, "pseudocounts must be positive"),
        ({"equilibrium": [0.5, 0.5, 0.5]}, "sum to 1"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.fit([0.1, 0.2], pc.PHMM(**options))


NUMBERS = st.floats() | st.integers(-3, 12) | st.sampled_from([1e-300, 1e300, 2**70])
JSON = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)


def assert_refused_or_sound(make_method, probes):
    try:
        result = pc.call(probes, make_method())
    except pc.InputError:
        return
    for frame in (result.probes, result.segments, result.samples):
        assert all(column.is_finite().all() for column in frame if column.dtype.is_float())


@pytest.mark.parametrize("method", [pc.PHMM(order=2), pc.Auto()])
@given(data=st.data())
def test_a_damaged_model_file_is_refused_or_works(method, small, tmp_path, data):
    probes = small.head(600)
    content = place = json.loads(pc.fit(probes, method).to_json())
    key = data.draw(st.sampled_from(list(content)))
    while isinstance(place[key], list | dict) and place[key] and data.draw(st.integers(0, 3)):
        place = place[key]
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
    place[key] = data.draw(JSON)
    (tmp_path / "model.json").write_text(json.dumps(content))
    assert_refused_or_sound(lambda: pc.load_model(tmp_path / "model.json"), probes)


@pytest.mark.parametrize("kind", [pc.Auto, pc.PHMM, pc.HMM, pc.CBS, pc.LeastSquares, pc.BayesianHMM])
@given(data=st.data())
def test_any_option_value_is_refused_or_works(kind, small, data):
    name = data.draw(st.sampled_from([field.name for field in dataclasses.fields(kind)]))
    value = data.draw(NUMBERS | JSON | st.lists(NUMBERS, min_size=3, max_size=3))
    assert_refused_or_sound(lambda: kind(**{name: value}), small.head(120))


def test_a_newer_or_foreign_model_file_says_so(tmp_path):
    path = tmp_path / "model.json"
    for text, message in [
        ("log2", "not a parsicnv model"),
        ('{"format": "parsicnv-model", "version": 2}', "newer"),
    ]:
        path.write_text(text)
        with pytest.raises(pc.InputError, match=message):
            pc.load_model(path)
