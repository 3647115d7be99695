"""Files whose names and values must be weighed against each other."""

import bz2
import gzip
import lzma
import math
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.io.table import source

ROWS = 400
NOISE = np.random.default_rng(1).normal(0, 0.2, ROWS).round(3)
STARTS = np.arange(ROWS) * 1000
BINS = pl.DataFrame({"chrom": "1", "start": STARTS, "end": STARTS + 1000})
ONE_BASED = BINS.with_columns(start=STARTS + 1)


@pytest.fixture
def save(tmp_path):
    def save(table, name="table.tsv"):
        text = table.write_csv(separator="\t") if isinstance(table, pl.DataFrame) else table
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def names(probes):
    return probes["sample"].unique(maintain_order=True).to_list()


@pytest.mark.parametrize(
    "name", ["Col", "KB", "MAF-1", "GC", "Depth", "Weight", "Gene", "ID", "To", "Pos", "Patient", "SE", "BAF"]
)
@pytest.mark.parametrize("gain_at_top", [0, 0.9])
def test_no_sample_is_dropped_for_its_name(save, name, gain_at_top):
    values = NOISE + gain_at_top * (np.arange(ROWS) < 120)
    with warnings.catch_warnings(action="error"):
        probes = pc.read_probes(save(BINS.with_columns(pl.Series(name, values.round(3)), S1=NOISE)))
    assert names(probes) == [name, "S1"]
    assert probes.columns == ["sample", "chrom", "start", "end", "log2"]


def test_annotation_whose_values_agree_is_no_sample_and_is_not_dropped_silently(save):
    frequencies = np.resize([-0.01, 0.5, 1.01], ROWS)
    table = BINS.with_columns(GC=41 + NOISE, Col=STARTS % 7, MAF=frequencies, SE=abs(NOISE), A=NOISE, B=NOISE)
    with pytest.warns(UserWarning, match="not taken as samples: MAF, SE$"):
        probes = pc.read_probes(save(table))
    assert names(probes) == ["A", "B"]
    assert probes["gc"].to_list() == pytest.approx([*(0.41 + NOISE / 100)] * 2)


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        *(
            (heading, "A")
            for heading in (
                "log2_TNratio_corrected",
                "adjusted_log_ratio",
                "tumour",
                "logR_gc2",
                "Log Ratio (base 2)",
            )
        ),
        *(("GM05296", "GM05296"), ("T7_log2", "T7"), ("Mary.Log R Ratio", "Mary")),
    ],
)
def test_a_lone_column_is_named_after_the_file_unless_it_identifies_a_sample(save, heading, expected):
    assert names(pc.read_probes(save(BINS.with_columns(pl.Series(heading, NOISE)), "A.txt"))) == [expected]


UNEVEN = np.cumsum(np.random.default_rng(2).integers(50, 900, ROWS + 1))


@pytest.mark.parametrize(
    ("bins", "shift"),
    [
        (ONE_BASED, 1),
        (ONE_BASED.sample(fraction=0.1, shuffle=True, seed=1), 1),
        (BINS.with_columns(start=UNEVEN[:-1] + 1, end=UNEVEN[1:]), 1),
        (BINS.with_columns(start=UNEVEN[1:], end=UNEVEN[1:]), 1),
        (BINS, 0),
        (BINS.with_columns(end=STARTS + 999), 0),
        (BINS.with_columns(start=UNEVEN[:-1], end=UNEVEN[1:]), 0),
        (BINS.with_columns(start=STARTS // 500, end=STARTS // 500 + 1), 0),
    ],
)
def test_the_bins_show_whether_they_count_from_one(save, bins, shift):
    path = save(bins.with_columns(log2=NOISE[: bins.height]))
    assert_frame_equal(pc.read_probes(path)[:, 1:4], bins.with_columns(pl.col("start") - shift))
    assert pc.read_probes(path, one_based=False)["start"].equals(bins["start"])


@pytest.mark.parametrize(
    ("name", "is_log10"),
    [
        ("x_log10", True),
        ("NormLog10", True),
        ("catalog10", False),
        ("CATALOG10", False),
        ("log_10_May", False),
    ],
)
@pytest.mark.filterwarnings("ignore:.*file's name")
def test_only_the_word_log10_in_a_files_name_sets_the_scale(save, name, is_log10):
    probes = pc.read_probes(save(BINS.with_columns(value=NOISE), f"{name}.tsv"))
    assert probes["log2"].to_list() == pytest.approx(NOISE * (math.log2(10) if is_log10 else 1))


@pytest.mark.parametrize(
    ("definition", "processing", "factor"),
    [
        ("LogRatio (base 10)", "Probes were smoothed as log2 ratios", math.log2(10)),
        ("logarithm to the base 2 of test/reference", "log10 intensities were normalised", 1),
        (
            "normalised ratio",
            "Ratios were log10 transformed. Calls needed a log2 ratio of 0.3",
            math.log2(10),
        ),
        ("LogRatio", "Aberrations were called at a log2 ratio of 0.25", None),
    ],
)
@pytest.mark.filterwarnings("ignore:.*GEO describes")
def test_geo_takes_the_columns_own_description_first(save, definition, processing, factor):
    path = save(
        f"^SAMPLE = GSM1\n!Sample_data_processing = {processing}\n#VALUE = {definition}\n"
        "ID_REF\tchrom\tposition\tVALUE\np\t1\t5\t-0.5\n"
    )
    if factor:
        assert pc.read_probes(path)["log2"][0] == pytest.approx(-0.5 * factor)
    else:
        with pytest.raises(pc.InputError, match="--scale"):
            pc.read_probes(path)


def test_bins_without_reads_stay_far_below_the_rest(save):
    values = pl.Series([-1022, -math.inf, math.inf, *NOISE[3:]], dtype=pl.Float64)
    with warnings.catch_warnings(action="error"):
        probes = pc.read_probes(save(BINS.with_columns(log2=values)))
    assert probes["log2"][:3].to_list() == [-10, -math.inf, None]
    with pytest.warns(UserWarning, match="999 from zero"):
        pc.read_probes(save(BINS.with_columns(log2=values.scatter(0, -999))))


ICHORCNA = {"S.copy.number": 2, "S.event": "NEUT", "S.logR": NOISE, "S.logR_Copy_Number": 2 + NOISE}
HMMCOPY = {"reads": 300, "gc": 0.4, "valid": "TRUE", "cor.gc": 1 + NOISE, "copy": NOISE}


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("S.cna.seg", ICHORCNA),
        ("S_bins.bed", {"id": "1:1-1000", "ratio": NOISE, "zscore": 5 * NOISE}),
        ("S.txt", HMMCOPY),
        ("S.cnr", {"gene": "NA", "depth": "NA", "log2": NOISE, "weight": "NA"}),
    ],
)
def test_the_bins_of_other_callers(save, name, columns):
    places = ONE_BASED.rename({"chrom": "chromosome" if name == "S.cnr" else "chr"})
    path = save(pl.DataFrame(places.to_dict() | columns), name)
    probes = pc.read_probes(path)
    assert_frame_equal(probes[:, :5], BINS.select(pl.lit("S").alias("sample"), pl.all(), log2=NOISE))
    assert not {"weight", "gene", "depth"} & set(probes.columns)
    with pytest.raises(pc.InputError, match="holds probes"):
        pc.read_segments(path)


@pytest.mark.parametrize("header", ["Target log2\n", ""])
def test_a_table_of_two_columns(save, header):
    path = save(
        header
        + "".join(f"1:{start + 1}-{start + 1000} {x}\n" for start, x in zip(STARTS, NOISE, strict=True))
    )
    assert_frame_equal(pc.read_probes(path).drop("sample"), BINS.with_columns(log2=NOISE))


def test_agilents_flagged_features_have_no_value_and_what_is_left_out_is_a_warning(save):
    path = save(
        "FEATURES\tControlType\tSystematicName\tLogRatio\trIsSaturated\tgIsFeatNonUnifOL\n"
        "DATA\t0\tchr1:1-60\t0.0\t0\t0\nDATA\t0\tchr1:101-160\t1.9\t1\t0\n"
        "DATA\t0\tchr1:201-260\t-0.9\t0\t1\nDATA\t1\tCorner\t0.1\t0\t0\n"
    )
    with pytest.warns(UserWarning, match="1 marked as control|2 saturated or non-uniform") as caught:
        assert pc.read_probes(path)["log2"].to_list() == [0.0, None, None]
    assert len(caught) == 2


def test_weights_that_are_all_zero_are_not_used(save):
    with pytest.warns(UserWarning, match="all zero"):
        assert "weight" not in pc.read_probes(save(BINS.with_columns(log2=NOISE, weight=0))).columns


def test_signals_get_their_standard_names(save):
    signals = {
        "GC content": 0.4,
        "map": -1,
        "Depth": 30.5,
        "B Allele Freq": 0.5,
        "t_ref_count": 7,
        "n_alt_count": 9,
    }
    table = pl.DataFrame(BINS.to_dict() | {"log2": NOISE, "Gene Symbol": "TP53"} | signals)
    expected = {"gene": "TP53", "gc": 0.4, "depth": 30.5, "baf": 0.5, "ref_count": 7, "normal_alt_count": 9}
    assert pc.read_probes(save(table))[:, 5:].row(0, named=True) == expected


def test_each_sample_keeps_its_own_allele_frequencies(save):
    columns = {"A.Log R Ratio": NOISE, "B.Log R Ratio": NOISE, "B.B Allele Freq": 0.2, "A.B Allele Freq": 0.1}
    probes = pc.read_probes(save(pl.DataFrame(BINS.to_dict() | columns)))
    assert probes["sample", "baf"].unique(maintain_order=True).rows() == [("A", 0.1), ("B", 0.2)]


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        (".gz", gzip.compress),
        (".bz2", bz2.compress),
        (".xz", lzma.compress),
        ("", lambda b: b.decode().encode("utf-16")),
    ],
)
def test_compressed_files_and_excels_unicode_text(save, suffix, pack):
    plain = save(BINS.with_columns(log2=NOISE), "Zoë.txt")
    expected, packed = pc.read_probes(plain), pack(plain.read_bytes())
    assert_frame_equal(pc.read_probes(save(packed, f"Zoë.txt{suffix}")), expected)
    with pytest.raises(pc.InputError, match="cannot be read"):
        pc.read_probes(save(packed[:-9], f"cut.txt{suffix}"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")
def test_a_file_that_unpacks_past_the_limit_is_refused_within_4_gb(save):
    path = save(
        gzip.compress(b"chrom\tpos\tlog2\n") + gzip.compress(b"1\t1\t0.5\n" * 2**20) * 5_000, "big.tsv.gz"
    )
    program = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2);"
        "import parsicnv; parsicnv.read_probes(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=False)
    assert "InputError" in done.stderr
    assert "larger than the limit of 119 MiB" in done.stderr


def test_short_lines_have_a_limit_of_their_own(save, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES_IN_MEMORY", 3_200)
    with pytest.raises(pc.InputError, match="limit of 100 lines"):
        pc.read_probes(save(gzip.compress(b"chrom,pos,log2\n1,5,0.5" + b"\n" * 100), "a.csv.gz"))


def test_a_list_of_files(save):
    first = save(BINS.with_columns(log2=NOISE), "a.tsv")
    second = save(BINS.with_columns(chrom=pl.lit("chr1"), log2=NOISE, gc=0.5), "b.tsv")
    probes = pc.read_probes([first, str(second)])
    assert probes["sample", "chrom", "gc"].unique(maintain_order=True).rows() == [
        ("a", "1", None),
        ("b", "1", 0.5),
    ]
    for paths, cause in [
        ([], "no input files"),
        ([first, save(first.read_text(), "a.txt")], "sample 'a' is in both"),
        ([first, save(BINS.with_columns(count=5))], "mix log-ratios and coverage"),
    ]:
        with pytest.raises(pc.InputError, match=cause):
            pc.read_probes(paths)


@pytest.mark.parametrize("name", ["Level", "residual", "zscore", "LRR-1"])
def test_a_sample_may_be_named_like_a_derived_column_or_a_mark(save, name):
    probes = pc.read_probes(save(BINS.with_columns(pl.Series(name, NOISE[::-1]), S1=NOISE)))
    assert names(probes) == [name, "S1"]


@pytest.mark.parametrize(
    ("name", "values"),
    [("level", np.repeat([-0.5, 0.25], ROWS // 2)), ("residual", NOISE - 0.125), ("zscore", 5 * NOISE)],
)
def test_a_column_that_is_derived_from_a_sample_is_no_sample(save, name, values):
    with pytest.warns(UserWarning, match=f"not taken as samples: {name}"):
        assert names(pc.read_probes(save(BINS.with_columns(pl.Series(name, values), S1=NOISE)))) == ["S1"]


@pytest.mark.parametrize("heading", ["log2(Cy5/Cy3)", "log2 ratio (635/532)", "log2_100kb", "logR_v2"])
def test_dyes_bin_sizes_and_versions_name_no_sample(save, heading):
    assert names(pc.read_probes(save(BINS.with_columns(pl.Series(heading, NOISE)), "P7.tsv"))) == ["P7"]
