import gzip

import pytest

import parsicnv as pc

GAF = "!gaf-version: 2.2\n!\n" + "".join(
    f"TAIR\t{gene}\t{symbol}\t{qualifier}\t{term}\tPMID:1\tIDA\t\tF\t"
    f"5' \"end\t{synonyms}\tprotein\ttaxon:3702\t20200101\tTAIR\t\t\n"
    for gene, symbol, qualifier, term, synonyms in [
        ("locus:1", "NAC1", "enables", "GO:0000001", "AT1G01010|T25"),
        ("locus:1", "NAC1", "enables", "GO:0000001", "AT1G01010|T25"),
        ("locus:1", "NAC1", "NOT|enables", "GO:0000002", "AT1G01010|T25"),
        ("locus:2", "ARV1", "", "GO:0000002", ""),
    ]
)


def test_gaf(tmp_path):
    path = tmp_path / "tair.gaf.gz"
    path.write_bytes(gzip.compress(GAF.encode()))
    assert pc.read_terms(path).rows() == [
        ("locus:1", "GO:0000001", ["NAC1", "AT1G01010", "T25"]),
        ("locus:2", "GO:0000002", ["ARV1"]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "gene\tterm\nA\tGO:0000001\nA\tGO:0000002\nB\tGO:0000002\nC\t\n",
        "A\tGO:0000001\nA\tGO:0000002\nB\tGO:0000002\n",
        "GO:0000001,A,x,\nGO:0000002,A,y,\nGO:0000002,B,y,\n",
        "A\tGO:0000001, GO:0000002\nB\tGO:0000002\n",
        "\ufeffTerms\r\n\r\nGO ID;Aspect;Gene ID\r\nGO:0000001;F; A\r\nGO:0000002;P;A\r\nGO:0000002;P;B\r\n",
    ],
)
def test_tables(tmp_path, text):
    (path := tmp_path / "terms.txt").write_bytes(text.encode())
    assert pc.read_terms(path).rows() == [("A", "GO:0000001"), ("A", "GO:0000002"), ("B", "GO:0000002")]


def test_names_come_before_ids(tmp_path):
    (path := tmp_path / "terms.csv").write_text('gene,go_id,term\nA,GO:1,"binding, of DNA"\nB,GO:2,\n')
    assert pc.read_terms(path).rows() == [("A", "binding, of DNA", "GO:1"), ("B", "GO:2", "GO:2")]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "empty"), ("gene\tterm\n", "no row has both"), ("a\tb\tc\nA\tx\ty\n", "the columns are: a, b, c")],
)
def test_other_files_are_refused(tmp_path, text, message):
    (path := tmp_path / "terms.tsv").write_text(text)
    with pytest.raises(pc.InputError, match=f"terms.tsv: .*{message}"):
        pc.read_terms(path)
