"""Sample sheets and pedigrees."""

import pytest

import parsicnv as pc
from parsicnv.io import read_pedigree
from parsicnv.io.read.sample_sheet import read_sample_sheet, read_sheet

UNSTATED = dict.fromkeys(("sex", "purity", "ploidy"))
SHEET = "Sample ID;Gender;Tumor purity;Treatment\na;F;0,7;none\nb;;NA;NA\nc;male;Estimate;drug\nd;?;40%;\n"
TRIO = [("kid", "dad", "mum", None), ("dad", None, None, "male"), ("mum", None, None, "female")]


@pytest.fixture
def save(tmp_path):
    def save(text):
        (tmp_path / "file.txt").write_text(text)
        return tmp_path / "file.txt"

    return save


def test_a_sheet_gives_facts_and_leaves_empty_ones_at_their_default(save):
    assert read_sample_sheet(save(SHEET), UNSTATED | {"sex": "male"}) == {
        "sex": {"a": "female", "b": "male", "c": "male", "d": "male"},
        "purity": {"a": 0.7, "b": None, "c": "estimate", "d": 0.4},
        "ploidy": None,
    }
    assert read_sample_sheet(save("sample,purity,site\na,,lung\n"), UNSTATED) == UNSTATED


def test_a_sheet_keeps_any_other_column(save):
    assert read_sheet(save(SHEET))["sample", "Treatment"].rows() == [
        ("a", "none"),
        ("b", None),
        ("c", "drug"),
        ("d", None),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,purity\na,70\n", "'70' cannot be the purity of sample 'a'"),
        ("sample,sex\na,1\n", "'1' cannot be the sex"),
        ("sample,sex\na,F\na,M\n", "'a' has several rows"),
        ("who,sex\na,F\n", "needs the column sample"),
    ],
)
def test_bad_sheets_get_a_message_with_the_cause(save, text, cause):
    with pytest.raises(pc.InputError, match=cause):
        read_sample_sheet(save(text), UNSTATED)


@pytest.mark.parametrize(
    "text",
    [
        "F1\tkid\tdad\tmum\t0\t2\nF1\tdad\t0\t0\t1\t1\nF1\tmum\t0\t0\t2\t1\n",
        "F1 kid dad mum -9 2 A G\n\nF1 dad 0 0 1 1 A A\n# a note\nF1 mum 0 0 2 1 G G\n",
        "F1  kid\tdad mum  other\t2\nF1\tdad\t0\t0\t1\t1\nF1 mum . . 2 1\n",
        "#FID\tIID\tPAT\tMAT\tSEX\tPHENO\nF1\tkid\tdad\tmum\t0\t2\nF1\tdad\t0\t0\t1\t1\nF1\tmum\t0\t0\t2\t1\n",
        "Sex,Child,Father,Mother\n,kid,dad,mum\nM,dad,,\nF,mum,NA,NA\n",
    ],
)
def test_every_pedigree_gives_the_same_trio(save, text):
    assert read_pedigree(save(text)).rows() == TRIO


def test_people_called_child_father_and_mother_are_no_header(save):
    assert read_pedigree(save("F child father mother 1 2\n")).rows() == [
        ("child", "father", "mother", "male")
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("F a b c 1 1\nG a d e 1 1\n", "line 2: 'a' is listed twice"),
        ("F a b c 1 1\nF b 0 0 2 1\n", "'b' is the father of 'a', but is listed as female"),
        ("F a a c 1 1\n", "own parent"),
        ("a b c\n", "has only 3"),
    ],
)
def test_bad_pedigrees_get_a_message_with_the_cause(save, text, cause):
    with pytest.raises(pc.InputError, match=cause):
        read_pedigree(save(text))
