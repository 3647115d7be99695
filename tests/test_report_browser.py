"""Uses the report in Chromium, without a network."""

import csv
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import parsicnv as pc
from parsicnv.calling.quality import FLAGS
from parsicnv.plot.colors import ALLELE_COLORS, COLORS, GENE, LONE

pytestmark = pytest.mark.slow

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

WINDOW = {"width": 1400, "height": 900}
NAMES = ["</script><img src=x onerror=alert(1)>", "<script>"]
GENES = pl.DataFrame({"chrom": ["chr11"], "start": 36_000_000, "end": 36_100_000, "name": "<b>RAG1"})


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report. No script may fail, and nothing but the file may be asked for."""
    page, path, trouble = browser.new_page(offline=True, viewport=WINDOW), tmp_path / "report.html", []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: trouble.append(request.url) if request.url != path.as_uri() else None)

    def open_report(result, **options):
        pc.report(result, path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("#sample[aria-busy=false]")
        return page

    yield open_report
    page.close()
    assert not trouble


@pytest.fixture(scope="module")
def result(coriell_file):
    probes = pc.read_probes(coriell_file)
    return pc.call(probes.with_columns(pl.col("sample").replace(["GM05296", "GM13330"], NAMES)))


def column(page, table, label):
    at = page.locator(f"{table} th").all_text_contents().index(label)
    return page.locator(f"{table} tbody td:nth-child({at + 1})").all_text_contents()


def sort(page, table, label):
    page.locator(table).get_by_role("button", name=label, exact=True).click()


def shown_region(page):
    chrom, start, end = re.fullmatch(
        r"(.+):(\d+)-(\d+)", page.input_value("#place").replace(",", "")
    ).groups()
    return chrom, int(start) - 1, int(end)


def coloured(page, color, canvas="#region"):
    """The number of a canvas's pixels in this colour."""
    return page.locator(canvas).evaluate(
        """(canvas, rgb) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
        .filter((_, at, all) => at % 4 == 0 && rgb.every((c, k) => Math.abs(all[at + k] - c) < 20)).length""",
        list(bytes.fromhex(color[1:])),
    )


def enter(page, field, text):
    page.fill(field, text)
    page.press(field, "Enter")


def downloaded(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    with download.value.path().open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="module")
def panel():
    """Tumours whose probes name a gene for each ten of them. Two have names that a spreadsheet would run."""
    rng = np.random.default_rng(0)
    row = pl.int_range(600)
    bins = pl.select(
        chrom=pl.format("chr{}", row // 300 + 1), start=row % 300 * 10_000, gene=pl.format("G{}", row // 10)
    )
    bins = bins.with_columns(end=pl.col("start") + 10_000)
    changes = {"=1+1": (100, 130, 2.5), '@a"\tb': (105, 200, -1), "s3": (400, 600, 0.6), "s4": (0, 0, 0)}
    parts = []
    for name, (start, end, level) in changes.items():
        values = rng.normal(0, 0.08, 600)
        values[start:end] += level
        parts.append(bins.with_columns(sample=pl.lit(name), log2=values))
    return pc.call(pl.concat(parts))


def test_a_click_on_a_call_shows_its_probes(visit, result):
    page, loss_blue = visit(result), LONE["loss"]
    loss = result.calls.filter(sample=NAMES[0], chrom="11").row(0, named=True)
    assert coloured(page, loss_blue) == 0
    page.get_by_role("cell", name=f"11:{loss['start'] + 1:,}-{loss['end']:,}").click()
    chrom, start, end = shown_region(page)
    assert chrom == "11"
    assert start < loss["start"] < loss["end"] < end
    inside = result.probes.filter(pl.col("start").is_between(start, end, "left"), sample=NAMES[0], chrom="11")
    assert page.text_content("#in-view") == f"{inside['log2'].count()} probes"
    assert coloured(page, loss_blue) > 10 * loss["n_probes"]


def test_the_tables_sort_by_value_and_search(visit):
    result = pc.call(
        pl.concat(
            pc.simulate("tiling", size, seed=n, sample=f"s{n}") for n, size in [(2, 50_000), (10, 2000)]
        ),
        pc.PHMM(order=1, df=None),
    )
    page, calls = visit(result), result.calls.filter(sample="s2")
    for descending in (False, True):
        sort(page, "#calls", "probes")
        expected = calls["n_probes"].sort(descending=descending).head(200).to_list()
        assert list(map(int, column(page, "#calls", "probes"))) == expected
    page.get_by_role("button", name="Show more").click()
    assert len(column(page, "#calls", "probes")) == min(calls.height, 400)
    page.get_by_label("Search the calls").fill("GAIN 2:")
    assert len(column(page, "#calls", "state")) == calls.filter(state="gain", chrom="2").height > 0
    for expected in (["s2", "s10"], ["s10", "s2"]):
        sort(page, "#cohort", "sample")
        assert column(page, "#cohort", "sample") == expected


def test_names_show_as_text(visit, result):
    page = visit(result, genes=GENES, title="</title><i>")
    assert page.title().startswith("</title><i>")
    assert column(page, "#cohort", "sample") == NAMES
    page.get_by_label("Search the calls").fill("rag1")
    assert column(page, "#calls", "genes") == ["<b>RAG1"]
    page.get_by_role("cell", name=NAMES[1], exact=True).click()
    expect(page.locator("#name")).to_have_text(NAMES[1])
    assert page.locator("img, b").count() == 0


def test_moving_about(visit, result):
    page = visit(result)
    page.fill("#place", "chr4:50,000,001-80,000,000")
    page.press("#place", "Enter")
    assert shown_region(page) == ("4", 50_000_000, 80_000_000)
    page.get_by_label("Zoom in").click()
    assert shown_region(page) == ("4", 60_000_000, 70_000_000)
    page.locator("#genome").click(position={"x": 70, "y": 50})
    assert shown_region(page) == ("1", 0, result.probes.filter(chrom="1")["end"].max())
    page.locator("#region").hover()
    box = page.locator("#region").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 20, box["y"] + 50)
    page.mouse.up()
    assert shown_region(page)[1:] == pytest.approx((110e6, 240e6), rel=0.1)


def test_the_model_and_a_sample_without_calls(visit):
    result = pc.call(pc.simulate("tiling", 5000), pc.PHMM(order=2))
    (model,) = result.models.values()
    expect(visit(result).locator("#model")).to_contain_text(f"{model.means[0]:+.3f}")
    page = visit(pc.call([0.0, 0.01, None, -0.01], pc.CBS()))
    assert page.text_content("#calls .count") == "none"
    assert page.text_content("#in-view") == "3 probes"


@pytest.mark.parametrize("source", ["result", "panel"])
def test_places_and_axes_are_those_of_the_plots(visit, source, request):
    result = request.getfixturevalue(source)
    places = {
        "result": ["10:60,000,001-80,000,000", "chr10:60-80M", " Chr010:500kb - 31.5Mb", "4:1_000-90m"],
        "panel": ["g12", "2:1-2M", "chromosome 1:0.5m-1500K"],
    }[source]
    page, first = visit(result), result.samples["sample"][0]
    for place in places:
        enter(page, "#place", place)
        assert shown_region(page)[1:] == pc.plot.region(result, place, first).get_xlim()
    limits = re.findall(r"-?\d\.\d\d", page.get_attribute("#genome", "aria-description"))
    expected = pc.plot.genome(result, first, labels=[]).get_ylim()
    assert list(map(float, limits)) == pytest.approx(expected, abs=0.015)
    for mistake in ["77", "1:9-5", "NOGENE"]:
        enter(page, "#place", mistake)
        assert page.locator("#place:invalid").count() == 1
        with pytest.raises(pc.InputError):
            pc.plot.region(result, mistake, first)


def test_a_gene_is_found_across_samples_as_python_finds_it(visit, panel):
    page = visit(panel)
    enter(page, "#search", "g10")
    expect(page.locator("#tally")).to_have_text("G10 (chr1:1,000,001-1,100,000): gained in 1 and lost in 1")
    assert column(page, "#found", "state") == ["amplification", "loss", "neutral", "neutral"]
    expected = {row["sample"]: row for row in pc.genes(panel).filter(gene="G10").iter_rows(named=True)}
    rows = downloaded(page, "Download these")
    assert len(rows) == 4
    for row in rows:
        own = expected[row["sample"].removeprefix("'")]
        assert (row["state"], row["breakpoint"]) == (own["state"], str(own["breakpoint"]).lower())
        assert (float(row["log2"]), float(row["covered"])) == pytest.approx(
            (own["log2"], own["covered"]), 1e-3
        )
    page.locator("#found").get_by_role("cell", name="s3").click()
    expect(page.locator("#name")).to_have_text("s3")
    assert shown_region(page) == ("chr1", 700_000, 1_400_000)
    named = re.findall(r"G\d+", page.get_attribute("#region", "aria-label"))
    assert named[0] == "G10"
    assert set(named) == {f"G{number}" for number in range(7, 14)}
    assert coloured(page, GENE) > 1000


def test_the_frequency_plot_shows_the_calls_and_a_click_lists_them(visit, panel):
    page = visit(panel)
    gained, lost = (coloured(page, COLORS[state], "#frequency") for state in ("gain", "loss"))
    assert gained / lost == pytest.approx(230 / 95, rel=0.1)
    page.locator("#frequency").click(position={"x": 1200, "y": 60})
    expect(page.locator("#tally")).to_contain_text("gained in 1 and lost in 0")
    assert column(page, "#found", "sample")[0] == "s3"


def test_downloads_hold_the_tables_and_no_formula(visit, panel):
    page = visit(panel)
    names = [row["sample"] for row in downloaded(page, "Download samples")]
    assert names == [f"'{name}" if name[0] in "=@" else name for name in panel.samples["sample"]]
    rows = downloaded(page, "Download all segments")
    found = [
        (row["sample"].removeprefix("'"), row["chrom"], int(row["start"]), int(row["end"])) for row in rows
    ]
    assert found == panel.segments["sample", "chrom", "start", "end"].rows()
    assert [float(row["log2"]) for row in rows] == pytest.approx(panel.segments["log2"].to_list(), 1e-3)
    (call,) = downloaded(page, "Download calls")
    assert (call["class"], call["genes"]) == ("amplification", "G10,G11,G12")


def test_a_thinned_page_keeps_every_probe_of_a_short_call(visit, panel):
    page = visit(panel, max_probes=240)
    assert page.text_content("#in-view") == "70 probes shown: all near breakpoints, and one in 10 elsewhere"
    enter(page, "#place", "1:1,000,001-1,300,000")
    assert coloured(page, LONE["gain"]) > 300
    assert page.text_content("#in-view").startswith("30 probes")
    enter(page, "#place", "2:1,000,001-2,000,000")
    assert page.text_content("#in-view").startswith("10 probes")
    assert coloured(page, LONE["gain"]) == 0


def test_filtered_calls_are_left_out_and_the_page_says_so(visit, panel):
    page = visit(panel, filters={"min_probes": 50})
    expect(page.locator("header")).to_contain_text("min probes 50.")
    assert page.text_content("#calls .count") == "none"
    assert column(page, "#cohort", "gains") == ["0", "0", "1", "0"]


def test_a_tumour_shows_its_alleles_and_fit_with_the_genes_in_view(visit):
    probes = pc.simulate("tumour", 4000, alleles=True).with_columns(
        gene=pl.format("GENE{}", pl.int_range(4000) // 2)
    )
    result = pc.call(probes, genome=pc.Genome(purity="estimate"))
    bands = result.segments.select("chrom", "start", "end", name=pl.lit("q11.23"), stain=pl.lit("gneg"))
    page = visit(result, bands=bands)
    for table in ("#calls", "#cohort"):
        assert page.locator(f"{table} .listing").evaluate("list => list.scrollWidth <= list.clientWidth")
    assert page.locator("#calls th").last.text_content() == "genes"
    page.get_by_label("Search the calls").fill("loh 6:")
    assert set(zip(column(page, "#calls", "copies"), column(page, "#calls", "minor"), strict=True)) >= {
        ("2", "0")
    }
    page.locator("#calls tbody tr").first.click()
    assert min(coloured(page, ALLELE_COLORS[name]) for name in ("loh", "minor")) > 300
    expect(page.locator("#purity tr").nth(1)).to_contain_text(f"{result.samples['purity'][0]:.2f}")
    assert page.locator("#purity circle").count() == result.tables["solutions"].height


def test_bias_and_noise_show_before_and_after(visit):
    rng = np.random.default_rng(0)
    bins = pc.simulate("flat", 4000).select("sample", "chrom", "start", "end", gc=rng.uniform(0.3, 0.7, 4000))
    result = pc.call(bins.with_columns(count=rng.poisson(400 * 2 ** (3 * (bins["gc"].to_numpy() - 0.5)))))
    part = visit(result).locator("#normalization")
    expect(part).to_contain_text(f"{result.samples['noise_before'][0]:.3g}")
    curves = part.get_by_role("img", name="against GC content").locator("svg path")
    before, after = curves.evaluate_all("paths => paths.map((path) => path.getBBox().height)")
    assert before > 5 * after


def test_a_folder_of_version_1_is_shown(visit):
    runs = sorted((Path(__file__).parent / "fixtures" / "released" / "1").glob("*/run.json"))
    assert runs
    for run in runs:
        assert column(visit(run.parent), "#cohort", "sample") == pc.ResultFolder(run.parent).names


def test_flags_are_explained(visit):
    result = pc.call(np.random.default_rng(0).normal(0, 0.5, 500))
    assert result.samples["qc_flags"][0] == "noisy"
    expect(visit(result).locator("#flags")).to_have_text(f"noisy {FLAGS['noisy'].meaning}")
