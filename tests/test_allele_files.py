"""Reading allele fractions and counts."""

import gzip

import numpy as np
import polars as pl
import pytest

import parsicnv as pc
from parsicnv.io.read.alleles import is_allele_file

COUNTS = ["ref_count", "alt_count"]
ASCAT = "\tchrs\tpos\tS1\tS2\nrs1\t1\t101\t0.5\t1\nrs2\t1\t201\tNA\t0.25\nrs3\tX\t51\t0.02\t0.75\n"
GATK = (
    "@HD\tVN:1.6\n@RG\tID:x\tSM:T7\nCONTIG\tPOSITION\tREF_COUNT\tALT_COUNT\tREF_NUCLEOTIDE\tALT_NUCLEOTIDE\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="s1.txt"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return tmp_path / name

    return save


def vcf(samples, records, header=""):
    """Each record is its REF, ALT, FORMAT and samples, and lies 100 bases after the last."""
    lines = ["\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *samples])]
    for number, record in enumerate(records, 1):
        ref, alt, *rest = record.split()
        lines.append("\t".join(["chr1", str(100 * number + 1), ".", ref, alt, ".", "PASS", "DP=9", *rest]))
    return f"##fileformat=VCFv4.2\n{header}" + "\n".join(lines) + "\n"


def sequenced(*fractions):
    """Records for samples with these true fractions."""
    alt = np.random.default_rng(0).binomial(60, np.transpose(fractions))
    return ["A G AD " + " ".join(f"{60 - count},{count}" for count in site) for site in alt]


def genotypes(seed):
    return np.random.default_rng(seed).binomial(1, 0.5, (2, 600))


def table(**columns):
    size = len(next(iter(columns.values())))
    return pl.DataFrame({"chrom": "1", "position": np.arange(size) + 1, **columns}).write_csv()


def test_a_vcf_gives_the_depths_of_single_nucleotide_variants(saved):
    records = [
        "A G GT:AD:DP 0/1:10,12:22",
        "AT A GT:AD 0/1:5,5",
        "c t,<NON_REF> GT:DP:AD 0/1:9:4,5,0",
        "A <NON_REF> GT:AD 0/0:30,0",
        "A G GT:AD ./.",
        "A G GT:AD ./.:.,.",
        "A G GT:AD ./.:0,0",
        "A G GT 0/1",
        "G A GT:RD:AD 0/1:7:8",
        "G A,T GT:RO:AO 0/1:1:2,3",
    ]
    path = saved(vcf(["NA1"], records), "a.vcf.gz")
    alleles = pc.read_alleles(path)
    assert alleles.columns == ["sample", "chrom", "start", "end", *COUNTS]
    assert alleles.row(0)[:4] == ("NA1", "chr1", 100, 101)
    assert alleles["start", *COUNTS].rows() == [(100, 10, 12), (300, 4, 5), (900, 7, 8), (1000, 1, 2)]
    assert is_allele_file(path)


def test_a_vcf_of_an_array_gives_fractions(saved):
    alleles = pc.read_alleles(saved(vcf(["a", "b"], ["A G GT:BAF:LRR 0/1:0.48:0.1 1/1:1:-0.2"])))
    assert alleles["sample", "baf"].rows() == [("a", 0.48), ("b", 1.0)]


@pytest.mark.parametrize(
    ("names", "header", "options"),
    [
        (["NORMAL", "TUMOR"], "", {}),
        (["P1_N", "P1_T"], "", {}),
        (["P1", "P1-tumour"], "", {}),
        (["a", "b"], "##normal_sample=a\n##tumor_sample=b\n", {}),
        (["a", "b"], "##tumor_sample=b\n", {}),
        (["a", "b"], "##PEDIGREE=<ID=b,Original=a>\n", {}),
        (["a", "b"], "##normal_sample=b\n", {"normal": "a"}),
        (["a", "b"], "", {"tumour": "b"}),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_the_normal_is_known_by_its_name(saved, names, header, options, step):
    record = "A G AD " + " ".join(["10,11", "12,13"][::step])
    alleles = pc.read_alleles(saved(vcf(names[::step], [record], header)), **options)
    assert alleles.drop("chrom", "start", "end").rows() == [(names[1], 12, 13, 10, 11)]
    assert alleles.columns[-2:] == ["normal_ref_count", "normal_alt_count"]


@pytest.mark.parametrize("step", [1, -1])
def test_the_normal_is_known_by_its_alleles(saved, step):
    first, second = genotypes(1)
    normal = (first + second) / 2
    tumour = np.where(np.arange(600) < 150, 0.8 * first + 0.2 * second, normal)
    alleles = pc.read_alleles(saved(vcf(["t", "x"][::step], sequenced(*[tumour, normal][::step]))))
    assert alleles["sample"].unique().to_list() == ["t"]
    assert "normal_ref_count" in alleles.columns


def test_a_parent_is_not_taken_for_a_normal(saved):
    parent, other = genotypes(1), genotypes(2)
    alleles = pc.read_alleles(saved(vcf(["a", "b"], sequenced(parent.mean(0), (parent[0] + other[0]) / 2))))
    assert alleles["sample"].unique(maintain_order=True).to_list() == ["a", "b"]
    assert alleles.columns[4:] == COUNTS


def test_a_pair_that_cannot_be_told_apart_needs_a_name(saved):
    path = saved(vcf(["a", "b"], sequenced(*[genotypes(1).mean(0)] * 2)))
    with pytest.raises(pc.InputError, match=r"name the normal.* --normal NAME"):
        pc.read_alleles(path)
    with pytest.raises(pc.InputError, match=r"the normal c is neither a file nor .*: a, b"):
        pc.read_alleles(path, normal="c")
    with pytest.raises(pc.InputError, match="no tumour sample c, only a, b"):
        pc.read_alleles(path, tumour="c")


def test_several_tumours_share_their_normal(saved):
    path = saved(vcf(["a", "b", "c"], ["A G AD 1,2 3,4 5,6"], "##normal_sample=b\n"))
    assert pc.read_alleles(path)["sample", "alt_count", "normal_alt_count"].rows() == [
        ("a", 2, 4),
        ("c", 6, 4),
    ]
    assert pc.read_alleles(path, tumour="c")["sample", "alt_count", "normal_alt_count"].rows() == [
        ("c", 6, 4)
    ]


def test_ascat_tables_pair_by_column_and_position(saved):
    germline = saved(
        '"Chr"\t"Position"\t"N1"\t"N2"\n"rs3"\t"chrX"\t51\t0.1\t0.2\n"rs1"\t"chr1"\t101\t0.3\t0.4\n', "n.txt"
    )
    assert pc.read_alleles(saved(ASCAT), normal=germline).drop("end").rows() == [
        ("S1", "1", 100, 0.5, 0.3),
        ("S1", "X", 50, 0.02, 0.1),
        ("S2", "1", 100, 1.0, 0.4),
        ("S2", "1", 200, 0.25, None),
        ("S2", "X", 50, 0.75, 0.2),
    ]


def test_gatk_counts_carry_their_name_and_take_a_normal(saved):
    tumour = saved(GATK + "chr1\t101\t30\t10\tA\tG\nchr1\t201\t0\t0\tC\tN\n")
    normal = saved(GATK.replace("T7", "N7") + "chr1\t101\t21\t22\tA\tG\n", "n.tsv")
    assert pc.read_alleles(tumour, normal=normal).rows() == [("T7", "chr1", 100, 101, 30, 10, 21, 22)]
    assert is_allele_file(tumour)
    assert not is_allele_file(saved(ASCAT))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("chrom,start,end,baf,normal_baf\n1,5,6,0.25,0.5\n", [("s1", "1", 5, 6, 0.25, 0.5)]),
        ("Sample;Chr;Pos;VAF\na;1;6;0,25\nb;1;6;0,5\n", [("a", "1", 5, 6, 0.25), ("b", "1", 5, 6, 0.5)]),
        ("chr;pos;ref_count;alt_count\n1;6;2,000;7\n", [("s1", "1", 5, 6, 2000, 7)]),
        ("chrom,pos,baf\n1,6,25%\n1,7,1 %\n", [("s1", "1", 5, 6, 0.25), ("s1", "1", 6, 7, 0.01)]),
        ("Chromosome,Position,File1R,File1A,File2R,File2A\n1,6,1,2,3,4\n", [("s1", "1", 5, 6, 3, 4, 1, 2)]),
        ("Name,Chr,Position,a.GType,a.B Allele Freq\nrs1,1,6,AB,0.5\n", [("a", "1", 5, 6, 0.5)]),
        (
            "Name,Chr,Position,a.Log R Ratio,a.B Allele Freq\nrs1,1,6,-0.1,0.5\nrs2,0,0,0.1,1\n",
            [("a", "1", 5, 6, 0.5)],
        ),
    ],
)
def test_plain_columns_and_array_files(saved, text, expected):
    assert pc.read_alleles(saved(text)).rows() == expected


@pytest.mark.parametrize("scale", [1, 100])
def test_percentages_become_fractions(saved, scale):
    fractions = np.random.default_rng(0).normal(genotypes(0).mean(0), 0.03)
    assert pc.read_alleles(saved(table(baf=scale * fractions)))["baf"].to_numpy() == pytest.approx(fractions)


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).normal(0, 0.08, 500),
        np.random.default_rng(0).poisson(30, 500),
        np.random.default_rng(0).poisson(50, 500),
        np.random.default_rng(0).lognormal(5, 1, 500),
        genotypes(0).sum(0),
        genotypes(0)[0],
    ],
    ids=["log-ratios", "depths", "depths about 50", "intensities", "genotypes", "flags"],
)
def test_other_values_are_refused(saved, values):
    with pytest.raises(pc.InputError, match=r"s1\.txt: the column baf does not hold allele fractions"):
        pc.read_alleles(saved(table(baf=values)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (vcf(["a"], ["A G GT:DP 0/1:30"]), "no allelic depths: its samples have DP, GT, but no AD"),
        (vcf([], ["A G GT"]), "no samples, and so no allelic depths"),
        (vcf(["a"], ["A G AD 1,2", "A G AD 3,x"]), "line 4, column a: 'x' is not a number of reads"),
        (vcf(["a"], ["A G AD 7"]), "no site has"),
        (vcf(["a"], ["AT A AD 1,2"]), "no single-nucleotide variant"),
        (table(ref_count=[3, -1], alt_count=[1, 1]), "line 3, column ref_count: -1 is not a number of reads"),
        (table(ref_count=[0.4], alt_count=[0.6]), "0.4 is not a number of reads"),
        (table(alt_count=[3]), "both ref_count and alt_count"),
        (table(log2=[0.3]), "no column baf, nor ref_count and alt_count"),
        ("Name,Chr,Position,Log R Ratio\nrs1,1,6,-0.1\n", "no column of B-allele frequencies"),
    ],
)
def test_a_file_without_usable_alleles_is_named_with_the_cause(saved, text, cause):
    with pytest.raises(pc.InputError, match=f"s1.txt: .*{cause}"):
        pc.read_alleles(saved(text))


@pytest.mark.parametrize(
    ("name", "sites", "first"),
    [
        # Nine of its 2,331 variants are marked as somatic.
        ("reads/purecn/example_vcf.vcf.gz", 2322, ("LIB-02240e4", "chr1", 909275, 909276, 60, 97, 28, 36)),
        ("reads/purecn/example_mutect2.vcf.gz", 11, ("EU_It", "chr1", 17613, 17614, 40, 3)),
        (
            "reads/purecn/example_allelic_counts.tsv",
            20,
            ("LIB-02240e4", "chr1", 114515870, 114515871, 177, 189),
        ),
        ("reads/madseq/normal.vcf.gz", 243, ("EB7", "chr14", 21538066, 21538067, 27, 20)),
        ("formats/illumina/penncnv_offspring.txt", 4000, ("99HI0700A", "3", 38410, 38411, 0.007552082)),
    ],
)
def test_real_files(reference_data, name, sites, first):
    alleles = pc.read_alleles(reference_data / name)
    assert (alleles.height, alleles.row(0)) == (sites, first)


@pytest.mark.parametrize(
    ("columns", "is_kept"),
    [
        ("PASS\tDB;SOMATIC", False),
        ("PASS\tSS=2;DP=9", False),
        ("germline;weak_evidence\t.", False),
        ("RefCall\t.", False),
        ("germline;panel_of_normals\t.", True),
        ("REJECT\tSS=1;NOT_SOMATIC", True),
    ],
)
def test_only_inherited_variants_are_read(saved, recwarn, columns, is_kept):
    text = vcf(["s"], ["A G AD 50,8", "A G AD 30,30"]).replace("PASS\tDP=9", columns, 1)
    assert pc.read_alleles(saved(text))["alt_count"].to_list() == ([8, 30] if is_kept else [30])
    assert sum("left out 1 variants" in str(warning.message) for warning in recwarn) == (not is_kept)


def test_a_list_of_somatic_mutations_is_refused(saved):
    text = vcf(["NORMAL", "TUMOR"], sequenced([0.001] * 100, [0.3] * 100))
    with pytest.raises(pc.InputError, match="they are somatic mutations"):
        pc.read_alleles(saved(text))
    with pytest.raises(pc.InputError, match="all its variants are marked as somatic"):
        pc.read_alleles(saved(text.replace("DP=9", "SOMATIC")))
