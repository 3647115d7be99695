"""What is done to a sample once, whatever the method."""

import gc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.data.chromosomes import natural_order
from parsicnv.data.facts import SampleFacts
from parsicnv.data.sample import Sample
from parsicnv.preprocess.prepare import prepare_each
from reference.profiles import block, genome

METHODS = [
    pc.Auto(),
    pc.PHMM(),
    pc.HMM(permutations=5),
    pc.CBS(),
    pc.LeastSquares(),
    pc.BayesianHMM(max_sweeps=750),
]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


@each_method
def test_neither_row_order_nor_threads_nor_other_samples_change_a_result(coriell_file, method):
    probes = pc.read_probes(coriell_file).drop("probe")
    expected, shuffled = (
        pc.call(probes, method, threads=1),
        pc.call(probes.sample(fraction=1, shuffle=True, seed=1), method, threads=3),
    )
    for name in ("segments", "probes", "samples"):
        assert_frame_equal(getattr(shuffled, name), getattr(expected, name), check_exact=True)
    assert_frame_equal(
        pc.call(probes.filter(sample="GM13330"), method).segments, expected.segments.filter(sample="GM13330")
    )


@each_method
@pytest.mark.parametrize("values", [[0.3], [0.0] * 50, [1.5] * 50, [0.1, np.nan]])
def test_constant_and_tiny_profiles_are_neutral(method, values):
    result = pc.call(values, method)
    assert result.segments.select("start", "end", "state").rows() == [(0, len(values), "neutral")]


PROBES = st.lists(
    st.tuples(
        st.sampled_from(["1", "2", "X", "Y", "XY"]),
        st.integers(0, 12),
        st.integers(0, 30),
        st.sampled_from([None, np.nan, np.inf, -np.inf, 0.0, 0.02, -0.03, 1.0, -2.0, -25.0, 1e6])
        | st.floats(-3, 3),
        st.sampled_from([1.0, 1.0, 0.2, 0.0, None]),
    ),
    min_size=1,
    max_size=60,
)


@each_method
@given(rows=PROBES, weighted=st.booleans())
def test_segments_never_overlap_and_account_for_every_value(method, rows, weighted):
    schema = {
        "chrom": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
        "log2": pl.Float64,
        "weight": pl.Float64,
    }
    probes = pl.DataFrame([("1", 5, 1, 0.0, 1.0), *rows], schema, orient="row").with_columns(
        pl.col("end") + pl.col("start")
    )
    result = pc.call(probes if weighted else probes.drop("weight"), method)
    usable = (pl.col("log2") < np.inf) & ((pl.col("weight") > 0) if weighted else True)
    measured = pl.col("centered").is_not_null()
    assert result.probes.height == probes.height
    assert result.probes.filter(measured).select(usable.all()).item()
    # Only an empty bin, or a Y that the sample lacks, loses its value.
    assert result.probes.filter(
        usable, ~measured, pl.col("chrom") != "Y", pl.col("log2") > -6
    ).is_empty() or (result.samples["shift"][0] > 0.5)
    assert result.segments.select((pl.col("start") >= pl.col("end").shift().over("chrom")).all()).item()
    assert result.segments.select(
        ((pl.col("start") < pl.col("end")) & pl.col("log2").is_finite()).all()
    ).item()
    by_state = result.probes.drop_nulls("centered")["state"].value_counts().rows()
    assert dict(by_state) == dict(result.segments.group_by("state").agg(pl.sum("n_probes")).rows())


@each_method
def test_missing_values_stay_and_carry_no_evidence(method):
    probes = genome({"1": block(-1.0), "2": 0, "3": 0})
    gone = (
        (pl.int_range(pl.len()) % 3 == 1)
        | pl.col("start").is_between(140_000, 159_000)
        | (pl.col("chrom") == "3")
    )
    result = pc.call(probes.with_columns(log2=pl.when(~gone).then("log2")), method)
    assert result.probes.height == 900
    assert result.calls.filter(pl.col("n_probes") > 5).select("start", "end", "n_probes").rows() == [
        (101_000, 138_001, 26)
    ]
    assert result.segments["chrom"].unique(maintain_order=True).to_list() == ["1", "2"]
    assert result.samples["share_missing"][0] == pytest.approx(probes.filter(gone).height / 900)


def test_pandas_frames_and_bare_arrays_give_the_same_calls():
    probes, method = genome({"1": block(1.0)}), pc.PHMM(order=1)
    frame = pd.DataFrame(probes.to_dict(as_series=False)).astype({"chrom": int, "sample": "category"})
    assert_frame_equal(pc.call(frame, method).probes, pc.call(probes, method).probes)
    assert (
        pc.call(probes["log2"].to_numpy(), method)
        .probes["state"]
        .equals(pc.call(probes, method).probes["state"])
    )


def test_a_probe_without_weight_has_no_say():
    probes = genome({"1": block(0.8, 100, 104), "2": block(0.8, 100, 104)})
    weights = (
        pl.when(pl.col("chrom").eq("2") & pl.col("start").is_between(100_000, 103_000))
        .then(0.005)
        .otherwise(1.0)
    )
    assert pc.call(probes.with_columns(weight=weights), pc.PHMM(order=1)).calls["chrom"].to_list() == ["1"]


@each_method
def test_no_segment_crosses_a_gap(method):
    probes = genome({"chr1": block(-1.0), "chr2": 0}).filter(~pl.col("start").is_between(200_000, 249_000))
    gaps = pl.DataFrame({"chrom": ["1"], "start": [119_500], "end": [119_900]})
    result = pc.call(probes, method, genome=pc.Genome(gaps=gaps, max_gap=20_000))
    assert {(0, "chr1"), (100_000, "chr1"), (120_000, "chr1"), (250_000, "chr1"), (250_000, "chr2")} <= set(
        result.segments.select("start", "chrom").rows()
    )
    with pytest.raises(pc.InputError, match="no chromosome in common"):
        pc.call(probes, method, genome=pc.Genome(gaps=gaps.with_columns(chrom=pl.lit("7"))))


def test_purity_and_ploidy_give_whole_copy_numbers():
    copies = np.array([3, 3, 3, 0, 1, 2, 4, 9])
    levels = np.log2((0.6 * copies + 0.8) / (0.6 * 3 + 0.8))
    probes = genome({str(at + 1): level for at, level in enumerate(levels)}, noise=0.05)
    result = pc.call(probes, pc.LeastSquares(center="none"), genome=pc.Genome(purity=0.6, ploidy=3))
    assert result.segments["copy_number"].to_list() == copies.tolist()


def test_quality_figures_describe_the_noise():
    innovations = np.random.default_rng(1).normal(0, 0.2, 50_001)
    white, linked = (
        pc.call(x, pc.Auto()).samples for x in (innovations, innovations[1:] + 0.5 * innovations[:-1])
    )
    assert white.select("noise", "autocorrelation", "share_called").row(0) == pytest.approx(
        (0.2, 0, 0), abs=0.015
    )
    assert linked["autocorrelation"][0] == pytest.approx(0.4, abs=0.02)


@pytest.mark.parametrize(
    "names",
    [
        ["chr1", "chr2", "chr10", "chrX", "chrY", "chr1_random", "chrM"],
        ["I", "II", "IV", "V", "IX", "X", "XI", "MT"],
        ["2L", "2R", "3L", "4", "X"],
    ],
)
def test_chromosomes_come_in_natural_order(names):
    assert natural_order(sorted(names, reverse=True)) == names


@pytest.mark.parametrize(
    ("probes", "message"),
    [
        (pl.DataFrame(schema=["chrom", "start", "log2"]), "empty"),
        (pl.DataFrame({"chrom": ["1"], "start": [1]}), "lack the column log2"),
        (pl.DataFrame({"chrom": "1", "start": [1, 2], "log2": ["0.1", "high"]}), "'high' in row 1"),
        (pl.DataFrame({"chrom": "1", "start": [1, None], "log2": 0.1}), "no start in row 1"),
        (
            pl.DataFrame({"sample": "a", "chrom": "1", "start": [1], "log2": np.nan}),
            "sample 'a': all its log-ratios are missing",
        ),
        (pl.DataFrame({"chrom": "1", "start": [1], "log2": 0.1, "weight": -1}), "weights must be"),
        ([0.0, 0.0, 1e200], "lies beyond"),
        ("probes.tsv", "read_probes"),
    ],
)
def test_bad_probes_get_a_message_that_names_the_cause(probes, message):
    with pytest.raises(pc.InputError, match=message):
        pc.call(probes)


@each_method
def test_a_samples_arrays_are_freed_without_the_garbage_collector(method):
    gc.collect()
    gc.disable()
    try:
        pc.call(genome({"1": block(-0.8), "2": 0}), method)
        assert not [found for found in gc.get_objects() if type(found) is Sample]
    finally:
        gc.enable()


@each_method
@pytest.mark.parametrize("copies", [2, 3])
def test_copies_of_rows_are_no_further_evidence(method, copies):
    probes = genome({"1": block(-0.8), "2": 0, "3": 0})
    once, often = pc.call(probes, method), pc.call(pl.concat([probes] * copies), method)
    assert_frame_equal(often.segments, once.segments.with_columns(pl.col("n_probes") * copies))
    assert_frame_equal(often.probes, pl.concat([once.probes] * copies).sort("chrom", "start"))
    assert often.samples.select("noise", "n_probes").row(0) == (once.samples["noise"][0], 900 * copies)


def test_samples_under_another_heading_are_not_merged():
    probes = pl.concat([genome({"1": 0}, sample="a"), genome({"1": 1}, sample="b", seed=1)])
    with pytest.raises(pc.InputError, match="column ID; rename it to sample"):
        pc.call(probes.rename({"sample": "ID"}))
    indexed = pd.DataFrame(probes.to_dict(as_series=False)).set_index("sample")
    assert pc.call(indexed).samples["sample"].to_list() == ["a", "b"]


def test_masks_float_chromosomes_and_reversed_probes():
    masked = np.ma.masked_less(genome({"1": block(-5)})["log2"].to_numpy(), -2)
    assert pc.call(masked).calls.is_empty()
    probes = genome({"1": 0})
    assert pc.call(probes.with_columns(chrom=1.0)).segments["chrom"].to_list() == ["1"]
    with pytest.raises(pc.InputError, match="1:0 ends before it starts"):
        pc.call(probes.with_columns(end=pl.col("start") - 1))


def test_signals_follow_the_probes_that_are_kept():
    probes = genome({"1": 0, "X": 0}).with_columns(
        pl.when(pl.col("start") > 0).then("log2"), gc=pl.int_range(600) / 600, depth=7, gene=pl.lit("A")
    )
    [(_, sample)] = prepare_each(probes, "auto")
    assert set(sample.signals) == {"gc", "depth"}
    assert sample.is_sequencing
    np.testing.assert_allclose(sample.observed.autosomes.signals["gc"], np.arange(1, 300) / 600)


def test_facts_are_looked_up_by_name_and_a_purity_may_be_lacking():
    stated = pc.Genome(sex={"a": "male", "b": None}, purity={"a": 0.5}, ploidy=3)
    assert stated.facts_of("a") == SampleFacts(sex="male", purity=0.5, ploidy=3)
    assert stated.facts_of("b") == SampleFacts()
    probes = pl.concat(genome({"1": 0}, sample=name) for name in "ab")
    assert pc.call(probes, pc.CBS(), genome=stated).segments["copy_number"].to_list() == [3, None]
    with pytest.raises(pc.InputError, match="not among the samples whose sex is stated"):
        stated.facts_of("c")
