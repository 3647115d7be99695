import numpy as np
import polars as pl
import pytest

import parsicnv as pc
from parsicnv.methods.bayes_tables import PARAMETERS


def profile(*chromosomes, noise=0.1, seed=0):
    """Each chromosome is a list of (probes, level)."""
    rng = np.random.default_rng(seed)
    levels = [np.concatenate([np.full(size, float(level)) for size, level in parts]) for parts in chromosomes]
    return pl.concat(
        pl.DataFrame({"chrom": str(n), "start": np.arange(len(level)), "log2": rng.normal(level, noise)})
        for n, level in enumerate(levels, 1)
    )


def wrong_probes(result):
    return (result.probes["state"].cast(str) != result.probes["truth"]).sum()


@pytest.fixture(scope="module")
def every_event():
    probes = profile(
        [(100, 0), (60, -0.8), (40, 0), (1, 4), (100, 0)],
        [(80, 0.5)],
        [(100, 0), (5, 3), (100, 0), (30, 3), (50, 0)],
    )
    # A probe more than 2 sigma above the amplification mean would be an outlier.
    probes = probes.with_columns(pl.col("log2").clip(upper_bound=pl.when(chrom="3").then(3.1).otherwise(9)))
    return pc.call(probes, pc.BayesianHMM(pooled=False, center="none"))


def test_each_kind_of_event_is_found_where_it_is(every_event):
    events = every_event.tables["events"]
    assert events.select("chrom", "start", "n_probes", "event", "class").rows() == [
        ("1", 100, 1, "transition_point", "loss"),
        ("1", 160, 1, "transition_point", "neutral"),
        ("1", 200, 1, "outlier", "neutral"),
        ("2", 0, 80, "whole_chromosome", "gain"),
        ("3", 100, 5, "focal_aberration", "amplification"),
        ("3", 100, 5, "high_level_amplification", "amplification"),
        ("3", 205, 1, "transition_point", "amplification"),
        ("3", 235, 1, "transition_point", "neutral"),
    ]
    assert events["probability"].is_between(0.5, 1, closed="right").all()


def test_amplification_is_a_part_of_gain(every_event):
    probes, calls = every_event.probes, every_event.calls
    np.testing.assert_allclose(probes["p_loss"] + probes["p_neutral"] + probes["p_gain"], 1)
    assert (probes["p_amplification"] <= probes["p_gain"]).all()
    assert calls.select("state", "class", "n_probes").rows() == [
        ("loss", "loss", 60),
        ("gain", "gain", 80),
        ("gain", "amplification", 5),
        ("gain", "amplification", 30),
    ]


def test_every_draw_keeps_the_constraints(every_event):
    draws = every_event.tables["draws"]
    assert draws.shape == (3 * 8 * 500, 4 + len(PARAMETERS))
    assert draws.select("chrom", "chain", "draw").is_unique().all()
    kept = draws.filter(
        pl.col("mean_loss") <= -0.1,
        pl.col("mean_neutral").abs() <= 0.1,
        pl.col("mean_gain").is_between(0.1, 0.58),
        pl.col("mean_amplification") >= pl.col("mean_gain") + 1.5 * pl.col("sigma_gain") - 1e-12,
        pl.max_horizontal("sigma_loss", "sigma_neutral", "sigma_gain") <= 6**-0.5,
        (pl.sum_horizontal("^gain_to_.*$") - 1).abs() < 1e-12,
    )
    assert kept.height == draws.height
    assert draws.filter(chrom="2")["mean_gain"].mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(("chains", "draws"), [(4, 200), (2, 51), (3, 12)])
def test_diagnostics_agree_with_arviz(chains, draws):
    arviz = pytest.importorskip("arviz_stats.base").array_stats
    method = pc.BayesianHMM(chains=chains, burn_in=0, draws=draws, max_sweeps=draws)
    tables = pc.call(pc.simulate("tiling", 1500), method).tables
    for row in tables["diagnostics"].iter_rows(named=True):
        values = (
            tables["draws"].filter(chrom=row["chrom"])[row["parameter"]].to_numpy().reshape(chains, draws)
        )
        assert row["rhat"] == pytest.approx(arviz.rhat(values, chain_axis=0, draw_axis=1), rel=1e-6)
        assert row["ess"] == pytest.approx(arviz.ess(values, chain_axis=0, draw_axis=1), rel=1e-6)
        assert (row["mean"], row["sd"]) == pytest.approx((values.mean(), values.std(ddof=1)))


def test_it_runs_on_until_it_converges_or_says_that_it_has_not():
    probes = profile([(60, 0), (40, 0.5)])
    columns = ("converged", "sweeps", "min_ess")
    converged, sweeps, ess = pc.call(probes, pc.BayesianHMM(min_ess=3500)).samples.select(columns).row(0)
    assert converged
    assert sweeps > 750
    assert ess >= 3500
    stopped = pc.call(probes, pc.BayesianHMM(min_ess=1e5, max_sweeps=2000))
    assert stopped.samples.select("converged", "sweeps").row(0) == (False, 1750)
    assert stopped.tables["draws"].height == 8 * 500


def test_the_preset_is_gaussian_and_keeps_chromosomes_apart():
    probes = profile([(100, 0), (30, -1), (100, 0)], [(80, 0), (40, 0.5)])
    result = pc.call(probes, pc.BayesianHMM(preset="guha2008", center="none"))
    assert result.tables["draws"]["chrom"].unique(maintain_order=True).to_list() == ["1", "2"]
    assert result.calls.select("state", "n_probes").rows() == [("loss", 30), ("gain", 40)]
    # The published Gamma(1, 1) prior makes a state of 30 probes far wider than the noise of 0.1.
    assert result.tables["draws"].filter(chrom="1")["sigma_loss"].mean() > 0.2


def test_chains_converge_on_a_wavy_tumour_whatever_the_threads():
    probes = pc.simulate("tumour", 12_000, seed=2)
    one, two = (pc.call(probes, pc.BayesianHMM(burn_in=90, draws=150), threads=threads) for threads in (1, 2))
    assert one.samples["converged"].item()
    assert wrong_probes(one) < 0.01 * probes.height
    assert one.tables["draws"].equals(two.tables["draws"])


def test_pooled_parameters_come_from_the_autosomes():
    probes = profile([(300, 0), (100, -0.5)], [(300, 0)], [(300, -1.5)])
    probes = probes.with_columns(pl.col("chrom").replace("3", "Y"))
    result = pc.call(probes, pc.BayesianHMM(pooled=True, center="none"))
    assert result.tables["draws"]["chrom"].unique().to_list() == ["all"]
    assert result.tables["draws"]["mean_loss"].mean() == pytest.approx(-0.5, abs=0.05)
    assert result.calls.select("chrom", "state", "n_probes").rows() == [
        ("1", "loss", 100),
        ("Y", "loss", 300),
    ]


def test_pooled_transitions_move_on_many_short_contigs():
    probes = profile(*([(4, level)] for level in [0, 0, 0, 0, -1, 0, 0.5] * 50))
    result = pc.call(probes, pc.BayesianHMM(pooled=True, max_sweeps=2000, center="none"))
    assert result.samples["converged"].item()
    assert result.calls.height == 100


def test_short_contigs_borrow_their_neighbours_parameters():
    probes = profile([(1, 0)], [(300, 0)], [(1, 0.05)], [(1, -2)], [(50, 0)], [(3, 0)], noise=0.05)
    result = pc.call(probes, pc.BayesianHMM(df=None, pooled=False))
    assert result.calls.select("chrom", "state").rows() == [("4", "loss")]
    assert result.tables["draws"]["chrom"].unique(maintain_order=True).to_list() == ["2", "5"]


def test_a_chromosome_with_a_gap_is_one_chromosome():
    probes = profile([(200, 0)], [(100, 0.5)])
    gaps = pl.DataFrame({"chrom": ["2"], "start": [60], "end": [70]})
    probes = probes.with_columns(pl.col("start") + 50 * (pl.col("start") >= 50))
    result = pc.call(probes, pc.BayesianHMM(center="none"), genome=pc.Genome(gaps=gaps))
    assert result.calls["n_probes"].to_list() == [50, 50]
    assert result.tables["events"].select("event", "n_probes").rows() == [("whole_chromosome", 100)]


def test_states_keep_their_meaning_on_noisy_arrays():
    probes = pc.simulate("tiling", 8000, seed=3).cast({"truth": pl.String})
    assert wrong_probes(pc.call(probes, pc.BayesianHMM(max_sweeps=750))) < 0.03 * probes.height


def test_gbm29_has_its_amplifications(reference_data):
    probes = pl.read_parquet(reference_data / "real" / "lai2005_gbm.parquet").filter(sample="GBM29")
    result = pc.call(probes, pc.BayesianHMM())
    high = result.probes.filter(pl.col("log2") > 3)
    assert high["p_amplification"].min() > 0.95
    assert result.tables["events"].filter(event="high_level_amplification")["n_probes"].sum() == high.height


def test_coriell_has_its_trisomies(reference_data):
    result = pc.call(pl.read_parquet(reference_data / "truth" / "coriell.parquet"), pc.BayesianHMM())
    assert result.samples["converged"].all()
    assert wrong_probes(result) <= 30
    assert result.tables["events"].filter(event="whole_chromosome").select(
        "sample", "chrom", "class"
    ).rows() == [
        ("GM00143", "18", "gain"),
        ("GM02948", "13", "gain"),
        ("GM03576", "2", "gain"),
        ("GM03576", "21", "gain"),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior_means": (0, 1)}, "prior_means must be four numbers"),
        ({"prior_sds": (1, 1, 0, 1)}, "each of prior_sds"),
        ({"epsilon": 0.7}, "below the third of prior_means"),
        ({"min_change": 0.05}, "min_change must be at least epsilon"),
        ({"df": 4}, "df must be odd"),
        ({"max_sweeps": 100}, "max_sweeps must be at least"),
        ({"chains": 64, "draws": 10_000}, "pool the chromosomes"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(pc.InputError, match=message):
        pc.call(pc.simulate("flat", 500), pc.BayesianHMM(pooled=False, **options))
