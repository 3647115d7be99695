"""Many files into one result folder: streamed, resumable, and on any executor."""

import dataclasses
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from parsicnv._core import __version__
from parsicnv.data.frames import natural_key
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_probes, sample_name, split_samples
from parsicnv.data.sample import pool
from parsicnv.errors import InputError
from parsicnv.files.atomic import WriteError
from parsicnv.io import ReadOptions, read_input
from parsicnv.methods.base import Method, Model
from parsicnv.pipeline.call import call_sample, checked
from parsicnv.preprocess.prepare import prepare_each
from parsicnv.results.folder import FolderWriter, Record
from parsicnv.runtime.threads import Progress, outcome_of, run_each, runner_for

if TYPE_CHECKING:
    from concurrent.futures import Executor

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

# At least; it turns a file's size into a bound on its probes.
_BYTES_A_PROBE = 10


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


def call_files(
    paths: Paths,
    folder: str | os.PathLike[str],
    method: Method | None = None,
    *,
    genome: Genome | None = None,
    reading: ReadOptions | None = None,
    threads: int | None = None,
    executor: "Executor | None" = None,
    progress: Progress | None = None,
    command: str | None = None,
) -> CohortRun:
    """Calls every sample of every file into a result folder, which `load_result` reads.

    A bad file or sample is listed in `failures`, and the others finish.

    Args:
        executor: Runs one task for each file, on machines that see the same files. Worker processes must be
            spawned, not forked. By default this process does the work.
        threads: For this process, or for each task of the executor.
        command: Kept in `run.json` as the way to repeat the run.
    """
    files, writer = _distinct(paths), FolderWriter(folder)
    job = _Job(checked(method), genome or Genome(), reading or ReadOptions(), writer, threads)
    settings = job.settings()
    with writer.claimed(files):
        earlier: dict[str, list[Record]] = defaultdict(list)
        for record in writer.records():
            earlier[record["key"]].append(record)
        tasks = [_Task.plan(file, settings, earlier) for file in files]
        waiting = [task for task in tasks if not task.finished]
        job = dataclasses.replace(job, done=frozenset(name for task in tasks for name in task.done))
        if executor:
            outcomes = _distribute(job, waiting, executor, progress)
        else:
            largest = max((task.size for task in waiting), default=0)
            outcomes = run_each(job, waiting, largest // _BYTES_A_PROBE, threads, progress)
        called = {task.path: outcome.called for task, outcome in zip(waiting, outcomes, strict=True)}
        keys, clashes = _assign_samples(tasks, called)
        failures = [failure for outcome in outcomes for failure in outcome.failures] + clashes
        if keys:
            inputs = [{"path": str(task.path), "sha256": task.digest} for task in tasks]
            run = {"parsicnv": __version__, "command": command, "settings": settings, "inputs": inputs}
            writer.finish(keys, run | {"seed": getattr(job.method, "seed", None), "failures": failures})
    return CohortRun(
        [name for names in called.values() for name in names if name in keys],
        [name for task in tasks for name in task.done if name in keys],
        failures,
        [outcome.reading for outcome in outcomes if outcome.reading],
    )


def fit_files(
    paths: Paths,
    method: Method | None = None,
    *,
    genome: Genome | None = None,
    reading: ReadOptions | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    on_reading: Callable[[str], object] | None = None,
) -> Model:
    """Trains one model on every sample of every file. `on_reading` is told how each file was understood."""
    method, samples = checked(method), []
    for file in _distinct(paths):
        found = read_input(file, reading)
        if on_reading:
            on_reading(found.describe())
        samples += [sample for _, sample in prepare_each(found.probes, method.center, genome)]
    samples.sort(key=lambda sample: natural_key(sample.name))
    return method.fit(pool(samples), runner_for(threads, progress))


@dataclass(frozen=True)
class _Task:
    """One input file."""

    path: Path
    size: int
    digest: str
    key: str
    """Changes with anything that could change the file's results."""
    done: tuple[str, ...]
    finished: bool

    @classmethod
    def plan(cls, path: Path, settings: Mapping[str, Any], earlier: Mapping[str, list[Record]]) -> "_Task":
        digest = _digest(path)
        key = hashlib.sha256(json.dumps([__version__, settings, path.name, digest]).encode()).hexdigest()
        records = earlier.get(key, [])
        finished = bool(records) and len(records) == records[0]["samples_in_input"]
        done = tuple(sorted((record["sample"] for record in records), key=natural_key))
        return cls(path, path.stat().st_size if path.is_file() else 0, digest, key, done, finished)


@dataclass
class _Outcome:
    called: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    reading: str = ""


@dataclass(frozen=True)
class _Job:
    """What a worker needs to turn a task into sample folders. Doing a task twice does no harm."""

    method: Method
    genome: Genome
    reading: ReadOptions
    writer: FolderWriter
    threads: int | None
    done: frozenset[str] = frozenset()
    """Samples that are not written again, even if another file has one of the same name."""

    def __call__(self, task: _Task, progress: Progress | None = None) -> _Outcome:
        try:
            found = read_input(task.path, self.reading)
            parts = split_samples(as_probes(found.probes))
        except (InputError, OSError) as error:
            return _Outcome(failures=[str(error)])
        reading = found.describe()
        record = {"key": task.key, "samples_in_input": len(parts), "reading": reading}
        waiting = {name: part for part in parts if (name := sample_name(part)) not in task.done}

        def call_one(name: str, progress: Progress) -> str | None:
            if name in self.done:
                return None
            try:
                result = call_sample(
                    waiting[name], self.method, self.genome, runner_for(self.threads, progress)
                )
                self.writer.add(result, {"sample": name, **record})
            except InputError as error:
                return f"{task.path}: {error}"
            return None

        failures = run_each(call_one, list(waiting), max(map(len, parts)), self.threads, progress)
        called = [name for name, failure in zip(waiting, failures, strict=True) if not failure]
        return _Outcome(called, list(filter(None, failures)), reading)

    def settings(self) -> dict[str, Any]:
        method, reading = self.method, _fields(self.reading)
        options = {"model": json.loads(method.to_json())} if isinstance(method, Model) else _fields(method)
        if self.reading.probe_map:
            reading["probe_map_sha256"] = _digest(Path(self.reading.probe_map))
        content = {"method": method.name, **options, "genome": _fields(self.genome), "reading": reading}
        plain: dict[str, Any] = json.loads(json.dumps(content, default=_plain))
        return plain


def _distribute(
    job: _Job, tasks: Sequence[_Task], executor: "Executor", progress: Progress | None
) -> list[_Outcome]:
    # Workers may have started in another directory.
    probe_map = job.reading.probe_map and str(Path(job.reading.probe_map).absolute())
    job = dataclasses.replace(job, reading=dataclasses.replace(job.reading, probe_map=probe_map))
    futures = [executor.submit(job, dataclasses.replace(task, path=task.path.absolute())) for task in tasks]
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


def _assign_samples(
    tasks: Sequence[_Task], called: Mapping[Path, list[str]]
) -> tuple[dict[str, str], list[str]]:
    """Each sample's key; and a message for each name that several files use, of which no result is kept."""
    owners = defaultdict(list)
    for task in tasks:
        for name in (*task.done, *called.get(task.path, ())):
            owners[name].append(task)
    clashes = [
        f"sample {name!r} is in both {found[0].path} and {found[1].path}; rename one"
        for name, found in owners.items()
        if len(found) > 1
    ]
    return {name: found[0].key for name, found in owners.items() if len(found) == 1}, clashes


def _distinct(paths: Paths) -> list[Path]:
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not given:
        raise InputError("there are no input files")
    return list({path.absolute(): path for path in given}.values())


def _digest(path: Path) -> str:
    """Of the content. A pipe, or a file that cannot be read, never counts as seen before."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return os.urandom(32).hex()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fields(settings: Any) -> dict[str, Any]:
    return {entry.name: getattr(settings, entry.name) for entry in dataclasses.fields(settings)}


def _plain(value: object) -> object:
    if isinstance(value, pl.DataFrame):
        return value.select("chrom", "start", "end").rows()
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return dict(value) if isinstance(value, Mapping) else str(value)
