"""Chooses the samples of an allele file, and puts each tumour's matched normal beside it."""

import logging
import re
from pathlib import Path

import numpy as np
import polars as pl

from parsicnv.data.chromosomes import chrom_keys
from parsicnv.errors import InputError, listed
from parsicnv.io.read.alleles_table import SitesBySample, is_array_file, read_allele_table, read_array_file
from parsicnv.io.read.alleles_values import ALLELE_COLUMNS, COUNTS, NORMAL
from parsicnv.io.read.alleles_vcf import NEEDS_INHERITED, is_vcf, read_depths, vcf_samples
from parsicnv.io.read.options import ReadOptions
from parsicnv.io.read.places import PLACE
from parsicnv.io.read.tables import open_table
from parsicnv.io.table import FilePath, Source, Table, naming_file

_log = logging.getLogger(__name__)

# Mutect2 writes the first form, and the VCF specification has the second.
_STATED_NORMAL = re.compile(r"(?m)^##(?:normal_sample=(.*\S)|PEDIGREE=<.*\bOriginal=([^,>]+))")
_STATED_TUMOUR = re.compile(r"(?m)^##tumor_sample=(.*\S)")
_NORMAL_NAME = re.compile(r"(?<![a-z])(normal|germline|blood)(?![a-z])|(?<![a-z])n[0-9]?$", re.IGNORECASE)
_TUMOUR_NAME = re.compile(r"(?<![a-z])tumou?r(?![a-z])|(?<![a-z])t[0-9]?$", re.IGNORECASE)


def read_paired(
    path: FilePath, tumour: str | None, normal: FilePath | None, options: ReadOptions
) -> pl.DataFrame:
    samples, normal = _read_samples(path, options, tumour, normal)
    normals: SitesBySample = {}
    if isinstance(normal, str) and normal in samples:
        normals[normal] = samples.pop(normal)
    elif normal is not None:
        if not Path(normal).expanduser().exists():
            raise InputError(
                f"the normal {normal} is neither a file nor one of {path}'s samples: {listed(samples)}"
            )
        normals = _read_samples(normal, options, None, None, find_normal=False)[0]
    with naming_file(path):
        if not samples:
            raise InputError(f"its only sample is the normal, {normal}")
        if tumour is not None and tumour not in samples:
            raise InputError(f"there is no tumour sample {tumour}, only {listed(samples)}")
        matched = _match(list(samples), normals)
        frames = [
            _with_values(beside(sites, matched[name]) if matched else sites).select(
                pl.lit(name).alias("sample"), pl.all()
            )
            for name, sites in samples.items()
            if tumour in (None, name)
        ]
        if options.sample_name and len(frames) > 1:
            raise InputError(f"a sample's name was given, but the file holds several: {listed(samples)}")
        alleles = pl.concat(frames, how="diagonal_relaxed")
        if alleles.is_empty():
            raise InputError("no site has an allele fraction or a read")
        _refuse_mutations(alleles)
    return alleles.with_columns(sample=pl.lit(options.sample_name)) if options.sample_name else alleles


def _refuse_mutations(alleles: pl.DataFrame) -> None:
    """A list of somatic mutations, whose normal has no second allele, would pass for another person's."""
    if NORMAL + "alt_count" not in alleles.columns:
        return
    in_tumour, in_normal = (
        alleles.select((10 * pl.col(prefix + "alt_count") > pl.col(prefix + "ref_count")).sum()).item()
        for prefix in ("", NORMAL)
    )
    if in_tumour > 20 * (in_normal + 1):
        raise InputError(f"the normal lacks these variants, so they are somatic mutations; {NEEDS_INHERITED}")


def _read_samples(
    path: FilePath,
    options: ReadOptions,
    tumour: str | None,
    normal: FilePath | None,
    *,
    find_normal: bool = True,
) -> tuple[SitesBySample, FilePath | None]:
    """The file's samples, and the normal: the one that was given, or else the one that a VCF file shows."""
    with naming_file(path):
        table = open_table(Source.of(path), sheet=options.sheet)
        if is_vcf(table):
            names = vcf_samples(table)
            if normal is None and find_normal:
                normal = _named_normal(table, names, tumour)
            # Of a cohort's many samples only the chosen ones are read.
            chosen = [name for name in names if name in (tumour, normal)]
            samples = read_depths(table, chosen if tumour in names and len(names) > 2 else names)
            if normal is None and find_normal and len(names) == 2 and tumour in (None, *names):
                normal = _evident_normal(samples, tumour)
            return samples, normal
        if not (is_array_file(table) or options.probe_map or options.format):
            return read_allele_table(table, path, options), normal
    return read_array_file(path, options), normal


def _named_normal(table: Table, names: list[str], tumour: str | None) -> str | None:
    """The normal that the header states, or of two samples the one that is not named as the tumour."""
    normals = {first or second for first, second in _STATED_NORMAL.findall(table.preamble)} & set(names)
    if not normals and len(names) == 2:
        tumours = set(_STATED_TUMOUR.findall(table.preamble)) & set(names)
        normals = set(names) - tumours if tumours else _normals_by_name(names)
    return normals.pop() if len(normals) == 1 and len(names) > 1 and tumour not in normals else None


def _normals_by_name(names: list[str]) -> set[str]:
    normals, tumours = (set(filter(pattern.search, names)) for pattern in (_NORMAL_NAME, _TUMOUR_NAME))
    # A lone N or T, as in N1, says little unless the other name answers it.
    if not (normals and tumours) and not re.search("(?i)normal|germline|tumou?r", " ".join(names)):
        return set()
    return (normals - tumours) or set(names) - tumours


def _evident_normal(samples: SitesBySample, tumour: str | None) -> str | None:
    """Of two samples, the normal; or None if they are two people.

    A tumour is skewed at sites where its normal is balanced, and the reverse is rare. Between two people,
    related or not, both are common, as each is homozygous at many of the other's heterozygous sites.
    """
    if any("baf" in sites.columns for sites in samples.values()):
        return None
    balanced, skewed = [], []
    for sites in samples.values():
        ref, alt = (sites[name].fill_null(0).to_numpy() for name in COUNTS)
        excess, depth = np.abs(ref - alt), ref + alt
        # The fraction lies within 0.1 of a half; or beyond 0.2 of it, and by three standard deviations.
        balanced.append(excess < 0.2 * depth)
        skewed.append((excess > 0.4 * depth) & (excess > 3 * np.sqrt(depth)))
    only_skewed = [int((skewed[0] & balanced[1]).sum()), int((skewed[1] & balanced[0]).sum())]
    names = list(samples)
    if 10 * min(only_skewed) > (balanced[0] | balanced[1]).sum() and max(only_skewed) < 3 * min(only_skewed):
        return None
    if tumour in names:
        return names[1 - names.index(tumour)]
    if max(only_skewed) < 3 * min(only_skewed) + 10:
        raise InputError(
            f"{listed(names)} may be a tumour and its normal, but neither the header nor the alleles tell"
            " which is which; name the normal, as in `parsicnv call --normal NAME`"
        )
    normal = names[int(np.argmin(only_skewed))]
    _log.info("took %s as the normal, as its alleles are balanced where the other sample's are not", normal)
    return normal


def _match(tumours: list[str], normals: SitesBySample) -> SitesBySample:
    """Each tumour's normal: the only one, the one of its name, or as in ASCAT the one in its place."""
    if len(normals) <= 1:
        return {tumour: sites for tumour in tumours for sites in normals.values()}
    if normals.keys() >= set(tumours):
        return normals
    if len(normals) != len(tumours):
        raise InputError(
            f"its samples, {listed(tumours)}, do not pair up with the normals, {listed(normals)}"
        )
    return dict(zip(tumours, normals.values(), strict=True))


def beside(tumour: pl.DataFrame, normal: pl.DataFrame) -> pl.DataFrame:
    """The tumour's rows, with the normal's values at the same places."""
    tumour = tumour.drop(name for name in tumour.columns if name.startswith(NORMAL))
    values = [pl.col(name).alias(NORMAL + name) for name in ("baf", *COUNTS) if name in normal.columns]
    if tumour.select(PLACE).equals(normal.select(PLACE)):
        return tumour.hstack(normal.select(values))

    def keyed(sites: pl.DataFrame) -> pl.DataFrame:
        """Probes that share a position pair in their order."""
        sites = sites.with_columns(key=chrom_keys(sites["chrom"]))
        return sites.with_columns(repeat=pl.col("start").cum_count().over("key", "start"))

    keys = ["key", "start", "repeat"]
    both = keyed(tumour).join(keyed(normal).select(*keys, *values), keys, "left", maintain_order="left")
    if not both[both.columns[-1]].count():
        raise InputError("it has no site in common with the normal")
    return both.drop("key", "repeat")


def _with_values(sites: pl.DataFrame) -> pl.DataFrame:
    """The sites at which the sample itself has a fraction or a read."""
    has_value = [pl.col("baf").is_not_null()] if "baf" in sites.columns else []
    has_value += [pl.col("ref_count") + pl.col("alt_count") > 0] if "ref_count" in sites.columns else []
    columns = (name for name in ALLELE_COLUMNS if name in sites.columns)
    return sites.filter(pl.any_horizontal(False, *has_value)).select(*PLACE, *columns)
