import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsicnv as pc
from parsicnv.analysis.permutation import westfall_young
from reference.intervals import bases, probes_from, regions, segments_of

features_rows = st.tuples(st.sampled_from("12"), st.integers(0, 900), st.integers(1, 400)).map(
    lambda row: (row[0], row[1], row[1] + row[2])
)
states = st.text("-.+", min_size=10, max_size=10)


def enrich(probes, *arguments, **options):
    return pc.enrich(segments_of(probes), *arguments, probes=probes, **options).filter(state="loss")


def test_the_step_down_correction_equals_its_definition():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(200, 6)).round(1)
    z[0] = [2, 0, 3, 2, -1, 2.5]
    single = [np.mean(z[:, z[0] <= seen].max(axis=1) >= seen) for seen in z[0]]
    expected = [max(q for q, other in zip(single, z[0], strict=True) if other >= seen) for seen in z[0]]
    np.testing.assert_allclose(westfall_young(z[0], z[1:])[1], expected)


@given(states, states, st.lists(st.tuples(features_rows, st.sampled_from("abc")), max_size=10))
def test_counts_equal_counted_overlaps(first, second, labelled):
    labelled = [*labelled, (("1", 0, 5), "a")]
    probes = pl.concat([probes_from(first), probes_from(second, chrom="2")])
    features = regions([row for row, _ in labelled], type=[kind for _, kind in labelled])
    segments = segments_of(probes)
    affected = pc.annotate(segments, features.with_row_index(), per="feature")
    for row in pc.enrich(segments, features, probes=probes, unit="features", rotations=1).iter_rows(
        named=True
    ):
        assert row["observed"] == affected.filter(state=row["state"], type=row["category"]).height
    for row in pc.enrich(segments, features, probes=probes, rotations=1).iter_rows(named=True):
        covered = bases(place for place, kind in labelled if kind == row["category"])
        hit = [
            state
            for *place, state in probes.select("chrom", "start", "end", "state").rows()
            if bases([place]) & covered
        ]
        assert (row["size"], row["observed"]) == (len(hit), hit.count(row["state"]))


def test_rotations_equal_enumeration():
    probes = pl.concat([probes_from("---......."), probes_from("....-", chrom="2")])
    features = regions([("1", 0, 310), ("2", 400, 410)], type="gene")
    on_first = [sum((at + turn) % 10 < 4 for at in range(3)) for turn in range(10)]
    counts = np.add.outer(on_first, [1, 0, 0, 0, 0])
    found = enrich(probes, features, rotations=20_000, alternative="greater").row(0, named=True)
    assert found["observed"] == 4
    assert found["expected"] == pytest.approx(counts.mean(), abs=0.02)
    assert found["p"] == pytest.approx(np.mean(counts >= 4), abs=0.005)


@pytest.mark.parametrize("unit", ["probes", "features"])
def test_clustered_random_calls_are_rejected_at_the_nominal_rate(unit):
    rng = np.random.default_rng(1)
    kinds = np.repeat(rng.choice(list("abcde"), 200), 10).tolist()
    features = regions([("1", at * 200, at * 200 + 150) for at in range(2000)], type=kinds)
    samples = []
    for number in range(120):
        text = np.full(4000, ".")
        text.put(rng.integers(4000, size=(20, 1)) + np.arange(25), "-", mode="wrap")
        samples.append(probes_from(text, sample=f"s{number}"))
    turned = enrich(pl.concat(samples), features, unit=unit, rotations=99)
    assert 0.025 < (turned["p"] <= 0.05).mean() < 0.08
    assert turned.filter(pl.col("q") <= 0.05)["sample"].n_unique() <= 12
    assert (enrich(pl.concat(samples), features, unit=unit, null="hypergeometric")["p"] <= 0.05).mean() > 0.3


@pytest.mark.parametrize("null", ["rotation", "hypergeometric"])
def test_losses_planted_in_gypsy_elements_are_found(reference_data, null):
    transposons = pc.read_features(reference_data / "annotation" / "TAIR10_Transposable_Elements.txt.gz")
    planted = transposons.filter(superfamily="LTR/Gypsy").sample(300, seed=0)
    probes = pc.simulate("tiling", seed=3)
    hit = pc.label_probes(probes, planted, state="loss")["truth"]
    probes = probes.with_columns(state=pl.when(hit == "loss").then(hit).otherwise("truth"))
    first = enrich(probes, transposons, null=null).row(0, named=True)
    assert (first["category"], first["unit"]) == ("LTR/Gypsy", "features")
    assert first["q"] < 0.01 < 1 < first["fold"]


def test_one_term_among_many_can_be_significant():
    rng = np.random.default_rng(2)
    names = [f"g{at}" for at in range(3000)]
    genes = regions([("1", at * 100, at * 100 + 50) for at in range(3000)], name=names)
    terms = pl.DataFrame({"gene": names * 2, "term": rng.integers(141, size=6000)})
    text = np.where(rng.random(3000) < 0.05, "-", ".")
    text[np.flatnonzero(terms["term"] == 7)[:15] % 3000] = "-"
    found = enrich(probes_from(text), genes, terms)
    assert found.height == 141
    assert found.filter(pl.col("q") < 0.01)["category"].to_list() == ["7"]


def test_a_gene_counts_once_under_any_of_its_names():
    features = regions(
        [("1", 0, 5), ("1", 100, 105), ("1", 200, 205), ("1", 300, 305)],
        name=["ABC", "ABC", "DEF", "bare"],
        id=[None, None, "gene:G2", None],
    )
    terms = pl.DataFrame(
        {"gene": ["P1", "g2", "g2", "DEF"], "term": "t", "aliases": [["x", "abc", "bare"], [], [], []]}
    )
    found = enrich(probes_from("--.."), features, terms, null="hypergeometric")
    assert found.select("size", "observed", "total_size").rows() == [(2, 1, 2)]


def test_without_calls_nothing_is_significant():
    for null in ("rotation", "hypergeometric"):
        found = enrich(probes_from("...."), regions([("1", 0, 9)], type="gene"), null=null)
        assert found.select("observed", "fold", "z", "p", "q").rows() == [(0, None, 0, 1, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probes": None}, "needs the probes too"),
        ({"by": "family"}, "lack the column family"),
        ({"terms": pl.DataFrame({"gene": ["Z"], "term": ["t"]})}, "no gene in common: Z against A"),
        ({"features": regions([("2", 0, 9)], type="gene")}, "no chromosome in common"),
        ({"features": regions([("1", 900, 999)], type="gene")}, "no feature lies where the probes are"),
        ({"rotations": 0}, "rotations must be"),
    ],
)
def test_bad_input_is_refused(options, message):
    probes = probes_from("-...")
    usual = {"probes": probes, "features": regions([("1", 0, 9)], type="gene", name="A")}
    with pytest.raises(pc.InputError, match=message):
        pc.enrich(segments_of(probes), **usual | options)
