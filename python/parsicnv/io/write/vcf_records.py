"""Turns the calls of several samples into the records of a VCF, and says who else may carry each."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low
from typing import NamedTuple

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import chrom_key, likely_sex_chromosomes
from parsicnv.io.write.content import END, START, STATE, Content, in_genome_order
from parsicnv.io.write.lengths import length_column

_CHANGES = ("loss", "gain", "loh")
_CHANGE = pl.when(STATE != "neutral").then(STATE).when("loh").then(pl.lit("loh"))
# Without a copy number or a class, a loss below this level has less than half a copy left.
_NO_COPY_LOG2 = -2


class Call(NamedTuple):
    """One sample's call. Each breakpoint lies between its `low` and its `high`."""

    sample: str
    start: int
    end: int
    start_low: int
    start_high: int
    end_low: int
    end_high: int
    quality: float | None
    fields: str
    """The text of the sample's column."""


@dataclass
class Record:
    """Calls of different samples that may well be the same event."""

    chrom: str
    change: str
    allele: str
    shared: Call
    """Its intervals are the part that all calls' intervals have in common."""
    calls: dict[str, Call] = field(default_factory=dict)

    def accepts(self, call: Call) -> bool:
        shared = self.shared
        # Short calls with wide intervals may agree in both breakpoints and still lie side by side.
        overlap = min(call.end, shared.end) - max(call.start, shared.start)
        return (
            max(call.start_low, shared.start_low) <= min(call.start_high, shared.start_high)
            and max(call.end_low, shared.end_low) <= min(call.end_high, shared.end_high)
            and 2 * overlap >= max(call.end - call.start, shared.end - shared.start)
            and call.sample not in self.calls
        )

    def add(self, call: Call) -> None:
        self.calls[call.sample] = call
        self.shared = self.shared._replace(
            start_low=max(call.start_low, self.shared.start_low),
            start_high=min(call.start_high, self.shared.start_high),
            end_low=max(call.end_low, self.shared.end_low),
            end_high=min(call.end_high, self.shared.end_high),
        )

    @cached_property
    def place(self) -> tuple[int, int]:
        """The calls' middle start and end, moved into what all allow. It is read once all are added."""
        shared, calls = self.shared, self.calls.values()
        start = min(max(median_low(call.start for call in calls), shared.start_low), shared.start_high)
        end = min(max(median_low(call.end for call in calls), shared.end_low), shared.end_high)
        return (start, end) if start < end else (shared.start, shared.end)


def vcf_calls(content: Content) -> pl.DataFrame:
    """The losses, gains and copy-neutral losses of heterozygosity, each with its `allele` and `genotype`."""
    segments = _with_intervals(content).with_columns(change=_CHANGE, **_normal_copies(content))
    copies, is_loss, is_gain = pl.col("copy_number"), STATE == "loss", STATE == "gain"
    # VCF's deletions and duplications are relative to the normal genome, and our states to the baseline.
    contradicts = (is_loss & (copies >= pl.col("most_normal"))) | (
        is_gain & (copies <= pl.col("least_normal"))
    )
    is_baseline = (STATE == "neutral") & (pl.col("least_normal") == 2)
    two_copies = (END - START).filter(is_baseline & (copies == 2)).sum()
    is_diploid = (2 * two_copies >= (END - START).filter(is_baseline & copies.is_not_null()).sum()).over(
        "sample"
    )
    allele = (
        pl.when((STATE == "neutral") | (contradicts & ~is_diploid))
        .then(pl.lit("CNV"))
        .when(is_loss)
        .then(pl.lit("DEL"))
        .otherwise(pl.lit("DUP"))
    )
    has_no_copy = pl.coalesce(copies == 0, pl.col("class") == "deep_loss", pl.col("log2") < _NO_COPY_LOG2)
    # In a diploid sample such a change is too slight for a whole copy number, which is then left out.
    is_whole = ~(contradicts & is_diploid).fill_null(False)
    return segments.with_columns(
        pl.when(is_whole).then(pl.col("copy_number", "minor_copy_number")),
        allele=allele,
        genotype=pl.when(is_loss & has_no_copy).then(pl.lit("1/1")).otherwise(pl.lit("0/1")),
    ).drop_nulls("change")


def merge_calls(calls: pl.DataFrame) -> list[Record]:
    """The records in genome order. `calls` has the fields of `Call`, and `chrom`, `change` and `allele`."""
    records = []
    for (chrom,), on_chromosome in in_genome_order(calls).group_by("chrom", maintain_order=True):
        found: list[Record] = []
        for (change, allele), alike in on_chromosome.group_by("change", "allele"):
            reachable: list[Record] = []
            ordered = alike.sort("start_low", "start", "end", "sample").select(Call._fields)
            for call in map(Call._make, ordered.iter_rows()):
                reachable = [record for record in reachable if record.shared.start_high >= call.start_low]
                record = next((record for record in reachable if record.accepts(call)), None)
                if record is None:
                    record = Record(str(chrom), str(change), str(allele), call)
                    reachable.append(record)
                    found.append(record)
                record.add(call)
        records += sorted(found, key=lambda record: (record.place, record.change, record.allele))
    return records


def undecided_samples(
    content: Content, records: list[Record]
) -> np.ndarray[tuple[int, int], np.dtype[np.bool_]]:
    """For each record and sample, whether the sample cannot be said to lack the change.

    That is so where it has such a change over half of the record, with whatever breakpoints, and where it has
    no segment at all. A list of calls without neutral segments is taken to be neutral elsewhere.
    """
    extents = content.segments.group_by("chrom").agg(pl.max("end"))
    offsets = dict(zip(extents["chrom"], extents["end"].cum_sum() - extents["end"], strict=True))
    bounds = np.array([np.add(record.place, offsets[record.chrom]) for record in records]).reshape(-1, 2)
    changes = np.array([_CHANGES.index(record.change) for record in records])
    offset = pl.col("chrom").replace_strict(offsets, return_dtype=pl.Int64)
    code = _CHANGE.replace_strict(_CHANGES, range(len(_CHANGES)), default=-1)
    by_sample = content.segments.select("sample", START + offset, END + offset, code=code)
    undecided = np.zeros((len(records), len(content.samples)), dtype=bool)
    columns = {sample: column for column, sample in enumerate(content.samples)}
    for (sample,), segments in by_sample.group_by("sample"):
        spans, codes = segments.select("start", "end").to_numpy(), segments["code"].to_numpy()
        column = undecided[:, columns[str(sample)]]
        for change in np.unique(codes[codes >= 0]):
            wanted = bounds[changes == change]
            column[changes == change] = 2 * _covered(spans[codes == change], wanted) >= np.diff(wanted)[:, 0]
        if (codes < 0).any():
            column |= _covered(spans, bounds) == 0
    return undecided


def _covered(spans: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """How many bases of the `spans` lie in each interval. Both are arrays of starts and ends."""

    def distances_past(points: np.ndarray) -> np.ndarray:
        """For each bound, the sum of its distances from all points before it."""
        points = np.sort(points)
        passed = np.searchsorted(points, intervals)
        return np.asarray(passed * intervals - np.append(0, np.cumsum(points))[passed])

    covered_up_to = distances_past(spans[:, 0]) - distances_past(spans[:, 1])
    return np.asarray(covered_up_to[:, 1] - covered_up_to[:, 0])


def _with_intervals(content: Content) -> pl.DataFrame:
    """Gives every breakpoint an interval, which is the breakpoint alone if the method has no intervals."""
    segments = content.segments
    length = pl.lit(length_column(segments["chrom"], content.lengths))
    before, after = START, END
    if content.gives_intervals:
        # Where the probes end, a change may go on as far as the next probe or the chromosome's end.
        before = END.shift().over("sample", "chrom").fill_null(0)
        after = pl.coalesce(START.shift(-1).over("sample", "chrom"), length, END.max().over("chrom"))
    return segments.with_columns(
        start_low=pl.min_horizontal(START, pl.coalesce("start_low", before)),
        start_high=pl.max_horizontal(START, "start_high"),
        end_low=pl.min_horizontal(END, "end_low"),
        end_high=pl.min_horizontal(length, pl.max_horizontal(END, pl.coalesce("end_high", after))),
    )


def _normal_copies(content: Content) -> dict[str, pl.Expr]:
    """The least and the most copies that may be normal. They differ on X where the sex is unknown."""
    sex_chromosomes = likely_sex_chromosomes(content.segments["chrom"].unique().to_list())
    chrom = pl.col("chrom")
    on_x = chrom.is_in([name for name in sex_chromosomes if chrom_key(name) == "x"])
    on_y = chrom.is_in([name for name in sex_chromosomes if chrom_key(name) in ("y", "w")])
    males, females = (
        [name for name, sex in content.sexes.items() if sex == one] for one in ("male", "female")
    )
    known = (
        pl.when(~chrom.is_in(list(sex_chromosomes)) | (on_x & pl.col("sample").is_in(females)))
        .then(2)
        .when(on_y | (on_x & pl.col("sample").is_in(males)))
        .then(1)
    )
    return {"least_normal": known.fill_null(1), "most_normal": known.fill_null(2)}
