"""One sample's way through the stages: normalising, preprocessing, segmenting and calling."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from parsicnv._core import Runner
from parsicnv.alleles.stage import with_alleles
from parsicnv.calling.call import call_segments
from parsicnv.counts.bins import as_counts, has_values
from parsicnv.counts.coverage_sites import split_sites
from parsicnv.counts.normalize import Normalized, needs_normalizing, normalize_sample
from parsicnv.counts.reference import Reference
from parsicnv.data.assembly import HUMAN_BUILDS
from parsicnv.data.chromosomes import chrom_key
from parsicnv.data.frames import Probes
from parsicnv.data.genes import with_gene_names
from parsicnv.data.genome import Genome
from parsicnv.data.probes import as_frame, as_probes, sample_name, split_samples
from parsicnv.data.sample import Sample
from parsicnv.errors import InputError, listed
from parsicnv.methods.base import Method
from parsicnv.methods.registry import METHOD_NAMES
from parsicnv.preprocess.prepare import naming, prepare
from parsicnv.results.result import CHROMOSOMES, Result

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SampleInput:
    """What was measured of one sample."""

    name: str
    probes: pl.DataFrame
    """Log-ratios, counts or depths."""
    sites: pl.DataFrame | None = None
    """Allele fractions or counts at positions of their own."""
    chromosome_lengths: Mapping[str, int] = field(default_factory=dict)
    """Where the input or a FASTA file states them."""


@dataclass(frozen=True, eq=False)
class Stages:
    """What the stages are told, which is the same for all samples of a run."""

    method: Method
    genome: Genome
    reference: Reference | None = None

    def call(self, measured: SampleInput, runner: Runner) -> Result:
        with naming(measured.name):
            probes, sample, normalized = self._prepare(measured, runner)
            segmentation = self.method.segment(sample, runner)
            _log.info(
                "%s: found %d segments with %s", sample.name, len(segmentation.starts), self.method.name
            )
            # The other methods keep the breakpoints that their papers define.
            is_default = self.method.name == METHOD_NAMES[0]
            segmentation = with_alleles(
                sample, segmentation, probes, measured.sites, runner, resegment=is_default
            )
            if normalized:
                summary = {**segmentation.summary, **normalized.summary.row(0, named=True)}
                segmentation = replace(segmentation, summary=summary)
            result = call_segments(probes, sample, segmentation, self.method.name)
        tables = dict(result.tables)
        if normalized:
            tables["bias"] = normalized.bias
        if lengths := measured.chromosome_lengths:
            tables[CHROMOSOMES] = pl.DataFrame(
                {"sample": sample.name, "chrom": lengths.keys(), "length": lengths.values()}
            )
        return replace(result, segments=with_gene_names(result.segments, probes), tables=tables)

    def prepare(self, measured: SampleInput, runner: Runner) -> Sample:
        """The sample as a method sees it."""
        with naming(measured.name):
            return self._prepare(measured, runner)[1]

    def _prepare(
        self, measured: SampleInput, runner: Runner
    ) -> tuple[pl.DataFrame, Sample, Normalized | None]:
        probes, normalized, from_counts = measured.probes, None, "log2" not in measured.probes.columns
        genome = with_build(self.genome, measured.chromosome_lengths)
        if needs_normalizing(probes, self.reference):
            normalized = normalize_sample(probes, self.reference, runner, genome)
            probes = as_probes(normalized.probes)
            _log.info("%s: normalised by %s", measured.name, normalized.summary["normalization"][0])
        probes, sample = prepare(
            probes,
            self.method.center,
            genome,
            alleles=measured.sites,
            from_counts=from_counts,
        )
        if from_counts:
            sample = replace(sample, flags=(*sample.flags, *_flags_of_counts(probes, self.reference)))
        _log.info(
            "%s: prepared %d probes, with the baseline at %+.3f", sample.name, len(sample), sample.shift
        )
        return probes, sample, normalized


def sample_inputs(probes: Probes) -> list[SampleInput]:
    """Each sample of whatever the user passed, or a file held."""
    frame = as_frame(probes)
    if "log2" in frame.columns or not {"count", "depth", "ref_count"} & set(frame.columns):
        return [SampleInput(sample_name(part), part) for part in split_samples(as_probes(frame))]
    parts = split_samples(as_counts(_with_site_depths(frame)))
    return [SampleInput(sample_name(part), *split_sites(part)) for part in parts]


def with_sites(samples: list[SampleInput], alleles: pl.DataFrame, *, is_whole_run: bool) -> list[SampleInput]:
    """The samples with their rows of `alleles`. They pair by name, unless a run has just one of each."""
    if alleles.is_empty():
        raise InputError("the table of alleles has no rows")
    if "sample" not in alleles.columns:
        alleles = alleles.with_columns(sample=pl.lit(samples[0].name))
    sites_of = {sample_name(part): part for part in split_samples(alleles)}
    if is_whole_run and len(samples) == len(sites_of) == 1:
        return [replace(samples[0], sites=alleles)]
    if missing := [sample.name for sample in samples if sample.name not in sites_of]:
        raise InputError(
            f"there are no alleles of sample {listed(missing)}, only of {listed(sites_of)}; "
            "name the samples alike, or call one sample at a time with its own alleles"
        )
    return [replace(sample, sites=sites_of[sample.name]) for sample in samples]


def _flags_of_counts(bins: pl.DataFrame, reference: Reference | None) -> Iterator[str]:
    # Where most bins are empty, their log-ratios pass for the baseline, and only the counts show the failure.
    reads = bins["count" if "count" in bins.columns else "depth"].filter(bins["log2"].is_not_null())
    if 2 * (reads == 0).sum() > len(reads):
        yield "failed"
    if reference is None and _is_captured(bins):
        yield "no normals"
    elif reference is None and not has_values(bins, "gc"):
        yield "no GC"


def _is_captured(bins: pl.DataFrame) -> bool:
    """Whether sorted bins are targets: they are marked so, or most do not touch the one before."""
    if "target" in bins.columns:
        return bool(bins["target"].cast(pl.Boolean, strict=False).any())
    return bool(bins.select((pl.col("start") > pl.col("end").shift() + 1).mean() > 0.5).item())


def with_build(genome: Genome, lengths: Mapping[str, int]) -> Genome:
    """The length of X tells a human build, and so where its pseudoautosomal regions lie."""
    x_length = next((length for name, length in lengths.items() if chrom_key(name) == "x"), None)
    build = next((name for name, regions in HUMAN_BUILDS.items() if regions["x"][-1][1] == x_length), None)
    return replace(genome, pseudoautosomal=build) if build and genome.pseudoautosomal is None else genome


def _with_site_depths(frame: pl.DataFrame) -> pl.DataFrame:
    """Where there are allele counts alone, the reads at the sites stand in for the coverage."""
    if {"count", "depth"} & set(frame.columns):
        return frame
    depth = pl.col("ref_count") + pl.col("alt_count")
    if "normal_ref_count" not in frame.columns:
        return frame.with_columns(count=depth)
    normal = pl.col("normal_ref_count") + pl.col("normal_alt_count")
    # Half a read keeps a site without reads finite. The weight is the inverse of the Poisson variance.
    ratio, weight = (depth + 0.5) / (normal + 0.5), 1 / (1 / (depth + 0.5) + 1 / (normal + 0.5))
    log2 = pl.when(normal > 0).then(ratio.log(2))
    usual = log2.median().over("sample") if "sample" in frame.columns else log2.median()
    return frame.with_columns(log2=log2 - usual, weight=weight, count=depth)
