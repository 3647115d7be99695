"""Scores the default caller beside DNAcopy, and shows how well its probabilities are calibrated.

    python benches/accuracy.py [--seeds 5] [--no-peer] [--only SUITE ...]

The simulated suites come from `pc.simulate`. Where PARSICNV_REFERENCE_DATA is set, the real profiles in its
`truth` folder are scored too. DNAcopy takes a few minutes, and runs on the first seed only.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

import parsicnv as pc
from parsicnv.data.frames import STATES
from timing import DNACOPY

KEYS = ["sample", "chrom"]
TEXT = {"sample": pl.String, "chrom": pl.String}
CHANCE_EDGES = (0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.85, 0.95, 0.99)

Scores = dict[str, float]
Scorer = Callable[[pl.DataFrame], Scores]


def with_segments(probes: pl.DataFrame, segments: pl.DataFrame) -> pl.DataFrame:
    """The observed probes, each with its segment's number and state."""
    numbered = segments.select(*KEYS, "start", pl.col("state").cast(pl.String)).with_row_index("segment")
    observed = probes.drop_nulls("log2").sort("start")
    joined = observed.join_asof(numbered.sort("start"), on="start", by=KEYS, check_sortedness=False)
    return joined.sort(*KEYS, "start")


def dnacopy(probes: pl.DataFrame, *settings: str) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probes.tsv")
        probes.select(*KEYS, "start", "log2").drop_nulls().write_csv(source, separator="\t")
        subprocess.run([*DNACOPY, source, folder, *settings], check=True, capture_output=True)
        return pl.read_csv(Path(folder, "segments.tsv"), separator="\t", schema_overrides=TEXT)


def last_before_change(column: pl.Series) -> np.ndarray:
    return (column != column.shift(-1)).fill_null(False).arg_true().to_numpy().astype(int)


def wrong_probes(called: pl.DataFrame) -> Scores:
    return {"wrong_probes": (called["state"] != called["truth"].cast(pl.String)).sum()}


def breakpoints(truth: str, tolerance: int) -> Scorer:
    """Pairs each true breakpoint with a found one at most `tolerance` probes away."""

    def score(called: pl.DataFrame) -> Scores:
        false = missed = 0
        for chromosome in called.partition_by(KEYS):
            found = last_before_change(chromosome["segment"])
            for at in last_before_change(chromosome[truth]):
                if len(found) and np.abs(found - at).min() <= tolerance:
                    found = np.delete(found, np.abs(found - at).argmin())
                else:
                    missed += 1
            false += len(found)
        return {"false": false, "missed": missed, **wrong_probes(called)}

    return score


def labels(regions: pl.DataFrame) -> Scorer:
    """Counts the labelled regions that hold too many breakpoints, and too few."""

    def score(called: pl.DataFrame) -> Scores:
        found = called.filter((pl.col("segment") != pl.col("segment").shift(-1)).over(KEYS)).select(
            *KEYS, at="start"
        )
        inside = pl.col("at").is_between("start", "end", closed="left").sum()
        counted = regions.join(found, on=KEYS, how="left").group_by(regions.columns).agg(found=inside)
        excess = counted["found"].cast(pl.Int64) - counted["changes"]
        return {"false": (excess > 0).sum(), "missed": (excess < 0).sum()}

    return score


def suites(seeds: int) -> Iterator[tuple[str, list[pl.DataFrame], Scorer]]:
    for kind in ("tumour", "flat"):
        sizes = (3_000, 44_000, 180_000)
        draws = [
            pl.concat(pc.simulate(kind, size, seed=size + seed) for size in sizes) for seed in range(seeds)
        ]
        yield kind, draws, breakpoints("level", 10)
    yield "tiling", [pc.simulate("tiling", seed=seed) for seed in range(seeds)], wrong_probes
    if folder := os.environ.get("PARSICNV_REFERENCE_DATA"):
        truth = Path(folder, "truth")
        yield "coriell", [pl.read_parquet(truth / "coriell.parquet")], breakpoints("truth", 2)
        regions = pl.read_csv(truth / "labelled.regions.tsv", separator="\t", schema_overrides=TEXT)
        yield "labelled", [pl.read_parquet(truth / "labelled.parquet")], labels(regions)


def calibration(probes: pl.DataFrame) -> pl.DataFrame:
    """Pairs of a probe and a state, by the probability given: how many, and the share that is true."""
    pairs = pl.concat(probes.select(given=f"p_{state}", true=pl.col("truth") == state) for state in STATES)
    binned = pairs.group_by(
        above=pl.lit(pl.Series([0, *CHANCE_EDGES], dtype=pl.Float64)).gather(
            pl.sum_horizontal(pl.col("given") > edge for edge in CHANCE_EDGES)
        )
    )
    return binned.agg(pl.len().alias("pairs"), pl.col("given", "true").mean().round(4)).sort("above")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--only", nargs="+", help="suites to run")
    args = parser.parse_args()
    pl.Config(
        tbl_rows=-1,
        tbl_formatting="ASCII_MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    )

    rows = []
    for suite, draws, score in suites(args.seeds):
        if args.only and suite not in args.only:
            continue
        results = [pc.call(probes) for probes in draws]
        scores = pl.DataFrame(
            [score(with_segments(p, r.segments)) for p, r in zip(draws, results, strict=True)]
        )
        rows.append({"suite": suite, "caller": "parsicnv", **scores.mean().row(0, named=True)})
        # The tiling array's short losses lie far out, where a higher threshold suits DNAcopy.
        threshold = f"threshold={0.5 if suite == 'tiling' else 0.15}"
        pruning = ("smooth=TRUE", "undo.splits=sdundo")
        peers = {"DNAcopy": ()} | {f"DNAcopy, undo.SD={sd}": (*pruning, f"undo.SD={sd}") for sd in (1, 2, 3)}
        for peer, settings in {} if args.no_peer else peers.items():
            segments = dnacopy(draws[0], threshold, *settings)
            rows.append({"suite": suite, "caller": peer, **score(with_segments(draws[0], segments))})
        if suite in ("tumour", "tiling"):
            print(f"Calibration on {suite}:", calibration(pl.concat(r.probes for r in results)), "", sep="\n")
    print(pl.DataFrame(rows))


if __name__ == "__main__":
    main()
