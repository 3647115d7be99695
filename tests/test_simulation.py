"""Simulated data hold what their truth says."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.counts.coverage_sites import split_sites
from parsicnv.simulation.reads import simulate_reads
from reference.alignments import needs_samtools, samtools


def minor_fraction(column):
    return pl.min_horizontal(column, 1 - pl.col(column))


def test_a_tumours_alleles_follow_its_copies_and_leave_its_log_ratios_alone():
    probes = pc.simulate("tumour", 20_000, seed=2, purity=0.6, alleles=True)
    assert_frame_equal(probes[:, :7], pc.simulate("tumour", 20_000, seed=2, purity=0.6))
    heterozygous = probes.filter(minor_fraction("normal_baf") > 0.3)
    states = heterozygous.group_by("true_copy_number", "true_minor_copy_number").agg(
        minor_fraction("baf").median(), (2 ** pl.col("level")).first(), pl.len()
    )
    assert {(1, 0), (2, 0), (2, 1), (3, 1)} <= {row[:2] for row in states.rows()}
    for total, minor, fraction, ratio, _ in states.filter(pl.col("len") > 50).rows():
        assert 2 * ratio == pytest.approx(0.6 * total + 0.8, abs=0.001)
        assert fraction == pytest.approx((0.6 * minor + 0.4) / (0.6 * total + 0.8), abs=0.025)


def test_a_cohorts_groups_differ_at_9p_and_not_at_8q(cli, tmp_path):
    cli(
        "simulate",
        "cohort",
        "--probes",
        500,
        "-o",
        tmp_path / "a.parquet",
        "--sample-sheet",
        tmp_path / "s.tsv",
    )
    probes = pl.read_parquet(tmp_path / "a.parquet")
    assert pc.read_table(tmp_path / "s.tsv").rows() == [(f"tumour{n + 1}", "AB"[n % 2]) for n in range(20)]

    def shares(state, *place):
        return dict(probes.filter(*place).group_by("group").agg((pl.col("truth") == state).mean()).rows())

    lost = shares("loss", pl.col("chrom") == "9", pl.col("start") < 30e6)
    assert lost["A"] < 0.4 < 0.7 < lost["B"]
    assert min(shares("gain", pl.col("chrom") == "8", pl.col("start") > 70e6).values()) > 0.4


def test_a_trio_has_changes_of_every_origin_and_mendelian_alleles(cli, tmp_path):
    flags = ["--probes", 10_000, "--alleles", "--pedigree", tmp_path / "a.ped"]
    cli("simulate", "trio", *flags, "-o", tmp_path / "a.parquet")
    probes = pl.read_parquet(tmp_path / "a.parquet")
    assert (tmp_path / "a.ped").read_text().splitlines()[2].split()[1:4] == ["child", "father", "mother"]
    copies, baf = (
        probes.pivot("sample", index=["chrom", "start"], values=name) for name in ("true_copy_number", "baf")
    )
    assert {(1, 2, 1), (2, 1, 1), (1, 1, 0), (2, 2, 1), (1, 2, 2), (2, 3, 3)} <= set(copies[:, 2:].rows())
    unchanged = baf.filter(
        copies.select(pl.all_horizontal(pl.col("father", "mother", "child") == 2)).to_series()
    )
    assert (
        unchanged.filter(pl.col("father") < 0.2, pl.col("mother") > 0.8)["child"].is_between(0.3, 0.7).all()
    )


@pytest.mark.parametrize("panel", [False, True])
def test_reads_show_the_true_copies_and_alleles(tmp_path, panel):
    truth = simulate_reads(tmp_path, panel=panel, reads=150_000, normals=1, purity=0.6, seed=3)
    paths = [tmp_path / "tumour.bam", tmp_path / "normals/normal1.bam"]
    targets = tmp_path / "panel.bed" if panel else None
    options = {"fasta": tmp_path / "genome.fa", "sites": tmp_path / "sites.vcf", "targets": targets}
    counts, sites = split_sites(pc.coverage(paths, bin_size=5000, **options))
    assert counts["gc"].has_nulls()
    ratios = counts.pivot("sample", index=["chrom", "start"], values="count")
    depth = pl.col("ref_count") + pl.col("alt_count")
    sites = sites.filter(depth > 5).with_columns(baf=pl.col("alt_count") / depth)
    sites = sites.pivot("sample", index=["chrom", "start"], values="baf")
    neutral = ratios.filter(chrom="chr6").select(pl.sum("tumour") / pl.sum("normal1")).item()
    for chrom, start, end, _, total, minor in truth.rows():
        within = (pl.col("chrom") == chrom) & pl.col("start").is_between(start, end, "left")
        ratio = ratios.filter(within).select(pl.sum("tumour") / pl.sum("normal1")).item()
        assert 2 * ratio / neutral == pytest.approx(0.6 * total + 0.8, rel=0.2)
        if (total, minor) == (2, 0):
            skewed = sites.filter(within, minor_fraction("normal1") > 0.3).select(
                minor_fraction("tumour").mean()
            )
            assert skewed.item() == pytest.approx(0.2, abs=0.05)


@needs_samtools
def test_the_reads_are_valid_follow_the_seed_and_replace_nothing(cli, tmp_path):
    for folder, seed in [("a", 1), ("b", 1), ("c", 2)]:
        cli("simulate", "panel", "--reads", 500, "--normals", 0, "--seed", seed, "-o", tmp_path / folder)
    first, same, other = ((tmp_path / folder / "tumour.bam").read_bytes() for folder in "abc")
    assert first == same != other
    samtools("index", tmp_path / "a/tumour.bam")
    assert samtools("view", "-c", tmp_path / "a/tumour.bam") == "500\n"
    assert "already holds tumour.bam" in cli("simulate", "reads", "-o", tmp_path / "a", status=1).err
    assert "--probes is not an option" in cli("simulate", "reads", "--probes", 5, status=1).err
