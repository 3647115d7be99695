"""What the default caller learns: saving it, calling other samples with it, and the files of version 1."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import parsicnv as pc

VERSION_1 = Path(__file__).parent / "fixtures" / "released" / "1"


def noise(size):
    return np.random.default_rng(0).normal(0, 0.2, size)


@pytest.mark.parametrize("kind", ["tumour", "tiling"])
class TestModel:
    def test_it_repeats_the_calls_after_saving_and_pickling(self, kind, tmp_path):
        probes = pc.simulate(kind, 30_000)
        result = pc.call(probes, pc.Auto(sensitivity=1.5))
        [model] = result.models.values()
        model.save(tmp_path / "model.json")
        for copy in (pc.load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
            assert isinstance(copy, pc.AutoModel)
            assert_frame_equal(pc.call(probes, copy).probes, result.probes)

    def test_a_cohort_s_model_calls_a_noisier_new_sample(self, kind):
        model = pc.fit(pl.concat(pc.simulate(kind, 20_000, seed=seed) for seed in range(3)))
        new = pc.simulate(kind, 20_000, seed=9).with_columns(pl.col("log2") + noise(20_000) + 0.3)
        called = pc.call(new, model).probes
        assert (called["state"] != called["truth"]).sum() < 0.4 * (called["truth"] != "neutral").sum()

    def test_threads_change_nothing(self, kind):
        probes = pc.simulate(kind, 100_000)
        assert_frame_equal(*(pc.call(probes, threads=threads).probes for threads in (1, 3)), check_exact=True)


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        ("broad", {"focal_rate": -1}),
        ("broad", {"levels": [0.5, 0.5]}),
        ("broad", {"levels": [0] * 128}),
        ("broad", {"jump_rates": None}),
        ("short", {"rates": [0.1, 2]}),
        ("short", {"sequels": [0.5, 0.5, 0.5]}),
    ],
)
def test_a_damaged_model_is_refused(part, damage, tmp_path):
    content = json.loads(pc.fit(noise(100)).to_json())
    content[part] |= damage
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(pc.InputError, match="damaged"):
        pc.load_model(tmp_path / "model.json")


@pytest.mark.parametrize("name", ["auto.json", "auto/samples/S_1+d083dd23d867f847/model.json"])
def test_a_model_of_version_1_keeps_its_levels_and_finds_the_changes(name, tmp_path):
    model, saved = pc.load_model(VERSION_1 / name), json.loads((VERSION_1 / name).read_text())
    assert model.broad.levels == saved["prior"]["levels"]
    assert model.broad.jump_rates == saved["prior"]["jump_rates"]
    assert (model.center, model.sensitivity) == ("auto", saved["sensitivity"])

    calls = pc.call(pc.read_probes(VERSION_1 / "probes.tsv"), model).calls
    expected = [("1", 20_000, 20, "loss"), ("2", 50_000, 30, "gain"), ("3", 0, 10, "gain")]
    assert calls.select("chrom", "start", "n_probes", "state").rows() == expected

    model.save(tmp_path / "model.json")
    assert pc.load_model(tmp_path / "model.json").to_json() == model.to_json()


def test_the_short_changes_of_version_1_carry_over():
    model = pc.load_model(VERSION_1 / "auto.json")
    hmm = json.loads((VERSION_1 / "auto.json").read_text())["short_changes"]
    assert model.short.rates[0] == pytest.approx(1 - hmm["transitions"][0][2][2], rel=0.05)
    called = pc.call(pc.simulate("tiling", 30_000), model).probes
    assert (called["state"] != called["truth"]).sum() < 0.3 * (called["truth"] != "neutral").sum()
