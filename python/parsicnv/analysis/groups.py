"""Where two groups of samples differ in how often they have a loss or a gain."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from parsicnv.analysis.genes import gene_table
from parsicnv.analysis.inputs import CHANGES, Calls, as_segments, by_sample, in_genome_order, only_extreme
from parsicnv.analysis.permutation import check_permutations, westfall_young
from parsicnv.data.frames import STATE, natural_key, require_columns
from parsicnv.data.intervals import Axis, Spans, runs
from parsicnv.data.sample import Floats, Indices, Mask
from parsicnv.errors import InputError, listed
from parsicnv.options import check_number


def groups(
    calls: Calls,
    sheet: pl.DataFrame,
    by: str,
    features: pl.DataFrame | None = None,
    *,
    between: Sequence[str] | None = None,
    extreme: bool = False,
    overlap: float = 0.0,
    permutations: int = 1000,
    seed: int = 0,
) -> pl.DataFrame:
    """One row for each place and state that any sample has, with the clearest difference first.

    `n_first` and `share_first` say how many of the group `first` have the state there, and likewise for the
    second. `z` is positive where the first has it more often. `p` and `q` come from shuffling the groups
    among the samples, whose genomes stay whole. `q` holds for all rows together.

    Args:
        calls: A result, or any tool's segments with the neutral ones.
        sheet: A frame with `sample` and the column `by`. Samples without a group are left out.
        features: Genes or cytobands to compare by. By default, the regions between the calls' breakpoints.
        between: The two groups, where the column has more.
        extreme: Count deep losses and amplifications alone.
        overlap: The share of a feature that a sample's calls must cover; by default, any of it.
    """
    check_number("overlap", overlap, 0, 1)
    check_permutations("permutations", permutations, seed)
    segments = only_extreme(as_segments(calls)) if extreme else as_segments(calls)
    names, is_first = _membership(sheet, by, between, segments["sample"].unique().to_list())
    segments = segments.filter(pl.col("sample").is_in(list(is_first)))
    samples, axis = by_sample(segments), Axis()
    places = _regions(segments, axis) if features is None else _feature_table(calls, features, segments)
    table = _Contingency(
        list(samples.values()), axis, axis.place(places), None if features is None else overlap
    )
    labels, rng = np.array([is_first[sample] for sample in samples]), np.random.default_rng(seed)
    z = table.z(labels)
    p, q = westfall_young(np.abs(z), (np.abs(table.z(rng.permutation(labels))) for _ in range(permutations)))
    state, place = np.divmod(table.tested, places.height)
    columns = {"state": pl.Series(list(CHANGES), dtype=STATE).gather(state)}
    for side, name, members in (("first", names[0], labels), ("second", names[1], ~labels)):
        changed, measured = table.counts(members)
        columns[side] = pl.repeat(name, len(z), eager=True)
        columns[f"n_{side}"] = pl.Series(changed, dtype=pl.Int64)
        columns[f"share_{side}"] = (pl.Series(changed) / pl.Series(measured)).fill_nan(None)
    found = places[place].with_columns(**columns, z=z, p=p, q=q)
    return found.sort("q", -pl.col("z").abs(), maintain_order=True)


def _membership(
    sheet: pl.DataFrame, by: str, between: Sequence[str] | None, called: list[str]
) -> tuple[Sequence[str], Mapping[str, bool]]:
    """The two groups' names, and whether each of their samples is in the first."""
    require_columns(sheet, ["sample", by], "the rows of the sample sheet")
    rows = sheet.select(pl.col("sample").cast(pl.String), group=pl.col(by).cast(pl.String).str.strip_chars())
    rows = rows.filter(pl.col("sample").is_in(called), pl.col("group") != "").unique()
    if rows.is_empty():
        raise InputError(f"the sample sheet gives no {by} to any of the samples {listed(sorted(called))}")
    if (repeated := rows["sample"].is_duplicated()).any():
        raise InputError(
            f"the sample sheet puts {listed(set(rows['sample'].filter(repeated)))} in two groups"
        )
    present = sorted(rows["group"].unique(), key=natural_key)
    names = present if between is None else list(map(str, between))
    if len(set(names)) != 2 or len(names) != 2 or not set(names) <= set(present):
        raise InputError(
            f"the samples' {by} is {listed(present)}; name two of these to compare (--between A B)"
            if len(present) > 1
            else f"all samples have the {by} {present[0]}, so there is nothing to compare"
        )
    return names, {sample: group == names[0] for sample, group in rows.iter_rows() if group in names}


def _regions(segments: pl.DataFrame, axis: Axis) -> pl.DataFrame:
    """The stretches within which no call begins or ends."""
    calls = axis.place(in_genome_order(segments.filter(pl.col("state") != "neutral")))
    return axis.frame(calls.pieces())


def _feature_table(calls: Calls, features: pl.DataFrame, segments: pl.DataFrame) -> pl.DataFrame:
    return gene_table(calls, features, segments).rename({"gene": "name"})


class _Carriers:
    """Which samples have something at each place, kept as runs of places so that counting is linear."""

    def __init__(self, runs_by_sample: Sequence[Spans], n_places: int) -> None:
        self._runs, self._n_places = Spans.concat(runs_by_sample), n_places
        self._sample = np.repeat(np.arange(len(runs_by_sample)), list(map(len, runs_by_sample)))

    def count(self, members: Mask) -> Indices:
        """How many of the member samples have it, at each place."""
        own, size = self._runs[members[self._sample]], self._n_places + 1
        return np.cumsum(np.bincount(own.start, minlength=size) - np.bincount(own.end, minlength=size))[:-1]


class _Contingency:
    """The two-by-two tables of group against state, for the losses at all places and then for the gains.

    A sample counts at a place only if its segments reach across it, so that a platform without probes on a
    chromosome makes no difference there. `overlap` is None for places that no call's end lies within.
    """

    def __init__(
        self, samples: Sequence[pl.DataFrame], axis: Axis, places: Spans, overlap: float | None
    ) -> None:
        def runs_within(spans: Spans, share: float) -> Spans:
            if overlap is None:
                union = spans.merged()
                return Spans(
                    np.searchsorted(places.end, union.start, "right"),
                    np.searchsorted(places.start, union.end),
                )
            is_hit = places.mostly_within(spans, share)
            stretches = runs(is_hit)
            return stretches[is_hit[stretches.start]]

        def for_both_states(losses: Spans, gains: Spans) -> Spans:
            return Spans.concat([losses, Spans(gains.start + len(places), gains.end + len(places))])

        changed, measured = [], []
        for segments in samples:
            spans = axis.place(segments)
            calls = (spans[(segments["state"] == state).to_numpy()] for state in CHANGES)
            changed.append(for_both_states(*(runs_within(own, overlap or 0) for own in calls)))
            reach = runs_within(spans.extents(), 0)
            measured.append(for_both_states(reach, reach))
        self._changed, self._measured = (_Carriers(part, 2 * len(places)) for part in (changed, measured))
        everyone = np.ones(len(samples), dtype=bool)
        self.tested = np.flatnonzero(self._changed.count(everyone))
        """The tables in which any sample has the state."""
        all_changed, self._all_measured = self.counts(everyone)
        self._share = all_changed / self._all_measured

    def counts(self, members: Mask) -> tuple[Indices, Indices]:
        """The members that have the state, and those that were measured."""
        return self._changed.count(members)[self.tested], self._measured.count(members)[self.tested]

    def z(self, members: Mask) -> Floats:
        """The members' excess of carriers, in standard deviations of the hypergeometric distribution."""
        changed, measured = self.counts(members)
        total, share = self._all_measured, self._share
        variance = share * (1 - share) * measured * (total - measured) / np.maximum(total - 1, 1)
        # Equal tables must tie exactly, whichever group is the first.
        z: Floats = (changed - share * measured) / np.sqrt(np.where(variance > 0, variance, 1))
        return z.round(9)
