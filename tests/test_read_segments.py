"""Other tools' segments and calls, and UCSC's tables."""

import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc

SEG = "ID\tchrom\tloc.start\tloc.end\tnum.mark\tseg.mean\n"


@pytest.fixture
def save(tmp_path):
    def save(text, name="S.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (
            "GDC_Aliquot Chromosome Start End Copy_Number Major_Copy_Number Minor_Copy_Number",
            "{total} {major} {minor}",
        ),
        ("Sample Chromosome Start End Total Minor", "{total} {minor}"),
        ("sample chr startpos endpos nMajor nMinor", "{major} {minor}"),
        ("ID chrom loc.start loc.end num.mark tcn.em lcn.em", "9 {total} {minor}"),
    ],
)
def test_states_follow_the_total_copy_number_and_not_the_last_column(save, header, row):
    alleles = [("1", 1, 1), ("2", 2, 1), ("3", 1, 0), ("4", 2, 0), ("X", 1, 0), ("Y", 1, 0)]
    rows = [f"A {chrom} 11 90 " + row.format(total=a + b, major=a, minor=b) for chrom, a, b in alleles]
    segments = pc.read_segments(save("\n".join([header, *rows]).replace(" ", "\t"), "a.seg.txt"))
    assert segments["sample", "start"].unique().rows() == [("A", 10)]
    assert segments["state", "copy_number", "minor_copy_number", "loh"].rows() == [
        ("neutral", 2, 1, False),
        ("gain", 3, 1, False),
        ("loss", 1, 0, True),
        ("neutral", 2, 0, True),
        ("neutral", 1, 0, None),
        ("neutral", 1, 0, None),
    ]


def test_infinite_means_are_a_deep_loss_and_a_high_gain(save):
    segments = pc.read_segments(save(SEG + "S\t1\t1\t9\t3\t-Inf\nS\t1\t10\t19\t3\tInf\n"))
    assert segments["state", "log2"].rows() == [("loss", -10), ("gain", 10)]


@pytest.mark.parametrize("place", ["1\t\t", "1\t5\tNA", "NA\t5\t9"])
def test_segments_without_a_place_never_vanish_silently(save, place):
    with pytest.raises(pc.InputError, match="no segment has a chromosome, a start and an end"):
        pc.read_segments(save(f"{SEG}S\t{place}\t3\t-0.5\n"))
    with pytest.warns(UserWarning, match="left out 1 rows"):
        assert pc.read_segments(save(f"{SEG}S\t{place}\t3\t-0.5\nS\t2\t1\t9\t3\t0.5\n")).height == 1


def test_segments_without_any_value_are_refused(save):
    with pytest.raises(pc.InputError, match="no segment has a value"):
        pc.read_segments(save(SEG + "S\t1\t1\t9\t3\tNA\n"))
    with pytest.raises(pc.InputError, match="empty"):
        pc.read_segments(save("", "S.seg"))
    assert pc.read_segments(save("", "S.bed")).is_empty()


def test_a_plain_table_of_segments_that_count_from_one(save):
    path = save("chrom,start,end,log2\n1,1,700,0.5\n1,701,2500,0.0\n1,2501,2600,-0.5\n")
    assert pc.read_segments(path)["start"].to_list() == [0, 700, 2500]


def test_penncnvs_calls_keep_their_samples_and_states(save):
    text = (
        "chr1:1001-4000   numsnp=6   length=3,000  state2,cn=1 data/child.txt startsnp=a endsnp=b conf=15.1\n"
        "chr2:11-20  numsnp=30  length=10  state5,cn=3 data/my father.txt startsnp=c endsnp=d\n\n"
        "chrX:11-20  numsnp=4  length=10  state3,cn=2 data/my father.txt startsnp=e endsnp=f\n"
    )
    assert pc.read_segments(save(text)).rows() == [
        ("child", "chr1", 1000, 4000, "loss", 6, 1),
        ("my father", "chr2", 10, 20, "gain", 30, 3),
        ("my father", "chrX", 10, 20, "gain", 4, 2),
    ]
    with pytest.raises(pc.InputError, match="line 5: 'chr3:5-9 numsnp=4' is not a call"):
        pc.read_segments(save(text + "chr3:5-9 numsnp=4"))


def test_penncnvs_calls_as_a_table(save):
    segments = pc.read_segments(
        save("chr3\t11\t20\t1\tA\trs1\trs2\t\t5\nchr4\t11\t20\t3\tB\trs3\trs4\t\t6\n")
    )
    assert segments.rows() == [("A", "chr3", 10, 20, "loss", 5, 1), ("B", "chr4", 10, 20, "gain", 6, 3)]


def test_a_list_of_locations_keeps_its_first_line(save):
    segments = pc.read_segments(save("chr1:11-20\tDEL\nchr2:31-40\tDUP\n"))
    assert segments[:, 1:].rows() == [("chr1", 10, 20, "loss"), ("chr2", 30, 40, "gain")]


def test_a_result_folder_and_its_table_keep_confidence_and_intervals(coriell_file, tmp_path):
    result = pc.call(pc.read_probes(coriell_file))
    result.save(tmp_path / "calls")
    assert_frame_equal(pc.read_segments(tmp_path / "calls"), result.segments)
    columns = ["start", "state", "confidence", "start_low", "end_high"]
    assert_frame_equal(
        pc.read_segments(tmp_path / "calls" / "segments.tsv")[columns], result.segments[columns]
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("585\tchr1\t100\t900\t1\tN\t800\ttelomere\tno\n", "telomere"),
        ("#bin\tchrom\tchromStart\tchromEnd\tname\n23\tchr1\t100\t900\tGJ1.1\n", "GJ1.1"),
        ("23\tchr1\t100\t900\tGJ1.1\n", "GJ1.1"),
        (
            "585\tNM_1\tchr1\t-\t100\t900\t150\t800\t2\t100,500,\t200,900,\t0\tABC1\tcmpl\tcmpl\t0,1,\n",
            "ABC1",
        ),
        ("585\t463\t13\t6\t17\tchr1\t100\t900\t-2489\t+\tL1MC\tLINE\tL1\t1\t471\t0\t1\n", "L1MC"),
        ("@HD\tVN:1.6\n@SQ\tSN:chr1\tLN:5000\nchr1\t101\t900\t+\texon1\n", "exon1"),
        ("chr1:101-900\n", None),
    ],
)
def test_ucscs_tables_and_interval_lists_as_they_come(save, text, name):
    assert pc.read_features(save(text))[:, :4].rows() == [("chr1", 100, 900, name)]


def test_a_file_without_reading_options_gets_advice_without_flags(save):
    with pytest.raises(pc.InputError, match="put the unit in the header") as caught:
        pc.read_features(save("chrom,start,end\n1,1.25,2.75\n"))
    assert " --" not in str(caught.value)


@pytest.mark.parametrize(
    ("header", "row"),
    [("nA nB", "2 1"), ("CN_total CN_minor", "3 1"), ("CNt A B", "3 2 1"), ("nMaj nMin", "2 1")],
)
def test_other_names_of_the_alleles_copies(tmp_path, header, row):
    (path := tmp_path / "a.seg").write_text(f"ID chrom start end {header}\nS 1 1 9000 {row}\n")
    assert pc.read_segments(path)["state", "copy_number", "minor_copy_number"].row(0) == ("gain", 3, 1)


def test_a_callers_own_table_counts_from_one_and_gets_the_rarer_alleles_fraction(tmp_path):
    (path := tmp_path / "a.txt").write_text("chr startpos endpos BAF LogR\n1 101 9000 0.75 -1022\n")
    assert pc.read_segments(path)["start", "baf", "log2"].row(0) == (100, 0.25, -10)


def test_a_few_segments_that_could_be_plain_ratios_get_a_warning(tmp_path):
    rows = "".join(f"S {chrom} 1 9000 20 {mean}\n" for chrom, mean in enumerate([1.01, 0.5, 1.5], 1))
    (path := tmp_path / "a.seg").write_text("ID chrom loc.start loc.end num.mark seg.mean\n" + rows)
    with pytest.warns(UserWarning, match="all segments are gains"):
        pc.read_segments(path)
    assert pc.read_segments(path, scale="linear")["state"].to_list() == ["neutral", "loss", "gain"]


@pytest.mark.parametrize(
    "text",
    [
        "ERBB2\tNM_1\tchr17\t+\t100\t900\t100\t900\t1\t100,\t900,\n",
        "#bin\tname\tchrom\tstrand\ttxStart\ttxEnd\tname2\n585\tNM_1\tchr17\t+\t100\t900\tERBB2\n",
        "Chromosome/scaffold name,Gene start (bp),Gene end (bp),Gene name\nchr17,101,900,ERBB2\n",
        "chr17\t100\t900\tref|ERBB2,ref|NM_004448,ens|ENST00000269571\n",
    ],
    ids=["refFlat", "table browser", "BioMart", "Agilent"],
)
def test_genes_are_named_by_their_symbols(tmp_path, text):
    (path := tmp_path / "genes.txt").write_text(text)
    assert pc.read_features(path)["chrom", "start", "end", "name"].rows() == [("chr17", 100, 900, "ERBB2")]


def test_a_segment_without_a_value_does_not_stop_the_analyses(tmp_path):
    rows = "S 1 1 9000 20 0.5\nS 2 1 9000 0 NA\nS 3 1 9000 20 0\n"
    (path := tmp_path / "a.seg").write_text("ID chrom loc.start loc.end num.mark seg.mean\n" + rows)
    with pytest.warns(UserWarning, match="left out 1 segments without a value"):
        segments = pc.read_segments(path)
    assert pc.frequency(segments).track["n_gain"].sum() == 1


def test_ascats_segments_are_not_taken_for_probes(tmp_path):
    (path := tmp_path / "a.txt").write_text("sample chr startpos endpos nMajor nMinor\nA 1 1 9000 2 1\n")
    with pytest.raises(pc.InputError, match="holds segments"):
        pc.read_probes(path)


def test_a_file_so_long_that_it_is_read_in_several_chunks(tmp_path):
    rows = (f"chr1\t{start}\t{start + 5000}\tloss\n" for start in range(0, 200_000_000, 10_000))
    (tmp_path / "long.bed").write_text("".join(rows))
    assert pc.read_segments(tmp_path / "long.bed").height == 20_000
