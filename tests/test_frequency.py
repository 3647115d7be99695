import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsicnv as pc
from reference.intervals import bases, probes_from, regions, rows, segments_of


def cohort(rng, samples, probes, calls, longest):
    """Each sample's losses lie at random on the probes of one sparse array."""
    texts = np.full((samples, probes), ".")
    for text in texts:
        for start in rng.integers(probes, size=calls):
            text.put(np.arange(start, start + rng.integers(1, longest + 1)), "-", mode="wrap")
    return texts


def segments(texts):
    return segments_of(pl.concat(probes_from(text, sample=f"s{at}") for at, text in enumerate(texts)))


@given(st.lists(st.lists(rows, min_size=1, max_size=5), min_size=1, max_size=4), st.lists(rows, max_size=5))
def test_counts_equal_counted_bases(samples, features):
    samples, features = [*samples, [("1", 0, 2)]], [*features, ("1", 3, 9)]
    calls = pl.concat(regions(own, sample=f"s{at}", state="gain") for at, own in enumerate(samples))
    found = pc.frequency(calls, regions(features), n_samples=len(samples), overlap=0.5, rotations=1)
    steps = found.track.select("chrom", "start", "end", "n_gain", "gain").rows()
    assert bases(step[:3] for step in steps) >= set().union(*map(bases, samples))
    for *place, count, share in steps:
        assert {sum(base in bases(own) for own in samples) for base in bases([place])} == {count}
        assert share == count / len(samples)
    assert found.features["n_gain"].to_list() == [
        sum(2 * len(bases([feature]) & bases(own)) >= len(bases([feature])) for own in samples)
        for feature in features
    ]


def test_q_equals_enumeration():
    # On a circle of 100, calls of 10 and 21 bases meet in 30 of the 100 relative positions.
    calls = regions(
        [("1", 0, 10), ("1", 10, 60), ("2", 0, 40), ("chr1", 5, 26)],
        sample=["a", "a", "a", "b"],
        state=["loss", "neutral", "neutral", "loss"],
    )
    found = pc.frequency(calls, rotations=10_000, max_q=0.5).regions
    assert found.select("start", "end", "n_samples").rows() == [(5, 10, 2)]
    assert found["q"][0] == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize("longest", [1, 40])
def test_random_calls_are_rarely_recurrent(longest):
    rng = np.random.default_rng(longest)
    found = [pc.frequency(segments(cohort(rng, 8, 500, 3, longest)), rotations=99) for _ in range(60)]
    assert sum(not result.regions.is_empty() for result in found) <= 6


def test_a_planted_region_is_found_whatever_the_order():
    texts = cohort(np.random.default_rng(0), 20, 2000, 4, 40)
    texts[:9, 700:720] = "+"
    texts[:3, 690:730] = "+"
    texts[10:, 1500:1510] = "-"
    found = pc.frequency(segments(texts))
    assert sorted(found.regions["state"]) == ["gain", "loss"]
    gain = found.regions.filter(state="gain").select("peak_start", "peak_end", "share")
    assert gain.rows() == [(70_000, 71_910, 0.45)]
    assert found.track.equals(pc.frequency(segments(texts).reverse()).track)


def test_a_cohort_without_calls_has_no_regions():
    found = pc.frequency(segments(["....", "...."]))
    assert found.regions.is_empty()
    assert found.track.select("start", "end", "loss", "q_gain").rows() == [(0, 310, 0, 1)]


def test_calls_alone_are_not_taken_for_the_whole_cohort():
    calls = segments([".-..", "...."]).filter(pl.col("state") != "neutral")
    with pytest.raises(pc.InputError, match="samples without calls would not be counted"):
        pc.frequency(calls)
    assert pc.frequency(calls, n_samples=2).track["loss"].to_list() == [0.5]
    with pytest.warns(UserWarning, match="1 samples that have a call"):
        pc.frequency(calls.drop("n_probes"))
