"""Copy numbers of both alleles, purity and ploidy, through `pc.call`."""

import numpy as np
import polars as pl
import pytest
from polars import col

import parsicnv as pc
from parsicnv.errors import InputError

ESTIMATE = pc.Genome(purity="estimate")
NORMAL = (1, 1)
# The minor and major copies of 24 arms, two to a chromosome.
DIPLOID = [(0, 1), NORMAL, (1, 2), (1, 2), NORMAL, (0, 2), (0, 1), (0, 1), (1, 3), (0, 2)] + [NORMAL] * 14
DOUBLED = [(1, 2), (2, 2), (0, 2), (0, 2), (2, 3), (1, 1), (1, 2), (1, 2), (0, 3), (2, 4), (1, 3)] + [
    (2, 2)
] * 13
ARM, SPACING = 400, 10_000


def simulate(arms, purity, *, seed=0, depth=None, noise=0.035, span=1.0, compression=0.55, level_noise=0.15):
    """An array, or reads if there is a depth. Copies that are not whole are a subclone's mean."""
    rng = np.random.default_rng(seed)
    copies = purity * np.repeat(np.array(arms, dtype=float), ARM, axis=0) + 1 - purity + 0.005
    sites, total = len(copies), copies.sum(axis=1)
    carries = rng.random((sites, 2)) < 0.4
    columns = {}
    for prefix, fraction in (("", (carries * copies).sum(axis=1) / total), ("normal_", carries.mean(axis=1))):
        if depth:
            reads = rng.poisson(depth, sites)
            alternative = rng.binomial(reads, np.clip(0.9 * fraction / (1 - 0.1 * fraction), 0.003, 0.997))
            columns |= {f"{prefix}ref_count": reads - alternative, f"{prefix}alt_count": alternative}
        else:
            scale = noise * np.where(carries[:, 0] == carries[:, 1], 0.4, 1)
            columns[f"{prefix}baf"] = np.clip(
                0.5 + span * (fraction - 0.5) + scale * rng.normal(size=sites), 0, 1
            )
    log2 = (1 if depth else compression) * np.log2(total / total.mean()) + level_noise * rng.normal(
        size=sites
    )
    place = np.arange(sites)
    frame = {
        "chrom": (place // (2 * ARM) + 1).astype(str),
        "start": place % (2 * ARM) * SPACING,
        "log2": log2,
    }
    return pl.DataFrame(frame | columns)


def saturating(arms, purity, *, seed=0):
    """A noisy array whose probes see some background, and respond less than in proportion to their allele."""
    rng = np.random.default_rng(seed)
    copies = purity * np.repeat(np.array(arms, dtype=float), ARM, axis=0) + 1 - purity
    carries = rng.random((len(copies), 2)) < 0.4
    with_b, without_b = (((copies * kind).sum(axis=1) + 0.13) ** 0.7 for kind in (carries, ~carries))
    odds = with_b / without_b * rng.lognormal(0, 0.35, len(copies))
    return simulate(arms, purity, seed=seed + 1, level_noise=0.3).with_columns(
        baf=odds / (1 + odds), normal_baf=carries.mean(axis=1)
    )


def alone(probes):
    return probes.select(pl.exclude("^normal_.*$"))


def at_arms(result, *columns):
    """The columns' values in the segment that holds most of each arm."""
    segments = result.segments.with_row_index("segment")
    probes = result.probes.select("chrom", "start").join_asof(
        segments, on="start", by="chrom", check_sortedness=False
    )
    arms = probes["segment"].fill_null(strategy="backward").to_numpy().reshape(-1, ARM)
    return segments[[int(np.bincount(arm).argmax()) for arm in arms]].select(columns).rows()


def copies(result):
    return [(minor, total - minor) for minor, total in at_arms(result, "minor_copy_number", "copy_number")]


def summary(result):
    return result.samples.row(0, named=True)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("depth", [None, 50])
@pytest.mark.parametrize(("arms", "purity"), [(DIPLOID, 0.35), (DIPLOID, 0.9), (DOUBLED, 0.6)])
def test_purity_ploidy_and_copy_numbers_are_found(arms, purity, depth, paired):
    probes = simulate(arms, purity, depth=depth)
    result = pc.call(probes if paired else alone(probes), genome=ESTIMATE)
    fit = summary(result)
    assert fit["purity"] == pytest.approx(purity, abs=0.03)
    assert fit["ploidy"] == pytest.approx(np.sum(arms) / len(arms), abs=0.08)
    assert fit["compression"] == pytest.approx(1 if depth else 0.55, rel=0.12)
    assert fit["purity_low"] < fit["purity"] < fit["purity_high"]
    assert copies(result) == arms


def test_a_copy_neutral_loss_of_heterozygosity_is_a_neutral_segment_of_its_own():
    segment = pc.call(simulate(DIPLOID, 0.6), genome=ESTIMATE).segments.filter(chrom="3").row(-1, named=True)
    assert (segment["state"], segment["loh"], segment["copy_number"]) == ("neutral", True, 2)
    assert segment["baf"] == pytest.approx(0.2, abs=0.015)
    assert segment["start_low"] <= ARM * SPACING <= segment["start_high"] < (ARM + 15) * SPACING


def test_the_baseline_and_the_states_follow_the_fit():
    arms = [(1, 2)] * 7 + [(2, 2)] * 9 + [(1, 1)] * 3 + [(0, 2)] * 4 + [(0, 1)]
    result = pc.call(simulate(arms, 0.7), genome=ESTIMATE)
    for (state, log2), arm in zip(at_arms(result, "state", "log2"), arms, strict=True):
        assert state == {3: "neutral", 4: "gain"}.get(sum(arm), "loss")
        assert log2 == pytest.approx(0.55 * np.log2((0.7 * sum(arm) + 0.6) / 2.7), abs=0.04)


def test_a_subclone_gets_its_cell_fraction_and_does_not_drag_the_purity():
    result = pc.call(simulate([*DIPLOID[:-4], *[(0.7, 1)] * 4], 0.7), genome=ESTIMATE)
    assert summary(result)["purity"] == pytest.approx(0.7, abs=0.02)
    found = at_arms(result, "state", "copy_number", "cell_fraction")
    assert found[-1] == ("loss", 1, pytest.approx(0.3, abs=0.04))
    assert {fraction for *_, fraction in found[:-4]} == {1.0}


def test_a_subclone_in_half_the_cells_leaves_a_doubled_genome_in_doubt():
    result = pc.call(simulate([*DIPLOID[:-2], *[(1, 1.5)] * 2], 0.7), genome=ESTIMATE)
    assert "doubtful purity" in summary(result)["qc_flags"]
    solutions = result.tables["solutions"]
    assert sorted(solutions["ploidy"][:2].round()) == [2, 4]
    assert solutions["probability"].is_sorted(descending=True)
    assert summary(result)["ploidy_low"] < 2.2 < 4 < summary(result)["ploidy_high"]


def test_noisy_and_compressed_fractions_are_learnt():
    result = pc.call(simulate(DIPLOID, 0.7, noise=0.09, span=0.7, level_noise=0.3), genome=ESTIMATE)
    assert summary(result)["baf_noise"] == pytest.approx(0.09, rel=0.1)
    assert copies(result) == DIPLOID


@pytest.mark.parametrize("purity", [0.5, 0.75])
@pytest.mark.parametrize("saturates", [True, False])
def test_saturation_is_told_from_mere_compression(saturates, purity):
    compressed = simulate(DIPLOID, purity, noise=0.08, span=0.75, level_noise=0.3)
    result = pc.call(saturating(DIPLOID, purity) if saturates else compressed, genome=ESTIMATE)
    assert summary(result)["purity"] == pytest.approx(purity, abs=0.035)
    assert summary(result)["purity_low"] < purity < summary(result)["purity_high"]
    assert copies(result) == DIPLOID


def test_a_pure_tumour_without_a_normal_may_be_pure():
    result = pc.call(alone(saturating(DIPLOID, 1)), genome=ESTIMATE)
    assert summary(result)["purity_high"] > 0.99
    assert copies(result) == DIPLOID


def test_the_waves_of_a_normal_affymetrix_array_are_no_tumour(reference_data):
    probes = pl.read_parquet(reference_data / "alleles/dilutions.parquet").filter(sample="HCC1143_0")
    row = pl.int_range(pl.len())
    result = pc.call(probes.select("log2", "baf", chrom=(row // 2500 + 1).cast(str), start=row * SPACING))
    assert summary(result)["purity"] is None
    assert result.calls.is_empty()


@pytest.mark.parametrize("columns", [("log2", "baf", "normal_baf"), ("log2", "baf"), ("log2",)])
def test_a_flat_genome_has_no_purity(columns):
    result = pc.call(simulate([NORMAL] * 24, 0.5).select("chrom", "start", *columns), genome=ESTIMATE)
    assert (summary(result)["purity"], summary(result)["ploidy"]) == (None, None)
    assert "no tumour" in summary(result)["qc_flags"]
    assert result.segments.select("state", "copy_number").unique().rows() == [("neutral", 2)]


@pytest.mark.parametrize("purity", [0.05, 0.25, 0.8])
def test_the_levels_alone_give_the_purity(purity):
    arms = [(0, 1)] * 5 + [(1, 2)] * 4 + [(1, 3)] + [NORMAL] * 14
    probes = simulate(arms, purity, compression=1, level_noise=0.06).select("chrom", "start", "log2")
    result = pc.call(probes, genome=ESTIMATE)
    assert summary(result)["purity"] == pytest.approx(purity, rel=0.15)
    assert at_arms(result, "copy_number") == [(sum(arm),) for arm in arms]
    assert "minor_copy_number" not in result.segments.columns


def test_either_value_can_be_fixed():
    probes = simulate(DIPLOID, 0.6)
    doubled = [(2 * minor, 2 * major) for minor, major in DIPLOID]
    by_ploidy = pc.call(probes, genome=pc.Genome(purity="estimate", ploidy=4))
    assert (summary(by_ploidy)["ploidy"], summary(by_ploidy)["ploidy_low"]) == (4, None)
    assert summary(by_ploidy)["purity"] == pytest.approx(0.6 / 1.4, abs=0.02)
    by_purity = pc.call(probes, genome=pc.Genome(purity=0.43))
    assert (summary(by_purity)["purity"], summary(by_purity)["purity_low"]) == (0.43, None)
    assert copies(by_ploidy) == copies(by_purity) == doubled


def test_a_tumour_is_recognised_without_being_named():
    assert copies(pc.call(simulate(DIPLOID, 0.5))) == DIPLOID


@pytest.mark.parametrize("genome", [None, pc.Genome(purity=1)])
def test_a_germline_sample_shows_its_deletion_its_homozygous_run_and_its_mosaic(genome):
    probes = alone(simulate([NORMAL] * 20 + [(0, 2), NORMAL, (0.8, 1), (0.8, 1)], 1, seed=1))
    deleted = pl.int_range(pl.len()).is_between(100, 111)
    probes = probes.with_columns(
        log2=col("log2") - 0.55 * deleted, baf=pl.when(deleted).then(col("baf").round()).otherwise("baf")
    )
    result = pc.call(probes, genome=genome)
    found = result.segments.filter("loh").select("chrom", "state", "copy_number", "cell_fraction").rows()
    assert found == [
        ("1", "loss", 1, 1),
        ("11", "neutral", 2, 1),
        ("12", "loss", 1, pytest.approx(0.2, abs=0.03)),
    ]
    assert result.calls.height == 2
    assert summary(result)["purity"] == (genome and 1)


def test_heterozygous_sites_overrule_a_dip_in_the_log_ratios():
    probes = alone(simulate([NORMAL] * 24, 1))
    probes = probes.with_columns(log2=col("log2") - 0.2 * pl.int_range(pl.len()).is_between(100, 170))
    assert pc.call(probes.drop("baf")).calls.height == 1
    assert pc.call(probes).calls.is_empty()


def test_sites_may_have_positions_of_their_own_in_any_order_and_spelling():
    probes = simulate(DIPLOID, 0.6, depth=40)
    bins = probes.group_by("chrom", col("start") // 200_000 * 200_000).agg(col("log2").mean())
    sites = (
        probes.drop("log2").with_columns(chrom="chr" + col("chrom")).sample(fraction=1, shuffle=True, seed=1)
    )
    sites = pl.concat([sites, sites.head(50).with_columns(chrom=pl.lit("chrUn"))])
    result = pc.call(bins.with_columns(end=col("start") + 200_000), alleles=sites, genome=ESTIMATE)
    assert summary(result)["purity"] == pytest.approx(0.6, abs=0.02)
    assert result.segments.filter(chrom="3").select("start", "loh").rows() == [
        (0, False),
        (ARM * SPACING, True),
    ]


def test_missing_values_in_either_signal_are_passed_over():
    row = pl.int_range(pl.len())
    probes = simulate(DIPLOID, 0.6).with_columns(
        pl.when(row % step > 0).then(name) for step, name in ((7, "log2"), (5, "baf"), (3, "normal_baf"))
    )
    assert copies(pc.call(probes, genome=ESTIMATE)) == DIPLOID


def test_another_method_keeps_its_breakpoints():
    probes = simulate(DIPLOID, 0.7)
    with_alleles = pc.call(probes, "cbs", genome=ESTIMATE)
    without = pc.call(probes.select("chrom", "start", "log2"), "cbs")
    assert with_alleles.segments["start"].equals(without.segments["start"])
    assert summary(with_alleles)["purity"] == pytest.approx(0.7, abs=0.03)


def test_the_tables_hold_the_sites_and_the_likelihood():
    probes = simulate(DIPLOID, 0.6)
    result = pc.call(probes, genome=ESTIMATE)
    sites = result.tables["alleles"].join(probes, on=["chrom", "start"], suffix="_given")
    assert sites.height == summary(result)["n_heterozygous"] == pytest.approx(0.48 * probes.height, rel=0.05)
    assert np.allclose(sites["baf"], sites["baf_given"], atol=1e-6)
    best = result.tables["purity_grid"].filter(log_likelihood=0).row(0, named=True)
    assert (best["purity"], best["ploidy"]) == (pytest.approx(0.6, abs=0.09), pytest.approx(2, abs=0.21))


def test_percentages_give_the_same_result():
    probes = simulate(DIPLOID, 0.6)
    assert copies(pc.call(probes.with_columns(col("baf", "normal_baf") * 100), genome=ESTIMATE)) == DIPLOID


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"baf": col("start")}, "baf does not hold allele fractions"),
        ({"baf": col("log2")}, "baf does not hold allele fractions"),
        ({"baf": pl.lit("AB")}, "baf must hold numbers"),
        ({"ref_count": -col("start"), "alt_count": col("start")}, "ref_count must hold counts"),
    ],
)
def test_a_column_that_holds_something_else_is_named(column, message):
    with pytest.raises(InputError, match=message):
        pc.call(simulate(DIPLOID, 0.6).with_columns(**column))


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("dropped", [[], ["normal_baf"]])
def test_mirrored_fractions_give_the_same_purity(side, dropped):
    probes = simulate(DIPLOID, 0.6).with_columns(baf=0.5 + side * (col("baf") - 0.5).abs()).drop(dropped)
    assert pc.call(probes, genome=ESTIMATE).samples["purity"].item() == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize("depth", [None, 60])
@pytest.mark.parametrize("purity", [0.3, 0.6, 1])
def test_a_swapped_tumour_and_normal_are_refused(purity, depth):
    probes = simulate(DIPLOID, purity, depth=depth)
    names = [name for name in probes.columns if f"normal_{name}" in probes.columns]
    swapped = probes.rename(
        {name: f"normal_{name}" for name in names} | {f"normal_{name}": name for name in names}
    )
    with pytest.raises(InputError, match="seem to be swapped"):
        pc.call(swapped, genome=ESTIMATE)


@pytest.mark.parametrize("depth", [None, 60])
def test_another_persons_normal_is_flagged_and_set_aside(depth):
    stranger = simulate(DIPLOID, 0.6, depth=depth, seed=9).select("^normal_.*$")
    result = pc.call(alone(simulate(DIPLOID, 0.6, depth=depth)).hstack(stranger), genome=ESTIMATE)
    assert "normal mismatch" in summary(result)["qc_flags"]
    assert copies(result) == DIPLOID


@pytest.mark.parametrize("probes", [1, 5, 30, 200])
@pytest.mark.parametrize("baf", [0.0, 0.5, None])
def test_tiny_and_constant_samples_are_called(probes, baf):
    frame = pl.DataFrame({"chrom": "1", "start": range(probes), "log2": 0.0}).with_columns(
        baf=pl.lit(baf, pl.Float64)
    )
    result = pc.call(frame.head(100 if baf == 0 else probes), genome=ESTIMATE)
    assert result.calls.is_empty()
    assert summary(result)["purity"] is None


def test_the_stomach_tumour_agrees_with_facets(reference_data):
    names = {
        "normal_ref": "normal_ref_count",
        "normal_alt": "normal_alt_count",
        "tumour_ref": "ref_count",
        "tumour_alt": "alt_count",
    }
    result = pc.call(
        pl.read_parquet(reference_data / "alleles/stomach_exome.parquet").rename(names), genome=ESTIMATE
    )
    assert summary(result)["purity"] == pytest.approx(0.89, abs=0.05)
    assert summary(result)["ploidy"] == pytest.approx(2.07, abs=0.15)
    assert result.segments.filter("loh", copy_number=2)["n_probes"].sum() > 20_000


def test_the_trio_keeps_its_losses(reference_data):
    calls = pc.call(pl.read_parquet(reference_data / "alleles/trio.parquet")).calls.filter(
        col("chrom") != "X"
    )
    found = set(calls.select("sample", "chrom", col("start") // 1_000_000, "copy_number").rows())
    father = {("father", *place, 1) for place in [("3", 37), ("3", 75), ("11", 55), ("11", 81), ("20", 10)]}
    son = {("offspring", *call) for call in [("3", 3, 1), ("11", 55, 0), ("11", 81, 1), ("20", 10, 1)]}
    assert found >= father | son | {("mother", "11", 55, 1)}
    assert calls.height <= 13


def test_the_plasmas_agree_with_ichorcna(reference_data):
    result = pc.call(pl.read_parquet(reference_data / "counts/cfdna_breast.parquet"), genome=ESTIMATE)
    assert result.samples["purity"].sort().to_list() == [
        pytest.approx(0.05, abs=0.02),
        pytest.approx(0.25, abs=0.05),
    ]


def test_shallow_counts_are_weighed_as_counts():
    """Taken for fractions, sites of a few reads would put balanced segments out of balance."""
    result = pc.call(simulate(DIPLOID, 0.7, depth=7), genome=ESTIMATE)
    assert summary(result)["purity"] == pytest.approx(0.7, abs=0.03)
    assert np.median(at_arms(result, "baf")[10:]) > 0.45
