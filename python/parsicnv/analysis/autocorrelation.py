"""The partial autocorrelation of profiles and of models: a guide to the model's order."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
import polars as pl

from parsicnv.data.frames import Probes
from parsicnv.data.probes import as_probes, in_genome_order, split_samples
from parsicnv.data.sample import Floats, Indices
from parsicnv.errors import InputError
from parsicnv.options import check_number

MAX_LAGS = 500
_MAX_SHUFFLES = 1000
# A model's curve is drawn from at least this many values, which leaves it an error of about 0.003.
_MODEL_PROBES = 300_000
_FLAT = 1e-12


class Sampler(Protocol):
    """A fitted model, as far as `pacf` needs one."""

    @property
    def order(self) -> int: ...

    def sample(self, n: int, /, *, seed: int) -> pl.DataFrame: ...


def pacf(
    probes: Probes, models: Iterable[Sampler] = (), *, lags: int = 20, shuffles: int = 20, seed: int = 0
) -> pl.DataFrame:
    """The partial autocorrelation of each chromosome of each sample, averaged by their numbers of probes.

    The columns are `source`, `order`, `lag`, `pacf` and `sd`. The sources are `observed`; `shuffled`, the
    mean of so many `shuffles` within each chromosome, with their standard deviation as `sd`; and `order 3`
    and so on, for chromosomes of the same lengths drawn from each model.
    Probes without a value are skipped, and so are chromosomes that are flat or shorter than twice `lags`.
    """
    check_number("lags", lags, 1, MAX_LAGS, whole=True)
    check_number("shuffles", shuffles, 2, _MAX_SHUFFLES, whole=True)
    check_number("seed", seed, 0, whole=True)
    models = list(models) if isinstance(models, Iterable) else [models]
    if not all(hasattr(model, "order") and hasattr(model, "sample") for model in models):
        raise InputError("models must be a list of fitted HMMs, such as [fit(probes, PHMM(order=3))]")
    values, lengths = _chromosomes(as_probes(probes), 2 * lags)
    curves = [_curve("observed", _mean_pacf(values, lengths, lags))]
    rng, shuffled = np.random.default_rng(seed), []
    for _ in range(shuffles):
        for chromosome in np.split(values, np.cumsum(lengths[:-1])):
            rng.shuffle(chromosome)
        shuffled.append(_mean_pacf(values, lengths, lags))
    curves.append(_curve("shuffled", np.mean(shuffled, axis=0), sd=np.std(shuffled, axis=0, ddof=1)))
    drawn = np.tile(lengths, -(-_MODEL_PROBES // len(values)))
    for model in models:
        values = model.sample(int(drawn.sum()), seed=seed)["log2"].to_numpy()
        curves.append(_curve(f"order {model.order}", _mean_pacf(values, drawn, lags), model.order))
    return pl.concat(curves)


def _curve(source: str, values: Floats, order: int | None = None, sd: Floats | None = None) -> pl.DataFrame:
    columns = {
        "source": source,
        "order": order,
        "lag": np.arange(1, len(values) + 1),
        "pacf": values,
        "sd": sd,
    }
    return pl.DataFrame(columns).cast({"order": pl.Int64, "sd": pl.Float64})


def _chromosomes(probes: pl.DataFrame, shortest: int) -> tuple[Floats, Indices]:
    """The values of the chromosomes that are long enough, end to end, and how many each has."""
    measured = probes.select("sample", "chrom", "start", "end", "log2").filter(pl.col("log2").is_finite())
    values, lengths = [], []
    for sample in split_samples(measured):
        ordered, _, offsets = in_genome_order(sample)
        sizes = np.diff([*offsets, ordered.height])
        values.append(ordered["log2"].to_numpy()[np.repeat(sizes >= shortest, sizes)])
        lengths.append(sizes[sizes >= shortest])
    if not sum(map(len, lengths)):
        raise InputError(
            f"no chromosome has {shortest} probes with a value, twice the lags; ask for fewer lags"
        )
    return np.concatenate(values), np.concatenate(lengths)


def _mean_pacf(values: Floats, lengths: Indices, lags: int) -> Floats:
    starts = np.cumsum(lengths) - lengths
    centered = values - np.repeat(np.add.reduceat(values, starts) / lengths, lengths)
    # Zeros after each chromosome keep its products apart from the next one's.
    padded = np.insert(centered, np.repeat(starts + lengths, lags), 0.0)
    starts, size = starts + lags * np.arange(len(starts)), len(padded) - lags
    sums = np.array(
        [np.add.reduceat(padded[:size] * padded[lag : size + lag], starts) for lag in range(lags + 1)]
    )
    varies = sums[0] > lengths * _FLAT**2
    if not varies.any():
        raise InputError("the log-ratios do not vary along any chromosome")
    return np.asarray(
        np.average(_partial(sums[:, varies] / sums[0, varies]), axis=1, weights=lengths[varies])
    )


def _partial(correlations: Floats) -> Floats:
    """The Durbin-Levinson recursion, with lags down the rows and chromosomes across."""
    weights, unexplained = correlations[:0], correlations[0]
    partial = np.empty_like(correlations[1:])
    for lag in range(1, len(correlations)):
        last = (correlations[lag] - np.sum(weights * correlations[lag - 1 : 0 : -1], axis=0)) / unexplained
        weights = np.vstack([weights - last * weights[::-1], last])
        partial[lag - 1], unexplained = last, unexplained * (1 - last**2)
    return partial
