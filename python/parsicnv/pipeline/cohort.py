"""Many files into one result folder: streamed, resumable, and on any executor."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from parsicnv._core import __version__
from parsicnv.counts.coverage import CoverageOptions
from parsicnv.counts.reference import Reference
from parsicnv.data.genome import Genome
from parsicnv.errors import InputError
from parsicnv.files.atomic import WriteError
from parsicnv.files.digest import json_digest
from parsicnv.io import ReadOptions
from parsicnv.methods.base import Method, Model
from parsicnv.pipeline.call import as_method, fit_samples
from parsicnv.pipeline.inputs import AlleleOptions, InputReader, Paths, Tracks, as_inputs
from parsicnv.pipeline.resume import EarlierSamples, Task
from parsicnv.pipeline.settings import Settings
from parsicnv.pipeline.stages import SampleInput, Stages
from parsicnv.results.layout import Json
from parsicnv.results.writer import FolderWriter
from parsicnv.runtime.threads import Progress, outcome_of, run_each, runner_for

# A probe takes at least so many bytes of a file, so the file's size bounds their number.
_BYTES_PER_PROBE = 10


@dataclass(frozen=True)
class CohortRun:
    """What `call_files` did."""

    called: list[str]
    """The samples that it called."""
    skipped: list[str]
    """The samples that an earlier run had called from the same input and settings."""
    failures: list[str]
    """A message for each file or sample that could not be called."""
    readings: list[str]
    """How each file that was read was understood."""
    reference: str | None = None
    """What the reference was made from, and which normals it set aside."""
    kept: list[str] = field(default_factory=list)
    """The samples of earlier runs that are in no input, and stay in the result."""
    replaced: list[str] = field(default_factory=list)
    """The samples whose earlier result, from another file, gave way to this run's."""
    removed_reports: list[Path] = field(default_factory=list)
    """The reports in the folder that were removed because they showed an earlier result."""


def call_files(
    paths: Paths,
    folder: str | os.PathLike[str],
    method: Method | str | None = None,
    *,
    reference: Reference | Paths | None = None,
    alleles: AlleleOptions | Paths | None = None,
    genome: Genome | None = None,
    reading: ReadOptions | None = None,
    coverage: CoverageOptions | None = None,
    tracks: Tracks | None = None,
    fresh: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    command: str | None = None,
) -> CohortRun:
    """Calls every sample of every file into a result folder, which `load_result` reads.

    A bad file or sample is listed in `failures`, and the others finish. Samples that the folder holds
    already stay in the result.

    Args:
        paths: BAM or CRAM files, or tables of counts, depths or log-ratios.
        reference: A `Reference`, the file of a saved one, or the files of the normal samples.
        alleles: Files for `read_alleles`, whose samples pair with those of the inputs by name; or
            `AlleleOptions`, which can name a matched normal too.
        coverage: How reads are counted. Its FASTA gives tables their GC content too.
        tracks: Files of `gc` or `mappability`, for tables that lack these columns.
        fresh: Call every input anew, and remove all other samples from the folder.
        executor: Runs one task for each file, on machines that see the same files. Worker processes must be
            spawned, not forked. By default this process does the work.
        threads: For this process, or for each task of the executor.
        command: Kept in `run.json` as the way to repeat the run.
    """
    inputs, writer, method = as_inputs(paths), FolderWriter(folder), as_method(method)
    if not isinstance(alleles, AlleleOptions):
        alleles = AlleleOptions([path for files in as_inputs(alleles) for path in files] if alleles else [])
    options = reading or ReadOptions(), coverage or CoverageOptions(), alleles, tracks or {}
    reader = InputReader(*options, has_one_input=len(inputs) == 1)
    reader.refuse_unused_alleles(inputs)
    with writer.claimed(chain(*inputs, reader.side_files().values()), fresh=fresh) as earlier_run:
        reader, reference = reader.against(reference, genome, threads, progress)
        stages = Stages(method, genome or Genome(), reference)
        settings = Settings(stages, reader)
        earlier = EarlierSamples(Path(folder), earlier_run, settings, fresh=fresh)
        tasks = [earlier.resumed(Task.of(files, settings)) for files in inputs]
        done = frozenset(name for task in tasks for name in task.done)
        job = _Job(reader, stages, settings, writer, threads, done)
        earlier.refuse_losing_any(tasks, job.samples_of)
        outcomes = _run(job, [task for task in tasks if not task.is_finished], executor, progress)
        sources, clashes = _sources_of_samples(tasks, outcomes)
        failures = [failure for outcome in outcomes.values() for failure in outcome.failures] + clashes
        kept = earlier.kept(job.done.union(*(outcome.called for outcome in outcomes.values())))
        removed_reports = []
        if sources:
            described = [earlier.records[name].origin["inputs"] for name in kept]
            described += [task.described for task in tasks]
            run = _run_description(settings, command, chain(*described), failures)
            removed_reports = writer.finish([*kept, *sources], run, fresh=fresh)
    for message in chain(*(outcome.warnings for outcome in outcomes.values())):
        warnings.warn(message, stacklevel=2)
    return CohortRun(
        called=[name for outcome in outcomes.values() for name in outcome.called if name in sources],
        skipped=[name for task in tasks for name in task.done if name in sources],
        failures=failures,
        readings=[outcome.reading for outcome in outcomes.values() if outcome.reading],
        reference=reference.describe() if reference else None,
        kept=kept,
        replaced=earlier.replaced(sources),
        removed_reports=removed_reports,
    )


def fit_files(
    paths: Paths,
    method: Method | str | None = None,
    *,
    reference: Reference | Paths | None = None,
    genome: Genome | None = None,
    reading: ReadOptions | None = None,
    coverage: CoverageOptions | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    on_reading: Callable[[str], object] | None = None,
) -> Model:
    """Trains one model on every sample of every file. `on_reading` is told how each file was understood."""
    reader = InputReader(reading or ReadOptions(), coverage or CoverageOptions())
    reader, reference = reader.against(reference, genome, threads)

    def samples() -> Iterator[SampleInput]:
        for files in as_inputs(paths):
            contents = reader.read(files, threads)
            if on_reading:
                on_reading(contents.account)
            for message in contents.warnings:
                warnings.warn(message, stacklevel=2)
            yield from contents.samples

    return fit_samples(samples(), Stages(as_method(method), genome or Genome(), reference), threads, progress)


@dataclass
class _Outcome:
    called: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    reading: str = ""
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class _Job:
    """What a worker needs to turn a task into sample folders. Doing a task twice does no harm."""

    reader: InputReader
    stages: Stages
    settings: Settings
    writer: FolderWriter
    threads: int | None
    done: frozenset[str]
    """Samples that are not written again, even if another file has one of the same name."""

    def __call__(self, task: Task, progress: Progress | None = None) -> _Outcome:
        try:
            contents = self.reader.read(task.files, self.threads, progress)
        except (InputError, OSError) as error:
            return _Outcome(failures=[str(error)])
        samples = contents.samples
        waiting = [sample for sample in samples if sample.name not in task.done]
        of_input = {"samples_in_input": len(samples), "reading": contents.account}

        def call_one(sample: SampleInput, progress: Progress) -> str | None:
            """Returns the message of a failure."""
            if sample.name in self.done:
                return None
            origin = task.origin_of(sample.name, self.settings) | of_input
            key = json_digest([task.key, origin["facts"]])
            try:
                result = self.stages.call(sample, runner_for(self.threads, progress))
                self.writer.add(sample.name, result.frames, result.models.get(sample.name), key, origin)
            except InputError as error:
                return f"{task.path}: {error}"
            return None

        most_probes = max(sample.probes.height for sample in samples)
        failures = run_each(call_one, waiting, most_probes, self.threads, progress)
        called = [sample.name for sample, failure in zip(waiting, failures, strict=True) if not failure]
        return _Outcome(called, list(filter(None, failures)), contents.account, contents.warnings)

    def samples_of(self, task: Task) -> Sequence[str]:
        """The names in an input. A pipe is not looked into, since it can be read only once."""
        return self.reader.sample_names(task.files) if task.size else ()


def _run(
    job: _Job, tasks: Sequence[Task], executor: Executor | None, progress: Progress | None
) -> dict[Task, _Outcome]:
    if executor:
        outcomes = _distribute(job, tasks, executor, progress)
    else:
        most_probes = max((task.size for task in tasks), default=0) // _BYTES_PER_PROBE
        outcomes = run_each(job, tasks, most_probes, job.threads, progress)
    return dict(zip(tasks, outcomes, strict=True))


def _distribute(
    job: _Job, tasks: Sequence[Task], executor: Executor, progress: Progress | None
) -> list[_Outcome]:
    job = replace(job, reader=job.reader.with_absolute_paths())
    futures = [
        executor.submit(job, replace(task, files=tuple(map(Path.absolute, task.files)))) for task in tasks
    ]
    outcomes = []
    try:
        for task, future in zip(tasks, futures, strict=True):
            try:
                outcomes.append(outcome_of(future))
            except WriteError:
                raise
            except Exception as error:  # Each executor has its own way to say that its workers died.
                outcomes.append(_Outcome(failures=[f"{task.path}: its worker failed: {error!r}"]))
            if progress:
                progress(len(outcomes) / len(tasks))
    finally:
        for future in futures:
            future.cancel()
    return outcomes


def _sources_of_samples(
    tasks: Sequence[Task], outcomes: dict[Task, _Outcome]
) -> tuple[dict[str, Task], list[str]]:
    """Each sample's input; and a message for each name that several files use, of which no result is kept."""
    sources = defaultdict(list)
    for task in tasks:
        for name in (*task.done, *outcomes.get(task, _Outcome()).called):
            sources[name].append(task)
    clashes = [
        f"sample {name!r} is in both {found[0].path} and {found[1].path}; rename one"
        for name, found in sources.items()
        if len(found) > 1
    ]
    return {name: found[0] for name, found in sources.items() if len(found) == 1}, clashes


def _run_description(
    settings: Settings, command: str | None, inputs: Iterable[Json], failures: list[str]
) -> Json:
    return {
        "parsicnv": __version__,
        "command": command,
        "settings": settings.shared,
        "seed": settings.shared.get("seed"),
        "inputs": list({json_digest(entry): entry for entry in inputs}.values()),
        "failures": failures,
    }
