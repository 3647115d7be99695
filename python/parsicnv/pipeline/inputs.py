"""Turns input files of any kind into samples: reads are counted, tables are read, and alleles are joined."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import polars as pl

from parsicnv._core import AlignmentFile
from parsicnv.counts.coverage import CoverageOptions, count_reads, is_alignment_file
from parsicnv.counts.reference import Reference, is_reference, load_reference
from parsicnv.data.genome import Genome
from parsicnv.errors import InputError
from parsicnv.io import ReadOptions, group_inputs, read_input
from parsicnv.io.read.alleles import is_allele_file, read_alleles
from parsicnv.pipeline.stages import SampleInput, sample_inputs, with_build, with_sites
from parsicnv.results.result import stack
from parsicnv.runtime.threads import Progress

type Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
# One file, or the files that together hold one sample, such as CNVkit's targets and antitargets.
type Input = tuple[Path, ...]
type Tracks = Mapping[Literal["gc", "mappability"], str | os.PathLike[str]]

# An array's waves follow the GC content of the region around a probe, and not that of its few bases.
_ARRAY_GC_WINDOW = 100_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AlleleOptions:
    """Where the alleles of a run's samples come from, if not from the inputs themselves.

    Attributes:
        files: Files for `read_alleles`. Their samples pair with those of the inputs by name.
        tumour: The one sample to take from a file of alleles.
        normal: The matched normal: a sample of that file, a file of its own, or the normal's reads.
    """

    files: Sequence[str | os.PathLike[str]] = ()
    tumour: str | None = None
    normal: str | os.PathLike[str] | None = None


@dataclass(frozen=True, eq=False)
class Contents:
    """The samples of one input."""

    samples: list[SampleInput]
    account: str
    """How the input was understood, for the user to check."""
    warnings: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class InputReader:
    """Reads the inputs of a run, here or on a worker."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    coverage: CoverageOptions = field(default_factory=CoverageOptions)
    alleles: AlleleOptions = field(default_factory=AlleleOptions)
    tracks: Tracks = field(default_factory=dict)
    bins: pl.DataFrame | None = None
    """A reference's bins, in which reads must be counted."""
    has_one_input: bool = False

    def read(self, files: Input, threads: int | None = None, progress: Progress | None = None) -> Contents:
        if is_alignment_file(files[0]):
            contents = self._counted(files[0], threads, progress)
        elif is_allele_file(files[0]):
            sites = self._read_alleles(files[0])
            contents = Contents(
                self._samples(sites, {}, threads), f"{files[0]}: depths at {sites.height:,} sites"
            )
        else:
            found = read_input(files, self.reading)
            samples = self._samples(found.probes, found.chromosome_lengths, threads)
            contents = Contents(samples, found.describe(), found.warnings)
        _log.info("read %s", files[0])
        if not self.alleles.files:
            return contents
        return replace(
            contents, samples=with_sites(contents.samples, self._sites, is_whole_run=self.has_one_input)
        )

    def sample_names(self, files: Input) -> Sequence[str]:
        """The samples that `read` would give, without counting any reads."""
        if is_alignment_file(files[0]):
            return [self.reading.sample_name or files[0].stem]
        return [sample.name for sample in InputReader(self.reading, alleles=self.alleles).read(files).samples]

    def against(
        self,
        reference: Reference | Paths | None,
        genome: Genome | None,
        threads: int | None,
        progress: Progress | None = None,
    ) -> tuple[Self, Reference | None]:
        """The reference that the user means, and a reader that counts reads in its bins."""
        reference = reference or self._normal_reads
        if reference is None:
            return self, None
        if not isinstance(reference, Reference):
            reference = self.reference_of(reference, genome, threads, progress)
        return replace(self, bins=reference.bins), reference

    def reference_of(
        self, paths: Paths, genome: Genome | None, threads: int | None, progress: Progress | None = None
    ) -> Reference:
        """The saved reference, or the one that these normal samples make."""
        inputs = as_inputs(paths)
        if not (saved := [files[0] for files in inputs if is_reference(files[0])]):
            genome = with_build(genome or Genome(), self._lengths(inputs[0][0]))
            reference = Reference.fit(
                self._normals(inputs, threads, progress), genome=genome, threads=threads
            )
            _log.info("made the reference")
            return reference
        if len(inputs) > 1:
            raise InputError(f"{saved[0]} is a saved reference, which cannot be joined with other files")
        return load_reference(saved[0])

    def refuse_unused_alleles(self, inputs: Sequence[Input]) -> None:
        """Options for alleles must not be passed over in silence."""
        firsts = [files[0] for files in inputs]
        if self.coverage.sites and not any(map(is_alignment_file, firsts)):
            raise InputError("alleles are counted at the sites from BAM or CRAM files, and no input is one")
        names_a_sample = self.alleles.tumour or (self.alleles.normal and not self._normal_reads)
        if names_a_sample and not self.alleles.files and not any(map(is_allele_file, firsts)):
            raise InputError(
                "a tumour or a matched normal is named, but there is no file of alleles (--alleles); "
                "a normal's counts or log-ratios belong in --reference"
            )

    def side_files(self) -> dict[str, Path]:
        """The files that are read beside the inputs, by their role."""
        named = {str(signal): Path(path) for signal, path in self.tracks.items()}
        alleles = {f"alleles {Path(path).name}": Path(path) for path in self.alleles.files}
        return {
            **_files_of(self.reading),
            **_files_of(self.coverage),
            **_files_of(self.alleles),
            **named,
            **alleles,
        }

    def with_absolute_paths(self) -> Self:
        """For workers, which may have started in another directory."""
        alleles = replace(self.alleles, files=[Path(path).absolute() for path in self.alleles.files])
        return replace(
            self,
            reading=_absolute(self.reading),
            coverage=_absolute(self.coverage),
            alleles=_absolute(alleles),
            tracks={signal: Path(path).absolute() for signal, path in self.tracks.items()},
        )

    @cached_property
    def _sites(self) -> pl.DataFrame:
        return stack(map(self._read_alleles, self.alleles.files))

    @property
    def _normal_reads(self) -> Path | None:
        normal = self.alleles.normal
        return Path(normal) if normal and is_alignment_file(normal) else None

    def _lengths(self, path: Path) -> Mapping[str, int]:
        """Of the chromosomes, where the reads or the FASTA state them."""
        if is_alignment_file(path):
            return dict(AlignmentFile(path.expanduser()).contigs())
        from parsicnv.io.read.fasta import Fasta

        return {} if self.coverage.fasta is None else Fasta.open(self.coverage.fasta).lengths

    def _read_alleles(self, path: str | os.PathLike[str]) -> pl.DataFrame:
        return read_alleles(path, tumour=self.alleles.tumour, normal=self.alleles.normal)

    def _counted(self, path: Path, threads: int | None, progress: Progress | None) -> Contents:
        counts = count_reads([path], self.coverage, bins=self.bins, threads=threads, progress=progress)
        if self.reading.sample_name:
            counts = counts.with_columns(sample=pl.lit(self.reading.sample_name))
        [sample] = self._samples(counts, self._lengths(path), threads)
        account = f"{path}: {int(sample.probes['count'].sum()):,} reads in {sample.probes.height:,} bins"
        account += "" if self.bins is None else ", which are the reference's"
        if sample.sites is None:
            return Contents([sample], account)
        if self._normal_reads:
            from parsicnv.io.read.alleles_samples import beside

            [normal] = sample_inputs(
                count_reads([self._normal_reads], self.coverage, bins=counts, threads=threads)
            )
            if normal.sites is not None:
                sample = replace(sample, sites=beside(sample.sites, normal.sites))
        return Contents([sample], f"{account}, and their alleles at the sites")

    def _samples(
        self, probes: pl.DataFrame, lengths: Mapping[str, int], threads: int | None
    ) -> list[SampleInput]:
        """The frame's samples, with what the FASTA and the tracks tell of their bins."""
        for signal, path in self.tracks.items():
            from parsicnv.counts.tracks import track_means
            from parsicnv.io import read_track

            probes = probes.with_columns(track_means(probes, read_track(path, signal), path))
        if self.coverage.fasta is not None:
            from parsicnv.io.read.fasta import Fasta, gc_content

            lengths = lengths or Fasta.open(self.coverage.fasta).lengths
            if "gc" not in probes.columns:
                window = 0 if {"count", "depth"} & set(probes.columns) else _ARRAY_GC_WINDOW
                probes = probes.with_columns(
                    gc_content(probes, self.coverage.fasta, min_width=window, threads=threads)
                )
        return [replace(sample, chromosome_lengths=lengths) for sample in sample_inputs(probes)]

    def _normals(
        self, inputs: list[Input], threads: int | None, progress: Progress | None
    ) -> Iterator[pl.DataFrame]:
        # A stated name and the alleles belong to the samples, and only the normals' coverage makes a
        # reference.
        reader = replace(self, reading=replace(self.reading, sample_name=None), alleles=AlleleOptions())
        bins, alignments = None, [files[0] for files in inputs if is_alignment_file(files[0])]
        for files in inputs:
            if files[0] not in alignments:
                for sample in reader.read(files, threads).samples:
                    bins = sample.probes if bins is None else bins
                    yield sample.probes
        if alignments:
            options = replace(self.coverage, sites=None)
            counts = count_reads(alignments, options, bins=bins, threads=threads, progress=progress)
            yield from (sample.probes for sample in reader._samples(counts, {}, threads))


def as_inputs(paths: Paths) -> list[Input]:
    """Each file once, with those that hold one sample together."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not given:
        raise InputError("there are no input files")
    return list(map(tuple, group_inputs({path.absolute(): path for path in given}.values())))


def _files_of(options: ReadOptions | CoverageOptions | AlleleOptions) -> dict[str, Path]:
    named = {
        name: getattr(options, name, None) for name in ("probe_map", "fasta", "targets", "sites", "normal")
    }
    return {name: Path(path) for name, path in named.items() if path and Path(path).exists()}


def _absolute[Options: (ReadOptions, CoverageOptions, AlleleOptions)](options: Options) -> Options:
    paths: dict[str, Any] = {name: path.absolute() for name, path in _files_of(options).items()}
    return replace(options, **paths)
