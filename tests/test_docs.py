"""The examples of the manual run, and print what it says that they print."""

import re
import shutil
from pathlib import Path

import pytest

import parsicnv as pc
from parsicnv.calling.quality import FLAGS
from reference import pages

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if pages.EXAMPLE.search(text(page))], ids=lambda page: page.stem
)
def test_the_examples_run(page, cli, capfd, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    outputs = list(pages.run_examples(page, cli, capfd))
    assert all((tmp_path / name).exists() for name in pages.PICTURE.findall(text(page)))
    if request.config.getoption("refresh_docs"):
        pages.refresh(page, outputs)
        return
    for example, printed in outputs:
        if example[3] is not None:
            pages.assert_prints(printed, example[3])


def test_a_wrong_figure_in_the_manual_is_noticed():
    pages.assert_prints("purity\t0.70001 of 12\n", "purity  0.7 of 12")
    for wrong in ("purity 0.72 of 12", "purity 0.7 of 13"):
        with pytest.raises(AssertionError):
            pages.assert_prints("purity\t0.7 of 12\n", wrong)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_every_public_name_is_in_the_reference():
    documented = set(re.findall(r"^::: parsicnv\.(\w+)", text(ROOT / "docs" / "api.md"), re.MULTILINE))
    assert set(pc.__all__) - documented == {"__version__"}


def test_every_quality_flag_has_advice():
    assert not [flag for flag in FLAGS if f"`{flag}`" not in text(ROOT / "docs" / "quality.md")]
