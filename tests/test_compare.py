import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import parsicnv as pc
from reference.intervals import bases, probes_from, regions, rows, segments_of


def shared(first, second, **options):
    summary = pc.compare(first, second, **options).summary
    return summary.filter(state="loss").select("n_calls", "n_shared").rows()


@given(st.lists(rows, max_size=8), st.lists(rows, max_size=8), st.sampled_from([0.01, 0.5, 1]))
def test_shared_calls_equal_counted_bases(first, second, overlap):
    first, second = [*first, ("1", 0, 4)], [*second, ("1", 4, 9)]
    found = pc.compare(regions(first, state="gain"), regions(second, state="gain"), overlap=overlap)
    assert found.calls["shared"].to_list() == [
        len(bases([call]) & bases(theirs)) / len(bases([call])) >= overlap
        for mine, theirs in ((first, second), (second, first))
        for call in mine
    ]


def test_both_directions_are_counted_by_state():
    first, second = (segments_of(probes_from(text)) for text in (".-----..-..-.", ".-.-.-..+...-"))
    assert shared(first, second) == [(3, 1), (4, 3)]


def test_interleaved_arrays_share_single_probes():
    first, second = segments_of(probes_from("..-...-..")), segments_of(probes_from("..-.....-", first=50))
    assert shared(first, second) == [(2, 1), (2, 1)]
    calls = [side.filter(state="loss") for side in (first, second)]
    assert shared(*calls) == [(2, 0), (2, 0)]
    assert shared(*calls, slack=50) == [(2, 1), (2, 1)]


def test_a_centromere_joins_nothing():
    def arms(short, long, first):
        return segments_of(
            pl.concat([probes_from(short, first=first), probes_from(long, first=10**6 + first)])
        )

    assert shared(arms(".+.-", "..+.", 50), arms(".+..", "-.+.", 0)) == [(1, 0), (1, 0)]


def test_samples_pair_by_name():
    a, b = (segments_of(probes_from(text, sample=name)) for name, text in (("a", "-..."), ("b", "...-")))
    assert shared(a, b) == [(1, 0), (1, 0)]
    assert shared(pl.concat([a, b]), pl.concat([b, a])) == [(1, 1)] * 4
    assert shared(a, a.clear()) == [(1, 0), (0, 0)]
    with pytest.raises(pc.InputError, match="no sample in common"):
        pc.compare(pl.concat([a, b]), a.with_columns(sample=pl.lit("c")))
    with pytest.raises(pc.InputError, match="no chromosome in common"):
        pc.compare(a, a.with_columns(chrom=pl.lit("2")))
