"""Runs each page's `python` and `console` blocks in order, in a folder that holds only `data`."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import parsicnv as pc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text(page))], ids=lambda page: page.stem
)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    for language, code in BLOCK.findall(text(page)):
        if language == "python":
            exec(compile(code, page.name, "exec", dont_inherit=True), names)
        else:
            for command in re.findall(r"^(?:\$ )?parsicnv (.*)", code, re.MULTILINE):
                cli(*shlex.split(command, comments=True))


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


def test_every_page_is_listed_and_every_public_name_is_documented():
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in text(PAGES[0])]
    documented = set(re.findall(r"\w+", text(ROOT / "docs" / "api.md")))
    assert set(pc.__all__) - documented <= {"__version__"}
