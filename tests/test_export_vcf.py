"""The VCF: its genotypes, its shared records, and the tools that read it."""

import json
import random

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsicnv as pc
from test_export import run

LENGTH = 20_000
COLUMNS = ["sample", "chrom", "start", "end", "state", "log2"]


def profile(sample, *calls, chrom="1"):
    """The calls, each a start, an end and a level, with neutral segments between them."""
    edges = [0, *(edge for start, end, _ in calls for edge in (start, end)), LENGTH]
    rows = [(start, end, "neutral", 0.0) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    rows += [(start, end, "loss" if level < 0 else "gain", level) for start, end, level in calls]
    return pl.DataFrame(
        [(sample, chrom, *row) for row in sorted(rows) if row[0] < row[1]], COLUMNS, orient="row"
    )


def with_intervals(segments, margin):
    start, end = pl.col("start"), pl.col("end")
    return segments.with_columns(
        confidence=0.999,
        start_low=start - margin,
        start_high=start + margin,
        end_low=end - margin,
        end_high=end + margin,
    )


def records(path):
    header, *rows = (line.split("\t") for line in path.read_text().splitlines() if not line.startswith("##"))
    found = [dict(zip(header, row, strict=True)) for row in rows]
    for record in found:
        record |= dict(field.partition("=")[::2] for field in record["INFO"].split(";"))
        for sample in header[9:]:
            record[sample] = dict(zip(record["FORMAT"].split(":"), record[sample].split(":"), strict=False))
    return found


@pytest.fixture
def exported(tmp_path):
    return lambda segments, **options: records(pc.export(segments, tmp_path / "a.vcf", **options)[0])


@pytest.fixture(scope="module")
def genome(tmp_path_factory):
    bases = "".join(random.Random(1).choices("ACGTacgt", k=LENGTH))
    (path := tmp_path_factory.mktemp("genome") / "genome.fa").write_text(f">chr1\n{bases}\n>chr2\nACGT\n")
    return path, bases


def test_genotypes_tell_carriers_from_neutral_and_unknown_samples(exported):
    cohort = [
        profile("one copy", (1000, 3000, -1.0)),
        profile("no copy", (1000, 3000, -5.0)),
        profile("neutral"),
        profile("gained", (1000, 3000, 0.5)),
        profile("longer loss", (500, 9000, -1.0)),
        profile("not measured", chrom="2"),
        profile("calls only", (15_000, 16_000, 0.5)).filter(state="gain"),
    ]
    [loss] = [record for record in exported(pl.concat(cohort)) if record["SVLEN"] == "-2000"]
    assert [loss[part["sample"][0]]["GT"] for part in cohort] == [
        "0/1",
        "1/1",
        "0/0",
        "0/0",
        "./.",
        "./.",
        "0/0",
    ]


def test_calls_share_a_record_if_their_intervals_agree(exported):
    cohort = pl.concat(
        [profile("a", (1000, 5000, -1.0)), profile("b", (1150, 4900, -1.0)), profile("c", (1000, 6000, -1.0))]
    )
    shared, alone = sorted(exported(with_intervals(cohort, 100)), key=lambda record: record["END"])
    assert [shared[name]["GT"] for name in "abc"] == ["0/1", "0/1", "./."]
    assert [shared[key] for key in ("POS", "END", "CIPOS", "CIEND", "QUAL")] == [
        *("1050", "4900", "-150,200", "-100,200", "30.0")
    ]
    assert [alone[key] for key in ("POS", "END", "CIPOS")] == ["1000", "6000", "-100,100"]
    assert len(exported(with_intervals(cohort, 10))) == len(exported(cohort)) == 3


CALLS = st.lists(st.integers(1, 30), min_size=2, max_size=6, unique=True).map(sorted)


@given(st.lists(CALLS, min_size=1, max_size=5), st.integers(0, 250))
def test_each_call_is_in_one_record_that_its_intervals_allow(tmp_path_factory, edges, margin):
    calls = {f"S{at}": list(zip(own[::2], own[1::2], strict=False)) for at, own in enumerate(edges)}
    cohort = [profile(name, *((100 * s, 100 * e, -1.0) for s, e in own)) for name, own in calls.items()]
    path = tmp_path_factory.getbasetemp() / "generated.vcf"
    found = records(pc.export(with_intervals(pl.concat(cohort), margin), path)[0])
    assert [int(record["POS"]) for record in found] == sorted(int(record["POS"]) for record in found)
    for name, own in calls.items():
        lost = {base for start, end in own for base in range(100 * start, 100 * end)}
        places = [(int(record["POS"]), int(record["END"]), record[name]["GT"]) for record in found]
        carried = [place for place in places if place[2] == "0/1"]
        assert len(carried) == len(own)
        for start, end in own:
            assert any(max(abs(s - 100 * start), abs(e - 100 * end)) <= margin for s, e, _ in carried)
        for start, end, genotype in set(places) - set(carried):
            assert genotype == ("./." if 2 * len(lost & set(range(start, end))) >= end - start else "0/0")


@pytest.mark.parametrize(
    ("baseline", "level", "copies", "expected"),
    [
        (2, -1.0, 1, ("<DEL>", "0/1", "1")),
        (2, -1.0, 0, ("<DEL>", "1/1", "0")),
        (2, -0.2, 2, ("<DEL>", "0/1", ".")),
        (2, 0.2, 2, ("<DUP>", "0/1", ".")),
        (4, -1.0, 2, ("<CNV>", "0/1", "2")),
        (4, -2.5, 1, ("<DEL>", "0/1", "1")),
        (4, 0.3, 5, ("<DUP>", "0/1", "5")),
    ],
)
def test_no_allele_contradicts_its_copy_number(exported, baseline, level, copies, expected):
    segments = profile("S", (1000, 3000, level)).with_columns(
        copy_number=pl.Series([baseline, copies, baseline])
    )
    [record] = exported(segments)
    assert (record["ALT"], record["S"]["GT"], record["S"]["CN"]) == expected


def test_alleles_are_carried_also_where_the_copy_number_is_neutral(exported):
    segments = profile("S", (1000, 3000, -0.4)).with_columns(
        copy_number=pl.Series([2, 1, 2]),
        minor_copy_number=pl.Series([1, 0, 0]),
        loh=pl.Series([False, True, True]),
        cell_fraction=pl.Series([None, 0.5, None]),
        baf=pl.Series([0.5, 0.33, 0.05]),
    )
    loss, copy_neutral = exported(segments)
    assert [loss["S"][key] for key in ("CN", "MCN", "LOH", "CF", "BAF")] == ["1", "0", "1", "0.5", "0.33"]
    assert [copy_neutral["S"][key] for key in ("CN", "MCN", "LOH", "CF", "BAF")] == [
        "2",
        "0",
        "1",
        ".",
        "0.05",
    ]
    assert [copy_neutral[key] for key in ("ALT", "POS", "END")] == ["<CNV>", "3000", str(LENGTH)]


def test_a_fasta_gives_names_lengths_and_bases(exported, genome, tmp_path):
    path, bases = genome
    padded = profile("S", (0, 700, 0.5), (1000, LENGTH + 500, -1.0))
    with pytest.warns(UserWarning, match="1 segments are cut"):
        found = exported(padded, fasta=path)
    assert [[record[key] for key in ("#CHROM", "REF", "END")] for record in found] == [
        ["chr1", bases[0].upper(), "700"],
        ["chr1", bases[999].upper(), str(LENGTH)],
    ]
    assert f"##contig=<ID=chr1,length={LENGTH}>\n" in (tmp_path / "a.vcf").read_text()
    with pytest.raises(pc.InputError, match=r"2 ends at 4 .* different genome builds"):
        exported(profile("S", (1000, 3000, 0.5), chrom="2"), fasta=path)
    with pytest.raises(pc.InputError, match="none of the chromosomes 7"):
        exported(profile("S", chrom="7"), fasta=path)


def test_lengths_come_from_gatks_header(cli, tmp_path):
    (path := tmp_path / "a.seg").write_text(
        "@SQ\tSN:1\tLN:5000\nCONTIG\tSTART\tEND\tNUM_POINTS_COPY_RATIO\tMEAN_LOG2_COPY_RATIO\n1\t1\t900\t9\t-1.0\n"
    )
    cli("export", path, "-o", tmp_path / "a.vcf")
    assert "##contig=<ID=1,length=5000>" in (tmp_path / "a.vcf").read_text()


def test_bcftools_normalises_and_truvari_compares_the_vcf(genome, tmp_path):
    cohort = pl.concat([profile("a", (0, 900, 0.5), (4000, 9000, -1.0)), profile("b", (4050, 9000, -4.0))])
    [path] = pc.export(with_intervals(cohort, 100), tmp_path / "a.vcf.gz", fasta=genome[0])
    normalised = run("bcftools", "norm", "-f", genome[0], path, quiet=False)
    assert sum(not row[0].startswith("#") for row in normalised) == 2
    run("bcftools", "index", "-t", path)
    run("truvari", "bench", "-b", path, "-c", path, "-f", genome[0], "-o", tmp_path / "bench", quiet=False)
    summary = json.loads((tmp_path / "bench" / "summary.json").read_text())
    assert (summary["TP-base"], summary["FP"], summary["FN"]) == (2, 0, 0)
