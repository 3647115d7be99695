"""Turns input files of any kind into samples: reads are counted, and tables are read."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import polars as pl

from parsicnv.counts.coverage import CoverageOptions, count_reads, is_alignment_file
from parsicnv.counts.reference import Reference, is_reference, load_reference
from parsicnv.data.genome import Genome
from parsicnv.errors import InputError
from parsicnv.io import ReadOptions, read_input
from parsicnv.io.read.fasta import gc_content
from parsicnv.pipeline.stages import SampleInput, sample_inputs
from parsicnv.runtime.threads import Progress

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Options = TypeVar("Options", ReadOptions, CoverageOptions)

# An array's waves follow the GC content of the region around a probe, and not that of its few bases.
_ARRAY_GC_WINDOW = 100_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Contents:
    """The samples of one input."""

    samples: list[SampleInput]
    account: str
    """How the input was understood, for the user to check."""


@dataclass(frozen=True, eq=False)
class InputReader:
    """Reads the inputs of a run, here or on a worker."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    coverage: CoverageOptions = field(default_factory=CoverageOptions)
    bins: pl.DataFrame | None = None
    """A reference's bins, in which reads must be counted."""

    def read(self, path: Path, threads: int | None = None, progress: Progress | None = None) -> Contents:
        if is_alignment_file(path):
            contents = self._counted(path, threads, progress)
        else:
            found = read_input(path, self.reading)
            contents = Contents(sample_inputs(self._with_gc(found.probes, threads)), found.describe())
        _log.info("read %s", path)
        return contents

    def sample_names(self, path: Path) -> Sequence[str]:
        """The samples that `read` would give, without counting any reads."""
        if is_alignment_file(path):
            return [self.reading.sample_name or path.stem]
        return read_input(path, self.reading).samples

    def against(
        self,
        reference: Reference | Paths | None,
        genome: Genome | None,
        threads: int | None,
        progress: Progress | None = None,
    ) -> tuple[Self, Reference | None]:
        """The reference that the user means, and a reader that counts reads in its bins."""
        if reference is None:
            return self, None
        if not isinstance(reference, Reference):
            reference = self.reference_of(reference, genome, threads, progress)
        return replace(self, bins=reference.bins), reference

    def reference_of(
        self, paths: Paths, genome: Genome | None, threads: int | None, progress: Progress | None = None
    ) -> Reference:
        """The saved reference, or the one that these normal samples make."""
        files = distinct_paths(paths)
        if not (saved := [path for path in files if is_reference(path)]):
            reference = Reference.fit(pl.concat(self._normals(files, threads, progress)), threads=threads)
            _log.info("made the reference")
            return reference
        if len(files) > 1:
            raise InputError(f"{saved[0]} is a saved reference, which cannot be joined with other files")
        return load_reference(saved[0])

    def with_absolute_paths(self) -> Self:
        """For workers, which may have started in another directory."""
        return replace(self, reading=_absolute(self.reading), coverage=_absolute(self.coverage))

    def _counted(self, path: Path, threads: int | None, progress: Progress | None) -> Contents:
        counts = count_reads([path], self.coverage, bins=self.bins, threads=threads, progress=progress)
        if self.reading.sample_name:
            counts = counts.with_columns(sample=pl.lit(self.reading.sample_name))
        [sample] = sample_inputs(counts)
        account = f"{path}: {int(sample.probes['count'].sum()):,} reads in {sample.probes.height:,} bins"
        return Contents(
            [sample], account + ("" if sample.sites is None else f", and {sample.sites.height:,} sites")
        )

    def _with_gc(self, probes: pl.DataFrame, threads: int | None) -> pl.DataFrame:
        if self.coverage.fasta is None or "gc" in probes.columns:
            return probes
        window = 0 if {"count", "depth"} & set(probes.columns) else _ARRAY_GC_WINDOW
        return probes.with_columns(gc_content(probes, self.coverage.fasta, min_width=window, threads=threads))

    def _normals(
        self, paths: list[Path], threads: int | None, progress: Progress | None
    ) -> Iterator[pl.DataFrame]:
        # The name of one sample is the tumour's, and only the coverage of a normal makes a reference.
        reader = replace(self, reading=replace(self.reading, sample_name=None))
        bins, alignments = None, list(filter(is_alignment_file, paths))
        for path in paths:
            if path not in alignments:
                for sample in reader.read(path, threads).samples:
                    bins = sample.probes if bins is None else bins
                    yield sample.probes
        if alignments:
            options = replace(self.coverage, sites=None)
            yield count_reads(alignments, options, bins=bins, threads=threads, progress=progress)


def distinct_paths(paths: Paths) -> list[Path]:
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not given:
        raise InputError("there are no input files")
    return list({path.absolute(): path for path in given}.values())


def files_named_in(options: ReadOptions | CoverageOptions) -> dict[str, Path]:
    """The options that name a file."""
    named = {name: getattr(options, name, None) for name in ("probe_map", "fasta", "targets", "sites")}
    return {name: Path(path) for name, path in named.items() if path}


def _absolute(options: Options) -> Options:
    paths: dict[str, Any] = {name: path.absolute() for name, path in files_named_in(options).items()}
    return replace(options, **paths)
