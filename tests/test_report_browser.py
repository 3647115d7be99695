"""Uses the report in Chromium, without a network."""

import re
import shutil

import polars as pl
import pytest

import parsicnv as pc

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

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
    page, path, trouble = browser.new_page(offline=True), tmp_path / "report.html", []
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


def coloured(page, rgb):
    """The number of the region's pixels in this colour."""
    return page.locator("#region").evaluate(
        """(canvas, rgb) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
        .filter((_, at, all) => at % 4 == 0 && rgb.every((c, k) => Math.abs(all[at + k] - c) < 20)).length""",
        rgb,
    )


def test_a_click_on_a_call_shows_its_probes(visit, result):
    page, loss_blue = visit(result), [0x5B, 0xA8, 0xDC]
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
        pl.concat(pc.simulate("tiling", 30_000, seed=n, sample=f"s{n}") for n in (2, 10)), pc.PHMM(order=1)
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
