"""`parsicnv call` from reads, counts and alleles: the stages together, against simulated truth."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.counts.tracks import track_means
from reference.intervals import regions

NORMALS = [f"normals/normal{number}.bam" for number in (1, 2, 3)]
TRUE_CALLS = [("chr1", "loss"), ("chr2", "gain"), ("chr3", "gain"), ("chr4", "loss")]


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    pc.simulate_reads(folder)
    return folder


@pytest.fixture(autouse=True)
def in_study(simulated, monkeypatch):
    monkeypatch.chdir(simulated)


def test_one_command_equals_the_stages_in_python(cli, tmp_path):
    cli("call", "tumour.bam", "--reference", *NORMALS, "--fasta", "genome.fa", "-o", tmp_path)
    result, normals = pc.load_result(tmp_path), pc.coverage(NORMALS, fasta="genome.fa")
    assert result.calls.select("chrom", "state").rows() == TRUE_CALLS
    counts = pc.coverage("tumour.bam", fasta="genome.fa", bins=normals)
    assert_frame_equal(result.segments, pc.call(counts, reference=normals).segments)
    assert result.samples["n_normals"].to_list() == [3]
    assert result.chromosome_lengths == pc.ResultFolder(tmp_path).chromosome_lengths
    assert result.chromosome_lengths["chr1"] == 500_000
    cli("report", tmp_path)
    assert "tumour.bam" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_reads_are_resumed_and_go_to_workers(tmp_path):
    options = {"reference": NORMALS[1:], "coverage": pc.CoverageOptions(fasta="genome.fa")}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        assert pc.call_files("tumour.bam", tmp_path, executor=executor, **options).called == ["tumour"]
    again = pc.call_files(["tumour.bam", NORMALS[0]], tmp_path, **options)
    assert (again.skipped, again.called) == (["tumour"], ["normal1"])
    assert pc.load_result(tmp_path).calls.select("chrom", "state").rows() == TRUE_CALLS
    with pytest.raises(pc.InputError, match="other settings"):
        pc.call_files("tumour.bam", tmp_path, reference=NORMALS)


def test_a_matched_normal_serves_for_coverage_and_alleles(cli, tmp_path):
    counting = "--fasta", "genome.fa", "--sites", "sites.vcf"
    cli("call", "tumour.bam", "--normal", NORMALS[0], *counting, "--purity", "estimate", "-o", tmp_path)
    result = pc.load_result(tmp_path)
    assert result.samples["n_normals"].to_list() == [1]
    assert result.samples["purity"][0] == pytest.approx(0.7, abs=0.05)
    assert result.segments.filter("loh", state="neutral")["chrom"].to_list() == ["chr5"]


def test_alleles_pair_with_their_samples_by_name(cli, tmp_path):
    probes = pl.concat(
        pc.simulate("tumour", 5000, seed=seed, alleles=True, sample=name) for seed, name in enumerate("ab")
    )
    place = "sample", "chrom", "start", "end"
    probes.select(*place, "log2").write_parquet(tmp_path / "probes.parquet")
    probes.select(*place, "baf").reverse().write_parquet(tmp_path / "both.parquet")
    probes.select(*place, "baf").filter(sample="a").write_parquet(tmp_path / "one.parquet")
    command = "call", tmp_path / "probes.parquet", "-o", tmp_path / "calls", "--alleles"
    assert "no alleles of sample b" in cli(*command, tmp_path / "one.parquet", status=1).err
    cli(*command, tmp_path / "both.parquet")
    assert_frame_equal(
        pc.load_result(tmp_path / "calls").segments, pc.call(probes.select(*place, "log2", "baf")).segments
    )


def test_targets_and_antitargets_are_one_sample(cli, tmp_path):
    depth = np.random.default_rng(0).poisson(200, 400)
    bins = pl.DataFrame(
        {"chromosome": "chr1", "start": np.arange(400) * 1000, "depth": depth, "log2": np.log2(depth)}
    )
    bins = bins.select(
        "chromosome", "start", end=pl.col("start") + 500, gene=pl.lit("G"), depth="depth", log2="log2"
    )
    bins[::2].write_csv(tmp_path / "S.targetcoverage.cnn", separator="\t")
    bins[1::2].with_columns(gene=pl.lit("Antitarget")).write_csv(
        tmp_path / "S.antitargetcoverage.cnn", separator="\t"
    )
    cli("call", *tmp_path.glob("*.cnn"), "-o", tmp_path / "calls")
    assert pc.load_result(tmp_path / "calls").samples.select("sample", "n_probes").rows() == [("S", 400)]


def test_a_track_of_gc_serves_like_the_fasta(cli, tmp_path):
    counts = pc.coverage("tumour.bam", fasta="genome.fa")
    counts.drop("gc").write_parquet(tmp_path / "counts.parquet")
    track = counts.select("chrom", "start", "end", pl.col("gc").fill_null(-1))
    track.write_csv(tmp_path / "gc.bedgraph", separator="\t", include_header=False)
    cli("call", tmp_path / "counts.parquet", "--gc", tmp_path / "gc.bedgraph", "-o", tmp_path / "calls")
    np.testing.assert_allclose(
        pc.load_result(tmp_path / "calls").segments["log2"], pc.call(counts).segments["log2"], atol=1e-3
    )


def test_a_bin_takes_the_mean_of_the_tracks_known_bases():
    track = regions([("1", 0, 10), ("1", 10, 40), ("1", 40, 50)], gc=[0.2, 0.6, None])
    bins = regions([("chr1", 0, 50), ("chr1", 42, 48)])
    assert track_means(bins, track, "track").to_list() == [pytest.approx(0.5), None]
    with pytest.raises(pc.InputError, match="misses 100% of the bins"):
        track_means(regions([("2", 0, 50)]), track, "track")


def test_what_is_left_out_is_a_warning_in_python(tmp_path):
    (tmp_path / "a.tsv").write_text("chrom\tstart\tlog2\n1\t5\t0.1\n1\t6\t-0.1\nNA\tNA\t0.2\n")
    with pytest.warns(UserWarning, match="left out"):
        pc.call_files(tmp_path / "a.tsv", tmp_path / "calls")


def test_counted_sites_are_no_bins_of_a_reference():
    plain, with_sites = (pc.coverage(NORMALS, bin_size=5000, sites=sites) for sites in (None, "sites.vcf"))
    assert_frame_equal(pc.Reference.fit(with_sites).bins, pc.Reference.fit(plain).bins)
    assert_frame_equal(pc.normalize(with_sites), pc.normalize(plain))


def test_captured_counts_without_normals_are_flagged():
    counts = pc.coverage("tumour.bam", fasta="genome.fa")
    assert "no normals" not in pc.call(counts).samples["qc_flags"][0]
    assert "no normals" in pc.call(counts.gather_every(3)).samples["qc_flags"][0]


def test_a_genomes_counts_without_gc_are_flagged():
    counts = pc.coverage("tumour.bam", fasta="genome.fa")
    assert "no GC" not in pc.call(counts).samples["qc_flags"][0]
    assert "no GC" in pc.call(counts.drop("gc")).samples["qc_flags"][0]


def test_counts_that_are_mostly_empty_are_a_failed_library():
    counts = pc.coverage("tumour.bam", fasta="genome.fa")
    few = counts.with_columns(pl.col("count") * (pl.col("chrom") == "chr6") * (pl.col("start") < 100_000))
    assert "failed" not in pc.call(counts).samples["qc_flags"][0]
    assert "failed" in pc.call(few).samples["qc_flags"][0]


@pytest.mark.parametrize(
    ("flag", "file", "message"),
    [("--normal", "truth.tsv", "no file of alleles"), ("--sites", "sites.vcf", "no input is one")],
)
def test_options_for_alleles_are_not_passed_over(cli, coriell_file, tmp_path, flag, file, message):
    assert message in cli("call", coriell_file, flag, file, "-o", tmp_path, status=1).err
