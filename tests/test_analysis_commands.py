"""Each command gives what its function gives."""

import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.cli import main
from reference.intervals import segments_of


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with simulated probes, their result, another tool's segments, a truth, genes and terms."""
    folder = tmp_path_factory.mktemp("study")
    probes = pl.concat(pc.simulate("tiling", 3000, seed=seed, sample=name) for seed, name in enumerate("ab"))
    probes.write_csv(folder / "probes.tsv", separator="\t")
    assert main(["call", str(folder / "probes.tsv"), "-o", str(folder / "calls"), "--method", "hmm"]) == 0
    true = segments_of(probes, "truth")
    seg = true.select("sample", "chrom", pl.col("start") + 1, "end", "n_probes", "log2")
    seg.columns = ["ID", "chrom", "loc.start", "loc.end", "num.mark", "seg.mean"]
    seg.write_csv(folder / "other.seg", separator="\t")
    genes = (
        probes.filter(sample="a")
        .gather_every(5)
        .select(chrom="chr" + pl.col("chrom"), start="start", end="end")
    )
    genes = genes.with_columns(name="g" + pl.int_range(pl.len()).cast(pl.String))
    genes.write_csv(folder / "genes.bed", separator="\t", include_header=False)
    genes.select(gene="name", term="t" + pl.col("name").str.tail(1)).write_csv(folder / "terms.csv")
    lost = true.filter(sample="a", state="loss").select("chrom", "start", "end")
    lost.write_csv(folder / "lost.bed", separator="\t", include_header=False)
    (folder / "empty.bed").touch()
    return folder


@pytest.fixture
def table(cli, study, monkeypatch):
    monkeypatch.chdir(study)

    def run(command):
        text = cli(*command.split()).out
        return pl.read_csv(io.StringIO(text), separator="\t", infer_schema_length=None)

    return run


def assert_same(printed, expected):
    assert printed.height > 0
    assert_frame_equal(printed.cast(expected.schema), expected, rel_tol=1e-4)


def test_evaluate(table, study):
    result, lost = pc.load_result("calls"), pc.read_segments("lost.bed").drop("sample")
    found = pc.evaluate(result, lost, state="loss", fpr=[0.05])
    for name in ("summary", "roc", "thresholds"):
        command = f"evaluate calls --truth lost.bed --state loss --fpr 0.05 --table {name}"
        assert_same(table(command), getattr(found, name))
    assert found.summary["sample"].to_list() == ["a", "b"]
    assert found.summary["auc"][0] > 0.95 > 0.7 > found.summary["auc"][1]


def test_evaluate_other_segments_against_labelled_probes(table):
    found = table("evaluate other.seg --probes probes.tsv --truth probes.tsv --threshold 0.3 --state loss")
    labelled = pl.read_csv("probes.tsv", separator="\t")
    assert_same(
        found,
        pc.evaluate(pc.read_segments("other.seg", threshold=0.3), probes=labelled, state="loss").summary,
    )
    assert found["tpr"].min() > 0.95


def test_compare(table):
    ours, theirs = pc.read_segments("calls"), pc.read_segments("other.seg")
    assert_same(table("compare calls other.seg --overlap 0.5"), pc.compare(ours, theirs, overlap=0.5).summary)
    expected = pc.compare(ours.filter(sample="a"), ours.filter(sample="b")).calls
    assert_same(table("compare calls calls --samples a b --table calls"), expected)


@pytest.mark.parametrize("per", ["pair", "segment", "feature"])
def test_annotate(table, per):
    expected = pc.annotate(
        pc.read_segments("calls").filter(pl.col("state") != "neutral"), pc.read_features("genes.bed"), per=per
    )
    assert_same(table(f"annotate calls --features genes.bed --per {per}"), expected)


def test_enrich(table):
    inputs = pc.load_result("calls"), pc.read_features("genes.bed"), pc.read_terms("terms.csv")
    found = table("enrich calls --features genes.bed --terms terms.csv --rotations 50 --seed 3")
    assert_same(found, pc.enrich(*inputs, rotations=50, seed=3))


def test_frequency(table):
    genes = pc.read_features("genes.bed")
    found = pc.frequency(pc.read_segments("other.seg"), genes, max_q=1)
    assert_same(table("frequency other.seg"), found.track)
    assert_same(table("frequency other.seg --features genes.bed"), found.features)
    named = pc.annotate(found.regions, genes, per="segment")
    assert_same(table("frequency other.seg --features genes.bed --table regions --max-q 1"), named)


def test_pacf(table):
    probes = pc.read_probes("probes.tsv")
    expected = pc.pacf(probes, [pc.fit(probes, pc.PHMM(order=order)) for order in (0, 2)], lags=3)
    assert_same(table("pacf probes.tsv --orders 0 2 --lags 3"), expected)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate calls", "give the reference regions with --truth"),
        ("evaluate calls --truth empty.bed --state loss", "empty.bed: the table is empty"),
        ("evaluate other.seg --truth lost.bed --scale ln", "apply to --probes"),
        ("evaluate calls --truth lost.bed", "have no state"),
        ("evaluate other.seg --truth lost.bed --table roc", "needs the probes"),
        ("compare calls calls --samples a z", "has no sample z; it has a, b"),
        ("annotate calls --features genes.bed --type exon", "no feature has the type exon"),
        ("annotate calls --features absent.bed", "absent.bed"),
        ("enrich other.seg --features genes.bed", "needs the probes too"),
        ("frequency calls other.seg", "more than one input holds the sample a, b"),
        ("frequency calls --table features", "needs --features"),
        ("annotate calls --features genes.bed -o genes.bed", "is an input"),
        ("frequency calls -o calls/segments.tsv", "is an input"),
        ("pacf probes.tsv --lags 0", "lags must be"),
    ],
)
def test_mistakes_get_a_message(cli, study, monkeypatch, command, message):
    monkeypatch.chdir(study)
    assert message in cli(*command.split(), status=1).err
