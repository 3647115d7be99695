"""A sample's quality figures, and flags for calls that deserve a second look. They change no call."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, Final, NamedTuple

import numpy as np
import polars as pl

from parsicnv.data.sample import Floats, Sample
from parsicnv.methods.segmentation import Segmentation

_QUALITY_PROBES = 50_000
_SMALLEST_COHORT = 5
_SEPARATOR = ", "


type Figures = Mapping[str, Any]


class Flag(NamedTuple):
    meaning: str
    is_raised: Callable[[Figures], bool] | None = None
    """By a row of `result.samples`. Flags without this are raised by the stage that finds their cause."""


def _above(column: str, limit: float) -> Callable[[Figures], bool]:
    return lambda figures: abs(figures.get(column) or 0) > limit


def _has_too_many_calls(figures: Figures) -> bool:
    """More than the most rearranged tumours have, or than a sparse profile has room for."""
    calls = (figures.get("n_losses") or 0) + (figures.get("n_gains") or 0)
    return bool(calls > min(max(figures.get("n_probes", 0) / 20, 50), 750))


def _lacks_values(figures: Figures) -> bool:
    """Bins in an assembly's gaps, or that fail in the normals too, say nothing of the sample."""
    masked = (figures.get("n_masked") or 0) / max(figures.get("n_probes", 0), 1)
    return bool((figures.get("share_missing") or 0) - masked > 0.1)


FLAGS: Final = {
    "failed": Flag("The library has failed: much of the genome has no reads. Do not use its calls."),
    "no normals": Flag(
        "No reference has evened out the capture of these targets, so most small calls are false."
    ),
    "no GC": Flag(
        "The counts are not corrected for GC content, so shallow calls may be false: give the FASTA file."
    ),
    "noisy": Flag(
        "The noise is above 0.3, or twice the cohort's median: short and shallow changes may be missed.",
        _above("noise", 0.3),
    ),
    "waves": Flag(
        "Neighbouring probes err together (autocorrelation above 0.3): shallow calls may be false or missed.",
        lambda figures: (figures.get("autocorrelation") or 0) > 0.3,
    ),
    "missing": Flag("More than 10% of the probes have no value, apart from masked bins.", _lacks_values),
    "off centre": Flag(
        "The baseline lay more than 0.5 from 0: check the input's scale and normalisation.",
        _above("shift", 0.5),
    ),
    "doubtful baseline": Flag(
        "Another level, rival_shift, could be the unchanged one: if it is, state it as the centre.",
        _above("rival_probability", 0.1),
    ),
    "mostly changed": Flag(
        "More than half of the probes are called: check the baseline.", _above("share_called", 0.5)
    ),
    "too many calls": Flag(
        "There are more calls than genomes usually have changes: many may be noise.", _has_too_many_calls
    ),
    "sex mismatch": Flag("The data show the other sex than was stated: samples may have been swapped."),
    "doubtful X": Flag(
        "Another level could be the normal one of X, so its calls are unsure: state the reference's sex."
    ),
    "doubtful purity": Flag("Another purity and ploidy fit nearly as well: see the table of solutions."),
    "no tumour": Flag(
        "No change shows tumour cells, so purity and ploidy cannot be told; copy numbers are of all cells."
    ),
    "normal mismatch": Flag("The normal's genotypes are another person's, so its alleles were not used."),
    "not converged": Flag(
        "Training or sampling stopped before it had converged.",
        lambda figures: figures.get("converged") is False,
    ),
}


def qc_flags(figures: Figures, raised: Collection[str]) -> str:
    """The names of one sample's flags: those that earlier stages have `raised`, and those of its figures."""
    names = [
        name for name, flag in FLAGS.items() if name in raised or (flag.is_raised and flag.is_raised(figures))
    ]
    return _SEPARATOR.join(dict.fromkeys([*names, *raised]))


def with_flags(samples: pl.DataFrame) -> pl.DataFrame:
    """Adds `flags`: each sample's names as a list, with `noisy` also for those that stand out in a cohort."""
    usual_noise = (
        samples.select(pl.median("noise")).item() if samples.height >= _SMALLEST_COHORT else math.inf
    )

    def names(figures: Figures) -> list[str]:
        raised = (figures.get("qc_flags") or "").split(_SEPARATOR) + ["noisy"] * (
            figures["noise"] > 2 * usual_noise
        )
        return [name for name in qc_flags(figures, list(filter(None, raised))).split(_SEPARATOR) if name]

    return samples.with_columns(
        flags=pl.Series([names(row) for row in samples.to_dicts()], dtype=pl.List(pl.String))
    )


def quality_figures(sample: Sample, segments: Segmentation, called: pl.DataFrame) -> dict[str, object]:
    """The columns of `result.samples` that all methods share. `called` is the frame of the segments."""
    sizes, states = called["n_probes"].to_numpy(), called["state"]
    rows = len(sample if sample.of_row is None else sample.of_row)
    return {
        "n_probes": rows,
        "share_missing": 1 - sizes.sum() / rows,
        "shift": sample.shift + segments.shift,
        "noise": sample.noise,
        "autocorrelation": _autocorrelation(sample, segments, called["log2"].to_numpy() + segments.shift),
        "n_losses": (states == "loss").sum(),
        "n_gains": (states == "gain").sum(),
        "share_called": sizes[(states != "neutral").to_numpy()].sum() / sizes.sum(),
    }


def _autocorrelation(sample: Sample, calls: Segmentation, levels: Floats) -> float:
    """Of neighbours' distances from their segments' levels, with outliers cut back to four deviations."""
    earlier = np.arange(0, len(sample) - 1, len(sample) // _QUALITY_PROBES + 1)
    probes, limit = np.stack([earlier, earlier + 1]), 4 * sample.noise
    segments = np.searchsorted(calls.starts, probes, side="right") - 1
    pairs = (sample.values[probes] - levels[segments]).clip(-limit, limit)
    first, second = np.where(np.isnan(pairs).any(axis=0), 0, pairs)
    spread = (np.sum(first**2) * np.sum(second**2)) ** 0.5
    return float(np.sum(first * second) / spread) if spread > 1e-20 else 0.0
