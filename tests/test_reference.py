"""References of normal samples."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.counts.reference import REFERENCE_FORMAT_VERSION
from reference.counts import Assay

PANEL = Assay(captured=True)
EXOME = Assay()
RELEASED = Path(__file__).parent / "fixtures" / "released"


@pytest.fixture(scope="module")
def reference():
    return pc.Reference.fit(PANEL.normals(20))


def log2_of(sample, reference):
    return pc.normalize(sample, reference)["log2"].to_numpy()


def statuses(reference):
    return dict(reference.normals.filter(pl.col("status") != "used").select("sample", "status").rows())


def test_shared_patterns_go_and_changes_of_every_size_stay(reference):
    changes = [("1", 3), ("2", 50, 60, 1), ("3", 20, 6, 3), ("4", 100, 1, 1)]
    sample = PANEL.counts(1, *changes)
    log2, truth = log2_of(sample, reference), np.log2(PANEL.copies(*changes) / 2)
    for *place, _ in changes:
        bins = PANEL.where(*place)
        assert (log2 - truth)[bins].mean() == pytest.approx(0, abs=0.02 + 0.35 / np.sqrt(bins.sum()))
    targets = PANEL.autosomal & ~PANEL.off_target
    poisson = np.sqrt(np.mean(1 / sample["count"].to_numpy()[targets])) / np.log(2)
    assert (log2 - truth)[targets].std() < 1.25 * poisson
    # Dividing by the normals' median leaves the patterns and the sample's own GC bias.
    logs = np.log2(PANEL.normals(20)["count"].to_numpy().reshape(20, -1)[:, targets])
    naive = np.log2(sample["count"].to_numpy()[targets]) - np.median(logs - logs.mean(1, keepdims=True), 0)
    assert (naive - truth[targets]).std() > 1.5 * poisson


def test_the_patterns_are_the_weighted_principal_components():
    tables = pc.Reference.fit(EXOME.normals(30)).tables
    deviations = tables.deviations.reshape(30, -1) / 1024
    patterns = tables.patterns.reshape(-1, deviations.shape[1])
    np.testing.assert_allclose(patterns, tables.loadings.reshape(30, -1, 2)[..., 0].T @ deviations, atol=1e-4)
    compared = EXOME.chroms != "Y"
    standardised = np.sqrt(tables.shares[::2, None] / tables.spread[compared]) * deviations[:, compared]
    components = np.linalg.svd(standardised, full_matrices=False).Vh * np.sqrt(tables.spread[compared])
    for ours, naive in zip(patterns[:3, compared], components, strict=False):
        assert abs(np.corrcoef(ours, naive)[0, 1]) > 0.999


@pytest.mark.parametrize("normals", [1, 2, 3, 8, 40])
@pytest.mark.parametrize("reads", [25, 1000])
def test_weights_are_inverse_variances(normals, reads):
    probes = pc.normalize(EXOME.counts(2, reads=reads), pc.Reference.fit(EXOME.normals(normals)))
    z = (probes["log2"] * probes["weight"].sqrt()).to_numpy()[EXOME.autosomal]
    assert np.nanstd(z) == pytest.approx(1, abs=0.08)
    assert np.nanmax(np.abs(z)) < 4.6


@pytest.mark.parametrize("count", [2, 3, 12])
def test_a_sample_is_left_out_of_its_own_reference(count):
    own, others = EXOME.counts(3, ("2", 3), ("5", 70, 2, 1)), EXOME.normals(count - 1)
    within = pc.normalize(own.with_columns(sample=pl.lit("renamed")), pc.Reference.fit([own, others]))
    without = pc.normalize(own, pc.Reference.fit(others))
    within, without = (probes.filter(EXOME.autosomal) for probes in (within, without))
    assert (within["log2"] - without["log2"]).std() < 0.04
    assert (within["log2"] * within["weight"].sqrt()).abs().median() == pytest.approx(
        (without["log2"] * without["weight"].sqrt()).abs().median(), rel=0.1
    )
    assert within.filter(chrom="2")["log2"].mean() == pytest.approx(0.585, abs=0.06)


def test_a_cohort_with_a_recurrent_change_is_its_own_reference():
    carriers = range(7)
    cohort = pl.concat(
        EXOME.counts(seed, *[("3", 1), ("4", 50, 80, 3)] * (seed in carriers)) for seed in range(20)
    )
    log2 = log2_of(cohort, pc.Reference.fit(cohort)).reshape(20, -1)
    carries = np.isin(np.arange(20), carriers)
    np.testing.assert_allclose(log2[:, EXOME.where("3")].mean(1), -1 * carries, atol=0.06)
    np.testing.assert_allclose(log2[:, EXOME.where("4", 50, 80)].mean(1), 0.585 * carries, atol=0.1)


@pytest.mark.parametrize("count", [2, 3, 10])
def test_the_changes_of_a_normal_do_not_show_in_a_sample(count):
    carrier = EXOME.counts(4, ("2", 3), ("6", 40, 50, 1))
    log2 = log2_of(EXOME.counts(5), pc.Reference.fit([carrier, EXOME.normals(count - 1)]))
    assert abs(log2[EXOME.where("2")].mean()) < 0.05
    assert abs(log2[EXOME.where("6", 40, 50)].mean()) < 0.08


def test_one_carrier_leaves_a_bin_its_weight_and_a_common_variant_does_not():
    def normal(seed):
        return EXOME.counts(seed, ("1", 10, 3, 1 + seed % 3), *[("2", 10, 3, 1)] * (seed == 0))

    probes = pc.normalize(EXOME.counts(50, ("2", 10, 3, 1)), pc.Reference.fit(map(normal, range(21))))
    z = (probes["log2"] * probes["weight"].sqrt()).to_numpy()
    assert z[EXOME.where("2", 10, 3)].max() < -5
    assert probes["weight"].to_numpy()[EXOME.where("1", 10, 3)].max() < probes["weight"].median() / 8


@pytest.mark.parametrize("assay", [Assay(efficiency=0, patterns=0), Assay(efficiency=0.6, patterns=0)])
def test_a_matched_normal_cancels_inherited_changes(assay):
    inherited = ("1", 50, 40, 1)
    log2 = log2_of(assay.counts(6, inherited, ("2", 3)), pc.Reference.fit(assay.counts(7, inherited)))
    assert abs(log2[assay.where("1", 50, 40)].mean()) < 0.08
    assert log2[assay.where("2")].mean() == pytest.approx(0.585, abs=0.04)


@pytest.mark.parametrize("men", [[0], [1], [0, 1], [0] * 5, [1] * 5, [0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1]])
def test_x_and_y_are_on_one_scale_whatever_the_sexes_of_the_normals(men):
    reference = pc.Reference.fit(PANEL.counts(seed, male=bool(male)) for seed, male in enumerate(men))
    assert reference.normals["x_copies"].to_list() == [2 - male for male in men]
    man, woman = (log2_of(PANEL.counts(20, male=male), reference) for male in (True, False))
    x, y = PANEL.where("X"), PANEL.where("Y")
    assert (man[x].mean(), woman[x].mean()) == pytest.approx((-1, 0), abs=0.08)
    if any(men):
        assert man[y].mean() == pytest.approx(-1, abs=0.08)
        assert np.median(woman[y]) < -5
    else:
        assert np.isnan(man[y]).all()


SHARED_WITH_Y = ("X", 0, 30, 2)
WITH_REGIONS = pc.Genome(pseudoautosomal=pl.DataFrame({"chrom": ["X"], "start": [0], "end": [3_000_000]}))


def calls_of(sample, reference, genome):
    segments = pc.call(sample, reference=reference, genome=genome).segments
    return segments.filter(pl.col("state") != "neutral").select("chrom", "start", "state").rows()


@pytest.mark.parametrize("men", [[1], [1] * 6, [0] * 6, [0, 0, 1, 1, 1, 1]])
@pytest.mark.parametrize("male", [False, True])
def test_pseudoautosomal_regions_have_two_copies_whatever_the_sexes(men, male):
    normals = [EXOME.counts(seed, SHARED_WITH_Y, male=bool(man)) for seed, man in enumerate(men)]
    reference, sample = (
        pc.Reference.fit(normals, genome=WITH_REGIONS),
        EXOME.counts(20, SHARED_WITH_Y, male=male),
    )
    assert log2_of(sample, reference)[EXOME.where("X", 0, 30)].mean() == pytest.approx(0, abs=0.1)
    assert calls_of(sample, reference, WITH_REGIONS) == []
    carrier = EXOME.counts(20, SHARED_WITH_Y, ("X", 10, 8, 1), male=male)
    assert calls_of(carrier, reference, WITH_REGIONS) == [("X", 1_000_000, "loss")]


@pytest.mark.parametrize("male", [False, True])
def test_pseudoautosomal_regions_are_masked_if_a_reference_of_men_did_not_know_them(male):
    reference = pc.Reference.fit(EXOME.counts(seed, SHARED_WITH_Y, male=male) for seed in range(6))
    reference, sample = pickle.loads(pickle.dumps(reference)), EXOME.counts(20, SHARED_WITH_Y)
    masked = pc.normalize(sample, reference, genome=WITH_REGIONS)["log2"].is_null().to_numpy()
    assert np.array_equal(masked[EXOME.where("X")], male & (np.arange(200) < 30))
    assert (
        pc.call(sample, reference=reference, genome=WITH_REGIONS).samples["n_masked"].item() == masked.sum()
    )
    assert calls_of(sample, reference, WITH_REGIONS) == []


def test_the_command_tells_the_reference_of_pseudoautosomal_regions(cli, tmp_path):
    men = pl.concat(EXOME.counts(seed, SHARED_WITH_Y, male=True) for seed in range(6))
    men.write_parquet(tmp_path / "men.parquet")
    (tmp_path / "par.bed").write_text("X\t0\t3000000\n")
    cli(
        "reference",
        tmp_path / "men.parquet",
        "--pseudoautosomal",
        tmp_path / "par.bed",
        "-o",
        tmp_path / "ref",
    )
    log2 = log2_of(EXOME.counts(20, SHARED_WITH_Y), pc.load_reference(tmp_path / "ref"))
    assert log2[EXOME.where("X", 0, 30)].mean() == pytest.approx(0, abs=0.1)


def test_a_bin_across_the_edge_of_a_pseudoautosomal_region_is_no_change():
    genome = pc.Genome(
        pseudoautosomal=pl.DataFrame({"chrom": ["X"], "start": [1_002_000], "end": [2_002_000]})
    )
    shared = ("X", 10, 10, 2)
    reference = pc.Reference.fit((EXOME.counts(seed, shared, male=True) for seed in range(6)), genome=genome)
    for male in (False, True):
        assert calls_of(EXOME.counts(20, shared, male=male), reference, genome) == []


@pytest.mark.parametrize("names", [{}, {"X": "Z"}])
def test_stated_sexes_tell_women_whose_x_is_captured_badly_from_men(names):
    def woman(seed):
        counts = EXOME.counts(seed, ("X", 1.1)).filter(pl.col("chrom") != "Y")
        return counts.with_columns(pl.col("chrom").replace(names))

    def x_copies(**facts):
        return set(pc.Reference.fit(map(woman, range(4)), genome=pc.Genome(**facts)).normals["x_copies"])

    sex = "male" if names else "female"
    assert x_copies() == x_copies(sex=sex) == {1}
    assert x_copies(reference_sex=sex) == x_copies(sex={"s2": sex, "other": "male"}) == {2}


def test_a_wrongly_stated_sex_yields_to_normals_of_both_sexes():
    normals = [EXOME.counts(seed, male=seed == 0) for seed in range(4)]
    reference = pc.Reference.fit(normals, genome=pc.Genome(reference_sex="male"))
    assert reference.normals["x_copies"].to_list() == [1, 2, 2, 2]


def test_a_bias_that_few_normals_share_in_few_bins_is_removed():
    assay = Assay(patterns=1)
    affected = np.arange(len(assay.chroms)) % 40 == 7

    def counts(seed, is_biased):
        factor = 2 ** (is_biased * (0.55 * affected + assay.patterns[0][::-1] / 2))
        return assay.counts(seed).with_columns(count=(pl.col("count") * factor).round())

    reference = pc.Reference.fit(counts(seed, seed < 4) for seed in range(20))
    assert abs(log2_of(counts(30, True), reference)[affected & assay.autosomal].mean()) < 0.15


def test_failed_normals_are_set_aside():
    good = EXOME.normals(8)
    failed = [
        EXOME.counts(1, scatter=1.0),
        EXOME.counts(2, ("1", 1), ("2", 1), ("3", 3), ("4", 4)),
        EXOME.counts(3, reads=0.1),
        EXOME.counts(4, reads=0),
        good.filter(sample="s100").with_columns(sample=pl.lit("twin")),
    ]
    reference = pc.Reference.fit([good, *failed])
    assert statuses(reference) == {
        "s1": "noisy",
        "s2": "aberrant",
        "s3": "empty",
        "s4": "empty",
        "twin": "repeated",
    }
    assert "set aside s3, s4: too few bins" in reference.describe()
    sample = EXOME.counts(5, male=True)
    assert np.std(log2_of(sample, reference) - log2_of(sample, pc.Reference.fit(good))) < 0.02


def test_bins_that_fail_in_the_normals_are_masked_and_a_deletion_is_not():
    dead = ("1", 30, 5, 0)
    reference = pc.Reference.fit(EXOME.counts(seed, dead, male=True) for seed in range(5))
    log2 = log2_of(EXOME.counts(9, dead, ("2", 30, 5, 0), male=True), reference)
    assert np.array_equal(np.isnan(log2), EXOME.where("1", 30, 5))
    assert np.all(log2[EXOME.where("2", 30, 5)] < -6)


def test_masked_bins_do_not_flag_a_sample_as_lacking_values():
    gaps = [(chrom, 0, 150, 0) for chrom in "1234"]
    reference = pc.Reference.fit(EXOME.counts(seed, *gaps) for seed in range(5))
    row = pc.call(EXOME.counts(9, *gaps), reference=reference).samples.row(0, named=True)
    assert row["share_missing"] > 0.1
    assert "missing" not in row["qc_flags"]


def test_arrays_lose_their_shared_waves_and_keep_the_level_of_x():
    assay = Assay()
    assay.patterns = np.array([np.convolve(pattern, np.ones(36) / 6, "same") for pattern in assay.patterns])
    normals = [assay.log_ratios(seed, ("X", 2 - seed % 2)).drop("gc") for seed in range(20)]
    changes = [("2", 30, 60, 3), ("X", 1)]
    sample, truth = assay.log_ratios(30, *changes).drop("gc"), np.log2(assay.copies(("Y", 2), *changes) / 2)
    error = log2_of(sample, pc.Reference.fit(normals)) - truth
    assert error[assay.autosomal].std() < 0.125
    assert abs(error[assay.where("2", 30, 60)].mean() - error[assay.autosomal].mean()) < 0.06
    assert abs(error[assay.where("X")].mean() - error[assay.autosomal].mean()) < 0.15


def test_a_small_panel_with_many_normals_keeps_a_deletion():
    assay = Assay(15, 3)
    reference = pc.Reference.fit(assay.normals(60, reads=2000))
    for seed in range(5):
        log2 = log2_of(assay.counts(seed, ("2", 4, 5, 1), reads=2000), reference)
        assert log2[assay.where("2", 4, 5)].mean() == pytest.approx(-1, abs=0.15)


def test_neither_order_nor_threads_nor_spelling_matter(reference):
    normals = PANEL.normals(20).sample(fraction=1, shuffle=True, seed=1)
    other = pc.Reference.fit(normals.partition_by("sample"), threads=3)
    assert other.digest == reference.digest != pc.Reference.fit(PANEL.normals(2)).digest
    respelled = pc.normalize(PANEL.counts(1).with_columns(chrom="chr" + pl.col("chrom")), other, threads=1)
    assert_frame_equal(
        respelled["log2", "weight"],
        pc.normalize(PANEL.counts(1), reference)["log2", "weight"],
        check_exact=True,
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda counts: counts.head(-1),
            "2,399 bins do not match the 2,400 of .*no further bin in place of Y:19900000",
        ),
        (lambda counts: counts.with_columns(pl.col("start") + 1), "it has 1:1-.* in place of 1:0-"),
        (lambda counts: counts.rename({"count": "depth"}), "it has depths, but .* counts"),
    ],
)
def test_other_bins_are_an_error(reference, damage, message):
    with pytest.raises(pc.InputError, match=f"sample 's1': .*{message}"):
        pc.normalize(damage(PANEL.counts(1)), reference)
    with pytest.raises(pc.InputError, match=f"sample 's1': .*{message}"):
        pc.Reference.fit([PANEL.counts(2), damage(PANEL.counts(1))])


def test_no_usable_normal_is_an_error():
    with pytest.raises(pc.InputError, match="there are no normals"):
        pc.Reference.fit([])
    with pytest.raises(pc.InputError, match="none of the normals has any read"):
        pc.Reference.fit(EXOME.counts(1, reads=0))


def test_a_saved_or_pickled_reference_gives_the_same_log_ratios(reference, tmp_path):
    reference.save(tmp_path / "normals.reference")
    samples = pl.concat([PANEL.counts(1), PANEL.counts(100)])
    for copy in (pc.load_reference(tmp_path / "normals.reference"), pickle.loads(pickle.dumps(reference))):
        assert copy.digest == reference.digest
        assert_frame_equal(copy.normals, reference.normals)
        assert_frame_equal(pc.normalize(samples, copy), pc.normalize(samples, reference), check_exact=True)


def test_a_file_that_is_no_whole_reference_is_refused(reference, tmp_path):
    reference.save(path := tmp_path / "normals.reference")
    whole = path.read_bytes()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("parsicnv-reference.json", json.dumps({"version": 99, "written_by": "9.0"}))
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    cases = [(path.read_bytes(), "version 9.0 wrote it"), (whole[:-100], "cut short"), (flipped, "damaged")]
    for content, message in [*cases, (b"chrom\tstart\n", "not a saved reference")]:
        path.write_bytes(content)
        with pytest.raises(pc.InputError, match=f"normals.reference: .*{message}"):
            pc.load_reference(path)
    with pytest.raises(pc.InputError, match="cannot read"):
        pc.load_reference(tmp_path / "absent")


def test_the_command_saves_what_call_would_make(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.concat([PANEL.normals(4), PANEL.counts(9, scatter=2.0)]).write_csv("normals.tsv", separator="\t")
    PANEL.counts(1, ("2", 50, 40, 3)).write_csv("sample.tsv", separator="\t")
    assert "set aside s9" in cli("reference", "normals.tsv", "-o", "saved").err
    cli("call", "sample.tsv", "--reference", "saved", "-o", "a")
    cli("call", "sample.tsv", "--reference", "normals.tsv", "-o", "b")
    segments = pc.load_result("a").segments
    assert_frame_equal(segments, pc.load_result("b").segments)
    assert segments.filter(pl.col("state") != "neutral").select("chrom", "state").rows() == [("2", "gain")]


def test_a_released_reference_opens_whole():
    folders = sorted(RELEASED.glob("*/reference"))
    assert RELEASED / str(REFERENCE_FORMAT_VERSION) / "reference" in folders
    for folder in folders:
        reference = pc.load_reference(folder / "normals.reference")
        assert (len(reference), statuses(reference)) == (5, {"s9": "empty"})
        # One sample is new and one is among the normals. The method may improve, but not move far.
        expected = pl.read_csv(folder / "samples.tsv", separator="\t", schema_overrides={"chrom": pl.String})
        assert (pc.normalize(expected.drop("log2"), reference)["log2"] - expected["log2"]).abs().max() < 0.1
