"""The two verbs: `call` and `fit`."""

from dataclasses import replace

import polars as pl

from parsicnv._core import Runner
from parsicnv.calling.call import call_segments
from parsicnv.data.frames import Probes
from parsicnv.data.genes import with_gene_names
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_probes, sample_name, split_samples
from parsicnv.data.sample import pool
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, Model
from parsicnv.methods.registry import METHOD_NAMES, method_class
from parsicnv.preprocess.prepare import naming, prepare, prepare_each
from parsicnv.results.result import Result
from parsicnv.runtime.threads import Progress, run_each, runner_for


def call(
    probes: Probes,
    method: Method | str | None = None,
    *,
    genome: Genome | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Finds the losses and gains of each sample.

    Args:
        probes: A frame with `chrom`, `start`, `log2` and perhaps `sample`, `end`, `weight`;
            or a vector of log-ratios.
        method: A method, which is fitted to each sample on its own, or a fitted model. By default `Auto()`.
        genome: Gaps, sexes, purity and ploidy, where they are known.
        threads: By default all cores. The result does not depend on it.
        progress: Called now and then with the share of the work that is done.
    """
    method, parts = checked(method), split_samples(as_probes(probes))

    def job(part: pl.DataFrame, progress: Progress) -> Result:
        return call_sample(part, method, genome or Genome(), runner_for(threads, progress))

    return Result.concat(run_each(job, parts, max(map(len, parts)), threads, progress))


def fit(
    probes: Probes,
    method: Method | str | None = None,
    *,
    genome: Genome | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Trains one model on all the samples, each centred on its own. The arguments are those of `call`."""
    method, runner = checked(method), runner_for(threads, progress)
    return method.fit(pool([sample for _, sample in prepare_each(probes, method.center, genome)]), runner)


def call_sample(probes: pl.DataFrame, method: Method, genome: Genome, runner: Runner) -> Result:
    with naming(sample_name(probes)):
        probes, sample = prepare(probes, method.center, genome)
        result = call_segments(probes, sample, method.segment(sample, runner), method.name)
    return replace(result, segments=with_gene_names(result.segments, probes))


def checked(method: object) -> Method:
    """The method that the user means: an object, a name with default settings, or None for the default."""
    if isinstance(method, Method):
        return method
    if method is None or (isinstance(method, str) and method in METHOD_NAMES):
        return method_class(method or METHOD_NAMES[0])()
    raise InputError(
        f"method must be one of {', '.join(METHOD_NAMES)}, a method such as PHMM(order=4), or a fitted "
        f"model; got {method!r}"
    )
