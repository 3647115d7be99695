"""The default caller on made-up profiles: what must not sway it, what it must find, and what it reports."""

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
    def test_two_empty_bins_are_a_deep_loss_and_change_nothing_else(self, seed):
        values = tumour(seed)
        before = calls(frame(values, 5))
        values[10_000:10_002] = -25
        result = pc.call(frame(values, 5))
        assert calls(frame(values, 5)) == sorted([*before, (10_000, 2, "deep_loss")])
        assert changed(result).filter(n_probes=2)["log2"].item() == pytest.approx(-6.6, abs=0.05)

    @pytest.mark.parametrize(("at", "sign"), [(10_000, 1), (10_000, -1), (2000, -1), (5020, 1)])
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
    assert "gain" not in pc.call(frame(values, 5)).calls["state"]


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_scattered_empty_bins_are_outliers_and_hide_no_change(share):
    values, failed = noise(10_000), np.random.default_rng(1).random(10_000) < share
    values[2000:4000] -= 0.25
    values[failed] = values[7000:7020] = -20
    result = pc.call(frame(values, 5))
    assert result.calls.select("class", "n_probes").rows() == [
        ("loss", pytest.approx(2000 * (1 - share), abs=50)),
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
    assert_frame_equal(
        result.segments.filter(pl.col("chrom") != "X").drop("normal_log2"), pc.call(autosomes).segments
    )
    assert result.calls.filter(chrom="X", state="loss").height > 20


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([0.4], [1]),
        ([0.1, -0.1, 0.05], [3]),
        ([0.0] * 1000, [1000]),
        ([0.0] * 50 + [1.0] * 20 + [0.0] * 50 + [-0.3] * 8 + [0.0] * 9, [50, 20, 50, 8, 9]),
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
    def test_their_rate_and_their_clusters_are_learnt(self):
        dense, sparse = (pc.fit(pc.simulate(kind, 100_000)).short for kind in ("tiling", "tumour"))
        assert dense.rates[0] > 10 * sparse.rates[0]
        assert dense.rates[1] > 20 * dense.rates[0]

    def test_lone_losses_are_called_where_longer_ones_show_that_they_occur(self):
        values, places = noise(100_000), np.arange(50, 100_000, 100)
        lone, longer = places[::3], np.setdiff1d(places, places[::3])
        values[lone] -= 1.6
        assert calls(frame(values)) == []
        for at, size in zip(longer, np.random.default_rng(1).geometric(0.4, len(longer)) + 1, strict=True):
            values[at : at + size] -= 1.6
        assert (pc.call(values).probes["state"][lone] == "loss").mean() > 0.5

    def test_a_lone_deep_probe_on_a_clean_panel_is_in_doubt(self):
        values = noise(1000) / 3
        values[10] = -4
        assert 0.15 < pc.call(frame(values, 10)).probes["p_loss"][10] < 0.85

    def test_a_run_of_wild_values_to_either_side_is_no_change(self):
        values = noise(5000) / 2
        values[2000:2008] = [-3, 2, -1.5, 1.2, -2.5, 0.9, 2.4, -1]
        assert calls(frame(values, 2)) == []

    def test_a_shattered_chromosome_makes_no_calls_elsewhere(self):
        rng = np.random.default_rng(2)
        values = 0.13 * rng.standard_t(4, 30_000)
        values[:3000] += np.repeat(rng.choice([-0.8, 0, 0.5, 1.2], 375), 8)
        counts = dict(pc.call(frame(values, 10)).calls["chrom"].value_counts().rows())
        assert counts.pop("1") > 150
        assert sum(counts.values()) <= 1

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


@pytest.mark.parametrize("seed", range(5))
def test_strongly_autocorrelated_noise_is_not_taken_for_changes(seed):
    values = np.convolve(noise(20_000, seed), 0.6 ** np.arange(60))[:20_000]
    assert sum(size for _, size, _ in calls(frame(values, 4))) <= 5
    values[7000:7200] += 0.8
    assert (pytest.approx(7000, abs=5), pytest.approx(200, abs=8), "gain") in calls(frame(values, 4))


def _noisy_stretches(rng):
    return rng.normal(0, 0.1 * np.repeat(rng.choice([1, 1, 3], 40), 500))


def _noisy_runs(rng):
    return rng.normal(0, 0.1 * np.repeat(rng.choice([1, 3], 4000), 5))


def _few_reads(rng):
    return np.log2((rng.poisson(3, 20_000) + 0.25) / 3.25)


def _upward_outliers(rng):
    return rng.normal(0, 0.2, 20_000) + (rng.random(20_000) < 0.03) * rng.uniform(1, 3, 20_000)


def _long_waves(rng):
    place = np.arange(20_000)
    waves = sum(0.08 * np.sin(place / rng.uniform(20, 90) + rng.uniform(0, 7)) for _ in range(5))
    return waves + rng.normal(0, 0.15, 20_000)


@pytest.mark.parametrize("draw", [_noisy_stretches, _noisy_runs, _few_reads, _upward_outliers, _long_waves])
def test_awkward_noise_gives_hardly_a_call_and_hides_no_change(draw):
    values = draw(np.random.default_rng(0))
    assert len(calls(frame(values, 10))) <= 1
    values[4500:5500] += 0.8
    assert (pc.call(frame(values, 10)).probes["state"][4500:5500] == "gain").mean() > 0.95


def test_many_shallow_changes_are_not_taken_for_waves():
    levels = np.repeat(np.random.default_rng(0).choice([-0.12, 0, 0, 0.1], 40), 100)
    found = pc.call(frame(levels + noise(4000) / 7, 20)).probes["state"].to_physical().to_numpy()
    assert (found == np.sign(levels) + 1).mean() > 0.98
