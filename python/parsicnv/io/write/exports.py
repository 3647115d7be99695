"""Writing calls for other tools."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from parsicnv.data.frames import (
    SEGMENT_SCHEMA,
    UNNAMED_SAMPLE,
    Samples,
    chosen_samples,
    natural_key,
    require_columns,
)
from parsicnv.data.probes import as_frame
from parsicnv.errors import InputError, listed
from parsicnv.files.atomic import replacing
from parsicnv.files.names import file_names
from parsicnv.io.read.fasta import Fasta
from parsicnv.io.read.scales import LOG2_OF_ZERO, to_log2
from parsicnv.io.table import FilePath
from parsicnv.io.write import cnvkit, seg, tracks, vcf
from parsicnv.io.write.bgzf import bgzf_blocks
from parsicnv.io.write.content import Content, in_genome_order
from parsicnv.io.write.lengths import cut_at_ends
from parsicnv.options import check_choice
from parsicnv.results.folder import ResultFolder
from parsicnv.results.result import Result


class Exporter(NamedTuple):
    text: Callable[[Content], Iterator[str]]
    suffixes: tuple[str, ...]
    needs: Literal["log2", "state"]
    """`log2` for a format of levels, and `state` for one of calls."""
    holds_one_sample: bool = False


EXPORTERS = {
    "seg": Exporter(seg.seg, (".seg",), "log2"),
    "gistic-markers": Exporter(seg.gistic_markers, (".markers.txt", ".markers"), "log2"),
    "cbioportal": Exporter(seg.cbioportal, (".seg",), "log2"),
    "cns": Exporter(cnvkit.cns, (".cns",), "log2", holds_one_sample=True),
    "bed": Exporter(tracks.bed, (".bed",), "state"),
    "bedgraph": Exporter(tracks.bedgraph, (".bedgraph", ".bg"), "log2", holds_one_sample=True),
    "vcf": Exporter(vcf.vcf, (".vcf",), "state"),
    "gff": Exporter(tracks.gff, (".gff3", ".gff"), "state"),
}
_SCHEMA: dict[str, pl.DataType] = {
    **SEGMENT_SCHEMA,
    **dict.fromkeys(("start_low", "start_high", "end_low", "end_high"), pl.Int64()),
    **dict.fromkeys(("copy_number", "minor_copy_number"), pl.Int64()),
    **dict.fromkeys(("confidence", "normal_log2", "cell_fraction", "baf"), pl.Float64()),
    **dict.fromkeys(("class", "genes"), pl.String()),
    "loh": pl.Boolean(),
}


def export(
    segments: Result | pl.DataFrame,
    path: FilePath,
    format: str | None = None,
    *,
    samples: Samples = None,
    fasta: FilePath | None = None,
) -> list[Path]:
    """Writes a result or its segments, or only those of some `samples`, and returns the files written.

    Args:
        path: A file. It is a folder with a file for each sample if it is one already, if it ends with a
            slash, or if there are several samples and the format holds only one (`cns`, `bedgraph`).
        format: `seg`, `gistic-markers`, `cbioportal`, `cns`, `bed`, `bedgraph`, `vcf` or `gff`. By default
            the path's suffix tells it.
        fasta: The genome. A VCF takes its contigs and reference bases from it, and no segment in any format
            reaches past its chromosome's end.
    """
    content = (
        content_of(segments.segments, segments) if isinstance(segments, Result) else content_of(segments)
    )
    return write_content(content, path, format, samples, fasta)


def content_of(
    segments: pl.DataFrame,
    result: Result | ResultFolder | None = None,
    lengths: Mapping[str, int] | None = None,
) -> Content:
    """The segments, with what else their result knows."""
    if not hasattr(segments, "columns"):
        raise InputError("export takes a result or a frame; read a file with read_segments first")
    segments = as_frame(segments)
    content = Content(segments, [], lengths or {}, gives_intervals="start_low" in segments.columns)
    if result is None:
        return content

    def probes_of(sample: str) -> pl.DataFrame:
        if isinstance(result, ResultFolder):
            return result.frame(sample, "probes")
        return result.probes.filter(sample=sample)

    names = result.samples["sample"].to_list()
    sexes = dict(zip(names, result.samples.get_column("sex", default=[]), strict=False))
    return replace(
        content, lengths=result.chromosome_lengths, samples=names, sexes=sexes, probes_of=probes_of
    )


def write_content(
    content: Content, path: FilePath, format: str | None, samples: Samples, fasta: FilePath | None
) -> list[Path]:
    target = Path(path)
    exporter = _exporter(format, target)
    segments = _with_all_columns(content.segments, exporter.needs)
    names = chosen_samples(sorted({*segments["sample"].unique(), *content.samples}, key=natural_key), samples)
    segments = _usable(segments.filter(pl.col("sample").is_in(names)), exporter.needs)
    if fasta is not None:
        genome = Fasta.open(fasta)
        if segments.height and all(genome.length_of(name) is None for name in segments["chrom"].unique()):
            raise InputError(
                f"{fasta} has none of the chromosomes {listed(segments['chrom'].unique().sort(), 3)}"
            )
        content = replace(content, fasta=genome, lengths=genome.lengths)
    if content.lengths:
        segments = cut_at_ends(segments, content.lengths, str(fasta or "the input"))
    segments = in_genome_order(segments, pl.col("sample").cast(pl.Enum(names)))

    if not (target.is_dir() or str(path).endswith("/") or (exporter.holds_one_sample and len(names) > 1)):
        return [_write(exporter.text(replace(content, segments=segments, samples=names)), target)]
    if target.exists() and not target.is_dir():
        raise InputError(f"{path} is not a folder, and each sample needs a file; name a folder or one sample")
    parts = segments.partition_by("sample", as_dict=True)
    return [
        _write(
            exporter.text(replace(content, segments=parts.get((name,), segments.clear()), samples=[name])),
            target / (file_name + exporter.suffixes[0]),
        )
        for name, file_name in file_names(names).items()
    ]


def _exporter(format: str | None, path: Path) -> Exporter:
    if format is not None:
        check_choice("format", format, EXPORTERS)
        return EXPORTERS[format]
    for exporter in EXPORTERS.values():
        if path.name.lower().removesuffix(".gz").endswith(exporter.suffixes):
            return exporter
    raise InputError(f"{path.name!r} does not tell the format; give one of {listed(EXPORTERS)}")


def _with_all_columns(segments: pl.DataFrame, needs: str) -> pl.DataFrame:
    """The segments with exactly the columns of the schema. Those that were absent are null."""
    from_copies = needs == "log2" and "log2" not in segments.columns and "copy_number" in segments.columns
    require_columns(
        segments, ["chrom", "start", "end", "copy_number" if from_copies else needs], "the segments"
    )
    defaults = {"sample": pl.lit(UNNAMED_SAMPLE)}
    absent = [name for name in _SCHEMA if name not in segments.columns]
    segments = segments.with_columns(defaults.get(name, pl.lit(None)).alias(name) for name in absent)
    columns = []
    for name, dtype in _SCHEMA.items():
        try:
            columns.append(segments[name].cast(dtype))
        except pl.exceptions.PolarsError:
            raise InputError(f"the segments' column {name} cannot be read as {dtype}") from None
    log2 = to_log2(pl.col("copy_number"), "copies") if from_copies else pl.col("log2")
    frame = pl.DataFrame(columns).with_columns(pl.col(pl.Float64).fill_nan(None))
    frame = frame.with_columns(log2=log2.replace({-float("inf"): LOG2_OF_ZERO, float("inf"): -LOG2_OF_ZERO}))
    has_place = pl.col("start").is_between(0, pl.col("end"), closed="left")
    is_valid = frame.select(has_place & pl.all_horizontal(pl.col("sample", "chrom") != "")).to_series()
    if not is_valid.all(ignore_nulls=False):
        row = is_valid.fill_null(False).arg_min()
        raise InputError(f"the segment in row {row} lacks a name or a place, or has no length")
    return frame


def _usable(segments: pl.DataFrame, needs: str) -> pl.DataFrame:
    """The segments that have what the format needs."""
    usable = segments.drop_nulls(needs)
    if segments.height and usable.is_empty():
        raise InputError(f"no segment has a {needs}, which this format needs")
    if count := segments.height - usable.height:
        warnings.warn(f"{count:,} segments without a {needs} are left out", stacklevel=4)
    return usable


def _write(text: Iterator[str], path: Path) -> Path:
    with replacing(path) as draft, draft.open("wb") as file:
        encoded = (piece.encode() for piece in text)
        file.writelines(bgzf_blocks(b"".join(encoded)) if path.suffix == ".gz" else encoded)
    return path
