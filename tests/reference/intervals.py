"""Intervals the slow and obvious way, and small frames to try them on."""

import polars as pl
from hypothesis import strategies as st

PLACE = {"chrom": pl.String, "start": pl.Int64, "end": pl.Int64}

rows = st.tuples(st.sampled_from("12"), st.integers(0, 40), st.integers(1, 25)).map(
    lambda row: (row[0], row[1], row[1] + row[2])
)


def regions(rows, **columns):
    """A frame from (chrom, start, end) rows; each further column is a list, or one value for all."""
    frame = pl.DataFrame(rows, PLACE, orient="row")
    filled = {name: v if isinstance(v, list) else [v] * len(rows) for name, v in columns.items()}
    return frame.with_columns(
        pl.Series(name, values, dtype=None if values else pl.String) for name, values in filled.items()
    )


def bases(rows):
    return {(chrom, at) for chrom, start, end in rows for at in range(start, end)}


def overlapping_pairs(first, second):
    """(row of the first, row of the second, bases in common)."""
    shared = ((i, j, len(bases([a]) & bases([b]))) for i, a in enumerate(first) for j, b in enumerate(second))
    return [pair for pair in shared if pair[2]]


def probes_from(states, *, chrom="1", sample="s", first=0):
    """Probes of 10 bases, one every 100, from text such as `..--+`; `state` holds what the text says."""
    start = pl.int_range(len(states)) * 100 + first
    return pl.select(
        sample=pl.lit(sample),
        chrom=pl.lit(chrom),
        start=start,
        end=start + 10,
        log2=pl.Series([{"-": -1.0, ".": 0.0, "+": 1.0}[mark] for mark in states]),
        state=pl.Series([{"-": "loss", ".": "neutral", "+": "gain"}[mark] for mark in states]),
    )


def segments_of(probes, state="state"):
    """The runs of one state, neutral ones too."""
    keyed = probes.with_columns(state=state).with_columns(run=pl.col("state").rle_id())
    return (
        keyed.group_by("sample", "chrom", "run", maintain_order=True)
        .agg(pl.min("start"), pl.max("end"), pl.first("state"), n_probes=pl.len(), log2=pl.mean("log2"))
        .drop("run")
    )
