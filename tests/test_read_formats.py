"""Each format, on a small file in its layout."""

import gzip
import json
import pickle
import warnings
from dataclasses import asdict
from pathlib import Path

import polars as pl
import pytest

import parsicnv as pc
from parsicnv.io import ReadOptions, read_input

FIXTURES = Path(__file__).parent / "fixtures"
PLATFORM = {"probe_map": FIXTURES / "GPL1.soft"}

pytestmark = pytest.mark.filterwarnings("ignore:.*(GEO describes|rows are left out)")


def rows(frame):
    return frame.select("sample", "chrom", "start", "end", pl.col("log2").round(6)).rows()


@pytest.mark.parametrize(
    ("name", "options", "samples", "length"),
    [
        ("agilent.txt", {}, ["agilent"], 60),
        ("tumour_segMNT.txt", {}, ["tumour"], 1),
        ("nimblegen.gff", {}, ["nimblegen"], 60),
        ("GSM1.soft", PLATFORM, ["GSM1"], 60),
        ("GSE1_family.soft", {}, ["GSM1", "GSM2"], 60),
        ("GSE1_series_matrix.txt", PLATFORM, ["GSM1", "GSM2"], 60),
        ("tumour.cnr", {}, ["tumour"], 60),
        ("gatk.denoisedCR.tsv", {}, ["my tumour"], 60),
        ("gatk_linear.tsv", {}, ["my tumour"], 60),
        ("qdnaseq.igv", {}, ["A", "B"], 60),
        ("qdnaseq.txt", {}, ["A"], 60),
        ("qdnaseq.bed", {}, ["qdnaseq"], 60),
        ("track.bedgraph", {}, ["track"], 60),
        ("FinalReport.txt", {"probe_map": FIXTURES / "SNP_map.csv"}, ["A", "B"], 1),
        ("penncnv.txt", {}, ["A", "B"], 1),
        ("chip.cyhd.cychp.txt", {"rename_chroms": {"24": "chrX"}}, ["chip"], 1),
    ],
)
@pytest.mark.parametrize("saved", ["as it is", "gzipped, from Windows"])
def test_every_format_gives_the_same_two_probes(tmp_path, name, options, samples, length, saved):
    path = FIXTURES / name
    if saved != "as it is":
        text = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
        (path := tmp_path / f"{name}.gz").write_bytes(gzip.compress(text))
    probes = [("chr1", 1000, 1000 + length, 1.0), ("chrX", 2000, 2000 + length, -1.0)]
    assert rows(pc.read_probes(path, **options)) == [
        (sample, *probe) for sample in samples for probe in probes
    ]


def test_cnvkit_keeps_weights_and_genes():
    probes = pc.read_probes(FIXTURES / "tumour.cnr")
    assert probes.select("weight", "gene").rows() == [(0.9, "ABC1,ABC2"), (0.4, "Antitarget")]


def test_igv_copy_numbers_are_linear_with_neutral_two():
    assert pc.read_probes(FIXTURES / "igv.cn")["log2"].to_list() == [1, -1, 0, 0, 0, 0]


def test_freec_windows_tell_a_missing_ratio_from_a_ratio_of_zero():
    assert rows(pc.read_probes(FIXTURES / "tumour.bam_ratio.txt")) == [
        ("tumour", "1", 0, 1000, 1),
        ("tumour", "1", 1000, 2000, -1),
        ("tumour", "1", 2000, 3000, None),
        ("tumour", "1", 3000, 3001, -10),
    ]


@pytest.mark.parametrize(("codes", "names"), [("22 24 25", "22 X Y"), ("22 23 24", "22 23 24")])
def test_affymetrix_codes(tmp_path, codes, names):
    lines = [f"p{code}\t{code}\t5\t0.1\n" for code in codes.split()]
    (path := tmp_path / "a.txt").write_text(
        "ProbeSetName\tChromosome\tPosition\tLog2Ratio\n" + "".join(lines)
    )
    assert pc.read_probes(path)["chrom"].to_list() == names.split()


def test_the_account_tells_what_was_understood():
    told = read_input(FIXTURES / "agilent.txt", ReadOptions(dye_swap=True)).describe()
    for part in (
        "Agilent Feature Extraction",
        "value = LogRatio",
        "log10 ratios of red over green, converted to log2, with signs swapped",
        "1 (agilent)",
        "2 marked as control; 1 without a place",
    ):
        assert part in told


def test_options_survive_json_and_pickle():
    options = ReadOptions(columns={"value": ("a", "b"), "chrom": 1}, probe_map=Path("m"), position_unit="Mb")
    assert ReadOptions(**json.loads(json.dumps(asdict(options)))) == options
    assert hash(pickle.loads(pickle.dumps(options))) == hash(options)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("GSM1.soft", {}, "no positions.*GPL1.*--probe-map"),
        ("GPL1.soft", {}, "GEO platform"),
        ("FinalReport.txt", {}, "no chromosome column.*--probe-map"),
        ("FinalReport.txt", PLATFORM, "map has none of its probes"),
        ("dnacopy.seg", {}, "holds segments"),
        ("gistic.txt", {}, "holds segments"),
        ("tumour.call.cns", {}, "holds segments"),
        ("genes.gtf", {}, "annotation"),
        ("penncnv.txt", {"sample_name": "x"}, "for one sample"),
        ("tumour.cnr", {"columns": {"value": "lrr"}}, "no column 'lrr'"),
        ("tumour.cnr", {"scale": "log3"}, "scale must be one of"),
        ("tumour.cnr", {"colour": "red"}, "reading option must be one of"),
        ("absent.txt", {}, "No such file"),
        ("", {}, "folder"),
    ],
)
def test_refusals_name_the_cause(name, options, cause):
    with pytest.raises(pc.InputError, match=cause):
        pc.read_probes(FIXTURES / name, **options)


def test_geo_without_a_stated_logarithm_needs_the_scale(tmp_path):
    (path := tmp_path / "GSM1.soft").write_text((FIXTURES / "GSM1.soft").read_text().replace("log2", "log"))
    with pytest.raises(pc.InputError, match=r"normalized log ratio.*--scale"):
        pc.read_probes(path, **PLATFORM)
    assert pc.read_probes(path, scale="log10", **PLATFORM)["log2"][0] == pytest.approx(3.321928)


def test_a_bad_value_in_a_geo_family_has_the_files_line(tmp_path):
    lines = (FIXTURES / "GSE1_family.soft").read_text().replace("-0.3010299957", "oops").splitlines()
    (path := tmp_path / "family.soft").write_text("\n".join(lines))
    with pytest.raises(pc.InputError, match=f"line {len(lines) - 1}, column VALUE: 'oops'"):
        pc.read_probes(path)


def test_a_probe_with_two_places_in_the_map_is_left_out(tmp_path):
    (places := tmp_path / "map.txt").write_text("a\t1\t10\nb\t1\t20\nb\t2\t20\nc\t1\t30\nc\t1\t30\n")
    (path := tmp_path / "ratios.txt").write_text("S\nc\t0.3\nb\t0.2\na\t0.1\n")
    reading = read_input(path, ReadOptions(probe_map=places))
    assert rows(reading.probes) == [("S", "1", 29, 30, 0.3), ("S", "1", 9, 10, 0.1)]
    assert list(reading.left_out.values()) == [1]


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("dnacopy.seg", "A"),
        ("gistic.txt", "A"),
        ("gatk.called.seg", "my tumour"),
        ("tumour.call.cns", "tumour"),
        ("calls.bed", "calls"),
    ],
)
def test_every_segment_format_gives_the_same_two_calls(name, sample):
    assert pc.read_segments(FIXTURES / name)[:, :5].rows() == [
        (sample, "chr1", 1000, 1060, "gain"),
        (sample, "chrX", 2000, 2060, "loss"),
    ]


def test_the_threshold_serves_only_files_without_calls():
    assert set(pc.read_segments(FIXTURES / "dnacopy.seg", threshold=0.6)["state"]) == {"neutral"}
    assert set(pc.read_segments(FIXTURES / "gatk.called.seg", threshold=0.6)["state"]) == {"gain", "loss"}


def test_segments_named_log10_are_converted_with_a_warning(tmp_path):
    (path := tmp_path / "arrays-log10.seg").write_text((FIXTURES / "gistic.txt").read_text())
    with pytest.warns(UserWarning, match="log10"):
        assert pc.read_segments(path)["log2"][0] == pytest.approx(1.660964)
    with warnings.catch_warnings(action="error"):
        assert pc.read_segments(path, scale="log2")["log2"][0] == 0.5


def test_an_unknown_state_is_reported_with_its_line(tmp_path):
    (path := tmp_path / "s.csv").write_text("chrom,start,end,state\n1,0,5,Loss\n1,5,9,gian\n")
    with pytest.raises(pc.InputError, match="line 3, column state: 'gian'"):
        pc.read_segments(path)


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("genes.gff3", 1, ("1", 1000, 1060, "ABC;1", "g1", "gene", "-")),
        ("genes.gff3", -1, ("1", 1000, 1060, "t1", "t1", "mRNA", "-")),
        ("genes.gtf", 0, ("1", 1000, 1060, "ABC1", "g1", "gene", "+")),
        ("genes.gtf", 1, ("1", 1000, 1060, "ABC1", "t1", "transcript", "+")),
        ("genes.bed", 0, ("chr1", 1000, 1060, "ABC1", "ABC1", "region", "-")),
        ("cytobands.txt", 1, ("chr1", 2300, 5300, "p36.32", "p36.32", "cytoband", None, "acen")),
        (
            "transposons.txt",
            0,
            (
                "Chr2",
                1000,
                1060,
                "AT2TE00001",
                "AT2TE00001",
                "transposable_element",
                "-",
                "LTR/Gypsy",
                "FAM1",
            ),
        ),
    ],
)
def test_features(name, row, expected):
    assert pc.read_features(FIXTURES / name).row(row) == expected


@pytest.mark.parametrize(
    "text", ["chr1\t5\t9\n", "chr1 5 9\n", "Chr,Start,End\nchr1,5,9\n", "#chrom\tstart\tend\nchr1\t5\t9"]
)
def test_plain_regions(tmp_path, text):
    (path := tmp_path / "regions.txt").write_text(text)
    assert pc.read_features(path).rows() == [("chr1", 5, 9, None, None, "region", None)]
