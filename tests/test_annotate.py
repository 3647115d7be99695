import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsicnv as pc
from reference.intervals import overlapping_pairs, regions, rows

BANDS = regions(
    [("chr1", 0, 100), ("chr1", 100, 200), ("chr1", 200, 300), ("chr1", 300, 400), ("chrX", 0, 50)],
    name=["p12", "p11", "q21", "q22", "p11.1"],
    stain="gneg",
)


@given(st.lists(rows, max_size=12), st.lists(rows, max_size=12))
def test_pairs_equal_enumeration(first, second):
    first, second = [*first, ("1", 5, 6)], [*second, ("1", 6, 9)]
    found = pc.annotate(
        regions(first).with_row_index("i"),
        regions(second).with_row_index("j").with_columns(chrom="Chr" + pl.col("chrom")),
    )
    assert sorted(found.select("i", "j", "overlap").rows()) == overlapping_pairs(first, second)
    assert found.equals(found.sort("i", "feature_start", maintain_order=True))


@pytest.mark.skipif(not shutil.which("bedtools"), reason="bedtools is not installed")
@pytest.mark.filterwarnings("ignore:probes lie beyond")
@pytest.mark.parametrize(
    "name",
    [
        "TAIR10_Transposable_Elements.txt.gz",
        "TAIR10_genes.gff3.gz",
        "genes.hg19.bed.gz",
        "cytoBand.hg19.txt",
        "GRCh37_BRAF.gff.gz",
    ],
)
def test_pairs_equal_bedtools(reference_data, tmp_path, name):
    features = pc.read_features(reference_data / "annotation" / name).with_row_index("j")
    # Segments that start and end on features' edges touch them, nest in them and enclose them.
    picked = features.sample(min(500, features.height), seed=1)
    start, end = pl.col("start"), pl.col("end")
    shapes = [(end, end + 9), (end - 1, end), (start - 9, start), (start, end), (start - 1, end + 200_000)]
    segments = pl.concat(picked.select("chrom", start=low, end=high) for low, high in shapes)
    segments = segments.filter(start >= 0).with_row_index("i")
    for frame, row in ((segments, "i"), (features, "j")):
        frame.select("chrom", "start", "end", row).write_csv(
            tmp_path / row, separator="\t", include_header=False
        )
    command = ["bedtools", "intersect", "-wo", "-a", tmp_path / "i", "-b", tmp_path / "j"]
    lines = subprocess.run(command, capture_output=True, check=True, text=True).stdout.splitlines()
    expected = sorted((int(f[3]), int(f[7]), int(f[8])) for f in map(str.split, lines))
    assert len(expected) > 2 * picked.height
    assert sorted(pc.annotate(segments, features).select("i", "j", "overlap").rows()) == expected


def test_many_contigs_and_huge_features():
    contigs = [f"contig{number}" for number in range(5000)]
    start = np.tile(np.arange(20) * 100, 5000)
    segments = pl.DataFrame({"chrom": np.repeat(contigs, 20), "start": start, "end": start + 100})
    features = pl.DataFrame({"chrom": contigs, "start": 50, "end": 10**11})
    assert pc.annotate(segments, features)["overlap"].sum() == 5000 * 1950


def test_columns_of_both_sides_are_kept():
    segments = regions([("1", 10, 30)], name="mine", overlap=7)
    found = pc.annotate(
        pd.DataFrame(segments.to_dict(as_series=False)), regions([("chr1", 20, 50)], name="A")
    )
    assert found.to_dicts() == [
        segments.row(0, named=True)
        | {"feature_start": 20, "feature_end": 50, "feature_name": "A", "feature_overlap": 10}
    ]


def test_each_segment_gets_its_bands_and_genes():
    segments = regions([("1", 250, 350), ("1", 100, 200), ("1", 0, 400), ("X", 0, 9), ("2", 0, 9)])
    genes = regions([("1", 290, 300), ("1", 260, 270), ("1", 295, 305)], name=["B", "A", "B"])
    found = pc.annotate(segments, pl.concat([BANDS, genes], how="diagonal"), per="segment")
    assert found["bands"].to_list() == ["1q21-q22", "1p11", "1p12-q22", "Xp11.1", None]
    assert found["features"].to_list() == ["A,B", None, "A,B", None, None]
    assert found["n_features"].to_list() == [3, 0, 3, 0, 0]


def test_affected_features_are_listed_once():
    segments = regions(
        [("1", 0, 10), ("1", 10, 20), ("1", 20, 30), ("1", 30, 99)], state=["loss", "neutral", "loss", "gain"]
    )
    genes = regions([("1", 0, 40), ("1", 12, 18)], name=["long", "spared"])
    found = pc.annotate(segments, genes, per="feature")
    assert found.select("name", "state", "covered").rows() == [("long", "loss", 0.5), ("long", "gain", 0.25)]


@pytest.mark.parametrize("per", ["pair", "segment", "feature"])
def test_no_segments_give_no_rows(per):
    assert pc.annotate(regions([], state="loss"), BANDS, per=per).is_empty()


@pytest.mark.filterwarnings("error")
def test_another_build_is_named():
    genes = regions([("1", at, at + 50) for at in range(0, 30_000, 100)])
    whole = regions([("1", 0, 400)], type="chromosome")
    for features, fits, beyond in ((BANDS, 400, 401), (whole, 400, 401), (genes, 30_000, 31_000)):
        pc.annotate(regions([("1", 0, fits)]), features)
        with pytest.warns(pc.BuildWarning, match="chromosome 1: .* another genome build"):
            pc.annotate(regions([("1", 0, beyond)]), features)
    pc.annotate(regions([("1", 0, 10**9)]), genes.head(20).with_columns(type=pl.lit("region")))


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        (regions([("7", 0, 9)]), "no chromosome in common: 7 against chr1, chrX"),
        (regions([("1", 9, 0)]), "from 9 to 0 in row 0"),
        (regions([("1", None, 9)]), "no start in row 0"),
        (regions([("1", 0, 9)]).drop("end"), "lack the column end"),
        ("calls.seg", "must be a frame"),
    ],
)
def test_bad_segments_are_refused(segments, message):
    with pytest.raises(pc.InputError, match=message):
        pc.annotate(segments, BANDS)


def test_neutral_rows_are_given_per_feature_when_asked_for():
    segments = regions([("1", 0, 10), ("1", 10, 20)], sample="s", state=["loss", "neutral"])
    features = regions([("1", 2, 4), ("1", 12, 14)], name=["lost", "kept"])
    assert pc.annotate(segments, features, per="feature")["name"].to_list() == ["lost"]
    assert pc.annotate(segments, features, per="feature", neutral=True)["name"].to_list() == ["lost", "kept"]
