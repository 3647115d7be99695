"""Redraws the pictures in this folder, by running the pages that show them: python docs/images/draw.py"""

import contextlib
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image

from parsicnv.cli import main

HERE = Path(__file__).resolve().parent
PAGES = ("plots", "plant-study", "cell-lines")
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The pages save 150 pixels an inch. Fewer pixels and colours keep the repository small.
SCALE, COLORS = 0.6, 48


def run_examples(text: str) -> None:
    names: dict[str, object] = {}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, names)
            continue
        for command in re.findall(r"^\$ parsicnv (.*)", code, re.MULTILINE):
            if main(shlex.split(command, comments=True)):
                raise SystemExit(f"failed: parsicnv {command}")


def shrink(name: str) -> None:
    image = Image.open(name).convert("RGB")
    image = image.resize([round(SCALE * side) for side in image.size], Image.Resampling.HAMMING)
    image.quantize(COLORS, Image.Quantize.MAXCOVERAGE, kmeans=1).save(HERE / name, optimize=True)


for page in sys.argv[1:] or PAGES:
    text = (HERE.parent / f"{page}.md").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(HERE.parents[1] / "data", "data")
        run_examples(text)
        for name in re.findall(r"\]\(images/([^)]+)\)", text):
            shrink(name)
