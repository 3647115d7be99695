"""The two verbs on frames: `call` and `fit`."""

import os
from collections.abc import Iterable

import polars as pl

from parsicnv.counts.reference import Reference
from parsicnv.data.frames import Probes, natural_key
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_frame
from parsicnv.data.sample import pool
from parsicnv.errors import InputError
from parsicnv.methods.base import Method, Model
from parsicnv.methods.registry import METHOD_NAMES, method_class
from parsicnv.pipeline.stages import SampleInput, Stages, sample_inputs, with_sites
from parsicnv.results.result import Result
from parsicnv.runtime.threads import Progress, run_each, runner_for


def call(
    probes: Probes,
    method: Method | str | None = None,
    *,
    reference: Reference | pl.DataFrame | None = None,
    alleles: pl.DataFrame | None = None,
    genome: Genome | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Finds the losses and gains of each sample.

    Args:
        probes: A frame with `chrom`, `start` and one of `log2`, `count` or `depth`, and perhaps `sample`,
            `end`, `weight`, `gc` and allele fractions or counts. Or a vector of log-ratios.
        method: A method or its name, which is fitted to each sample on its own; or a fitted model.
            By default `Auto()`.
        reference: A `Reference`, or the frame of normal samples to make one from.
        alleles: Allele fractions or counts at positions of their own, as from `read_alleles`.
        genome: Gaps, sexes, purity and ploidy, where they are known.
        threads: By default all cores. The result does not depend on it.
        progress: Called now and then with the share of the work that is done.
    """
    stages, samples = _stages(method, genome, reference, threads), sample_inputs(probes)
    if isinstance(alleles, str | os.PathLike):
        raise InputError("alleles must be a frame; open a file with read_alleles")
    if alleles is not None:
        samples = with_sites(samples, as_frame(alleles), is_whole_run=True)

    def job(sample: SampleInput, progress: Progress) -> Result:
        return stages.call(sample, runner_for(threads, progress))

    most_probes = max(sample.probes.height for sample in samples)
    return Result.concat(run_each(job, samples, most_probes, threads, progress))


def fit(
    probes: Probes,
    method: Method | str | None = None,
    *,
    reference: Reference | pl.DataFrame | None = None,
    genome: Genome | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Trains one model on all the samples, each centred on its own. The arguments are those of `call`."""
    return fit_samples(sample_inputs(probes), _stages(method, genome, reference, threads), threads, progress)


def fit_samples(
    samples: Iterable[SampleInput], stages: Stages, threads: int | None, progress: Progress | None
) -> Model:
    prepared = [stages.prepare(sample, runner_for(threads)) for sample in samples]
    prepared.sort(key=lambda sample: natural_key(sample.name))
    return stages.method.fit(pool(prepared), runner_for(threads, progress))


def as_method(method: object) -> Method:
    """The method that the user means: an object, a name with default settings, or None for the default."""
    if isinstance(method, Method):
        return method
    if method is None or (isinstance(method, str) and method in METHOD_NAMES):
        return method_class(method or METHOD_NAMES[0])()
    raise InputError(
        f"method must be one of {', '.join(METHOD_NAMES)}, a method such as PHMM(order=4), or a fitted "
        f"model; got {method!r}"
    )


def _stages(method: object, genome: Genome | None, reference: object, threads: int | None) -> Stages:
    if reference is not None and not isinstance(reference, Reference):
        if not hasattr(reference, "columns"):
            raise InputError(
                "reference must be a Reference or a frame of normals; open a file with load_reference"
            )
        reference = Reference.fit(reference, genome=genome, threads=threads)
    return Stages(as_method(method), genome or Genome(), reference)
