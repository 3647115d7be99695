"""Real files, against what a few lines of plain Python find in them."""

import csv
import gzip
import math
import re

import pytest

import parsicnv as pc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def lines(path, separator="\t"):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return [row for row in csv.reader(file, delimiter=separator) if row and row[0][:1] not in ("#", "@")]


def records(path, first="", separator="\t"):
    rows = lines(path, separator)
    top = next(at for at, row in enumerate(rows) if row[0].startswith(first))
    return [dict(zip(rows[top], row, strict=True)) for row in rows[top + 1 :]]


def number(text):
    return None if text in ("NA", "NaN", "") else float(text)


def log2(ratio):
    return math.log2(ratio) if ratio > 0 else -10


def point(chrom, position, value):
    return chrom, int(position) - 1, int(position), number(value)


def agilent(path):
    for row in records(path, "FEATURES"):
        if row["ControlType"] == "0" and row["SystematicName"] != "unmapped":
            is_flagged = any(
                row[c + flag] == "1" for c in "gr" for flag in ("IsSaturated", "IsFeatNonUnifOL")
            )
            chrom, start, end = re.split("[:-]", row["SystematicName"])
            yield (
                chrom,
                int(start) - 1,
                int(end),
                None if is_flagged else math.log2(10 ** float(row["LogRatio"])),
            )


def affymetrix(path):
    for row in records(path):
        chrom = {"24": "X", "25": "Y"}.get(row["Chromosome"], row["Chromosome"])
        yield point(chrom, row["Position"], row["Log2Ratio"])


def bedgraph(path):
    return [(row[0], int(row[1]), int(row[2]), float(row[3])) for row in lines(path) if len(row) == 4]


def cnvkit(path):
    return [(row[0], int(row[1]), int(row[2]), float(row[4])) for row in lines(path)[1:]]


def freec(path):
    last = {row[0]: row[1] for row in lines(path)}
    for chrom, start, ratio, *_ in lines(path)[1:]:
        yield (
            chrom,
            int(start) - 1,
            int(start) + 999 * (start != last[chrom]),
            None if ratio == "-1" else log2(float(ratio)),
        )


def gatk(path):
    header, *rows = lines(path)
    for chrom, start, end, value in rows:
        yield (
            chrom,
            int(start) - 1,
            int(end),
            log2(float(value) / 2) if "LINEAR" in header[3] else number(value),
        )


def igv(path):
    rows = lines(path)[1:]
    return [(r[1], int(r[2]), int(r[2]) + 1, log2(float(r[at]) / 2)) for at in range(3, 7) for r in rows]


def penncnv(path):
    return [point(row[1], row[2], row[4]) for row in lines(path)[1:]]


def final_report(path):
    places = {row[2]: row[:2] for row in lines(path.with_name("SNP_info.csv"), ",")}
    return [point(*places[row["SNP Name"]], row["Log R Ratio"]) for row in records(path, "SNP Name", ",")]


def wilting(path):
    rows = lines(path)[1:]
    return [(row[1], int(row[2]), int(row[3]), number(row[at])) for at in range(4, 9) for row in rows]


def horlings(path):
    rows = lines(path)[1:]
    return [point(row[1], int(float(row[3])), row[at]) for at in range(5, len(rows[0])) for row in rows]


def acgh(path):
    clones = lines(path.with_name("aCGH_clones.info.txt"))[1:]
    places = {row[1]: (row[3].strip(), 1000 * int(row[4]), 1000 * int(row[4]) + 1) for row in clones}
    return [(*places[row[0]], number(row[at].strip())) for at in (1, 2) for row in lines(path)[1:]]


def assert_same(found, expected):
    expected = list(expected)
    assert [row[:-1] for row in found] == [row[:-1] for row in expected]
    assert [row[-1] for row in found] == pytest.approx([row[-1] for row in expected])


@pytest.mark.parametrize(
    ("name", "by_hand", "probe_map"),
    [
        ("affymetrix/cytoscan.cnchp.txt", affymetrix, None),
        ("affymetrix/oncoscan.tsv", affymetrix, None),
        ("agilent/fe10_cgh_180k_hg19_R_quoted.txt", agilent, None),
        ("agilent/fe9_cgh_44k_hg18.txt", agilent, None),
        ("bedgraph/test.bedgraph", bedgraph, None),
        ("bedgraph/wholeGenomeTest.bedgraph", bedgraph, None),
        ("cnvkit/amplicon.cnr", cnvkit, None),
        ("cnvkit/p2-20_1.cnr", cnvkit, None),
        ("freec/sample.bam_ratio.txt", freec, None),
        ("gatk/gcnv_linear_copy_ratio.tsv", gatk, None),
        ("gatk/plotting-copy-ratios.denoisedCR.tsv", gatk, None),
        ("igv/HindForGISTIC.hg16.cn", igv, None),
        ("illumina/penncnv_offspring.txt", penncnv, None),
        ("illumina/FinalReport1664.txt", final_report, "SNP_info.csv"),
        ("wide/Wilting.txt", wilting, None),
        ("wide/horlings.txt", horlings, None),
        ("wide/aCGH_log2.ratios.txt", acgh, "aCGH_clones.info.txt"),
    ],
)
def test_probes(reference_data, name, by_hand, probe_map):
    path = reference_data / "formats" / name
    probes = pc.read_probes(path, probe_map=probe_map and path.with_name(probe_map))
    assert_same(probes.select("chrom", "start", "end", "log2").rows(), by_hand(path))


@pytest.mark.parametrize(
    ("name", "skip", "columns", "first_base", "to_log2"),
    [
        ("seg/DNACopy_output.seg", 1, (1, 2, 3, 5), 1, float),
        ("seg/acgh-log10.seg", 1, (1, 2, 3, 5), 1, lambda value: math.log2(10**value)),
        ("seg/cbioportal_valid.seg", 1, (1, 2, 3, 5), 0, float),
        ("seg/gistic_segmentationfile.txt", 0, (1, 2, 3, 5), 1, float),
        ("seg/igv_canFam2.seg", 1, (1, 2, 3, 5), 1, lambda copies: log2(copies / 2)),
        ("gatk/modelFinal.seg.gz", 1, (0, 1, 2, 6), 1, float),
        ("cnvkit/amplicon.cns", 1, (0, 1, 2, 4), 0, float),
        ("cnvkit/cl_seq.cns", 1, (0, 1, 2, 4), 0, float),
        ("cnvkit/p2-9_2.call.cns", 1, (0, 1, 2, 4), 0, float),
        ("cnvkit/tr95t.segmetrics.cns", 1, (0, 1, 2, 4), 0, float),
    ],
)
def test_segments(reference_data, name, skip, columns, first_base, to_log2):
    path = reference_data / "formats" / name
    rows = ([row[at] for at in columns] for row in lines(path)[skip:])
    expected = [
        (chrom, int(start) - first_base, int(end), to_log2(float(value)))
        for chrom, start, end, value in rows
        if int(end) >= int(start)
    ]
    assert_same(pc.read_segments(path).select("chrom", "start", "end", "log2").rows(), expected)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("geo/GPL4133_expression_head.txt", "GEO platform"),
        ("geo/GSE99709_series_matrix.txt.gz", "table is empty"),
        ("geo/GSM804_acgh_old_soft.txt", "no positions.*GPL28"),
        ("geo/soft_ex_family_two_colour.txt", "platform.*no chromosome column"),
        ("hmmcopy/GRCh37_centromeres.txt", "no column of log-ratios"),
        ("igv/recombRate.igv.txt", "hardly ever negative"),
        ("illumina/GENEVA_1M_HapMap_5.csv", "--probe-map"),
        ("illumina/SNP_info.csv", "whole numbers"),
        ("nimblegen/hg17_wg_cgh_532.pair", "one channel"),
        ("seg/gistic_markersfile.txt", "places of markers"),
        ("wide/aCGH_clones.info.txt", "no column of log-ratios"),
    ],
)
def test_the_rest_are_refused(reference_data, name, cause):
    with pytest.raises(pc.InputError, match=cause):
        pc.read_probes(reference_data / "formats" / name)


def test_a_geo_sample_with_a_geo_platform(reference_data):
    geo = reference_data / "formats" / "geo"
    probes = pc.read_probes(geo / "GSM804_acgh_old_soft.txt", probe_map=geo / "GPL4133_expression_head.txt")
    assert probes.row(-1) == ("GSM804", "chr1", 152822084, 152822144, 0.108454, "13")


@pytest.mark.parametrize(
    ("name", "skip", "start", "first_base"),
    [
        ("GRCh37_BRAF.gff.gz", 0, 3, 1),
        ("TAIR10_genes.gff3.gz", 0, 3, 1),
        ("TAIR10_Transposable_Elements.txt.gz", 1, 2, 1),
        ("cytoBand.hg38.txt", 0, 1, 0),
        ("genes.hg19.bed.gz", 0, 1, 0),
    ],
)
def test_features(reference_data, name, skip, start, first_base):
    path = reference_data / "annotation" / name
    expected = [(int(row[start]) - first_base, int(row[start + 1])) for row in lines(path)[skip:]]
    assert pc.read_features(path).select("start", "end").rows() == expected
