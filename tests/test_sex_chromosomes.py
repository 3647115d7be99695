"""Inferring the sex, and calling X and Y against it."""

import numpy as np
import polars as pl
import pytest

import parsicnv as pc
from reference.profiles import block, calls, genome

AUTOSOMES = {"1": 0, "2": 0, "3": 0}
SEQUENCING = {"depth": 100.0}


def called(levels, columns=None, **facts):
    probes = genome(AUTOSOMES | levels).with_columns(**(columns or {}))
    return pc.call(probes, pc.LeastSquares(), genome=pc.Genome(**facts))


def snp_array(x_is_heterozygous):
    """Every third site is heterozygous."""
    may_be = ~pl.col("chrom").is_in(["Y"] if x_is_heterozygous else ["X", "Y"])
    return {"baf": pl.when(may_be, pl.int_range(pl.len()) % 3 == 0).then(0.5).otherwise(0.0)}


@pytest.mark.parametrize(
    ("levels", "columns", "sex", "changed"),
    [
        ({"X": -1, "Y": -1}, SEQUENCING, "male", []),
        ({"X": -1}, SEQUENCING, "male", []),
        ({"X": 0, "Y": -20}, SEQUENCING, "female", []),
        ({"X": 1, "Y": -5}, SEQUENCING, "female", []),
        ({"X": -0.4, "Y": -5}, SEQUENCING, "female", [("X", "loss")]),
        ({"X": -0.6, "Y": 1.5}, None, "male", []),
        ({"X": 0.5, "Y": -1.4}, None, "female", []),
        ({"X": -0.35, "Y": -0.5}, snp_array(False), "male", []),
        ({"X": -0.45, "Y": 0}, snp_array(False), "male", []),
        ({"X": -0.35, "Y": -1.1}, snp_array(False), "male", [("Y", "loss")]),
        ({"X": 0.22, "Y": -3.5}, snp_array(True), "female", []),
        # A woman's tumour that has lost X, a man's that has lost Y, Turner's and Klinefelter's syndromes.
        ({"X": -0.5, "Y": 0}, None, None, [("X", "loss")]),
        ({"X": 0, "Y": -1.6}, None, None, [("Y", "loss")]),
        ({"X": -0.45, "Y": -3.5}, snp_array(False), None, [("X", "loss"), ("Y", "loss")]),
        ({"X": 0.25, "Y": 0}, snp_array(True), None, []),
        ({"X": block(-1, 100, 300)}, SEQUENCING, None, [("X", "loss")]),
        ({"X": 0, "Y": 0}, None, None, []),
        ({}, None, None, []),
        ({"Z": -1, "W": -1}, SEQUENCING, "female", []),
        ({"Z": 0, "W": -20}, SEQUENCING, "male", []),
    ],
)
def test_the_sex_is_inferred_only_where_it_is_clear(levels, columns, sex, changed):
    result = called(levels, columns)
    assert (result.samples["sex"][0], calls(result)) == (sex, changed)


@pytest.mark.parametrize("reference_sex", [None, "female"])
@pytest.mark.parametrize("level", [-0.2, -0.6, -1])
def test_an_arrays_compression_is_learnt_from_x(level, reference_sex):
    result = called({"X": level + block(0.6)}, sex="male", reference_sex=reference_sex)
    assert result.calls.select("chrom", "state", "n_probes").rows() == [("X", "gain", 40)]
    assert result.segments["normal_log2"].to_list() == pytest.approx([0, 0, 0, level, level, level], abs=0.03)


@pytest.mark.parametrize(("columns", "facts"), [(SEQUENCING, {}), (None, {"compression": 1})])
def test_where_the_compression_is_known_a_shallow_loss_of_all_x_is_called(columns, facts):
    assert calls(called({"X": 0.7}, columns, sex="female", reference_sex="male", **facts)) == [("X", "loss")]


def test_a_lost_long_arm_is_no_gain_of_the_short_one():
    result = called({"X": 0.7 + block(-0.4, 110, 300)}, sex="female", reference_sex="male")
    assert result.calls.select("start", "state").rows() == [(110_000, "loss")]
    assert result.samples["qc_flags"][0] == "doubtful X"


def test_a_whole_extra_x_is_a_gain():
    against_women = called({"X": 0}, sex="male", reference_sex="female", purity=1.0)
    assert against_women.calls.select("chrom", "state", "copy_number").rows() == [("X", "gain", 2)]
    assert calls(called({"X": 0.4}, sex="female", reference_sex="female")) == [("X", "gain")]
    assert calls(called({"X": 0, "Y": 0}, snp_array(True), sex="male")) == [("X", "gain")]


def test_without_the_references_sex_y_tells_it_or_the_result_says_that_nothing_does():
    assert calls(called({"X": 0.5, "Y": 0}, sex="female")) == [("X", "gain")]
    for levels, is_doubtful in [({"X": 0.5, "Y": -2}, False), ({"X": 0.5}, True)]:
        result = called(levels, sex="female")
        assert (calls(result), "doubtful X" in result.samples["qc_flags"][0]) == ([], is_doubtful)


def test_a_stated_sex_wins_and_a_disagreement_is_flagged():
    result = called({"X": -1, "Y": -1}, SEQUENCING, sex="female")
    assert result.samples.select("sex", "qc_flags").row(0) == ("female", "missing, sex mismatch")
    assert calls(result) == [("X", "loss")]
    assert called({"X": -1, "Y": -1}, SEQUENCING, sex="male").samples["qc_flags"][0] == ""


def test_a_y_that_the_reference_lacks_is_missing():
    result = called({"X": -0.6, "Y": 2}, sex="male", reference_sex="female")
    assert result.probes.filter(chrom="Y")["centered"].is_null().all()


@pytest.mark.parametrize(
    "regions", ["GRCh38", pl.DataFrame({"chrom": "chrX", "start": [0], "end": [2_781_479]})]
)
def test_pseudoautosomal_regions_have_two_copies_in_men(regions):
    probes = genome(AUTOSOMES | {"X": block(1, 0, 28) - 1}).with_columns(pl.col("start") * 100, **SEQUENCING)
    unknown, known = (
        pc.call(probes, pc.LeastSquares(), genome=pc.Genome(purity=1, pseudoautosomal=stated))
        for stated in (None, regions)
    )
    assert calls(unknown) == [("X", "gain")]
    assert known.segments.filter(chrom="X").select("n_probes", "state", "copy_number").rows() == [
        (28, "neutral", 2),
        (272, "neutral", 1),
    ]


def test_illuminas_xy_is_the_two_ends_of_x():
    start = np.r_[np.arange(200) * 10_000, 155_000_000 + np.arange(100) * 1000]
    xy = genome({"XY": -0.5}).with_columns(start=start)
    x = genome({"X": -0.4}).with_columns(pl.col("start") * 400 + 3_000_000)
    result = pc.call(pl.concat([genome(AUTOSOMES), xy, x]), pc.CBS(), genome=pc.Genome(sex="male"))
    assert result.calls.select("chrom", "start", "end").rows() == [
        ("X", 0, 1_990_001),
        ("X", 155_000_000, 155_099_001),
    ]


def test_sex_chromosomes_stay_out_of_the_baseline_and_may_be_named():
    def shift(levels, **facts):
        return pc.call(genome(levels), pc.CBS(), genome=pc.Genome(**facts)).samples["shift"][0]

    yeast = {"chrIX": 0.3, "chrX": 1.0, "chrXI": 1.0}
    assert shift(yeast) == pytest.approx(1, abs=0.02)
    assert shift(yeast, sex_chromosomes=["X", "XI"]) == pytest.approx(0.3, abs=0.02)
    assert shift({"2": 0.3, "23": 1, "24": 1}, sex_chromosomes="23,24") == pytest.approx(0.3, abs=0.02)
    assert pc.Genome(sex_chromosomes="23").sex_chromosomes == ["23"]


def test_real_snp_arrays_get_their_sex_and_their_lost_y(reference_data):
    arrays = pl.read_parquet(reference_data / "alleles" / "blood_arrays.parquet").filter(
        pl.col("chrom") != "21"
    )
    result = pc.call(arrays, pc.LeastSquares())
    assert result.samples.filter(pl.col("sex").ne_missing("male")).select("sample", "sex").rows() == [
        ("SAMPLE_4", "female")
    ]
    shares = (
        result.probes.drop_nulls("centered")
        .group_by("sample", "chrom")
        .agg((pl.col("state") == "loss").mean())
    )
    lost = shares.filter(pl.col("state") > 0.5).select("sample", "chrom").sort("sample")
    assert lost.rows() == [("SAMPLE_29", "Y"), ("SAMPLE_81", "Y")]
