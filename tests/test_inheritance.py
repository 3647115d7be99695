import io

import numpy as np
import polars as pl
import pytest

import parsicnv as pc

PEDIGREE = pl.DataFrame({"sample": ["child"], "father": ["dad"], "mother": ["mum"]})
# The levels of the child, the father and the mother, at 20 probes each.
CHANGES = {
    "father": (-0.6, -0.6, 0),
    "mother": (0.4, 0, 0.4),
    "both": (-3.0, -0.6, -0.6),
    "de_novo": (-0.6, 0, 0.4),
}


def family(changes, noise=(0.1, 0.1, 0.1), probes=20, seed=0):
    rng, people = np.random.default_rng(seed), []
    for person, name in enumerate(("child", "dad", "mum")):
        values = rng.normal(0, noise[person], 400 * len(changes))
        for number, levels in enumerate(changes):
            values[400 * number + 200 :][:probes] += levels[person]
        row = np.arange(len(values))
        people.append(
            pl.DataFrame(
                {"sample": name, "chrom": (row // 400 + 1).astype(str), "start": row * 1000, "log2": values}
            )
        )
    return pl.concat(people)


def test_each_origin_is_told(cli, tmp_path):
    result = pc.call(family(CHANGES.values()))
    found = pc.inheritance(result, PEDIGREE)
    assert found["origin"].to_list() == list(CHANGES)
    assert found["father_log2"].to_list() == pytest.approx(
        [levels[1] for levels in CHANGES.values()], abs=0.1
    )
    result.save(tmp_path / "calls")
    (tmp_path / "family.ped").write_text("F dad 0 0 1 1\nF mum 0 0 2 1\nF child dad mum 1 2\n")
    text = cli("inheritance", tmp_path / "calls", "--pedigree", tmp_path / "family.ped").out
    assert pl.read_csv(io.StringIO(text), separator="\t")["origin"].to_list() == list(CHANGES)


def test_a_parent_carries_a_change_that_was_not_called_in_him():
    result = pc.call(family(CHANGES.values()))
    without_calls = pc.filter_calls(result.select(["dad", "mum"]), min_probes=100)
    found = pc.inheritance(pc.Result.concat([result.select("child"), without_calls]), PEDIGREE)
    assert found["origin"].to_list() == list(CHANGES)


def test_noisy_parents_give_honest_probabilities():
    origins = np.random.default_rng(1).choice(["father", "mother", "de_novo"], 200, p=[0.45, 0.45, 0.1])
    changes = [(-0.7, -0.7 * (origin == "father"), -0.7 * (origin == "mother")) for origin in origins]
    found = pc.inheritance(pc.call(family(changes, (0.08, 0.5, 0.5), probes=5)), PEDIGREE, min_probability=0)
    is_right = found["origin"].cast(pl.String).to_numpy() == origins[found["chrom"].cast(int).to_numpy() - 1]
    assert found.height > 190
    assert 0.7 < is_right.mean() < 0.97
    assert found["probability"].mean() == pytest.approx(is_right.mean(), abs=0.06)


def test_nothing_is_new_while_a_parent_is_missing():
    result = pc.call(family(CHANGES.values())).select(["child", "dad"])
    found = pc.inheritance(result, PEDIGREE)
    assert found["origin"].to_list() == ["father", "unknown", "unknown", "unknown"]
    assert found["mother_log2"].null_count() == 4
    with pytest.raises(pc.InputError, match="no sample has a parent"):
        pc.inheritance(result.select("child"), PEDIGREE)


def test_the_real_trio(reference_data):
    probes = pl.read_parquet(reference_data / "alleles/trio.parquet")
    pedigree = pl.DataFrame({"sample": ["offspring"], "father": ["father"], "mother": ["mother"]})
    found = pc.inheritance(pc.call(probes), pedigree)
    for chrom, place, origin in (
        ("3", 4_000_000, "de_novo"),
        ("11", 55_150_000, "both"),
        ("20", 10_480_000, "father"),
    ):
        call = found.filter(pl.col("chrom") == chrom, pl.col("start") < place, pl.col("end") > place)
        assert call["origin"].to_list() == [origin]
