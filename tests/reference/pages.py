"""Runs the examples of a page of the manual, as a reader would.

A `python` or `console` block is an example. An `output` block right after it is what the example prints.
"""

import glob
import re
import shlex
import subprocess

import pytest
from PIL import Image

EXAMPLE = re.compile(
    r"^```(python|console)\n(.*?)^```\n(?:\n```output\n(.*?)^```)?", re.MULTILINE | re.DOTALL
)
PICTURE = re.compile(r"!\[[^]]*\]\((?:pictures/)([^)]*)\)")
NUMBER = re.compile(r"([-+]?[0-9]*\.[0-9]+(?:e-?[0-9]+)?)")
# The shell's tools that the examples use to show a table. Other lines, such as those of pip, are not run.
TOOLS = ("cat", "cut", "grep", "head")


def run_examples(page, cli, capfd):
    """Yields each example's match, with what it printed."""
    names = {"__name__": __name__}
    for example in EXAMPLE.finditer(page.read_text(encoding="utf-8")):
        language, code, _ = example.groups()
        if language == "python":
            capfd.readouterr()
            exec(compile(code, page.name, "exec", dont_inherit=True), names)
            yield example, capfd.readouterr().out
        else:
            lines = code.replace("\\\n", " ").splitlines()
            yield example, "".join(run_command(line.removeprefix("$ "), cli) for line in lines)


def run_command(line, cli):
    program, _, arguments = line.partition(" ")
    if program in TOOLS:
        return run_in_shell(line, "")
    if program != "parsicnv":
        return ""
    arguments, _, pipeline = arguments.partition(" | ")
    words = shlex.split(arguments, comments=True)
    printed = cli(*(match for word in words for match in sorted(glob.glob(word)) or [word]))  # noqa: PTH207
    # Progress is shown only where a machine is slow.
    said = re.sub(r"(?m)^[a-z0-9 ]+: [0-9]+%\n", "", printed.err)
    return said + (run_in_shell(pipeline, printed.out) if pipeline else printed.out)


def run_in_shell(line, given):
    return subprocess.run(line, shell=True, input=given, capture_output=True, text=True, check=True).stdout


def assert_prints(printed, shown):
    """The same words, and the same numbers but for the last digits, which differ between processors."""
    found, expected = (NUMBER.split(" ".join(text.split())) for text in (printed, shown))
    assert found[::2] == expected[::2]
    assert list(map(float, found[1::2])) == pytest.approx(
        list(map(float, expected[1::2])), rel=1e-3, abs=1e-3
    )


def refresh(page, outputs):
    """Writes what the examples printed into the page, and the pictures that they drew beside it."""
    text = page.read_text(encoding="utf-8")
    for example, printed in reversed(outputs):
        if example[3] is not None:
            text = text[: example.start(3)] + aligned(printed) + text[example.end(3) :]
    page.write_text(text, encoding="utf-8")
    for name in PICTURE.findall(text):
        picture = Image.open(name).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        picture.save(page.parent / "pictures" / name, optimize=True)


def aligned(text):
    """Tab-separated columns, padded with spaces."""
    rows = [line.split("\t") for line in text.splitlines()]
    table = [row for row in rows if len(row) > 1]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    padded = (map(str.ljust, row, widths, strict=False) if len(row) > 1 else row for row in rows)
    return "".join("  ".join(row).rstrip() + "\n" for row in padded)
