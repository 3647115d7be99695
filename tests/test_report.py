import re
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

import parsicnv as pc
from parsicnv.analysis.annotation import BuildWarning


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def folder(coriell_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "run"
    pc.call_files([coriell_file], folder, pc.HMM(), command="parsicnv call 'a <b>.tsv' --method hmm")
    return folder


def blocks(path):
    return dict(re.findall(r'<script type="text/plain" id="([^"]+)">([^<]*)', path.read_text("utf-8")))


def test_the_command_writes_the_settings_that_repeat_the_run(cli, folder):
    cli("report", folder)
    text = Page((folder / "report.html").read_text("utf-8")).text
    assert "parsicnv call 'a <b>.tsv' --method hmm" in text
    assert pc.ResultFolder(folder).run["inputs"][0]["sha256"] in text


def test_a_result_and_its_folder_give_the_same_data_with_shared_positions(folder, tmp_path):
    pc.report(folder, tmp_path / "a.html")
    pc.report(pc.load_result(folder), tmp_path / "b.html", method=pc.HMM(seed=5))
    assert blocks(tmp_path / "a.html") == blocks(tmp_path / "b.html")
    assert sum(name.startswith("positions") for name in blocks(tmp_path / "a.html")) == 1
    assert "seed=5" in (tmp_path / "b.html").read_text("utf-8")


def test_chosen_samples(cli, folder, tmp_path):
    cli("report", folder, "--sample", "GM13330", "-o", tmp_path / "one.html")
    assert "GM05296" not in (tmp_path / "one.html").read_text("utf-8")
    assert "no sample nobody" in cli("report", folder, "--sample", "nobody", status=1).err


def test_mistakes_leave_no_file(cli, folder, tmp_path):
    assert "not a result folder" in cli("report", tmp_path, status=1).err
    assert ".html" in cli("report", folder, "-o", tmp_path / "report.tsv", status=1).err
    genes = pl.DataFrame({"chrom": ["scaffold"], "start": 0, "end": 9})
    with pytest.raises(pc.InputError, match="no chromosome in common"):
        pc.report(folder, tmp_path / "report.html", genes=genes)
    assert not list(tmp_path.iterdir())


def test_another_genome_build_is_warned_of_once_and_on_the_page(folder, tmp_path):
    bands = pl.DataFrame({"chrom": ["1"], "start": 0, "end": 1000, "name": "p1", "stain": "gneg"})
    with pytest.warns(BuildWarning) as caught:
        pc.report(folder, tmp_path / "report.html", bands=bands)
    assert len(caught) == 1
    assert str(caught[0].message) in Page((tmp_path / "report.html").read_text("utf-8")).text


def test_a_hundred_samples_with_positions_of_their_own_stay_under_30_megabytes(tmp_path):
    start = pl.Series(np.random.default_rng(0).integers(1, 140_000, 44_000)).cum_sum()
    result = pc.call(pc.simulate("tiling", 44_000).with_columns(start=start, end=start + 60))
    pc.report(result, tmp_path / "report.html")
    assert 100 * sum(map(len, blocks(tmp_path / "report.html").values())) < 29e6


@pytest.mark.parametrize("method", [pc.Auto(), pc.PHMM(order=0), pc.CBS(), pc.BayesianHMM(pooled=True)])
def test_results_show_in_a_notebook_and_a_report(method, tmp_path):
    probes = pc.simulate("tumour", 2000, sample="<script>")
    result = pc.call(probes, method)
    page = Page(result._repr_html_())
    assert "<script>" in page.text
    assert "script" not in page.tags
    assert "img" in page.tags
    assert f"{result.calls.sort('n_probes')['end'][-1]:,}" in page.text
    pc.report(result, tmp_path / "report.html")
    assert "probes-0" in blocks(tmp_path / "report.html")


def test_a_model_shows_its_states_and_contexts():
    model = pc.fit(pc.simulate("tiling", 5000), pc.PHMM(order=2))
    page = Page(model._repr_html_())
    assert page.tags.count("tr") == 2 + 3 + model.n_leaves
    assert f"{model.means[0]:+.3f}" in page.text
    assert f"{model.transitions[-1][1, 1, 1]:.4f}" in page.text
