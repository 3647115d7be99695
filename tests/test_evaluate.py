import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

import parsicnv as pc
from reference.intervals import bases, probes_from, regions, rows, segments_of


def figures(evaluation, state="loss"):
    return evaluation.summary.row(by_predicate=pl.col("state") == state, named=True)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_roc_equals_scikit_learn(decimals):
    rng = np.random.default_rng(decimals)
    labels = rng.random(3000) < 0.1
    scores = np.minimum(rng.normal(size=3000) + 2 * labels, 2.5).round(decimals)
    found = pc.roc(scores, labels)
    fpr, tpr, thresholds = metrics.roc_curve(labels, scores, drop_intermediate=False)
    assert set(found.curve.rows()) <= set(zip(thresholds, fpr, tpr, strict=True))
    assert found.auc == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-12)
    for rate in (0.0011, 0.0101, 0.0251, 0.5001, 0.9501):
        assert found.tpr_at(rate) == pytest.approx(np.interp(rate, fpr, tpr))
        assert found.fpr_at(rate) == pytest.approx(np.interp(rate, tpr, fpr))


def test_rates_on_a_step_are_the_best_there():
    curve = pc.roc([5, 4, 3, 2, 1, np.nan], [1, 0, 1, 0, 0, 1])
    assert [curve.tpr_at(rate) for rate in (0, 1 / 3, 1)] == [0.5, 1, 1]
    assert [curve.fpr_at(rate) for rate in (0, 0.5, 1)] == [0, 0, 1 / 3]


@pytest.mark.parametrize("labels", [[1, 1], ["loss", "neutral"], [1, 2], [True, None], [1]])
def test_bad_labels_are_refused(labels):
    with pytest.raises(pc.InputError, match="label"):
        pc.roc([0.1, 0.2], labels)


@given(st.lists(rows, max_size=9), st.lists(rows, max_size=9), st.sampled_from([0.4, 0.75, 1]))
def test_labels_equal_counted_bases(probes, truth, coverage):
    probes, truth = [*probes, ("1", 0, 4)], [*truth, ("1", 1, 4)]
    found = pc.label_probes(regions(probes, log2=0.0), regions(truth), coverage=coverage, state="gain")
    shares = [len(bases([probe]) & bases(truth)) / len(bases([probe])) for probe in probes]
    assert found["truth"].to_list() == ["gain" if share >= coverage else "neutral" for share in shares]


def test_figures_of_a_small_case():
    truth = segments_of(probes_from("..----......--......++...."))
    probes = probes_from("...---..-...........++++++")
    found = pc.evaluate(segments_of(probes), truth, probes=probes, tolerance=1)
    loss, either = figures(found), figures(found, "any")
    assert (loss["tpr"], loss["fpr"], loss["precision"]) == (3 / 6, 1 / 20, 3 / 4)
    assert (loss["segment_precision"], loss["segment_recall"]) == (1 / 2, 1 / 2)
    assert figures(found, "gain")["segment_precision"] == 0
    assert (either["breakpoint_precision"], either["breakpoint_recall"]) == (3 / 5, 3 / 6)


@given(st.text("-.", min_size=30, max_size=30), st.text("-.", min_size=30, max_size=30), st.integers(0, 3))
def test_breakpoints_are_matched_one_to_one(called, true, tolerance):
    probes = probes_from(called)
    found = figures(
        pc.evaluate(segments_of(probes), segments_of(probes_from(true)), probes=probes, tolerance=tolerance)
    )
    ours, theirs = (np.flatnonzero(np.diff([mark == "-" for mark in text])) for text in (called, true))
    near = np.abs(ours[:, None] - theirs) <= tolerance
    matched = near[linear_sum_assignment(near, maximize=True)].sum()
    assert found["breakpoint_recall"] == (matched / len(theirs) if len(theirs) else None)
    assert found["breakpoint_precision"] == (matched / len(ours) if len(ours) else None)


def test_a_step_within_a_state_is_a_breakpoint():
    segments = regions(
        [("1", 0, 210), ("1", 300, 510), ("1", 600, 910)], state=["neutral", "neutral", "gain"]
    )
    found = pc.evaluate(segments, segments, probes=probes_from("." * 10))
    assert figures(found, "any")["n_called_breakpoints"] == 2
    assert figures(found, "gain")["n_called_breakpoints"] == 1


def test_segments_rank_by_their_means_and_results_by_probability():
    probes = pc.simulate("tiling", 4000).with_columns(
        state=pl.when(pl.col("log2") < -0.9).then(pl.lit("loss")).otherwise(pl.lit("neutral")),
        p_loss=(-pl.col("log2") / 2).clip(0, 1),
    )
    segments, lost = segments_of(probes), probes["truth"] == "loss"
    means = np.repeat(segments["log2"].to_numpy(), segments["n_probes"].to_numpy())
    foreign = figures(pc.evaluate(segments, probes=probes.sample(fraction=1, shuffle=True, seed=0)))
    assert foreign["auc"] == pytest.approx(metrics.roc_auc_score(lost, -means))
    own = pc.evaluate(pc.Result(segments, probes, pl.DataFrame()))
    assert figures(own)["auc"] == pytest.approx(metrics.roc_auc_score(lost, probes["p_loss"]))
    assert figures(own)["tpr"] == foreign["tpr"] == metrics.recall_score(lost, probes["state"] == "loss")
    at_one = own.thresholds.row(by_predicate=(pl.col("state") == "loss") & (pl.col("delta") == 1), named=True)
    beyond, called = probes["log2"] <= -1, probes["state"] == "loss"
    assert at_one["precision"] == metrics.precision_score(beyond, called)
    assert at_one["fpr"] == called.filter(~beyond).mean()


def test_without_probes_bases_count():
    calls = regions([("chr1", 1000, 2000), ("chr1", 5000, 6000)], state="loss")
    found = pc.evaluate(calls, regions([("1", 1100, 2500)]), state="loss", tolerance=100)
    assert found.summary.select("^.*(precision|recall)$").rows() == [(0.5, 1.0, 0.25, 0.5)]


def test_each_sample_meets_its_own_truth():
    probes = pl.concat(
        probes_from(text, sample=name) for name, text in (("a", "--.."), ("b", "..--"), ("c", "...."))
    )
    truth = regions([("1", 0, 200), ("1", 0, 200)], sample=["a", "b"])
    found = pc.evaluate(segments_of(probes), truth, probes=probes, state="loss")
    assert found.summary.select("sample", "tpr").rows() == [("a", 1), ("b", 0)]
    assert pc.label_probes(probes, truth, state="loss")["truth"].null_count() == 4
    with pytest.raises(pc.InputError, match="no sample in common: a, b, c against z"):
        pc.evaluate(segments_of(probes), truth.with_columns(sample=pl.lit("z")), state="loss")


def test_no_calls_at_all_miss_everything():
    found = pc.evaluate(
        regions([], state="loss"), regions([("1", 0, 200)], state="loss"), probes=probes_from("....")
    )
    assert (figures(found)["tpr"], figures(found)["precision"], figures(found)["auc"]) == (0, None, 0.5)


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (regions([("1", 0, 9)]), {}, "have no state"),
        (regions([("1", 0, 9)], state="DEL"), {}, "state 'DEL' in row 0"),
        (regions([("2", 0, 9)], state="loss"), {}, "no chromosome in common"),
        (None, {}, "give reference regions"),
        (None, {"coverage": 75}, "coverage must be"),
    ],
)
def test_bad_input_is_refused(truth, options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.evaluate(regions([("1", 0, 9)], state="loss"), truth, **options)
