"""Empty bins, states that agree with their levels, and quality flags."""

import numpy as np
import polars as pl
import pytest

import parsicnv as pc
from parsicnv.calling.call import call_segments
from parsicnv.data.frames import GAIN, LOSS, NEUTRAL, PROBABILITIES
from parsicnv.methods.segmentation import Segmentation
from parsicnv.preprocess.prepare import prepare_each
from reference.profiles import block, calls, genome

METHODS = [pc.Auto(), pc.PHMM(order=1), pc.CBS(), pc.LeastSquares()]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


def emptied(probes, share, value=-20.0):
    empty = pl.Series(np.random.default_rng(1).random(probes.height) < share)
    return probes.with_columns(log2=pl.when(empty).then(value).otherwise("log2"))


@each_method
@pytest.mark.parametrize("value", [-20.0, -1022.0, -np.inf])
def test_scattered_empty_bins_have_failed_and_a_run_of_them_is_a_deletion(method, value):
    probes = emptied(genome({"1": block(-0.7), "2": block(value, 50, 70), "3": 0, "4": 0}), 0.03, value)
    result = pc.call(probes, method)
    assert result.calls.select("chrom", "class").rows() == [("1", "loss"), ("2", "deep_loss")]
    assert 0.015 < result.samples["share_missing"][0] < 0.045
    assert result.samples["qc_flags"][0] == ""


def test_a_lone_empty_bin_on_a_clean_panel_is_evidence():
    result = pc.call(genome({"1": block(-np.inf, 10, 11), "2": 0}, noise=0.05), pc.LeastSquares())
    assert result.calls.select("start", "class").rows() == [(10_000, "deep_loss")]


@each_method
def test_a_failed_library_is_named(method):
    result = pc.call(emptied(genome(dict.fromkeys("123456", 0)), 0.8), method)
    assert result.samples["qc_flags"][0].startswith("failed")
    assert abs(result.samples["shift"][0]) < 0.03
    assert result.calls.is_empty()


def test_a_library_without_any_read_is_named_too():
    assert pc.call(np.full(100, -np.inf), pc.CBS()).samples["qc_flags"][0].startswith("failed")


@each_method
def test_a_call_ends_at_its_outermost_measured_probes(method):
    level = block(np.nan, 0, 100) + block(1, 100, 120) + block(np.nan, 120, 150) + block(-1, 150, 170)
    result = pc.call(genome({"1": level, "2": 0, "3": 0}), method)
    assert result.calls.select("start", "end").rows() == [(100_000, 119_001), (150_000, 169_001)]
    assert (result.probes.filter(pl.col("centered").is_null())["state"] == "neutral").all()


def test_a_level_overrules_a_state_that_contradicts_it():
    levels = {"1": 0, "2": -0.6, "3": 0.5, "4": block(40, 0, 3) - 0.05, "5": -0.1, "6": 0}
    [(probes, sample)] = prepare_each(genome(levels), "none")
    states = np.array([NEUTRAL, GAIN, NEUTRAL, GAIN, LOSS, NEUTRAL], dtype=np.uint8)
    sure = {name: sample.per_probe(states == state) * 1.0 for state, name in enumerate(PROBABILITIES)}
    segments = Segmentation.from_starts(sample, sample.offsets[:-1], states, probe_columns=sure)
    result = call_segments(probes, sample, segments, "made up")
    assert result.segments["state"].to_list() == ["neutral", "loss", "gain", "neutral", "loss", "neutral"]
    for state in ("loss", "neutral", "gain"):
        assert (result.probes[f"p_{state}"] == (result.probes["state"] == state)).all()


@pytest.mark.parametrize("method", [pc.CBS(), pc.LeastSquares()], ids=lambda method: method.name)
def test_the_neutral_band_follows_the_data(method):
    clean = genome({"1": 0.11, "2": -0.12, "3": 0, "4": 0, "5": 0}, noise=0.03)
    assert calls(pc.call(clean, method)) == [("1", "gain"), ("2", "loss")]
    waves = 0.12 * np.sin(np.arange(3000) / 25)
    wavy = pc.call(genome({"1": waves, "2": waves + block(0.8, size=3000)}, size=3000, noise=0.03), method)
    assert wavy.segments.height > 40
    assert wavy.calls["n_probes"].sum() == 40


def test_least_squares_calls_no_outlier_of_a_large_array():
    values = 0.2 * np.random.default_rng(0).standard_t(3.5, 40_000)
    result = pc.call(values, pc.LeastSquares())
    assert result.segments.height > 10
    assert result.calls.is_empty()


@pytest.mark.parametrize(
    ("values", "flags"),
    [
        (np.zeros(3000), ""),
        (np.full(3000, 0.8), "off centre"),
        (np.tile(np.repeat([0.0, 2.0], [12, 3]), 200), "too many calls"),
        (np.tile([0.0, 0.0, 0.0, np.nan], 750), "missing"),
        (np.repeat([0, 0.6, -0.6, 1.2], [1350, 550, 550, 550]), "mostly changed"),
    ],
)
def test_flags_are_a_column_of_the_samples(values, flags):
    noisy = np.random.default_rng(0).normal(values, 0.1)
    assert pc.call(noisy, pc.LeastSquares()).samples["qc_flags"][0] == flags
