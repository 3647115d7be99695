"""Genes, arms and the filters on calls."""

import io
import itertools
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsicnv as pc
from reference.intervals import bases, regions, rows

LEVELS = (-2.0, -0.6, 0.01, -0.02, 0.5, 1.5)


def state_of(level):
    return "neutral" if abs(level) < 0.1 else "loss" if level < 0 else "gain"


def segments_from(rows, levels, sample="s"):
    return regions(rows, sample=sample, log2=list(levels), state=list(map(state_of, levels)))


def printed(cli, *command):
    return pl.read_csv(io.StringIO(cli(*command).out), separator="\t", infer_schema_length=None)


@pytest.fixture(scope="module")
def panel():
    """Two samples with 40 genes of ten exons. In `a`, G3 is amplified and three exons of G20 are lost."""
    exon = np.arange(400)
    levels = {"a": 2.0 * (exon // 10 == 3) - 1.0 * np.isin(exon, [203, 204, 205]), "b": np.zeros(400)}
    bins = pl.DataFrame({"chrom": (exon // 100 + 1).astype(str), "start": exon % 100 * 1000})
    bins = bins.with_columns(end=pl.col("start") + 200, gene="G" + pl.Series(exon // 10).cast(pl.String))
    rng = np.random.default_rng(0)
    return pl.concat(
        bins.with_columns(sample=pl.lit(name), log2=level + rng.normal(0, 0.05, 400))
        for name, level in levels.items()
    )


@given(
    st.sets(st.integers(0, 60), min_size=2, max_size=7), st.permutations(LEVELS), st.lists(rows, max_size=6)
)
def test_genes_equal_a_count_of_bases(edges, levels, gene_rows):
    edges = sorted(edges)
    pieces = [("1", start, end) for start, end in itertools.pairwise(edges)]
    gene_rows = [("1", 0, 70), *gene_rows]
    features = regions(gene_rows, name=[f"g{at}" for at in range(len(gene_rows))])
    found = pc.genes(segments_from(pieces, levels[: len(pieces)]), features)
    for at, gene in enumerate(gene_rows):
        row = found.row(by_predicate=pl.col("gene") == f"g{at}", named=True)
        hits = {
            level: len(bases([gene]) & bases([piece])) for piece, level in zip(pieces, levels, strict=False)
        }
        hits = {level: shared for level, shared in hits.items() if shared}
        assert row["breakpoint"] == (len(hits) > 1)
        if calls := [level for level in hits if state_of(level) != "neutral"]:
            assert row["log2"] == max(calls, key=abs)
        assert hits.get(row["log2"], 0) == (hits[row["log2"]] if calls else max(hits.values(), default=0))
        assert row["covered"] == hits.get(row["log2"], 0) / (gene[2] - gene[1])
        assert row["state"] == (state_of(row["log2"]) if hits else None)


def test_a_gene_between_two_segments_takes_what_they_agree_on():
    segments = segments_from(
        [("1", 10, 20), ("1", 30, 40), ("1", 50, 60), ("2", 10, 20)], [1.5, 0.5, 0.01, -0.02]
    )
    places = [("1", 2, 5), ("1", 22, 25), ("1", 42, 45), ("1", 62, 65), ("2", 2, 5), ("2", 22, 25)]
    found = pc.genes(segments, regions(places))
    assert found["log2"].to_list() == [None, 0.5, None, None, None, None]
    assert found["breakpoint"].to_list() == [False, True, True, False, False, False]
    assert pc.genes(segments.head(2), regions(places[1:2]))["state"].to_list() == [None]


def test_a_call_on_too_little_of_a_gene_does_not_count():
    segments = segments_from([("1", 0, 10), ("1", 10, 100)], [1.5, 0.01])
    gene = regions([("1", 5, 55)], name="G")
    assert pc.genes(segments, gene).select("class", "covered").row(0) == ("amplification", 0.1)
    assert pc.genes(segments, gene, overlap=0.5).select("class", "covered").row(0) == ("neutral", 0.9)


def test_the_probes_genes_serve_without_an_annotation(cli, panel, tmp_path):
    result = pc.call(panel)
    changed = pc.genes(result).filter(pl.col("state") != "neutral")
    assert changed.select("sample", "gene", "class", "breakpoint").rows() == [
        ("a", "G3", "amplification", False),
        ("a", "G20", "loss", True),
    ]
    assert result.calls["genes"].to_list() == ["G3", "G20"]
    result.save(tmp_path)
    amplified = printed(cli, "genes", tmp_path, "--gene", "g3", "G20", "--only", "amplification")
    assert amplified.select("sample", "gene").rows() == [("a", "G3")]
    matrix = printed(cli, "genes", tmp_path, "--matrix", "cbioportal")
    assert (matrix.columns, matrix.height) == (["Hugo_Symbol", "a", "b"], 40)
    assert matrix.filter(pl.col("a") != 0).rows() == [("G3", 2, 0), ("G20", -1, 0)]
    assert "no gene is named ERBB2" in cli("genes", tmp_path, "--gene", "ERBB2", status=1).err
    assert {"class", "confidence", "start_low"} <= set(printed(cli, "annotate", tmp_path).columns)


def test_a_samples_name_stays_text_in_the_matrixs_header(cli, panel, tmp_path):
    pc.call(panel.with_columns(pl.col("sample").replace({"a": "=1+1", "b": "^.*$"}))).save(tmp_path)
    assert cli("genes", tmp_path, "--matrix", "log2").out.startswith("gene\t'=1+1\t^.*$\nG0\t")


@pytest.mark.parametrize(("ours", "theirs"), [("23", "chrX"), ("X", "23"), ("chr24", "Y")])
def test_chromosomes_23_and_24_are_x_and_y(ours, theirs):
    calls, gene = segments_from([(ours, 0, 100)], [-0.6]), regions([(theirs, 10, 20)], name="AR")
    assert pc.annotate(calls, gene)["name"].to_list() == ["AR"]
    assert pc.genes(calls, gene)["state"].to_list() == ["loss"]


def test_a_real_chromosome_23_is_not_x():
    calls = segments_from([("23", 0, 100), ("38", 0, 100)], [-0.6, 0.01])
    assert pc.annotate(calls, regions([("X", 10, 20), ("38", 10, 20)], name=["AR", "B"]))[
        "name"
    ].to_list() == ["B"]


def test_arms_are_called_by_the_share_that_is_changed():
    bands = regions(
        [("chr8", 0, 40), ("chr8", 40, 50), ("chr8", 50, 60), ("chr8", 60, 100), ("chr8", 100, 160)],
        name=["p12", "p11.1", "q11.1", "q12", "q24.3"],
        stain=["gneg", "acen", "acen", "gpos50", "gneg"],
    )
    segments = segments_from([("8", 0, 10), ("8", 10, 80), ("8", 80, 140)], [-0.6, 0.0, 0.5])
    assert pc.arms(segments, bands).select("arm", "state", "log2", "loss", "gain", "covered").rows() == [
        ("8p", "neutral", -0.15, 0.25, 0, 1),
        ("8q", "gain", 0.375, 0, 0.75, 0.8),
    ]
    assert pc.arms(segments_from([("8", 0, 9)], [-0.6]), bands)["state"].to_list() == [None]
    assert pc.arms(segments, bands, overlap=0.8)["state"].to_list() == ["neutral", "neutral"]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"min_size": 20}, [0, 10]),
        ({"min_probes": 4}, [0, 40]),
        ({"min_confidence": 0.9}, [0, 10]),
        ({"exclude": regions([("chr1", 0, 25)])}, [0, 40]),
        ({"exclude": regions([("chr1", 0, 24), ("2", 0, 99)])}, [0, 10, 40]),
    ],
)
def test_filters_leave_out_calls_and_keep_neutral_segments(options, kept):
    segments = segments_from([("1", 0, 10), ("1", 10, 40), ("1", 40, 45)], [0.01, -0.6, 0.5])
    segments = segments.with_columns(n_probes=pl.Series([1, 3, 4]), confidence=pl.Series([0.1, 0.9, 0.6]))
    assert pc.filter_calls(segments, **options)["start"].to_list() == kept


def test_a_filtered_result_agrees_with_itself(panel):
    result = pc.filter_calls(pc.call(panel), min_probes=5)
    assert result.probes.filter(pl.col("state") != "neutral")["gene"].unique().to_list() == ["G3"]
    assert result.samples.select("n_losses", "n_gains").rows() == [(0, 1), (0, 0)]
    with pytest.raises(pc.InputError, match="cannot be filtered by confidence"):
        pc.filter_calls(pc.call(panel, "cbs"), min_confidence=0.5)


@pytest.mark.parametrize(
    "command",
    [
        "export {} --format bed -o /dev/stdout",
        "annotate {}",
        "genes {} --only loss gain",
        "compare {0} {0} --table calls",
    ],
)
def test_the_commands_take_the_same_filters(cli, panel, tmp_path, command):
    pc.call(panel).save(tmp_path)
    words = command.format(tmp_path).split()
    assert "loss" in cli(*words).out
    filtered = cli(*words, "--min-size", "5kb").out
    assert ("loss" in filtered, "gain" in filtered) == (False, True)


@pytest.mark.skipif(not shutil.which("cnvkit.py"), reason="CNVkit is not installed")
def test_levels_agree_with_cnvkits_genemetrics(reference_data):
    ratios, segments = (reference_data / f"formats/cnvkit/amplicon.{suffix}" for suffix in ("cnr", "cns"))
    command = ["cnvkit.py", "genemetrics", ratios, "-s", segments, "-t", "0", "-m", "0", "-y", "-x", "male"]
    theirs = pl.read_csv(subprocess.run(command, capture_output=True, check=True).stdout, separator="\t")
    probes = pc.read_probes(ratios).group_by("gene", "chrom").agg(pl.min("start"), pl.max("end"))
    ours = pc.genes(pc.read_segments(segments), probes).filter(~pl.col("breakpoint"))
    both = ours.join(theirs, on="gene")
    assert both.height > 30
    np.testing.assert_allclose(both["log2"], both["log2_right"], atol=1e-4)


def test_each_of_a_rows_several_names_is_a_gene():
    features = regions([("1", 0, 10), ("1", 20, 30)], name=["A, B", "B"])
    found = pc.genes(segments_from([("1", 0, 99)], [0.5]), features)
    assert found.select("gene", "start", "end").rows() == [("A", 0, 10), ("B", 0, 30)]
