import io
import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats

import parsicnv as pc
from reference.intervals import probes_from, regions, segments_of


def cohort(rng, samples, probes=300):
    """Long losses and gains at random, which make neighbouring places strongly correlated."""
    texts = np.full((samples, probes), ".")
    for text in texts:
        for start in rng.integers(probes, size=4):
            text[start : start + rng.integers(5, 60)] = rng.choice(["-", "+"])
    return texts


def segments(texts):
    return segments_of(pl.concat(probes_from(text, sample=f"s{at}") for at, text in enumerate(texts)))


def sheet(groups):
    return pl.DataFrame({"sample": [f"s{at}" for at in range(len(groups))], "group": list(groups)})


def test_counts_and_p_values_equal_enumeration():
    texts = cohort(np.random.default_rng(0), 8, 100)
    features = regions([("1", at * 100, at * 100 + 10) for at in range(0, 100, 7)])
    found = pc.groups(segments(texts), sheet("AAABBBBB"), "group", features, permutations=4000)
    carriers = np.array(
        [
            texts[:, start // 100] == {"loss": "-", "gain": "+"}[state]
            for start, state in found["start", "state"].rows()
        ]
    )
    assert found["n_first"].to_list() == carriers[:, :3].sum(axis=1).tolist()
    assert found["share_second"].to_list() == carriers[:, 3:].mean(axis=1).tolist()
    null = stats.hypergeom(8, carriers.sum(axis=1), 3)
    z = [
        (carriers[:, first].sum(axis=1) - null.mean()) / null.std()
        for first in itertools.combinations(range(8), 3)
    ]
    np.testing.assert_allclose(found["z"], z[0], atol=1e-8)
    sizes = np.abs(z).round(6)
    np.testing.assert_allclose(found["p"], np.mean(sizes >= sizes[0], axis=0), atol=0.03)
    assert found["q"][0] == pytest.approx(np.mean(sizes.max(axis=1) >= sizes[0].max()), abs=0.03)


def test_random_groups_differ_at_the_nominal_rate():
    rng = np.random.default_rng(1)
    calls = segments(cohort(rng, 40))
    smallest = [
        pc.groups(
            calls, sheet(rng.permutation(list("A" * 15 + "B" * 25))), "group", permutations=49, seed=seed
        )["q"][0]
        for seed in range(120)
    ]
    assert 0.1 < np.mean(np.array(smallest) <= 0.2) < 0.3


def test_a_planted_difference_comes_first_in_any_order(cli, tmp_path):
    texts = cohort(np.random.default_rng(2), 40)
    texts[:16, 200:205] = "+"
    calls, groups = segments(texts), sheet("A" * 20 + "B" * 20)
    found = pc.groups(calls, groups, "group")
    best = found.row(0, named=True)
    assert (best["state"], best["z"] > 0, best["q"] < 0.01) == ("gain", True, True)
    assert 20_000 <= best["start"] < best["end"] <= 20_410
    assert found.equals(pc.groups(calls.reverse(), groups.reverse(), "group"))
    calls.write_csv(tmp_path / "segments.tsv", separator="\t")
    groups.write_csv(tmp_path / "sheet.csv")
    text = cli(
        "groups", tmp_path / "segments.tsv", "--sample-sheet", tmp_path / "sheet.csv", "--by", "group"
    ).out
    assert pl.read_csv(io.StringIO(text), separator="\t")["start"].equals(found["start"])


def test_a_chromosome_that_one_group_lacks_is_no_difference():
    on_both = segments(["...."] * 12)
    on_one = segments(["----"] * 6).with_columns(chrom=pl.lit("2"))
    found = pc.groups(pl.concat([on_both, on_one]), sheet("A" * 6 + "B" * 6), "group")
    assert found.select("share_first", "share_second", "q").rows() == [(1, None, 1)]


def test_amplifications_are_counted_alone():
    calls = segments([".+."] * 4).with_columns(
        pl.col("log2") * pl.col("sample").is_in(["s0", "s1"]).cast(int).add(1)
    )
    assert pc.groups(calls, sheet("AABB"), "group", extreme=True).select("n_first", "n_second").rows() == [
        (2, 0)
    ]
    assert (
        pc.frequency(calls, extreme=True).track["gain"].max(),
        pc.frequency(calls).track["gain"].max(),
    ) == (0.5, 1)


@pytest.mark.parametrize(
    ("groups", "message"),
    [("ABC", "name two of these"), ("AAA", "nothing to compare"), ("   ", "gives no group")],
)
def test_groups_that_cannot_be_compared_get_a_message(groups, message):
    with pytest.raises(pc.InputError, match=message):
        pc.groups(segments([".+."] * 3), sheet(groups), "group")


def test_two_of_several_groups_are_compared():
    found = pc.groups(segments([".+.", "...", ".+."]), sheet("ABC"), "group", between=["C", "B"])
    assert found.select("first", "n_first", "second", "n_second").rows() == [("C", 1, "B", 0)]
