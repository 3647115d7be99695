"""The default caller on made-up profiles: what must not sway it, what it must find, and what it reports."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc

NOISE = 0.2
CHANCES = ["p_loss", "p_neutral", "p_gain"]


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, NOISE, size)


def frame(values, chromosomes=1, **columns):
    index = np.arange(len(values))
    chrom = (index * chromosomes // len(values) + 1).astype(str)
    return pl.DataFrame(
        {"chrom": chrom, "start": index * 1000, "end": index * 1000 + 60, "log2": values, **columns}
    )


def changed(result):
    return result.segments.filter(pl.col("state") != "neutral")


def calls(probes, method=None, **options):
    """Each change as its first probe, its number of probes and its class."""
    segments = changed(pc.call(probes, method, **options))
    return segments.select(pl.col("start") // 1000, "n_probes", "class").rows()


def tumour(seed):
    """Its probes 9,000 to 12,000 are neutral."""
    values = noise(20_000, seed)
    for start, stop, level in (
        (1000, 3000, 0.5),
        (5000, 5040, -0.9),
        (13_000, 14_500, -0.6),
        (17_000, 17_020, 2),
    ):
        values[start:stop] += level
    return values


@pytest.mark.parametrize("seed", range(5))
class TestInvariance:
    @pytest.mark.parametrize("tails", [0, 1], ids=["gaussian", "heavy"])
    def test_two_empty_bins_are_a_deep_loss_and_change_nothing_else(self, seed, tails):
        values = tumour(seed) + tails * 0.1 * np.random.default_rng(seed).standard_t(2, 20_000)
        before = calls(frame(values, 5))
        values[10_000:10_002] = -25
        result = pc.call(frame(values, 5))
        assert calls(frame(values, 5)) == sorted([*before, (10_000, 2, "deep_loss")])
        assert changed(result).filter(n_probes=2)["log2"].item() == pytest.approx(-25, abs=0.05)

    @pytest.mark.parametrize(("at", "sign"), [(10_000, 1), (10_000, -1), (2000, -1), (5020, 1), (17_010, -1)])
    def test_one_50_sigma_value_is_an_outlier_and_changes_no_call(self, seed, at, sign):
        values = tumour(seed)
        before = calls(frame(values, 5))
        values[at] += sign * 50 * NOISE
        assert len(before) == 4
        assert calls(frame(values, 5)) == before
        assert pc.call(frame(values, 5)).probes["outlier"][at]

    @pytest.mark.parametrize("chromosomes", [1, 5])
    def test_a_shift_of_the_whole_genome_changes_no_call(self, seed, chromosomes):
        plain, shifted = (pc.call(frame(tumour(seed) + shift, chromosomes)) for shift in (0, 0.3))
        assert_frame_equal(shifted.segments, plain.segments)
        assert shifted.samples["shift"].item() == pytest.approx(0.3, abs=0.01)

    @pytest.mark.parametrize("gain", [0.25, 0.58])
    def test_a_genome_with_40_percent_gained_keeps_its_baseline(self, seed, gain):
        gained = np.arange(20_000) % 5000 < 2000
        result = pc.call(frame(noise(20_000, seed) + gain * gained + 1, 10))
        assert result.samples["shift"].item() == pytest.approx(1, abs=0.01)
        assert (result.probes["state"] == pl.Series(np.where(gained, "gain", "neutral"))).mean() > 0.995

    @pytest.mark.parametrize("size", [2000, 100_000])
    def test_autocorrelated_noise_gives_no_call(self, seed, size):
        values = np.convolve(noise(size, seed), 0.3 ** np.arange(30))[:size]
        assert calls(frame(values, 4)) == []

    def test_a_four_probe_deletion_among_100_000_is_found(self, seed):
        values = noise(100_000, seed)
        values[61_234:61_238] -= 1
        [(start, size, _)] = calls(frame(values))
        assert abs(start - 61_234) <= 1
        assert abs(size - 4) <= 1


def test_the_baseline_is_the_commonest_level_even_below_half_of_the_genome():
    levels = np.repeat([0, 0.58, 1], [4500, 3000, 2500])
    assert pc.call(frame(noise(10_000) + levels, 10)).samples["shift"].item() == pytest.approx(0, abs=0.01)


def test_a_single_chromosome_keeps_the_zero_of_its_file():
    assert calls(frame(noise(1000) - 0.9 * (np.arange(1000) < 700))) == [(0, 700, "loss")]


def test_scattered_deep_losses_make_no_gains_beside_them():
    values = np.convolve(noise(10_001), [0.6, 0.6], "valid")
    values[np.random.default_rng(1).random(len(values)) < 0.05] = -5
    assert set(pc.call(frame(values, 5)).calls["state"]) == {"loss"}


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_scattered_empty_bins_are_outliers_and_hide_no_change(share):
    values, failed = noise(10_000), np.random.default_rng(1).random(10_000) < share
    values[2000:4000] -= 0.25
    values[failed] = values[7000:7020] = -20
    result = pc.call(frame(values, 5))
    assert result.calls.select("class", "n_probes").rows() == [
        ("loss", 2000),
        ("deep_loss", pytest.approx(20, abs=3)),
    ]
    assert result.probes["outlier"].filter(failed).mean() > 0.98


@pytest.mark.parametrize("filled", [1500, 2000, 4000])
def test_a_stretch_of_zeros_does_not_hide_the_noise(filled):
    assert calls(frame(noise(5000) * (np.arange(5000) >= filled))) == []


def test_a_stated_centre_is_kept():
    assert calls(frame(noise(900) + 0.5, 3), pc.Auto(center="none")) == [
        (at, 300, "gain") for at in (0, 300, 600)
    ]
    assert calls(frame(noise(900) + 0.5, 3), pc.Auto(center=0.5)) == []


def test_a_long_shallow_change_is_found():
    values = noise(50_000)
    values[20_000:23_000] += 0.12
    [(start, size, kind)] = calls(frame(values, 2))
    assert (start, size, kind) == (pytest.approx(20_000, abs=50), pytest.approx(3000, abs=80), "gain")


def test_each_level_is_a_segment_with_its_class():
    levels = [0, -3, -1, 0, 0.58, 1, 2.5, 0]
    segments = pc.call(np.repeat(levels, [1000, *[100] * 6, 1000]) + noise(2600) / 2).segments
    assert segments["log2"].to_list() == pytest.approx(levels, abs=0.04)
    assert " ".join(segments["class"]) == "neutral deep_loss loss neutral gain gain amplification neutral"
    assert segments["confidence"].min() > 0.98


def test_outliers_do_not_move_a_level():
    values = noise(2000)
    values[500:600] += 0.6
    values[505:600:20] = -25
    assert changed(pc.call(values))["log2"].to_list() == pytest.approx([0.6], abs=0.05)


def test_weights_say_which_probes_to_believe():
    values, weights = noise(5000), np.ones(5000)
    values[1000:1010] -= 1
    values[3000:3010] -= 1
    weights[3000:3010] = 0.01
    assert calls(frame(values)) == [(1000, 10, "loss"), (3000, 10, "loss")]
    assert calls(frame(values, weight=weights)) == [(1000, 10, "loss")]


def test_an_uncertain_breakpoint_goes_to_a_wide_gap():
    values = noise(2000) + 0.6 * (np.arange(2000) >= 1200)
    values[1197:1205] = 0.3
    for gap in (1198, 1204):
        far = pl.when(pl.int_range(2000) >= gap).then(10**8).otherwise(0)
        result = pc.call(frame(values).with_columns(pl.col("start", "end") + far))
        assert result.segments["n_probes"].to_list() == [gap, 2000 - gap]


def test_95_percent_intervals_hold_their_breakpoints():
    values = noise(200_000) + 0.3 * (np.arange(200_000) % 1000 >= 700)
    segments = pc.call(frame(values, 200)).segments
    gains, before = segments.filter(state="gain"), segments.filter(state="neutral")
    truth = pl.Series(np.arange(200) * 1000 + 700) * 1000
    assert 0.93 <= ((gains["start_low"] <= truth) & (truth <= gains["start_high"])).mean() < 1
    assert (gains["start_high"] - gains["start_low"]).median() < 15_000
    assert (gains["start_low"] <= before["end"]).all()
    assert (gains["start"] <= gains["start_high"]).all()
    assert before.select("end_low", "end_high").rows() == gains.select("start_low", "start_high").rows()
    assert before["start_low"].null_count() == gains["end_high"].null_count() == 200


@pytest.mark.parametrize("kind", ["tumour", "tiling"])
def test_more_sensitivity_calls_more(kind):
    probes = pc.simulate(kind, 20_000)
    counts = [changed(pc.call(probes, pc.Auto(sensitivity=s)))["n_probes"].sum() for s in (0.1, 1, 10)]
    assert counts[0] < counts[1] < counts[2]
    with pytest.raises(pc.InputError, match="sensitivity"):
        pc.Auto(sensitivity=0)


def test_sex_chromosomes_are_called_but_not_learnt_from():
    autosomes = frame(tumour(0), 5)
    wild = pc.simulate("tiling", 30_000).select(
        chrom=pl.lit("X"), start=pl.int_range(pl.len()), log2=pl.col("log2") - 1
    )
    both = pl.concat([autosomes, wild.with_columns(end=pl.col("start") + 1)], how="diagonal")
    result = pc.call(both)
    assert_frame_equal(result.segments.filter(pl.col("chrom") != "X"), pc.call(autosomes).segments)
    assert (result.probes.filter(chrom="X")["state"] == "loss").mean() > 0.95


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([0.4], [1]),
        ([0.1, -0.1, 0.05], [3]),
        ([0.0] * 1000, [1000]),
        ([0.0] * 50 + [1.0] * 20 + [0.0] * 50 + [-0.3] * 3 + [0.0] * 9, [50, 20, 50, 3, 9]),
        (np.round(noise(5000) / 7, 1), [5000]),
    ],
    ids=["one probe", "three probes", "constant", "noise-free", "coarsely rounded"],
)
def test_degenerate_profiles(values, sizes):
    result = pc.call(np.array(values))
    assert result.segments["n_probes"].to_list() == sizes
    assert result.probes.select(CHANCES).sum_horizontal().to_numpy() == pytest.approx(1)


def test_chromosomes_of_one_probe():
    values = noise(300)
    values[7] = -4
    assert calls(frame(values, 300)) == [(7, 1, "deep_loss")]


def test_missing_values_are_passed_over():
    values = tumour(0)
    values[::3] = np.nan
    assert [kind for *_, kind in calls(frame(values, 5))] == ["gain", "loss", "loss", "amplification"]


class TestShortChanges:
    def test_clustered_ones_get_a_higher_order_and_sparse_ones_none(self):
        chosen = pc.call(pl.concat(pc.simulate(kind, 100_000) for kind in ("tiling", "tumour"))).samples
        tiling, sparse = chosen.sort("sample").select("short_changes", "order", "leaves", "converged").rows()
        assert tiling == (True, 3, pytest.approx(9, abs=5), True)
        assert sparse == (False, 1, 1, True)

    def test_lone_losses_are_called_unless_gains_match_them(self):
        values, lone = noise(100_000), np.random.default_rng(1).choice(100_000, 1500, replace=False)
        values[lone] -= 1.6
        result = pc.call(values)
        assert result.samples.select("short_changes", "order").row(0) == (True, 1)
        assert (result.probes["state"][lone] == "loss").mean() > 0.95
        values[lone[::2]] *= -1
        assert changed(pc.call(values)).height <= 2

    def test_broad_changes_stay_under_them(self):
        probes = pc.simulate("tiling", 60_000)
        broad = pl.int_range(pl.len()).is_between(2000, 7999)
        called = pc.call(probes.with_columns(pl.col("log2") + 0.4 * broad)).probes.filter(broad)
        assert (called.filter(truth="neutral")["state"] == "gain").mean() > 0.98
        assert (called.filter(pl.col("level") < -2)["state"] == "loss").mean() > 0.9

    def test_a_change_every_ten_probes(self):
        levels = np.repeat(np.random.default_rng(0).choice([-1, 0, 0, 0.58, 1.5], 3000), 10)
        result = pc.call(frame(levels + noise(30_000) / 2, 3))
        assert (result.probes["state"].to_physical().to_numpy() == np.sign(levels) + 1).mean() > 0.99
        assert result.segments.height == pytest.approx(np.count_nonzero(np.diff(levels)), rel=0.03)


@pytest.mark.parametrize("kind", ["tumour", "tiling"])
class TestModel:
    def test_it_repeats_the_calls_after_saving_and_pickling(self, kind, tmp_path):
        probes = pc.simulate(kind, 30_000)
        result = pc.call(probes, pc.Auto(sensitivity=1.5))
        [model] = result.models.values()
        model.save(tmp_path / "model.json")
        for copy in (pc.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
            assert isinstance(copy, pc.AutoModel)
            assert_frame_equal(pc.call(probes, copy).probes, result.probes)

    def test_a_cohort_s_model_calls_a_noisier_new_sample(self, kind):
        model = pc.fit(pl.concat(pc.simulate(kind, 20_000, seed=seed) for seed in range(3)))
        new = pc.simulate(kind, 20_000, seed=9).with_columns(pl.col("log2") + noise(20_000) + 0.3)
        called = pc.call(new, model).probes
        assert (called["state"] != called["truth"]).sum() < 0.4 * (called["truth"] != "neutral").sum()

    def test_threads_change_nothing(self, kind):
        probes = pc.simulate(kind, 100_000)
        assert_frame_equal(*(pc.call(probes, threads=threads).probes for threads in (1, 3)), check_exact=True)


@pytest.mark.parametrize(
    "damage", [{"focal_rate": -1}, {"levels": [0.5, 0.5]}, {"levels": [0] * 128}, {"jump_rates": None}]
)
def test_a_damaged_model_is_refused(damage, tmp_path):
    content = json.loads(pc.fit(noise(100)).to_json())
    content["prior"] |= damage
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(pc.InputError, match="damaged"):
        pc.load_model(tmp_path / "model.json")


@pytest.mark.parametrize("seed", range(5))
def test_strongly_autocorrelated_noise_is_not_taken_for_changes(seed):
    values = np.convolve(noise(20_000, seed), 0.6 ** np.arange(60))[:20_000]
    assert calls(frame(values, 4)) == []
    values[7000:7200] += 0.8
    assert calls(frame(values, 4)) == [(pytest.approx(7000, abs=5), pytest.approx(200, abs=8), "gain")]
