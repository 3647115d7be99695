"""Plain tables, as people really save them."""

import argparse
import contextlib
import math
import re
import warnings
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.cli.reading import add_reading_options, reading_options
from parsicnv.io import read_input
from parsicnv.io.table import source

FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("*.*"))

CLEAN = pl.DataFrame(
    [
        ("007", "X" if at > 250 else str(at // 100 + 1), 100_000 * at, 100_000 * at + 60, math.sin(at))
        for at in range(300)
    ],
    ["sample", "chrom", "start", "end", "log2"],
    orient="row",
).with_columns(pl.when(pl.int_range(pl.len()) % 140 != 130).then(pl.col("log2").round(4)))
TEXT = CLEAN.write_csv()
HEADER, BODY = TEXT.split("\n", 1)
SEMICOLONS = TEXT.replace(",", ";").replace(".", ",")


def with_starts(style, **options):
    return CLEAN.with_columns(start=pl.Series([style(start) for start in CLEAN["start"]])).write_csv(
        **options
    )


SAVED = {
    "tabs": TEXT.replace(",", "\t"),
    "spaces": TEXT.replace(",\n", ",NA\n").replace(",", " "),
    "aligned": re.sub("(?m)^", "  ", TEXT.replace(",\n", ",NA\n").replace(",", "   ")),
    "semicolons and decimal commas": SEMICOLONS,
    "quoted decimal commas": CLEAN.write_csv(decimal_comma=True),
    "byte-order mark": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "title": 'Arrays, second "batch,,,,\n,,,,\nSample,007\n' + TEXT,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + TEXT.replace("\n", "\n\n,,,,\n  \n"),
    "comments": f"# made by, a script\n#{TEXT}# the end, at last, really\n",
    "header in other words": " Sample ID ,CHROMOSOME,Start (bp),Stop,Log2 Ratio\n" + BODY,
    "quoted fields": CLEAN.write_csv(quote_style="always"),
    "padded fields": TEXT.replace(",", " , "),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "row names": HEADER + "\n" + "".join(f"{at},{line}\n" for at, line in enumerate(BODY.splitlines())),
    "further columns": CLEAN.with_columns(truth=pl.lit("gain"), level=0.58).write_csv(),
    "exponents": with_starts(lambda start: f"{start:.4e}"),
    "one exponent far down": TEXT.replace(",12000000,", ",1.2e+07,"),
    "midpoints": with_starts(lambda start: f"{start}.5"),
    "thousands commas": with_starts(lambda start: f"{start:,}"),
    "thousands points": with_starts(lambda start: f"{start:,}".replace(",", "."), separator=";"),
    "minus signs": TEXT.replace("-", "\N{MINUS SIGN}"),
    "chromosomes as floats": re.sub(r"007,(\d),", r"007,\1.0,", TEXT),
    "a second spelling": TEXT.replace(",1,500000,", ",chr1,500000,"),
    "several words for missing": TEXT.replace(",\n", ",null\n", 1).replace(",\n", ",#DIV/0!\n"),
    "row of totals": TEXT + "Total,450,4485000000,4485018000,0.5\n",
    **{
        f"missing as {word}": CLEAN.write_csv(null_value=word)
        for word in ("NA", "NaN", "nan", "null", "NULL", "#N/A", "n/a", ".", "Inf")
    },
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return pc.read_probes(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("how", SAVED)
def test_a_table_gives_the_clean_files_probes(read, how):
    assert_frame_equal(read(SAVED[how]), CLEAN, check_exact=True)


def test_parquet(tmp_path):
    CLEAN.with_columns(
        pl.col("chrom").cast(pl.Categorical), pl.col("start").cast(pl.UInt32), state=1
    ).write_parquet(tmp_path / "a[1].parquet")
    assert_frame_equal(pc.read_probes(tmp_path / "a[1].parquet"), CLEAN)


def test_a_workbook_gives_its_only_table_or_asks_which(tmp_path):
    def workbook(*sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            book.add_worksheet("Notes").write(0, 0, "Read me")
            for name in sheets:
                sheet = book.add_worksheet(name)
                for at, row in enumerate([["A title"], [], CLEAN.columns, *CLEAN.rows()]):
                    sheet.write_row(at + 1, 1, row)
        return tmp_path / "book.xlsx"

    assert_frame_equal(pc.read_probes(workbook("A")), CLEAN)
    with pytest.raises(pc.InputError, match="A, B; choose one with --sheet"):
        pc.read_probes(workbook("A", "B"))
    assert_frame_equal(pc.read_probes(workbook("A", "B"), sheet="B"), CLEAN)


def test_a_wide_table_takes_only_samples_as_samples(read):
    row = pl.int_range(pl.len())
    wide = CLEAN.select(
        "chrom",
        "start",
        "end",
        patient="log2",
        running=row,
        band=pl.lit("p1"),
        remark=pl.when(row == 200).then(pl.lit("check")),
        tumour_BAF=0.5,
        GC=0.41,
        late=pl.when(row > 200).then("log2"),
    )
    with pytest.warns(UserWarning, match="not taken as samples: running"):
        probes = read(wide.write_csv())
    assert probes["sample"].unique(maintain_order=True).to_list() == ["patient", "late"]
    assert probes["log2"].to_list() == [*wide["patient"], *wide["late"]]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_stray_quote_loses_no_rows(read, separator):
    strays = {100: '"cut short'} | ({200: '"cut too'} if separator == "\t" else {})
    genes = pl.Series([strays.get(at, "ABC") for at in range(CLEAN.height)])
    probes = read(CLEAN.with_columns(gene=genes).write_csv(separator=separator, quote_style="never"))
    assert_frame_equal(probes, CLEAN.with_columns(gene=genes))


def test_a_quoted_field_far_down_a_tab_separated_file(read):
    named = CLEAN.with_columns(sample=pl.Series(["NA"] * 299 + ['a "b"']))
    assert_frame_equal(read(named.write_csv(separator="\t")), named)


def test_losing_most_rows_is_not_silent(read):
    merged_cells = CLEAN.with_columns(pl.when(pl.col("chrom").is_first_distinct()).then("chrom"))
    with pytest.warns(UserWarning, match="most rows are left out: 296"):
        read(merged_cells.write_csv())


def test_names_that_look_like_missing_values_or_totals_stay(read):
    named = CLEAN.with_columns(sample=pl.Series(["NA"] * 200 + ["null"] * 99 + ["Total"]))
    assert_frame_equal(read(named.write_csv(null_value="#N/A")), named)


def values(change):
    return CLEAN.with_columns(change(pl.col("log2") / 4).alias("log2")).write_csv()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the table is empty"),
        (HEADER, "a header and no rows"),
        (CLEAN.drop("chrom").write_csv(), "no chromosome column; the columns are: sample, start, end, log2"),
        (CLEAN.drop("start").write_csv(), "no start or position column"),
        (CLEAN.drop("log2").write_csv(), "no column of log-ratios"),
        (CLEAN.with_columns(log2=None).write_csv(), "all values are missing in log2"),
        ("A title\n\n" + TEXT + "\n007,1,5,6,0.1x\n", "line 305, column log2: '0.1x' is not a number"),
        (TEXT + "007,1,five,6,0.1\n", "line 302, column start: 'five'"),
        (TEXT + '007,1,5,6,"', "cut off"),
        (TEXT + TEXT, "line 302, column start: 'start'"),
        (TEXT + "007,1,5,6,0,1\n", "line 302 has more fields"),
        ("chrom,pos,log2\n1,100,0,5\n2,200,-0,5\n", "line 2 has more fields"),
        (TEXT + "007,1,-5,6,0.1\n", "line 302, column start: the position is negative"),
        (TEXT + "007,1,9,6,0.1\n", "line 302, column end: the end lies before"),
        (TEXT + ",1,5,6,0.1\n", "line 302, column sample"),
        (values(lambda x: 2**x), "--scale linear"),
        (values(lambda x: 2 * 2**x), "--scale copies"),
        (values(lambda x: (500 * 2**x).cast(int)), "read counts or intensities"),
        (values(lambda x: x + 0.5), "allele frequencies"),
        ("chrom,pos,log2\n1,1.234,0.5\n1,2.57,-0.5\n", "--position-unit"),
        ("chrom;pos;log2\n1;1,234;0,5\n1;2,571;-0,5\n", "--position-unit"),
        ("chrom,pos,a,a\n1,1,0.5,0.1\n", "several columns are called a"),
        ("chrom,pos,log2,log2\n1,1,0.5,0.1\n", "several columns are called log2"),
        ("sample,chrom,pos,raw,fitted\na,1,1,0.5,0.1\n", "any of raw, fitted"),
        ("who,chrom,pos,log2\na,1,1,0.5\na,1,2,0.1\nb,1,1,0.2\nb,1,2,0.3\n", "--column sample=who"),
        ("p1\t1\t100\t0.5\np2\t1\t200\t0.1\n", "no header"),
        ("chr1\t0\t5\t0.5\ntrack name=b\nchr1\t0\t5\t0.1\n", "line 2 starts a second track"),
        (TEXT.encode("utf-16-le"), "binary file"),
        (TEXT.replace("007", "Zoë").encode("latin-1"), "not UTF-8"),
        (b"\x1f\x8b\x08\x00", "cannot be read"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_bad_tables_get_a_message_with_the_cause(read, text, cause):
    with pytest.raises(pc.InputError, match=rf"table\.txt: .*{cause}"):
        read(text)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", ("a", "23", 4, 5, 4.0)),
        ("--scale linear", ("a", "23", 4, 5, 2.0)),
        ("--scale copies --dye-swap", ("a", "23", 4, 5, -1.0)),
        ("--scale ln", ("a", "23", 4, 5, 4 / math.log(2))),
        ("--position-unit kb", ("a", "23", 5000, 5001, 4.0)),
        ("--no-one-based --rename-chrom 23=X --sample-name S", ("S", "X", 5, 6, 4.0)),
        ("--column value=b", ("b", "23", 4, 5, 0.5)),
        ("--column ignore=a", ("b", "23", 4, 5, 0.5)),
        ("--column position=5 --column value=a", ("a", "23", 69, 70, 4.0)),
        ("--format gatk", ("a", "23", 4, 5, 4.0)),
    ],
)
def test_flags_override_what_was_understood(tmp_path, flags, expected):
    (path := tmp_path / "t.csv").write_text("chrom,pos,a,b,index\n23,5,4.0,0.5,70\n")
    add_reading_options(parser := argparse.ArgumentParser())
    arguments = flags.split() + (["--column", "value=a"] if "--sample-name" in flags else [])
    probes = read_input(path, reading_options(parser.parse_args(arguments))).probes
    assert probes.row(0) == pytest.approx(expected)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", len(TEXT) - 1)
    with pytest.raises(pc.InputError, match="larger than the limit"):
        read(TEXT)


def test_small_tables_stay_text(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("My samples\nSample ; Sex\n007; NA\n;\nb;\n")
    assert pc.read_table(path).to_dict(as_series=False) == {"Sample": ["007", "b"], "Sex": ["NA", None]}


def only_frames_or_input_errors(path):
    def as_map(path):
        return pc.read_probes(FIXTURES[0].with_name("FinalReport.txt"), probe_map=path)

    for reader in (pc.read_probes, as_map, pc.read_segments, pc.read_features, pc.read_table):
        with contextlib.suppress(pc.InputError), warnings.catch_warnings(action="ignore"):
            frame = reader(path)
            if reader is not pc.read_table:
                assert not frame["chrom"].has_nulls()
                assert ((frame["start"] >= 0) & (frame["end"] > frame["start"])).all(ignore_nulls=False)
            if reader is pc.read_probes:
                assert frame["log2"].is_finite().all()
                assert not frame["sample"].has_nulls()


PIECES = st.sampled_from(
    [
        *'\t\n\r,; "#!^*-.0',
        "",
        "NA",
        "1e308",
        "9" * 19,
        "-1",
        "0.5",
        "7",
        "é",
        "inf",
        "chr1:5-9",
        "chr1:0-" + "9" * 30,
    ]
) | st.sampled_from(["chrom", "start", "end", "pos", "log2", "sample", "kb", "state", "weight", "ID_REF"])


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("generated")


@settings(max_examples=200)
@given(st.sampled_from(FIXTURES), st.lists(st.tuples(st.integers(0, 999), PIECES), min_size=1, max_size=4))
def test_damaged_files_give_a_frame_or_an_input_error(scratch, fixture, damage):
    parts = re.split(r"([\t,\n])", fixture.read_text())
    for at, piece in damage:
        parts[at % len(parts)] = piece
    (scratch / fixture.name).write_text("".join(parts))
    only_frames_or_input_errors(scratch / fixture.name)


@settings(max_examples=150)
@given(
    st.sampled_from(
        ["", "chrom,pos,log2\n", "sample,chrom,start,end,log2\n", "region,a,b\n", "chr,kb,ratio\n"]
    ),
    st.lists(st.lists(PIECES, min_size=1, max_size=6).map(",".join), max_size=5).map("\n".join),
)
def test_any_text_gives_a_frame_or_an_input_error(scratch, header, body):
    (scratch / "any.txt").write_text(header + body)
    only_frames_or_input_errors(scratch / "any.txt")


@given(st.sampled_from([b"", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"]), st.binary())
def test_any_bytes_give_a_frame_or_an_input_error(scratch, magic, rest):
    (scratch / "any.bin").write_bytes(magic + rest)
    only_frames_or_input_errors(scratch / "any.bin")
