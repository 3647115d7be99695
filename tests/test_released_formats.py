"""Models and result folders that a release wrote open, whole, in this one. Never rewrite these fixtures."""

import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc
from parsicnv.methods.base import MODEL_FORMAT_VERSION
from parsicnv.results.layout import FORMAT_VERSION

RELEASED = Path(__file__).parent / "fixtures" / "released"
each_version = pytest.mark.parametrize("version", sorted(RELEASED.iterdir()), ids=lambda path: path.name)


def test_todays_versions_have_fixtures():
    assert (RELEASED / str(max(FORMAT_VERSION, MODEL_FORMAT_VERSION))).is_dir()


# The first release's default caller is gone. tests/test_auto_model.py tests the migration of its models.
@pytest.mark.parametrize(
    "file",
    [
        file
        for file in sorted(RELEASED.glob("*/*.json"))
        if file.stem != "expected" and file != RELEASED / "1/auto.json"
    ],
    ids=lambda file: f"{file.parent.name}-{file.stem}",
)
def test_a_model_keeps_its_content_and_its_calls(file):
    model, saved = pc.load_model(file), json.loads(file.read_text())
    assert json.loads(model.to_json()).items() >= (saved | {"version": MODEL_FORMAT_VERSION}).items()
    segments = pc.call(pc.read_probes(file.with_name("probes.tsv")), model).segments
    expected = json.loads(file.with_name("expected.json").read_text())[file.stem]
    assert segments.select("chrom", "start", "end", "state").rows() == list(map(tuple, expected))


@each_version
@pytest.mark.parametrize(
    ("method", "tables"), [("auto", set()), ("bayes", {"events", "draws", "diagnostics"})]
)
def test_a_folder_opens_whole(version, method, tables, cli, tmp_path):
    result = pc.load_result(version / method)
    written = pc.read_segments(version / method / "segments.tsv")
    assert_frame_equal(result.segments[written.columns].cast(written.schema), written, abs_tol=1e-5)
    assert_frame_equal(result.probes, pl.read_parquet(version / method / "probes.parquet"))
    assert result.samples.select("sample", "method").rows() == [("=S 1", method)]
    assert set(result.tables) == tables
    assert list(result.models) == (["=S 1"] if method == "auto" else [])
    cli("report", version / method, "-o", tmp_path / "report.html")
