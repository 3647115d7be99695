import xml.etree.ElementTree as ET

import polars as pl
import pytest

import parsicnv as pc
from parsicnv.files.tsv import write_tsv


@pytest.fixture(scope="module")
def files(coriell_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plots")
    probes = pc.read_probes(coriell_file).filter(pl.col("chrom").is_in(["1", "10", "11"]))
    write_tsv(probes, folder / "probes.tsv")
    for method in (pc.Auto(), pc.PHMM(order=2), pc.BayesianHMM(pooled=True)):
        pc.call_files([folder / "probes.tsv"], folder / method.name, method)
    result = pc.load_result(folder / "phmm")
    result.models["GM05296"].save(folder / "model.json")
    pc.export(result, folder / "calls.seg")
    (folder / "genes.bed").write_text("chr10\t80000000\t82000000\tALPHA\n")
    (folder / "sweep.tsv").write_text("order\ttrees\tleaves\tbic\n2\tsearched\t4\t7.5\n2\tcomplete\t9\t8\n")
    write_tsv(pc.pacf(probes, lags=5), folder / "pacf.tsv")
    write_tsv(pc.evaluate(result, result.calls).roc, folder / "roc.tsv")
    write_tsv(pc.enrich(result, pc.read_features(folder / "genes.bed")), folder / "enrich.tsv")
    write_tsv(pc.frequency(result).track, folder / "track.tsv")
    write_tsv(pc.evaluate(result, result.calls).thresholds, folder / "thresholds.tsv")
    (folder / "sheet.csv").write_text("Sample,tissue\nGM05296,skin\nGM13330,blood\n")
    named = pl.when(pl.col("start").is_between(80e6, 90e6), chrom="10").then(pl.lit("BETA"))
    pc.call(probes.with_columns(gene=named)).save(folder / "panel")
    return folder


def text_of(path):
    return "\n".join(ET.parse(path).getroot().itertext())


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("auto", "GM13330"),
        ("genome probes.tsv --sample GM13330 --ylim -20 20", "20"),
        ("auto --sample GM05296 --region alpha --genes genes.bed", "ALPHA"),
        ("auto phmm calls.seg --sample GM05296 --region 10", "GM05296  ·  calls"),
        ("histogram probes.tsv --sample GM05296 --model model.json --linear", "fitted emissions"),
        ("tree model.json", "Order 2"),
        ("tree phmm --sample GM13330", "Order 2"),
        ("densities bayes --sample GM05296", "all chromosomes"),
        ("traces bayes --sample GM05296 --parameter sigma_gain", "sigma"),
        ("events bayes --sample GM05296 --region 11", "transition point"),
        ("frequency auto", "2 samples"),
        ("frequency track.tsv --region 10", "chromosome 10"),
        ("heatmap calls.seg --limit 0.5", "GM13330"),
        ("panel --region beta", "GM13330"),
        ("panel", "BETA"),
        ("auto --genes genes.bed --label alpha", "ALPHA"),
        ("frequency panel --label BETA --min-probes 5", "BETA"),
        ("frequency auto --extreme", "deep loss"),
        ("heatmap panel --region BETA --sample-sheet sheet.csv", "blood"),
        ("heatmap auto --sheet-column noise --no-cluster", "noise:"),
        ("known probes.tsv --sample GM05296 --truth genes.bed --state gain", "known gains"),
        ("thresholds thresholds.tsv --sample GM05296", "precision"),
        ("events bayes --sample GM05296 --segments auto", "transition point"),
        ("roc roc.tsv --max-fpr 0.1", "GM13330, AUC"),
        ("accuracy sweep.tsv", "complete tree"),
        ("pacf pacf.tsv", "shuffled"),
        ("enrichment enrich.tsv --sample GM05296", "region"),
    ],
)
def test_every_kind(cli, files, arguments, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(files)
    cli("plot", *arguments.split(), "-o", tmp_path / "plot.svg")
    assert shown in text_of(tmp_path / "plot.svg")


def test_labels_and_calls_can_be_left_out(cli, files, tmp_path):
    for flags in (["--label"], ["--min-size", "500Mb"]):
        cli("plot", files / "panel", "-o", tmp_path / "plot.svg", *flags)
        assert "BETA" not in text_of(tmp_path / "plot.svg")


def test_an_image_for_each_sample(cli, files, tmp_path):
    cli("plot", "histogram", files / "auto", "-o", tmp_path / "new" / "{sample}.svg")
    images = sorted((tmp_path / "new").iterdir())
    assert [image.stem for image in images] == ["GM05296", "GM13330"]
    assert all(image.stem in text_of(image) for image in images)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("genom auto", "genom: expected a file, a folder or one of genome"),
        ("genome", "expected a source"),
        ("region auto", "needs --region"),
        ("histogram auto", "shows one sample, not 2; choose among GM05296, GM13330"),
        ("genome auto --top 3", "takes no --top"),
        ("frequency auto --sample GM05296", "takes no --sample"),
        ("heatmap auto phmm", "takes one source"),
        ("pacf pacf.tsv --min-size 5kb", "takes no --min-size"),
        ("heatmap auto --sheet-column age", "no column age"),
        ("bias auto", "normalised"),
        ("roc auto", "needs a table"),
        ("roc pacf.tsv", "lack the column fpr"),
        ("events auto --sample GM05296", "Bayesian"),
    ],
)
def test_mistakes_are_named(cli, files, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(files)
    assert message in cli("plot", *arguments.split(), "-o", tmp_path / "plot.png", status=1).err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("gistic.txt", "ID chrom start end Num_Probes Segment_Mean\nP7 1 1 9000 20 0.5\n", []),
        ("gdc.seg.txt", "GDC_Aliquot Chromosome Start End Copy_Number\nP7 1 1 9000 3\n", []),
        ("ratios.seg", "ID chrom start end value\n" + "P7 1 1 9000 1.5\n" * 9, ["--scale", "linear"]),
        ("P7.cna.seg", "chr start end P7.copy.number P7.event P7.logR\n1 1 9000 2 NEUT -0.1\n", []),
    ],
)
def test_a_file_is_known_as_segments_or_probes_by_its_content(cli, tmp_path, name, text, flags):
    (tmp_path / name).write_text(text.replace(" ", "\t"))
    cli("plot", tmp_path / name, "-o", tmp_path / "plot.svg", *flags)
    assert "P7" in text_of(tmp_path / "plot.svg")


def test_counts_must_be_called_before_they_are_plotted(cli, tmp_path):
    (tmp_path / "a.tsv").write_text("chrom\tstart\tend\tcount\n1\t0\t1000\t250\n")
    assert "holds coverage" in cli("plot", tmp_path / "a.tsv", "-o", tmp_path / "a.png", status=1).err
