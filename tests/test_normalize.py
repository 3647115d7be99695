"""Normalising one sample without a reference."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from reference.counts import Assay

GENOME = Assay(400, efficiency=0, patterns=0)
PANEL = Assay(400, captured=True, efficiency=0, patterns=0)


def arrays(probes):
    return probes["log2"].to_numpy(), probes["weight"].to_numpy()


def errors(probes, copies, assay=GENOME):
    error = (probes["log2"].to_numpy() - np.log2(copies / 2))[assay.autosomal]
    return error - np.median(error)


def test_only_the_noise_of_counting_is_left():
    counts = GENOME.counts(1, ("2", 3), ("5", 100, 150, 1))
    probes, copies = pc.normalize(counts), GENOME.copies(("2", 3), ("5", 100, 150, 1))
    poisson = np.sqrt(np.mean(1 / counts["count"].to_numpy()[GENOME.autosomal])) / np.log(2)
    assert errors(probes, copies).std() == pytest.approx(poisson, rel=0.04)
    assert errors(pc.normalize(counts.drop("gc")), copies).std() > 1.5 * poisson


def test_the_curve_is_that_of_least_squares_with_the_true_segments():
    changes = [("2", 3), ("5", 100, 150, 1)]
    counts, kept = GENOME.counts(1, *changes), GENOME.autosomal
    reads, copies, gc = counts["count"].to_numpy()[kept], GENOME.copies(*changes)[kept], GENOME.gc[kept]
    design = np.column_stack([gc, gc**2, *(copies == number for number in (1, 2, 3))])
    roots, raw = np.sqrt(reads), np.log2(reads + 0.5)
    coefficients = np.linalg.lstsq(design * roots[:, None], raw * roots)[0]
    naive = raw - design[:, :2] @ coefficients[:2]
    assert np.std(pc.normalize(counts)["log2"].to_numpy()[kept] - naive) < 0.005


def test_changes_in_the_gc_rich_chromosomes_do_not_bend_the_curve():
    assay = Assay(400, efficiency=0, patterns=0)
    gained = np.isin(assay.chroms, ["1", "2", "3"])
    assay.gc = assay.gc + 0.12 * gained
    counts = assay.counts(2, ("1", 3), ("2", 3), ("3", 3))
    log2 = pc.normalize(counts)["log2"].to_numpy()
    assert log2[gained].mean() - log2[~gained & assay.autosomal].mean() == pytest.approx(0.585, abs=0.02)
    # A curve through all the bins takes much of the gain for bias.
    raw = np.log2(counts["count"].to_numpy() + 0.5)
    naive = raw - np.polyval(np.polyfit(assay.gc[assay.autosomal], raw[assay.autosomal], 4), assay.gc)
    assert naive[gained].mean() - naive[~gained & assay.autosomal].mean() < 0.4


@pytest.mark.parametrize("reads", [12, 100, 3000])
def test_weights_are_inverse_variances_at_every_depth(reads):
    sizes = np.random.default_rng(3).choice([1, 4], len(GENOME.chroms))
    counts = pl.concat(
        [
            GENOME.counts(3, reads=reads * size)
            .filter(sizes == size)
            .with_columns(end=pl.col("start") + 20_000 * size)
            for size in (1, 4)
        ]
    )
    log2, weights = arrays(pc.normalize(counts))
    for size in (1, 4):
        z = (log2 * np.sqrt(weights))[GENOME.autosomal & (sizes == size)]
        assert np.nanstd(z) == pytest.approx(1, abs=0.1)
        assert np.nanmax(np.abs(z)) < 4.6
        assert abs(np.nanmean(log2[GENOME.autosomal & (sizes == size)])) < 0.04


@pytest.mark.parametrize("signal", ["count", "depth"])
def test_targets_and_off_target_bins_meet_at_one_level(signal):
    changes = [(chrom, 3) for chrom in "1234"]
    counts = PANEL.counts(4, *changes)
    # Most targets are gained and most off-target bins are not, so their medians lie at different levels.
    kept = PANEL.off_target | (PANEL.copies(*changes) == 3) | (PANEL.row % 10 == 0)
    if signal == "depth":
        counts = counts.with_columns(depth=pl.col("count") * 100 / (pl.col("end") - pl.col("start"))).drop(
            "count"
        )
    error = pc.normalize(counts.filter(kept))["log2"].to_numpy() - np.log2(PANEL.copies(*changes) / 2)[kept]
    off_target, autosomal = PANEL.off_target[kept], PANEL.autosomal[kept]
    assert error[off_target & autosomal].mean() == pytest.approx(
        error[~off_target & autosomal].mean(), abs=0.02
    )


def test_stated_targets_give_what_their_sizes_give():
    counts = PANEL.counts(5)
    assert_frame_equal(
        pc.normalize(counts.with_columns(target=~PANEL.off_target)).drop("target"), pc.normalize(counts)
    )


def test_the_nearly_empty_bins_between_amplicons_are_masked():
    stray = np.random.default_rng(1).poisson(0.2, len(PANEL.chroms))
    counts = PANEL.counts(5, male=True)
    probes = pc.normalize(counts.with_columns(count=np.where(PANEL.off_target, stray, counts["count"])))
    assert probes["log2"].is_null().to_list() == PANEL.off_target.tolist()


def test_gaps_and_unmappable_bins_are_masked_and_deletions_are_not():
    rng = np.random.default_rng(6)
    mappability = np.where(rng.random(len(GENOME.chroms)) < 0.2, rng.random(len(GENOME.chroms)), 1)
    gap, deleted, absent = GENOME.where("1", 50, 30), GENOME.where("3", 50, 30), GENOME.where("7")
    counts = GENOME.counts(6, male=True)
    counts = counts.with_columns(
        count=rng.binomial(counts["count"], mappability * ~(gap | deleted | absent)),
        gc=pl.when(pl.Series(~gap)).then("gc"),
        mappability=mappability,
    )
    log2, weights = arrays(pc.normalize(counts))
    masked = GENOME.where("1", 49, 32) | absent | (mappability < 0.6)
    assert np.array_equal(np.isnan(log2), masked)
    assert np.array_equal(weights == 0, masked)
    assert np.all(log2[deleted & ~masked] < -6)
    assert abs(log2[(mappability < 0.8) & ~masked & ~deleted & GENOME.autosomal].mean()) < 0.03


def test_the_edges_of_gaps_and_duplicated_sequence_are_no_losses():
    gap, edges, duplicated = GENOME.where("1", 50, 3), GENOME.where("1", 49, 5), GENOME.where("2", 50, 12)
    mappability = np.where(duplicated, 0.53, 1)
    share = np.select([gap, edges, duplicated], [0, 0.1, 0.06], mappability)
    counts = GENOME.counts(6, ("4", 50, 2, 0)).with_columns(
        count=(pl.col("count") * share).round(),
        gc=pl.when(pl.Series(~gap)).then("gc"),
        mappability=mappability,
    )
    result = pc.call(counts)
    assert result.segments.filter(pl.col("state") != "neutral").select("chrom", "n_probes").rows() == [
        ("4", 2)
    ]


def test_a_bin_with_reads_and_no_gc_content_is_masked_alone():
    unknown = GENOME.where("1", 50, 1)
    counts = GENOME.counts(6, male=True).with_columns(gc=pl.when(pl.Series(~unknown)).then("gc"))
    assert pc.normalize(counts)["log2"].is_null().to_list() == unknown.tolist()


@pytest.mark.parametrize("scatter", [0, 0.01])
@pytest.mark.parametrize("strays", [0, 8])
def test_a_deletion_is_not_explained_by_the_bad_mapping_of_its_stray_reads(strays, scatter):
    mappability = 1 - scatter * np.random.default_rng(6).random(len(GENOME.chroms))
    counts, deleted = GENOME.counts(6), GENOME.where("3", 50, 8)
    reads = counts["count"].to_numpy().copy()
    reads[deleted], mappability[deleted] = [40, *[strays] * 6, 40], [0.9, *[0.75] * 6, 0.9]
    calls = pc.call(counts.with_columns(count=reads, mappability=mappability)).calls
    assert set(calls.select("chrom", "state").rows()) == {("3", "loss")}
    assert calls["n_probes"].sum() == 8
    assert calls["log2"].min() < -4


def test_mitochondria_are_no_gain():
    counts = GENOME.counts(7)
    organelle = counts.head(1).with_columns(chrom=pl.lit("MT"), count=pl.col("count") * 500)
    assert pc.normalize(pl.concat([organelle, counts])).filter(chrom="MT")["log2"].to_list() == [None]


def test_scaled_depths_keep_their_ratios():
    counts = GENOME.counts(8, ("2", 1))
    scaled = counts.with_columns(depth=pl.col("count") / 1e8).drop("count")
    assert pc.normalize(scaled).filter(chrom="2")["log2"].mean() == pytest.approx(-1, abs=0.03)


def test_waves_that_follow_the_gc_around_a_probe_are_removed_and_the_level_is_kept():
    assay = Assay(2000, 4, efficiency=0, patterns=0)
    wave = 4 * np.convolve(assay.gc - 0.44, np.ones(41) / 41, "same")
    truth = 0.3 + 0.4 * assay.where("2", 500, 700)
    noise = np.random.default_rng(9).normal(0, 0.15, len(wave))
    left = pc.normalize(assay.frame(9, log2=truth + wave + noise))["log2"].to_numpy() - truth - noise
    assert left.std() < 0.25 * wave.std()
    assert abs(left.mean()) < 0.02


def test_corrected_log_ratios_come_to_no_harm():
    rng = np.random.default_rng(10)
    weights = rng.uniform(0.2, 1, len(GENOME.chroms))
    log2 = 0.2 + np.log2(GENOME.copies(("1", 3), ("4", 20, 200, 1), ("6", 7, 3, 8), male=True) / 2)
    log2 += rng.normal(0, 0.15 / np.sqrt(weights))
    log2[[5, 6, 7]], weights[8] = [np.nan, -np.inf, -25], 0
    probes = GENOME.frame(10, log2=log2, weight=weights).with_columns(
        gc=pl.when(pl.col("start") > 0).then("gc")
    )
    again = arrays(pc.normalize(probes))
    np.testing.assert_allclose(again[0], log2, atol=0.08)
    assert np.std(again[0][8:] - log2[8:]) < 0.01
    np.testing.assert_array_equal(again[1], weights)


@pytest.mark.parametrize("purity", [0.2, 0.7])
def test_a_corrected_tumour_keeps_its_shallow_changes(purity):
    probes = pc.simulate("tumour", 40_000, seed=1, purity=purity)
    isochores = np.convolve(np.random.default_rng(1).normal(size=probes.height), np.ones(400) / 20, "same")
    again = pc.normalize(probes.with_columns(gc=0.42 + 0.04 * isochores))
    assert (again["log2"] - probes["log2"]).std() < 0.02


@pytest.mark.parametrize("bias", [0, 3])
@pytest.mark.parametrize("height", [-0.15, 0.15, 0.58])
@pytest.mark.parametrize("place", [("3",), ("3", 0, 500)], ids=["chromosome", "end"])
def test_a_change_of_gc_rich_sequence_keeps_its_height_in_log_ratios(place, height, bias):
    assay = Assay(2000, 8, efficiency=0, patterns=0)
    changed = assay.where(*place)
    assay.gc = assay.gc + 0.1 * changed
    wave = bias * np.convolve(assay.gc - 0.44, np.ones(9) / 9, "same")
    noise = np.random.default_rng(11).normal(0, 0.12, len(wave))
    log2 = pc.normalize(assay.frame(11, log2=height * changed + wave + noise))["log2"].to_numpy() - noise
    assert log2[changed].mean() - log2[~changed].mean() == pytest.approx(height, abs=0.02)


@pytest.mark.parametrize("size", [1, 2, 5, 17, 60])
@pytest.mark.parametrize("chromosomes", ["one", "each its own"])
def test_a_few_bins_give_finite_log_ratios(size, chromosomes):
    counts = GENOME.counts(11).head(size)
    if chromosomes != "one":
        counts = counts.with_columns(chrom=pl.int_range(size).cast(pl.String))
    log2, weights = arrays(pc.normalize(counts))
    assert np.all(np.abs(log2) < 1.5)
    assert np.all((weights > 0) & np.isfinite(weights))


def test_counts_without_noise_give_their_exact_ratios():
    counts = GENOME.frame(0, count=(10_000 * GENOME.copies(("2", 10, 50, 3), male=True)).astype(int))
    assert np.abs(errors(pc.normalize(counts), GENOME.copies(("2", 10, 50, 3)))).max() < 1e-3


def test_the_order_of_rows_and_gc_in_percent_change_nothing():
    counts = pl.concat([PANEL.counts(12), PANEL.counts(13)])
    shuffled = counts.sample(fraction=1, shuffle=True, seed=1).with_columns(pl.col("gc") * 100)
    assert_frame_equal(pc.normalize(shuffled).drop("gc"), pc.normalize(counts).drop("gc"), abs_tol=1e-4)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda counts: counts.drop("count"), "lack a column count, depth or log2"),
        (lambda counts: counts.with_columns(count=0), "'s1': no bin that can be used has any read"),
        (lambda counts: counts.with_columns(count=-1), "count at 1:0-100000 is -1"),
        (lambda counts: counts.with_columns(count=pl.lit("many")), "is 'many'; it must be a number"),
        (lambda counts: counts.with_columns(gc=4000), "gc at 1:0-100000 is 4000"),
        (lambda counts: counts.with_columns(end=5), "must not lie before the start"),
    ],
)
def test_bad_counts_are_refused(damage, message):
    with pytest.raises(pc.InputError, match=message):
        pc.normalize(damage(GENOME.counts(1)))


def test_the_result_records_the_steps_and_the_bias():
    result = pc.call(PANEL.counts(14, ("2", 3)))
    [summary] = result.samples.to_dicts()
    assert summary["normalization"] == "depth, gc, size"
    assert summary["noise_after"] < summary["noise_before"]
    curves = result.tables["bias"].filter(covariate="gc")
    assert set(curves["bins"]) == {"on-target", "off-target"}
    assert curves["after"].abs().max() < 0.1 < 0.3 < curves["before"].abs().max()


def test_gc_correction_weakens_real_waves(reference_data):
    probes = pl.read_parquet(reference_data / "real" / "waves_chr15.parquet").drop_nulls("gc")

    def wave_variance(frame):
        log2 = frame["log2"].drop_nulls().drop_nans().to_numpy()
        return np.cov(log2[100:], log2[:-100])[0, 1]

    for sample in probes.partition_by("sample"):
        assert wave_variance(pc.normalize(sample)) < 0.5 * wave_variance(sample)
